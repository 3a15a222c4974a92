// Decodes some rows of a mip, a texel to a thread. src/texture/shader_decoder.cpp puts before this what
// textureKernel does, and SAMPLE_BITS: 8 or 16 for integers, or 32 for floats.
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

KERNEL(THREADS) {
  const uint index = group * THREADS + thread;
  stored_texture::Decoder decoder;
  decoder.setData(g_texture, 0, mininn::textures::kAsStored);
  // A thread past the end decodes too, as the wave path requires.
  stored_texture::Texel texel =
      decoder.load(int2(g_band.x + index % g_band.width, g_band.y + index / g_band.width), (int)g_band.mip);

  uint word = 0;
  UNROLL for (int c = 0; c < kChannels; ++c) {
    word |= bitsOf(texel.get(c)) << (c % kSamplesPerWord * SAMPLE_BITS);
    if ((c + 1) % kSamplesPerWord == 0 || c + 1 == kChannels) {
      if (index < g_band.count) g_samples.Store(4 * ((uint)(c / kSamplesPerWord) * g_band.count + index), word);
      word = 0;
    }
  }
}
