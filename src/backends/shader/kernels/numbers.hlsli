// What the engine's kernels share: their declarations, the formulas, and single numbers in buffers.

#include "arguments.hlsli"
#include "kernel.hlsli"

#define MININN_FORMULA inline
namespace formulas {
#include <minidxnn/hlsl/mlp/activation_formulas.hlsli>
#include <minidxnn/hlsl/formulas/loss.hlsli>
#include <minidxnn/hlsl/formulas/loss_scale.hlsli>
#include <minidxnn/hlsl/formulas/optimizer.hlsli>
}  // namespace formulas

// By its bits, because shader compilers assume that arithmetic is finite.
bool isFinite(float value) { return (asuint(value) & 0x7F800000u) != 0x7F800000u; }

float loadFloat(RWByteAddressBuffer buffer, uint offset) { return asfloat(buffer.Load(offset)); }
void storeFloat(RWByteAddressBuffer buffer, uint offset, float value) { buffer.Store(offset, asuint(value)); }

half loadHalf(RWByteAddressBuffer buffer, uint offset) {
  return asfloat16((uint16_t)(buffer.Load(offset & ~3u) >> (8 * (offset & 2))));
}

// Another thread may be storing the rest of the word, and in SPIR-V a 16-bit store rewrites all of it.
void storeHalf(RWByteAddressBuffer buffer, uint offset, half value) {
  const uint shift = 8 * (offset & 2);
  buffer.InterlockedAnd(offset & ~3u, ~(0xFFFFu << shift));
  buffer.InterlockedOr(offset & ~3u, (uint)asuint16(value) << shift);
}

// The fields of a LossScale.
static const uint kPeakGradientAt = 0;
static const uint kBackOffAt = 4;
static const uint kOverflowedAt = 8;
static const uint kSeenGradientAt = 12;
static const uint kLastLossAt = 16;
static const uint kSkippedStepsAt = 20;

float scaleFactor(RWByteAddressBuffer scales, uint offset) {
  return asfloat(
      formulas::lossScaleBits(scales.Load(offset + kPeakGradientAt), loadFloat(scales, offset + kBackOffAt)));
}
