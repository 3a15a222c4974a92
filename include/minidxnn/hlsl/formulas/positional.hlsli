// The positional encoding. Included by encodings.hlsli.

// The angle 2^octave pi x, less its whole turns, in [-pi, pi]. Dropping them first is exact, so high octaves keep
// their precision.
template <typename T>
MININN_FORMULA T positionalAngle(T x, int octave) {
  const T turns = x * ((T)0.5 * (T)(1u << octave));
  return (turns - floor(turns + (T)0.5)) * (T)6.283185307179586;
}

// d angle / dx.
template <typename T>
MININN_FORMULA T positionalAngleSlope(int octave) {
  return (T)(1u << octave) * (T)3.141592653589793;
}

// The sine for a `phase` of 0, the cosine for 1; or its derivative of order 1 or 2, each a quarter turn further on.
template <typename T>
MININN_FORMULA T positionalWave(T x, int octave, int phase, int order) {
  T wave = positionalAngle(x, octave);
  if ((phase + order) % 2 == 0) {
    wave = sin(wave);
  } else {
    wave = cos(wave);
  }
  if (order >= 1) wave = wave * positionalAngleSlope<T>(octave);
  if (order == 2) wave = wave * positionalAngleSlope<T>(octave);
  if (phase + order >= 2) return -wave;
  return wave;
}
