// Encodes the texels that decode_any_texture.hlsl has left as blocks of FORMAT, a block to a thread. The two do
// encode_blocks.hlsl's work where there is no DXC: apart, the build need not compile each format for each profile.

// Unrolled, BC7 takes DXC a minute.
#define BCN_DRIVER_UNROLLS

#include "kernel.hlsli"
#include "minidxnn/hlsl/blocks.hlsl"

struct Band {
  uint width;
  uint height;
  float cutoff;
  int red;  // The channels.
  int green;
  int blue;
  int alpha;
};

READ_BUFFER(g_samples, 0);
WRITE_BUFFER(g_blocks, 0);
CONSTANTS(Band, g_band);

KERNEL(128) {
  const uint index = group * 128 + thread;
  const uint2 blocks = mininn::blocks::blocksOf(int2(g_band.width, g_band.height));
  if (index >= blocks.x * blocks.y) return;

  int4 channels = int4(g_band.red, g_band.green, g_band.blue, g_band.alpha);
  mininn::blocks::DecodedBlock<4> block;
  block.m_last = int2(3, 3);
  UNROLL for (int c = 0; c < 4; ++c) {
    MININN_LOOP for (uint i = 0; channels[c] >= 0 && i < 16; ++i) {
      const uint x = min(index % blocks.x * 4 + i % 4, g_band.width - 1);
      const uint y = min(index / blocks.x * 4 + i / 4, g_band.height - 1);
      block.m_values[c][i] = g_samples.Load<float>(4 * ((channels[c] * g_band.height + y) * g_band.width + x));
    }
    if (channels[c] >= 0) channels[c] = c;
  }
  const uint4 words = block.encode<1u << FORMAT>(FORMAT, channels, g_band.cutoff);
  if (mininn::blocks::bytesOf(FORMAT) == 8) {
    g_blocks.Store2(8 * index, uint2(words.x, words.y));
  } else {
    g_blocks.Store4(16 * index, words);
  }
}
