// Inference in one kernel. Blocks stay for the whole batch; the weights lie in shared memory, and a sample's
// activations never leave registers.

#include "input.cuh"
#include "shared_weights.cuh"

namespace minidxnn::cuda {

template <int kLayer>
INLINE void inferFrom(const PassArguments& pass, unsigned firstSample, LayerInputs<kLayer> inputs,
                      const FirstOperand& encoded) {
  LayerSums<kLayer> sums;
  startForward<kLayer>(sums, inputs);
  finishProduct(sums);
  if constexpr (kLayer == kLastLayer) {
    writeOutputs(pass, firstSample, sums);
  } else if constexpr (isSkipLayer(kLayer + 1)) {
    inferFrom<kLayer + 1>(pass, firstSample, sideBySide(activateHidden(sums, kLayer).outputs, encoded), encoded);
  } else {
    inferFrom<kLayer + 1>(pass, firstSample, activateHidden(sums, kLayer).outputs, encoded);
  }
}

extern "C" __global__ void __launch_bounds__(kBlockWarps* kWarpSize, kBlocksPerMultiprocessor)
    runPass(const __grid_constant__ PassArguments pass) {
  constexpr int kBlockSamples = kBlockWarps * kWarpSamples;
  const int warpOffset = warpIndex() * kWarpSamples;
  const SharedRows stage = SharedRows{kWeightBytes + kSlots[0].offset, kSlots[0].stride}.from(warpOffset);
  clearShared(kWeightBytes, kSharedBytes);
  awaitEarlierKernels();

  const unsigned stride = gridDim.x * kBlockSamples;
  Input input(pass, blockIdx.x * kBlockSamples + warpOffset);
  loadWeights(pass);
#if MINIDXNN_GATHER_BY_LEVEL
  if (gathersByLevel(pass)) {
    auto next = readPlanes<kInputColumns>(pass, blockIdx.x * kBlockSamples + warpOffset);
    for (unsigned tile = blockIdx.x * kBlockSamples; tile < pass.batch; tile += stride) {
      const FirstOperand operand = next;
      next = readPlanes<kInputColumns>(pass, tile + stride + warpOffset);
      inferFrom<0>(pass, tile + warpOffset, operand, operand);
    }
    return;
  }
#endif
  for (unsigned tile = blockIdx.x * kBlockSamples; tile < pass.batch; tile += stride) {
    const FirstOperand operand = input.operand(pass, stage);
    input = Input(pass, tile + stride + warpOffset);
    inferFrom<0>(pass, tile + warpOffset, operand, operand);
  }
}

}  // namespace minidxnn::cuda
