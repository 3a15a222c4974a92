// The positional encoding. Included by kernels.cpp.

inline void encodePositions(const EncodingLayout& layout, Samples samples, Rows encoded) {
  for (int input = 0; input < samples.width; ++input) {
    float x[kTile]{};
    for (int s = 0; s < samples.count; ++s) x[s] = samples.inputs[s * samples.width + input];

    for (int octave = 0; octave < layout.frequencies; ++octave) {
      float pairs[kTile][2];
      for (int s = 0; s < samples.count; s += kLanes) {
        const Floats angle = positionalAngle(Floats::load(x + s), octave);
        hn::StoreInterleaved2(sin(angle).raw, cos(angle).raw, Floats::Tag(), &pairs[0][0] + 2 * s);
      }
      const int column = 2 * (octave * samples.width + input);
      for (int s = 0; s < samples.count; ++s) std::memcpy(encoded[s] + column, pairs[s], sizeof pairs[s]);
    }
  }
}
