// Decodes some of a texture's blocks into BCn, a block to a thread. The host puts before this a
// texture's exported source, THREADS, and FORMAT_BITS, which has a bit for each format that an output has.
//
// Blocks are counted row by row, and on through the mips, so that the small ones do not each wait for a dispatch.
// Output o starts at byte 16 * count * o.

#include "kernel.hlsli"
#include "minidxnn/hlsl/blocks.hlsl"

struct Band {
  uint first;
  uint count;
  uint outputs;
  int firstMip;
};

READ_BUFFER(g_texture, 0);
READ_BUFFER(g_outputs, 1);  // 32 bytes for each: its channels, format and cutoff.
WRITE_BUFFER(g_blocks, 0);
CONSTANTS(Band, g_band);

KERNEL(THREADS) {
  stored_texture::Decoder decoder;
  decoder.setData(g_texture, 0, mininn::textures::kAsStored);

  // A thread past the end decodes too, as the wave path requires.
  const uint index = group * THREADS + thread;
  uint place = g_band.first + min(index, g_band.count - 1);
  int mip = g_band.firstMip;
  uint2 blocks = mininn::blocks::blocksOf(decoder.size(mip));
  while (place >= blocks.x * blocks.y) {
    place -= blocks.x * blocks.y;
    blocks = mininn::blocks::blocksOf(decoder.size(++mip));
  }
  mininn::blocks::DecodedBlock<stored_texture::Layout::CHANNELS> block;
  block.load(decoder, uint2(place % blocks.x, place / blocks.x), mip);
  if (index >= g_band.count) return;

  MININN_LOOP for (uint output = 0; output < g_band.outputs; ++output) {
    const uint2 settings = g_outputs.Load2(32 * output + 16);
    const uint4 words = block.encode<FORMAT_BITS>(settings.x, (int4)g_outputs.Load4(32 * output), asfloat(settings.y));
    const uint start = 16 * g_band.count * output;
    if (mininn::blocks::bytesOf(settings.x) == 8) {
      g_blocks.Store2(start + 8 * index, uint2(words.x, words.y));
    } else {
      g_blocks.Store4(start + 16 * index, words);
    }
  }
}
