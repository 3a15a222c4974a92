// Decodes some rows of a mip. src/texture/shader_decoder.cpp puts before this what textureKernel does; SQUARE, 1 or 2,
// the side of the texels that a thread takes; and SAMPLE_BITS: 8 or 16 for integers, or 32 for floats.
//
// A texel's samples are packed into words, and word w of texel i goes to index w * count + i.

#include "kernel.hlsli"

struct Band {
  uint x;
  uint y;
  uint width;
  uint count;
  uint mip;
};

READ_BUFFER(g_texture, 0);
WRITE_BUFFER(g_samples, 0);
CONSTANTS(Band, g_band);

static const int kChannels = stored_texture::Layout::CHANNELS;
static const int kSamplesPerWord = 32 / SAMPLE_BITS;

uint bitsOf(float value) {
#if SAMPLE_BITS == 32
  return asuint(value);
#else
  return (uint)(saturate(value) * (float)((1u << SAMPLE_BITS) - 1) + 0.5f);
#endif
}

void storeTexel(uint2 at, stored_texture::Texel texel) {
  const uint index = (at.y - g_band.y) * g_band.width + at.x - g_band.x;
  if (at.x - g_band.x >= g_band.width || at.y < g_band.y || index >= g_band.count) return;
  uint word = 0;
  UNROLL for (int c = 0; c < kChannels; ++c) {
    word |= bitsOf(texel.get(c)) << (c % kSamplesPerWord * SAMPLE_BITS);
    if ((c + 1) % kSamplesPerWord == 0 || c + 1 == kChannels) {
      g_samples.Store(4 * ((uint)(c / kSamplesPerWord) * g_band.count + index), word);
      word = 0;
    }
  }
}

// A thread past the end decodes too, as the wave path requires.
KERNEL(THREADS) {
  const uint index = group * THREADS + thread;
  const uint across = (g_band.x % SQUARE + g_band.width + SQUARE - 1) / SQUARE;
  const uint2 corner = uint2(g_band.x / SQUARE + index % across, g_band.y / SQUARE + index / across) * (uint)SQUARE;
  stored_texture::Decoder decoder;
  decoder.setData(g_texture, 0, mininn::textures::kAsStored);
#if SQUARE == 2
  const mininn::LongVector<stored_texture::Texel, 4> quad = decoder.loadQuad((int2)corner, (int)g_band.mip);
  UNROLL for (uint n = 0; n < 4; ++n) storeTexel(corner + uint2(n % 2, n / 2), quad.m_elements[n]);
#else
  storeTexel(corner, decoder.load((int2)corner, (int)g_band.mip));
#endif
}
