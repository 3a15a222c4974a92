#pragma once

// Automatic loss scaling, which formulas/loss_scale.hlsli explains. All of it happens on the device.

#include "prelude.cuh"

namespace minidxnn::cuda {

INLINE float scaleFactor(const LossScale& scale) {
  return __uint_as_float(formulas::lossScaleBits(__float_as_uint(scale.peakGradient), scale.backOff));
}

/// The factor on a second-order pass's directions, and so on all its tangents.
INLINE float tangentScale(const DirectionScale& direction) {
  return scaleFactor(*direction.peak) * (direction.scaledPeak / (1 << formulas::kLog2ScaledPeak));
}

/// Its inverse, which the tangents' gradients take. Where all directions are 0 those count for nothing, and must not
/// crowd the values' gradients out of fp16's range.
INLINE float tangentUnscale(const DirectionScale& direction) {
  return direction.peak->peakGradient > 0 ? 1 / tangentScale(direction) : 0;
}

/// The activations' curvatures turn the tangents' gradients into larger ones of the values, which need more room.
constexpr float kSecondOrderHeadroom = 16;

/// The scale for the step after one in which the last layer saw `peak`.
INLINE LossScale nextLossScale(const LossScale& scale, float peak, bool lossIsFinite) {
  return {formulas::nextPeakGradient(scale.peakGradient, peak),
          formulas::nextBackOff(scale.backOff, scale.peakGradient, peak, scale.overflowed != 0 && lossIsFinite), 0};
}

}  // namespace minidxnn::cuda
