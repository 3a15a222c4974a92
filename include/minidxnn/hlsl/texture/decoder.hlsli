// Loading and filtering. No branch encloses the network, so the wave path serves threads at any coordinates and mips.

// How the colour of an integer map comes out. Either way it is filtered as it comes out.
enum ColorSpace { kLinear = 0, kAsStored = 1 };

// What a channel's values are, beyond linear.
static const int kNoCurve = 0;
static const int kSrgb = 1;
static const int kSinh = 2;

inline float linearFromSrgb(float value) {
  return value <= 0.04045f ? value / 12.92f : pow((value + 0.055f) / 1.055f, 2.4f);
}

// The two texels around a coordinate, along one axis.
struct TexelPair {
  int first;       // May be -1, and the second one past the end.
  float fraction;  // The weight of the second.
};

inline TexelPair texelsAround(float u, int size, bool wrap) {
  const float position = formulas::unitCoordinate<float>(u, wrap) * (float)size - 0.5f;
  TexelPair pair;
  pair.first = (int)floor(position);
  pair.fraction = position - floor(position);
  return pair;
}

// Layout is the struct that `minidxnn export` writes, and Network an inference descriptor with biases.
template <typename Layout, typename Network>
struct Decoder {
  // The channels of all maps, map after map.
  using Texel = LongVector<float, Layout::CHANNELS>;

  PackedTexture m_packed;
  ColorSpace m_colorSpace;

  // `startOffset` is in bytes, and a multiple of 128.
  void setData(ByteAddressBuffer buffer, uint startOffset = 0, ColorSpace colorSpace = kLinear) {
    m_packed.open(buffer, startOffset);
    m_colorSpace = colorSpace;
  }

  int mips() MININN_CONST { return Layout::HAS_MIPS ? m_packed.mips : 1; }
  int2 size(int mip = 0) MININN_CONST { return m_packed.mipSize(existingMip(mip)); }

  // The level of detail for a pixel across which uv changes by these steps.
  float levelOfDetail(float2 uvPerX, float2 uvPerY) MININN_CONST {
    const float2 alongX = uvPerX * (float2)m_packed.size;
    const float2 alongY = uvPerY * (float2)m_packed.size;
    return 0.5f * log2(max(dot(alongX, alongX), dot(alongY, alongY)));
  }

  // One evaluation. A texel or a mip that does not exist gives the nearest that does.
  Texel load(int2 texel, int mip = 0) MININN_CONST {
    return decode(clamp(texel, int2(0, 0), size(mip) - 1), existingMip(mip));
  }

  // Four evaluations.
  Texel sampleBilinear(float2 uv, int mip = 0) MININN_CONST { return blend(4, uv, (float)existingMip(mip)); }

  // Eight, or four if the texture has no mips.
  Texel sampleTrilinear(float2 uv, float lod) MININN_CONST {
    return blend(Layout::HAS_MIPS ? 8 : 4, uv, existingLevel(lod));
  }

  // One evaluation, of a texel drawn by its weight in sampleTrilinear, which is therefore the mean. `random` holds three
  // independent numbers, uniform in [0, 1).
  Texel sampleStochastic(float2 uv, float lod, float3 random) MININN_CONST {
    const float level = existingLevel(lod);
    const int mip = existingMip((int)level + (int)(random.z < frac(level)));
    const int2 extent = m_packed.mipSize(mip);
    const TexelPair across = texelsAround(uv.x, extent.x, m_packed.wrap);
    const TexelPair down = texelsAround(uv.y, extent.y, m_packed.wrap);
    const int x = across.first + (int)(random.x < across.fraction);
    const int y = down.first + (int)(random.y < down.fraction);
    return decode(withinEdges(x, y, extent), mip);
  }

  // The rest is internal.

  int existingMip(int mip) MININN_CONST { return clamp(mip, 0, mips() - 1); }
  float existingLevel(float lod) MININN_CONST { return lod > 0 ? min(lod, (float)(mips() - 1)) : 0.0f; }  // Also NaN.

  int2 withinEdges(int x, int y, int2 extent) MININN_CONST {
    return int2(formulas::latentCell(x, extent.x, m_packed.wrap), formulas::latentCell(y, extent.y, m_packed.wrap));
  }

  // The bits of `tap` choose x, y and the mip. The loop stays rolled, so that the shader holds the network once.
  Texel blend(int taps, float2 uv, float level) MININN_CONST {
    Texel sum;
    MININN_EACH(i, Layout::CHANNELS) sum.set(i, 0.0f);
    MININN_LOOP for (int tap = 0; tap < taps; ++tap) {
      const int3 side = int3(tap & 1, (tap >> 1) & 1, tap >> 2);
      const int mip = existingMip((int)level + side.z);
      const int2 extent = m_packed.mipSize(mip);
      const TexelPair across = texelsAround(uv.x, extent.x, m_packed.wrap);
      const TexelPair down = texelsAround(uv.y, extent.y, m_packed.wrap);
      const float3 shares = abs((float3)(1 - side) - float3(across.fraction, down.fraction, frac(level)));
      Texel texel = decode(withinEdges(across.first + side.x, down.first + side.y, extent), mip);
      MININN_EACH(c, Layout::CHANNELS) sum.set(c, sum.get(c) + shares.x * shares.y * shares.z * texel.get(c));
    }
    return sum;
  }

  // Of a texel that exists.
  Texel decode(int2 texel, int mip) MININN_CONST {
    using Grids = typename Layout::Grids;
    LongVector<typename Layout::Value, Layout::INPUTS> inputs;
    Grids::template encode<0>(inputs, m_packed, Layout::CHANNELS, mip * Grids::GRIDS, texel, mip);

    const uint4 place = m_packed.network();
    Network network;
    network.setWeightData(m_packed.buffer, uint2(place.z, place.w), m_packed.start + place.x);
    network.setBiasData(m_packed.buffer, m_packed.start + place.y);
    LongVector<float, Layout::OUTPUTS> outputs;
    forward(outputs, inputs, network);

    Texel result;
    MININN_EACH(c, Layout::CHANNELS) result.set(c, channelValue(c, outputs.get(Layout::outputOf(c))));
    return result;
  }

  // Step 4 of docs/texture-format.md. A constant has a scale of 0, and equal bounds.
  float channelValue(int channel, float output) MININN_CONST {
    const float4 range = m_packed.range(channel);
    float value = range.y + range.x * output;
    if (Layout::curveOf(channel) == kSinh) value = m_packed.knee(channel) * sinh(value);
    value = clamp(value, range.z, range.w);
    if (Layout::curveOf(channel) == kSrgb && m_colorSpace == kLinear) value = linearFromSrgb(value);
    return value;
  }
};
