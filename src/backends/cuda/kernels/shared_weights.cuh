#pragma once

// The fused kernels keep all the packed weights at the start of shared memory.

#include "layer.cuh"
#include "output.cuh"
#include "product.cuh"

namespace minidxnn::cuda {

constexpr int kWeightBytes = kPackedSlots * sizeof(Half);

/// The whole block loads the weights, and waits for them.
INLINE void loadWeights(const PassArguments& pass) {
  copyToShared<kWeightBytes>(pass.weights);
  publishShared();
  __syncthreads();
}

/// The right operand of x W', which sums along the rows of W.
template <int kLayer>
INLINE Operand<false> forwardWeights() {
  return {kLayers[kLayer].weights * 2, kCoreBytes, kLayers[kLayer].columns / kCoreSide * kCoreBytes};
}

/// The right operand of delta W, which sums down its columns: the same bytes.
template <int kLayer>
INLINE Operand<true> backwardWeights() {
  return {kLayers[kLayer].weights * 2, kLayers[kLayer].columns / kCoreSide * kCoreBytes, kCoreBytes};
}

template <int kLayer>
constexpr int kComputedRows = kLayer == kLastLayer ? kOutputColumns : kLayers[kLayer].rows;

template <int kLayer>
using LayerInputs = Rows<Half2, kLayers[kLayer].columns>;

template <int kLayer>
using LayerSums = Rows<Choose<kLayer == kLastLayer, float2, HiddenSum>, kComputedRows<kLayer>>;

/// Starts sums = W x + b.
template <int kLayer>
INLINE void startForward(LayerSums<kLayer>& sums, LayerInputs<kLayer>& inputs) {
  if (kHasBias) setToBiases(sums, &sharedAt<Half>(kLayers[kLayer].biases * 2));
  startProduct<kHasBias>(sums, inputs, forwardWeights<kLayer>());
}

}  // namespace minidxnn::cuda
