#pragma once

// What surrounds a layer's product: its bias and activation, and on the way back the activation's slope.

#include "model_plan.cuh"
#include "rows.cuh"

namespace minidxnn::cuda {

constexpr int kLastLayer = kLayerCount - 1;
constexpr int kInputColumns = kLayers[0].columns;

/// Whether a layer is the model's last. That of a segment may be hidden.
constexpr bool givesOutputs(int layer) { return layer == kLastLayer && !kEndsInside; }

/// Whether a layer reads the encoded input again, in its last kInputColumns.
constexpr bool isSkipLayer(int layer) { return kSkipLayer > 0 && layer == kSkipLayer; }

/// Hidden layers sum in fp16 where the activation can then be applied to two values in one instruction. That halves
/// their registers, and on GeForce cards doubles the rate of the products.
using HiddenSum = Choose<kPiecewiseLinear, Half2, float2>;

/// This lane's two biases in a core. They are stored in groups of 16, so that two cores come with one load.
INLINE Half2 biasPair(const Half* biases, int core) {
  const auto group = *reinterpret_cast<const Run<Half2, 2>*>(biases + core / 2 * 16 + 2 * laneColumn());
  return group.at[core % 2];
}

/// Biases are what a layer's sums start from, so they need no registers or instructions of their own.
template <typename Pair, int kColumns>
INLINE void setToBiases(Rows<Pair, kColumns>& sums, const Half* biases) {
  forEachPair<kColumns>([&](int strip, int core, int lower) {
    if (strip >= kSampleStrips) {
      sums.at[strip][core][lower] = {};  // A bias has no tangent.
    } else if constexpr (sizeof(Pair) == sizeof(Half2)) {
      sums.at[strip][core][lower] = biasPair(biases, core);
    } else {
      sums.at[strip][core][lower] = toFloat2(biasPair(biases, core));
    }
  });
}

INLINE float2 activate(int kind, float2 z, float parameter) {
  return {formulas::activate(kind, z.x, parameter), formulas::activate(kind, z.y, parameter)};
}

INLINE float2 activationSlope(int kind, float2 z, float parameter) {
  return {formulas::activationSlope(kind, z.x, parameter), formulas::activationSlope(kind, z.y, parameter)};
}

INLINE float2 activationCurvature(int kind, float2 z, float parameter) {
  return {formulas::activationCurvature(kind, z.x, parameter), formulas::activationCurvature(kind, z.y, parameter)};
}

INLINE Half2 activatePiecewiseLinear(Half2 z) {
  if (kHiddenActivation == formulas::kRelu) return maximum(z, {0});
  return kHiddenActivation == formulas::kLeakyRelu ? maximum(z, z * splat(kHiddenParameter)) : z;
}

/// The slope of a piecewise linear activation follows from its output, so it need not be stored.
INLINE Half2 piecewiseLinearSlope(Half2 output) {
  if (kHiddenActivation == formulas::kIdentity) return kHalfOnes;
  if (kHiddenActivation == formulas::kRelu) return isPositive(output);
  return maximum(isPositive(output), splat(kHiddenParameter));
}

template <int kColumns>
INLINE Rows<Half2, kColumns> piecewiseLinearSlopes(Rows<Half2, kColumns> outputs) {
  forEachPair<kColumns>([&](int strip, int core, int lower) {
    outputs.at[strip][core][lower] = piecewiseLinearSlope(outputs.at[strip][core][lower]);
  });
  return outputs;
}

/// The outputs of a hidden layer and the slopes there. The compiler drops the slopes where nothing reads them.
/// A strip of tangents has the slopes' own tangents, which are not read under a piecewise linear activation.
template <int kColumns>
struct Activated {
  Rows<Half2, kColumns> outputs;
  Rows<Half2, kColumns> slopes;
};

template <typename Pair, int kColumns>
INLINE Activated<kColumns> activateHidden(const Rows<Pair, kColumns>& sums, int layer) {
  const float parameter = kParameterByLayer ? kHiddenParameters[layer] : kHiddenParameter;
  Activated<kColumns> result;
  forEachPair<kColumns>([&](int strip, int core, int lower) {
    Half2& output = result.outputs.at[strip][core][lower];
    Half2& slope = result.slopes.at[strip][core][lower];
    const bool isTangent = strip >= kSampleStrips;
    if constexpr (sizeof(Pair) == sizeof(Half2)) {
      const Half2 value = activatePiecewiseLinear(sums.at[isTangent ? kValues : strip][core][lower]);
      slope = piecewiseLinearSlope(value);
      output = isTangent ? sums.at[strip][core][lower] * slope : value;
    } else if (isTangent) {
      const float2 z = sums.at[kValues][core][lower];
      output = toHalf2(sums.at[strip][core][lower] * activationSlope(kHiddenActivation, z, parameter));
      slope = toHalf2(sums.at[strip][core][lower] * activationCurvature(kHiddenActivation, z, parameter));
    } else {
      const float2 z = sums.at[strip][core][lower];
      output = toHalf2(activate(kHiddenActivation, z, parameter));
      slope = toHalf2(activationSlope(kHiddenActivation, z, parameter));
    }
  });
  return result;
}

/// The gradient before a hidden layer's activation, from the gradient after it.
template <typename Pair, int kColumns>
INLINE Rows<Half2, kColumns> applySlopes(const Rows<Pair, kColumns>& gradients, const Rows<Half2, kColumns>& slopes) {
  Rows<Half2, kColumns> deltas;
  forEachPair<kColumns>([&](int strip, int core, int lower) {
    Half2& delta = deltas.at[strip][core][lower];
    delta = toHalf2(gradients.at[strip][core][lower]) * slopes.at[kSecondOrder ? kValues : strip][core][lower];
    if (kSecondOrder && !kPiecewiseLinear && strip == kValues) {
      delta = multiplyAdd(toHalf2(gradients.at[kTangents][core][lower]), slopes.at[kTangents][core][lower], delta);
    }
  });
  return deltas;
}

}  // namespace minidxnn::cuda
