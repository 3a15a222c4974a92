#pragma once

// The fused kernels keep all the packed weights at the start of shared memory.

#include "layer.cuh"
#include "output.cuh"
#include "product.cuh"

namespace minidxnn::cuda {

constexpr int kWeightBytes = kPackedSlots * sizeof(Half);
constexpr int kMatrixSlots = kLayers[kLastLayer].weights + kLayers[kLastLayer].rows * kLayers[kLastLayer].columns;
constexpr int kUsedSlots = kHasBias ? kLayers[kLastLayer].biases + kLayers[kLastLayer].rows : kMatrixSlots;
constexpr bool kIsSegment = kStartsInside || kEndsInside;

/// From one of this kernel's slots to the whole model's.
INLINE int modelSlot(const PassArguments& pass, int slot, bool isBias) {
  if (!kIsSegment) return slot;
  return slot + (isBias ? pass.segment.firstBias - kMatrixSlots : pass.segment.firstWeight);
}

/// The whole block loads the weights, and waits for them.
INLINE void loadWeights(const PassArguments& pass) {
  for (int slot = threadIdx.x * 8; slot < kUsedSlots; slot += blockDim.x * 8) {
    startCopy(2 * slot, pass.weights + modelSlot(pass, slot, slot >= kMatrixSlots));
  }
  asm volatile("cp.async.wait_all;" ::: "memory");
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
constexpr int kComputedRows = givesOutputs(kLayer) ? kOutputColumns : kLayers[kLayer].rows;

template <int kLayer>
using LayerInputs = Rows<Half2, kLayers[kLayer].columns>;

template <int kLayer>
using LayerSums = Rows<Choose<givesOutputs(kLayer), float2, HiddenSum>, kComputedRows<kLayer>>;

/// Starts sums = W x + b.
template <int kLayer>
INLINE void startForward(LayerSums<kLayer>& sums, LayerInputs<kLayer>& inputs) {
  if (kHasBias) setToBiases(sums, &sharedAt<Half>(kLayers[kLayer].biases * 2));
  startProduct<kHasBias>(sums, inputs, forwardWeights<kLayer>());
}

}  // namespace minidxnn::cuda
