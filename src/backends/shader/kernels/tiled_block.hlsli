// What the kernels that train a tiled texture share: their buffers, and a block's settings. Every sum across threads is
// in fixed point or in a fixed order, so a seed always gives the same bytes.

#include "kernel.hlsli"
// This comes after all other HLSL.
#include "backends/tiled/rules.hpp"

using namespace minidxnn::tiled;

#include "tiled_arguments.hlsli"

CONSTANTS(TiledArguments, g_tiled);
READ_BUFFER(g_step, 0);
READ_BUFFER(g_places, 1);
#ifdef __spirv__
// DXC makes two accesses of a Load2 or a Store2, and NVIDIA's driver does not join them.
RWStructuredBuffer<uint2> g_inputs : register(u0);
uint2 loadInputWords(uint offset) { return g_inputs[offset / 8]; }
void storeInputWords(uint offset, uint2 words) { g_inputs[offset / 8] = words; }
#else
WRITE_BUFFER(g_inputs, 0);
uint2 loadInputWords(uint offset) { return g_inputs.Load2(offset); }
void storeInputWords(uint offset, uint2 words) { g_inputs.Store2(offset, words); }
#endif
WRITE_BUFFER(g_sums, 1);

uint bankOf(uint word) { return word >> g_tiled.bankShift; }
uint offsetInBank(uint word) { return 4 * (word & ((1u << g_tiled.bankShift) - 1)); }

// Does `before bank.after` with the one of name0 to name3 that holds a word.
#define IN_BANK(word, before, name, after) \
  if (bankOf(word) == 0) {                 \
    before (name##0).after;                \
  } else if (bankOf(word) == 1) {          \
    before (name##1).after;                \
  } else if (bankOf(word) == 2) {          \
    before (name##2).after;                \
  } else {                                 \
    before (name##3).after;                \
  }

// `index` counts the blocks of this dispatch.
BlockPlace placeOfBlock(uint index) {
  return g_places.Load<BlockPlace>(kBlocksAt + (g_tiled.firstBlock + index) * sizeof(BlockPlace));
}

Block blockAt(BlockPlace place) {
  Block block;
  block.x = place.x;
  block.y = place.y;
  block.mip = place.mip;
  block.colour = place.colour;
  return block;
}

float mipSetting(int mip, uint offset, int index) {
  return g_step.Load<float>(kMipSettingsAt + mip * sizeof(MipSettings) + offset + 4 * index);
}

int nearestInteger(float value) { return (int)floor(value + 0.5f); }

// Drivers may round a conversion to fp16 either way, so it is given nothing to round.
float nearestHalf(float value) { return asfloat((asuint(within(value, 6e4f)) + 0x1000u) & 0xFFFFE000u); }

uint2 packHalves(float4 four) {
  return uint2(f32tof16(nearestHalf(four.x)) | f32tof16(nearestHalf(four.y)) << 16,
               f32tof16(nearestHalf(four.z)) | f32tof16(nearestHalf(four.w)) << 16);
}

float4 unpackHalves(uint low, uint high) {
  return float4(f16tof32(low), f16tof32(low >> 16), f16tof32(high), f16tof32(high >> 16));
}

// Four texels of a live input, or of its gradient.
uint inputOffset(uint block, int row, int texel) { return (block * g_tiled.inputs + row) * kRowBytes + 2 * texel; }

float4 loadInput(uint block, int row, int texel) {
  const uint2 words = loadInputWords(inputOffset(block, row, texel));
  return unpackHalves(words.x, words.y);
}

void storeInput(uint block, int row, int texel, float4 four) {
  storeInputWords(inputOffset(block, row, texel), packHalves(four));
}

// In two words, as not every device has atomics of 64 bits. The carries add up to the same in any order.
void addToPlaneSum(int mip, int plane, int sum, float value) {
  const uint64_t bits = (uint64_t)(int64_t)floor(value + 0.5f);
  const uint low = (uint)bits;
  uint before;
  g_sums.InterlockedAdd(planeSumAt(mip, plane, sum), low, before);
  const uint high = (uint)(bits >> 32) + (before + low < low ? 1u : 0u);
  if (high != 0) g_sums.InterlockedAdd(planeSumAt(mip, plane, sum) + 4, high);
}
