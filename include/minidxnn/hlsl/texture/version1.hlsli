// A texel of a texture of version 1. Layout is the struct that `minidxnn export` writes, and Layers an inference
// descriptor with biases.

template <typename Layout, typename Layers>
struct Version1Source {
  static const uint PROFILE = Layout::PROFILE;
  static const uint MAPS = 0;
  static const int CHANNELS = Layout::CHANNELS;
  static const bool HAS_MIPS = Layout::HAS_MIPS;

  template <int SIDE>
  static LongVector<LongVector<float, Layout::CHANNELS>, SIDE * SIDE> decode(MININN_IN(Header) header, int2 corner,
                                                                             int mip) {
    LongVector<LongVector<float, Layout::CHANNELS>, SIDE * SIDE> result;
    MININN_EACH(n, SIDE * SIDE) {
      result.m_elements[n] = texelAt(header, min(corner + int2(n % SIDE, n / SIDE), header.mipSize(mip) - 1), mip);
    }
    return result;
  }

  static LongVector<float, Layout::CHANNELS> texelAt(MININN_IN(Header) header, int2 texel, int mip) {
    using Grids = typename Layout::Grids;
    LongVector<typename Layout::Value, Layout::INPUTS> inputs;
    const uint tables = kHeaderBytes + 32 * CHANNELS + 16 * (uint)(mip * Grids::GRIDS);
    Grids::template encode<0>(inputs, header, tables, texel, mip);

    const uint4 place = header.record(kContentsAt);
    Layers network;
    network.setWeightData(header.buffer, uint2(place.z, place.w), header.start + aligned(place.x));
    network.setBiasData(header.buffer, header.start + aligned(place.y));
    LongVector<float, Layout::OUTPUTS> outputs;
    forward(outputs, inputs, network);

    // A constant has a scale of 0, and equal bounds.
    LongVector<float, Layout::CHANNELS> result;
    MININN_EACH(c, CHANNELS) {
      const float4 range = asfloat(header.record(kHeaderBytes + 32 * c));
      float value = range.y + range.x * outputs.get(Layout::outputOf(c));
      if (Layout::hasKnee(c)) value = asfloat(header.word(kHeaderBytes + 32 * c + 16)) * sinh(value);
      result.set(c, clamp(value, range.z, range.w));
    }
    return result;
  }
};
