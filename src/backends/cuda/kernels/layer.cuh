#pragma once

// What surrounds a layer's product: its bias and activation, and on the way back the activation's slope.

#include "model_plan.cuh"
#include "rows.cuh"

namespace minidxnn::cuda {

constexpr int kLastLayer = kLayerCount - 1;

/// Hidden layers sum in fp16 where the activation can then be applied to two values in one instruction. That halves
/// their registers, and on GeForce cards doubles the rate of the products.
using HiddenSum = Choose<kPiecewiseLinear, Half2, float2>;

/// Biases are what a layer's sums start from, so they need no registers or instructions of their own. They are stored
/// in groups of 16, and two cores come with one load.
template <typename Pair, int kColumns>
INLINE void setToBiases(Rows<Pair, kColumns>& sums, const Half* biases) {
  forEachPair<kColumns>([&](int strip, int core, int lower) {
    const auto group = *reinterpret_cast<const Run<Half2, 2>*>(biases + core / 2 * 16 + 2 * laneColumn());
    if constexpr (sizeof(Pair) == sizeof(Half2)) {
      sums.at[strip][core][lower] = group.at[core % 2];
    } else {
      sums.at[strip][core][lower] = toFloat2(group.at[core % 2]);
    }
  });
}

INLINE float2 activate(int kind, float2 z, float frequency) {
  return {formulas::activate(kind, z.x, frequency), formulas::activate(kind, z.y, frequency)};
}

INLINE float2 activationSlope(int kind, float2 z, float frequency) {
  return {formulas::activationSlope(kind, z.x, frequency), formulas::activationSlope(kind, z.y, frequency)};
}

INLINE Half2 activatePiecewiseLinear(Half2 z) {
  if (kHiddenActivation == formulas::kRelu) return maximum(z, {0});
  return kHiddenActivation == formulas::kLeakyRelu ? maximum(z, z * splat(formulas::leakySlope<float>())) : z;
}

/// The slope of a piecewise linear activation follows from its output, so it need not be stored.
INLINE Half2 piecewiseLinearSlope(Half2 output) {
  if (kHiddenActivation == formulas::kIdentity) return kHalfOnes;
  if (kHiddenActivation == formulas::kRelu) return isPositive(output);
  return maximum(isPositive(output), splat(formulas::leakySlope<float>()));
}

/// The outputs of a hidden layer and the slopes there. The compiler drops the slopes where nothing reads them.
template <int kColumns>
struct Activated {
  Rows<Half2, kColumns> outputs;
  Rows<Half2, kColumns> slopes;
};

template <typename Pair, int kColumns>
INLINE Activated<kColumns> activateHidden(const Rows<Pair, kColumns>& sums) {
  Activated<kColumns> result;
  forEachPair<kColumns>([&](int strip, int core, int lower) {
    Half2& output = result.outputs.at[strip][core][lower];
    Half2& slope = result.slopes.at[strip][core][lower];
    if constexpr (sizeof(Pair) == sizeof(Half2)) {
      output = activatePiecewiseLinear(sums.at[strip][core][lower]);
      slope = piecewiseLinearSlope(output);
    } else {
      const float2 z = sums.at[strip][core][lower];
      output = toHalf2(activate(kHiddenActivation, z, kHiddenFrequency));
      slope = toHalf2(activationSlope(kHiddenActivation, z, kHiddenFrequency));
    }
  });
  return result;
}

/// The gradient before a hidden layer's activation, from the gradient after it.
template <typename Pair, int kColumns>
INLINE Rows<Half2, kColumns> applySlopes(const Rows<Pair, kColumns>& gradients, const Rows<Half2, kColumns>& slopes) {
  Rows<Half2, kColumns> deltas;
  forEachPair<kColumns>([&](int strip, int core, int lower) {
    deltas.at[strip][core][lower] = toHalf2(gradients.at[strip][core][lower]) * slopes.at[strip][core][lower];
  });
  return deltas;
}

}  // namespace minidxnn::cuda
