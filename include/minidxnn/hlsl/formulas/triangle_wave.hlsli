// The triangle-wave encoding. Included by encodings.hlsli.

// A wave between -1 and 1 of period 2^(1 - octave), or its derivative of that order. Each octave lies a quarter of its
// period further on, so that their corners do not coincide.
template <typename T>
MININN_FORMULA T triangleWave(T x, int octave, int order) {
  if (order == 2) return (T)0.0;
  // Whole periods go before the shift comes, which keeps high octaves exact.
  const T periods = x * (T)(0.5f * (float)(1u << octave));
  const T shifted = periods - floor(periods) + (T)(0.25f * (float)(octave % 4));
  const T fromTrough = shifted - floor(shifted) - (T)0.5;
  if (order == 0) return abs(fromTrough) * (T)4.0 - (T)1.0;
  const T slope = (T)(2u << octave);
  return select(fromTrough < (T)0.0, -slope, slope);
}
