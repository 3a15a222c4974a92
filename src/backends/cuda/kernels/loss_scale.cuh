#pragma once

// Automatic loss scaling, which formulas/loss_scale.hlsli explains. All of it happens on the device.

#include "prelude.cuh"

namespace minidxnn::cuda {

INLINE float scaleFactor(const LossScale& scale) {
  return __uint_as_float(formulas::lossScaleBits(__float_as_uint(scale.peakGradient), scale.backOff));
}

/// The scale for the step after one in which the last layer saw `peak`.
INLINE LossScale nextLossScale(const LossScale& scale, float peak, bool lossIsFinite) {
  return {formulas::nextPeakGradient(scale.peakGradient, peak),
          formulas::nextBackOff(scale.backOff, scale.peakGradient, peak, scale.overflowed != 0 && lossIsFinite), 0};
}

}  // namespace minidxnn::cuda
