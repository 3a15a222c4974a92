// Loading and filtering, for any profile. docs/texture-shader.md describes the members.

// How the colour of an integer map comes out. Either way it is filtered as it comes out.
enum ColorSpace { kLinear = 0, kAsStored = 1 };

// What lies past an edge.
enum Addressing { kWrap = 0, kClamp = 1, kMirror = 2 };

// Numbered as in the files.
enum Meaning {
  kData, kBaseColorR, kBaseColorG, kBaseColorB, kBaseColorGrey, kOpacity, kNormalX, kNormalY, kNormalZ, kRoughness,
  kSmoothness, kMetalness, kOcclusion, kHeight, kEmissiveR, kEmissiveG, kEmissiveB, kEmissiveGrey, kSpecularR,
  kSpecularG, kSpecularB, kSpecularGrey, kMask, kColor
};

// texel.get for an index that is not a constant. If there is no such channel, it gives `otherwise`.
template <int N>
float channel(MININN_IN(LongVector<float, N>) texel, int index, float otherwise = 0.0f) {
  MININN_EACH(c, N) otherwise = c == index ? texel.m_elements[c] : otherwise;
  return otherwise;
}

namespace detail {

inline float linearFromSrgb(float value) {
  return value <= 0.04045f ? value / 12.92f : pow(abs(value + 0.055f) / 1.055f, 2.4f);
}

// The two texels around a coordinate, along one axis.
struct TexelPair {
  int first;
  int second;
  float fraction;  // The weight of the second.
};

inline TexelPair texelsAround(float u, int size, Addressing addressing) {
  const bool wrap = addressing == kWrap;
  if (addressing == kMirror) u = abs(u - 2 * floor(0.5f * u + 0.5f));
  const float position = formulas::unitCoordinate<float>(u, wrap) * (float)size - 0.5f;
  TexelPair pair;
  pair.first = formulas::latentCell((int)floor(position), size, wrap);
  pair.second = formulas::latentCell((int)floor(position) + 1, size, wrap);
  pair.fraction = position - floor(position);
  return pair;
}

// Trilinear samples, spread evenly along a line.
struct Footprint {
  float2 centre;
  float2 step;  // From one probe to the next.
  int probes;
  float lod;

  float2 probe(int index) MININN_CONST { return centre + step * ((float)index - 0.5f * (float)(probes - 1)); }
};

inline Footprint pointAt(float2 uv, float lod) {
  const Footprint footprint = {uv, float2(0, 0), 1, lod};
  return footprint;
}

// As Vulkan describes anisotropic filtering, but with no more probes than the texels that they cross. The ratio is not
// rounded for the mip or for the line's length, or they would jump about on a surface that faces the camera.
inline Footprint footprintOf(float2 uv, float2 uvPerX, float2 uvPerY, int2 size, int mostProbes) {
  const float alongX = length(uvPerX * (float2)size);
  const float alongY = length(uvPerY * (float2)size);
  const float longer = max(alongX, alongY);
  const float ratio = min(max(longer / max(min(alongX, alongY), 1.0f), 1.0f), (float)mostProbes);
  Footprint footprint = pointAt(uv, log2(longer / ratio));
  if (ratio > 1) {
    footprint.probes = (int)ceil(ratio);
    footprint.step = uvPerY;
    if (alongX >= alongY) footprint.step = uvPerX;
    footprint.step *= (1 - 1 / ratio) / (float)(footprint.probes - 1);
  }
  return footprint;
}

}  // namespace detail

// A Source has the constants PROFILE, MAPS, CHANNELS and HAS_MIPS, and decode<SIDE>(header, corner, mip), which gives
// the stored values of a square of texels. Its corner exists, and is at a multiple of SIDE.
template <typename Source>
struct Sampler {
  // The channels of all maps, map after map, and then zeros.
  using Texel = LongVector<float, Source::CHANNELS>;

  detail::Header m_header;
  ColorSpace m_colorSpace;
  Addressing m_addressingU;
  Addressing m_addressingV;

  // `startOffset` is in bytes, and a multiple of 128.
  void setData(ByteAddressBuffer buffer, uint startOffset = 0, ColorSpace colorSpace = kLinear) {
    m_header.open(buffer, startOffset, Source::PROFILE, Source::MAPS, Source::CHANNELS);
    m_colorSpace = colorSpace;
    setAddressing(kWrap, kWrap);
    if ((m_header.flags & detail::kClampsFlag) != 0) setAddressing(kClamp, kClamp);
  }

  // After setData.
  void setAddressing(Addressing u, Addressing v) {
    m_addressingU = u;
    m_addressingV = v;
  }

  // If not, every texel is the error colour.
  bool isValid() MININN_CONST { return m_header.valid; }
  int channels() MININN_CONST { return m_header.channels; }
  int mips() MININN_CONST { return Source::HAS_MIPS ? m_header.mips : 1; }
  // The largest mip in the buffer. It stands in for those before it, which keep their numbers and sizes.
  int firstMip() MININN_CONST { return m_header.firstMip; }
  int2 size(int mip = 0) MININN_CONST { return m_header.mipSize(clamp(mip, 0, mips() - 1)); }

  // The level of detail for a pixel across which uv changes by these steps.
  float levelOfDetail(float2 uvPerX, float2 uvPerY) MININN_CONST {
    const float2 alongX = uvPerX * (float2)m_header.size;
    const float2 alongY = uvPerY * (float2)m_header.size;
    return 0.5f * log2(max(dot(alongX, alongX), dot(alongY, alongY)));
  }

  // One evaluation. A texel or a mip that does not exist gives the nearest that does.
  Texel load(int2 texel, int mip = 0) MININN_CONST { return decode(heldTexel(texel, mip), heldMip(mip)); }

  // The 2 x 2 texels at even coordinates that include that one, row by row. They share most of the work. Any past
  // the mip's edge have no particular values.
  LongVector<Texel, 4> loadQuad(int2 texel, int mip = 0) MININN_CONST {
    const int2 held = heldTexel(texel, mip);
    LongVector<Texel, 4> quad = decodeSquare<2>(held & ~1, heldMip(mip));
    if (max(mip, 0) < firstMip()) {
      // One texel stands in for all four.
      const int index = (held.y & 1) * 2 + (held.x & 1);
      MININN_EACH(c, Source::CHANNELS) {
        float value = 0;
        MININN_EACH(m, 4) value = m == index ? quad.m_elements[m].m_elements[c] : value;
        MININN_EACH(n, 4) quad.m_elements[n].m_elements[c] = value;
      }
    }
    return quad;
  }

  // At most four evaluations.
  Texel sampleBilinear(float2 uv, int mip = 0) MININN_CONST { return blend(detail::pointAt(uv, (float)mip), 4, 1); }

  // At most eight.
  Texel sampleTrilinear(float2 uv, float lod) MININN_CONST { return blend(detail::pointAt(uv, lod), TAPS, 1); }

  // As Texture2D::SampleGrad: at most eight evaluations for each of up to `maxAnisotropy` probes.
  Texel sampleGrad(float2 uv, float2 uvPerX, float2 uvPerY, int maxAnisotropy = 1) MININN_CONST {
    const int most = clamp(maxAnisotropy, 1, 16);
    return blend(detail::footprintOf(uv, uvPerX, uvPerY, m_header.size, most), TAPS, most);
  }

  // One evaluation, of a texel drawn by its weight in sampleTrilinear, which is therefore the mean. `random` holds
  // independent numbers, uniform in [0, 1).
  Texel sampleStochastic(float2 uv, float lod, float3 random) MININN_CONST {
    const float level = heldLevel(lod);
    const int mip = heldMip((int)level + (int)(random.z < frac(level)));
    const int2 extent = m_header.mipSize(mip);
    const detail::TexelPair across = detail::texelsAround(uv.x, extent.x, m_addressingU);
    const detail::TexelPair down = detail::texelsAround(uv.y, extent.y, m_addressingV);
    return decode(int2(random.x < across.fraction ? across.second : across.first,
                       random.y < down.fraction ? down.second : down.first), mip);
  }

  // Likewise for sampleGrad.
  Texel sampleGradStochastic(float2 uv, float2 uvPerX, float2 uvPerY, float4 random,
                             int maxAnisotropy = 16) MININN_CONST {
    const detail::Footprint area = detail::footprintOf(uv, uvPerX, uvPerY, m_header.size, clamp(maxAnisotropy, 1, 16));
    const int index = min((int)(saturate(random.w) * (float)area.probes), area.probes - 1);
    return sampleStochastic(area.probe(index), area.lod, float3(random.x, random.y, random.z));
  }

  // The first channel with this meaning, or -1.
  int channelOf(Meaning meaning) MININN_CONST {
    if (!m_header.valid) return -1;
    return (int)(m_header.word(detail::kMeaningsAt + ((uint)meaning & 28)) >> (8 * ((uint)meaning & 3)) & 0xFF) - 1;
  }

  float get(MININN_IN(Texel) texel, Meaning meaning, float otherwise) MININN_CONST {
    return channel(texel, channelOf(meaning), otherwise);
  }

  float3 getBaseColor(MININN_IN(Texel) texel) MININN_CONST { return shownColor(texel, kBaseColorR, 1); }
  float3 getEmissive(MININN_IN(Texel) texel) MININN_CONST { return shownColor(texel, kEmissiveR, 0); }
  float3 getSpecular(MININN_IN(Texel) texel) MININN_CONST { return color(texel, kSpecularR, 1); }
  float getOpacity(MININN_IN(Texel) texel) MININN_CONST { return get(texel, kOpacity, 1); }
  float getMetalness(MININN_IN(Texel) texel) MININN_CONST { return get(texel, kMetalness, 0); }
  float getOcclusion(MININN_IN(Texel) texel) MININN_CONST { return get(texel, kOcclusion, 1); }
  float getHeight(MININN_IN(Texel) texel) MININN_CONST { return get(texel, kHeight, 0); }
  float getMask(MININN_IN(Texel) texel) MININN_CONST { return get(texel, kMask, 1); }

  float getRoughness(MININN_IN(Texel) texel) MININN_CONST {
    if (channelOf(kRoughness) < 0) return 1 - get(texel, kSmoothness, 0);
    return get(texel, kRoughness, 1);
  }

  // A unit vector in tangent space, with Y up the image whichever way the map has it.
  float3 getNormal(MININN_IN(Texel) texel) MININN_CONST {
    const bool isSigned = (m_header.flags & detail::kSignedNormalsFlag) != 0;
    const float scale = isSigned ? 1.0f : 2.0f;
    const float level = isSigned ? 0.0f : 0.5f;
    const float x = scale * (get(texel, kNormalX, level) - level);
    const float y = scale * (get(texel, kNormalY, level) - level);
    const float z = scale * (get(texel, kNormalZ, level + sqrt(saturate(1 - x * x - y * y)) / scale) - level);
    if (x * x + y * y + z * z < 1e-12f) return float3(0, 0, 1);
    return normalize(float3(x, (m_header.flags & detail::kDirectXNormalsFlag) != 0 ? -y : y, z));
  }

  // Above 0, the opacity is for an alpha test at this value.
  float alphaCutoff() MININN_CONST {
    if (!m_header.valid) return 0;
    return asfloat(m_header.word(detail::kCutoffAt));
  }

  // The rest is internal.

  static const int TAPS = 4 + 4 * (int)Source::HAS_MIPS;

  int heldMip(int mip) MININN_CONST { return clamp(mip, firstMip(), mips() - 1); }
  int2 heldTexel(int2 texel, int mip) MININN_CONST {
    const int below = heldMip(mip) - clamp(mip, 0, heldMip(mip));
    return clamp(texel >> below, int2(0, 0), m_header.mipSize(heldMip(mip)) - 1);
  }
  float heldLevel(float lod) MININN_CONST {
    return lod > (float)firstMip() ? min(lod, (float)(mips() - 1)) : (float)firstMip();  // Also NaN.
  }

  // The meanings of green, blue and grey follow that of red.
  float3 color(MININN_IN(Texel) texel, Meaning red, float otherwise) MININN_CONST {
    if (channelOf(red) < 0) return (float3)get(texel, (Meaning)((int)red + 3), otherwise);
    return float3(get(texel, red, otherwise), get(texel, (Meaning)((int)red + 1), otherwise),
                  get(texel, (Meaning)((int)red + 2), otherwise));
  }

  float3 shownColor(MININN_IN(Texel) texel, Meaning red, float otherwise) MININN_CONST {
    if (!m_header.valid) return float3(1, 0, 1);
    return color(texel, red, otherwise);
  }

  // The bits of `tap` choose x, y and the mip. The loop stays rolled, so that the shader holds the network once.
  Texel blend(MININN_IN(detail::Footprint) area, int taps, int mostProbes) MININN_CONST {
    const float level = heldLevel(area.lod);
    Texel sum = impl::zero<float, Source::CHANNELS>();
    MININN_LOOP for (int index = 0; index < taps * (detail::kWholeGroup ? mostProbes : area.probes); ++index) {
      const int tap = index % taps;
      const int3 side = int3(tap & 1, (tap >> 1) & 1, tap >> 2);
      const int mip = heldMip((int)level + side.z);
      const int2 extent = m_header.mipSize(mip);
      const float2 uv = area.probe(index / taps);
      const detail::TexelPair across = detail::texelsAround(uv.x, extent.x, m_addressingU);
      const detail::TexelPair down = detail::texelsAround(uv.y, extent.y, m_addressingV);
      const float3 shares = abs((float3)(1 - side) - float3(across.fraction, down.fraction, frac(level)));
      const float share = index / taps < area.probes ? shares.x * shares.y * shares.z / (float)area.probes : 0.0f;
      if (detail::kWholeGroup || share > 0) {
        const int2 at = int2(side.x != 0 ? across.second : across.first, side.y != 0 ? down.second : down.first);
        impl::addScaled(sum, decode(at, mip), share);
      }
    }
    return sum;
  }

  Texel decode(int2 texel, int mip) MININN_CONST {
    const LongVector<Texel, 1> square = decodeSquare<1>(texel, mip);
    return square.m_elements[0];
  }

  template <int SIDE>
  LongVector<Texel, SIDE * SIDE> decodeSquare(int2 corner, int mip) MININN_CONST {
    LongVector<Texel, SIDE * SIDE> result;
    MININN_EACH(m, SIDE * SIDE) MININN_EACH(i, Source::CHANNELS) {
      result.m_elements[m].m_elements[i] = i % 3 == 1 ? 0.0f : 1.0f;
    }
    if (m_header.valid) result = Source::template decode<SIDE>(m_header, corner, mip);
    MININN_EACH(c, Source::CHANNELS) {
      if (m_colorSpace == kLinear && detail::hasBit(m_header.srgbChannels, c)) {
        MININN_EACH(n, SIDE * SIDE) {
          result.m_elements[n].m_elements[c] = detail::linearFromSrgb(result.m_elements[n].m_elements[c]);
        }
      }
    }
    return result;
  }
};
