// Decoding a compressed texture into BCn blocks in a compute shader, a block to a thread. See docs/decoder.md.
//
// It compiles wherever texture.hlsl does. The namespace `detail` is internal.

#ifndef MINIDXNN_HLSL_BLOCKS_HLSL
#define MINIDXNN_HLSL_BLOCKS_HLSL

#include "texture.hlsl"

namespace mininn {
#ifdef __cplusplus
inline namespace MININN_PATH_NAMESPACE {
#endif
namespace blocks {

namespace detail {
using Float = float;
using Uint = uint;
using Bool = bool;
inline float toFloat(uint value) { return (float)value; }
inline uint toUint(float value) { return (uint)value; }
#include "blocks/encoders.hlsli"
}  // namespace detail

// Numbered as mdxn_block_format is.
static const uint kBc1 = 1;
static const uint kBc4 = 2;
static const uint kBc5 = 3;
static const uint kBc6h = 4;
static const uint kBc7 = 5;

// In place of a channel's number, these give a constant.
static const int kZero = -2;
static const int kOne = -3;

inline uint bytesOf(uint format) { return format == kBc1 || format == kBc4 ? 8 : 16; }

// The blocks across and down a mip of this size.
inline uint2 blocksOf(int2 size) { return uint2((uint)(size.x + 3) / 4, (uint)(size.y + 3) / 4); }

// The 4x4 texels of a block, in the first CHANNELS channels of a texture. Load it once, and encode it for each map.
template <int CHANNELS>
struct DecodedBlock {
  float m_values[CHANNELS][16];
  int2 m_last;  // The last column and row that lie within the mip.

  // The decoder gives CHANNELS channels, kAsStored. A block that passes the mip's edge repeats the last texels.
  template <typename Decoder>
  void load(MININN_IN(Decoder) decoder, uint2 block, int mip) {
    const int2 corner = 4 * (int2)block;
    m_last = clamp(decoder.size(mip) - 1 - corner, int2(0, 0), int2(3, 3));
    MININN_LOOP for (int index = 0; index < 4; ++index) {
      const int2 place = int2(2 * (index & 1), index & 2);
      const LongVector<LongVector<float, CHANNELS>, 4> quad = decoder.loadQuad(corner + place, mip);
      MININN_EACH(n, 4) MININN_EACH(c, CHANNELS) {
        m_values[c][4 * (place.y + (n >> 1)) + place.x + (n & 1)] = quad.m_elements[n].m_elements[c];
      }
    }
  }

  // A format of 8 bytes has its block in x and y. For BC1, a texel whose alpha is below `cutoff` is transparent.
  // FORMATS has the bit 1 << format for each that may be asked for: each costs code and registers.
  template <uint FORMATS>
  uint4 encode(uint format, int4 channels, float cutoff = 0.0f) MININN_CONST {
    detail::Texels texels;
    MININN_EACH(c, 4) {
      for (int i = 0; i < 16; ++i) texels.channel[c].at[i] = sampleFor(format, valueOf(channels[c], i));
    }
    detail::Block block = detail::emptyBlock();
    if ((FORMATS >> kBc1 & 1) != 0 && format == kBc1) block = detail::encodeBc1(texels, 255.0f * cutoff);
    if ((FORMATS >> kBc4 & 1) != 0 && format == kBc4) block = detail::encodeBc4(texels.channel[0]);
    if ((FORMATS >> kBc5 & 1) != 0 && format == kBc5) block = detail::encodeBc5(texels);
    if ((FORMATS >> kBc6h & 1) != 0 && format == kBc6h) block = detail::encodeBc6h(texels);
    if ((FORMATS >> kBc7 & 1) != 0 && format == kBc7) block = detail::encodeBc7(texels);
    return uint4(block.word[0], block.word[1], block.word[2], block.word[3]);
  }

  // The rest is internal.

  float valueOf(int channel, int i) MININN_CONST {
    if ((uint)channel < (uint)CHANNELS) return m_values[channel][4 * min(i >> 2, m_last.y) + min(i & 3, m_last.x)];
    return channel == kOne ? 1.0f : 0.0f;
  }

  // What that format's encoder takes.
  static float sampleFor(uint format, float value) {
    if (format == kBc6h) return (float)(f32tof16(clamp(value, 0.0f, 65504.0f)) & 0x7FFFu);
    if (format == kBc1 || format == kBc7) return floor(saturate(value) * 255.0f + 0.5f);
    const uint fine = (uint)(saturate(value) * 65535.0f + 0.5f);
    return (float)(fine / 257) + (float)(fine % 257) * (1.0f / 257.0f);  // A GPU's division would miss whole numbers.
  }
};

}  // namespace blocks
#ifdef __cplusplus
}  // namespace MININN_PATH_NAMESPACE
#endif
}  // namespace mininn

#endif  // MINIDXNN_HLSL_BLOCKS_HLSL
