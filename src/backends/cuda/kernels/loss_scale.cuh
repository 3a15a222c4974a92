#pragma once

// Automatic loss scaling. Gradients travel back through the layers in fp16, times a power of two chosen from the
// largest gradient that the last layer has lately seen. All of it happens on the device.

#include "prelude.cuh"

namespace minidxnn::cuda {

/// The peak is scaled to between 8 and 16. That leaves a factor of 4096 for gradients to grow, from step to step and
/// from layer to layer, and 2^28 below before they vanish.
constexpr int kLog2ScaledPeak = 4;
constexpr float kHeadroom = 4096;

INLINE float scaleFactor(const LossScale& scale) {
  if (scale.peakGradient == 0) return 1;
  const int log2Peak = static_cast<int>(__float_as_uint(scale.peakGradient) >> 23) - 126;
  const int exponent = kLog2ScaledPeak - log2Peak - static_cast<int>(scale.backOff);
  return __uint_as_float(static_cast<unsigned>(min(max(exponent, -100), 100) + 127) << 23);
}

/// The scale for the step after one in which the last layer saw `peak`.
INLINE LossScale nextLossScale(const LossScale& scale, float peak, bool lossIsFinite) {
  const float before = scale.peakGradient > 0 ? scale.peakGradient : 1;
  LossScale next{before, fmaxf(scale.backOff - 1.0F / 64, 0), 0};
  // Fall slowly, since small batches vary, and rise within the headroom, so that one wild sample blinds no later step.
  if (peak > 0) next.peakGradient = fminf(fmaxf(peak, fminf(0.5F * before, 256 * peak)), kHeadroom * before);
  const bool overflowedInHiddenLayer = scale.overflowed != 0 && lossIsFinite && peak < 16 * before;
  if (overflowedInHiddenLayer) next.backOff = fminf(scale.backOff + 2, 12);
  return next;
}

}  // namespace minidxnn::cuda
