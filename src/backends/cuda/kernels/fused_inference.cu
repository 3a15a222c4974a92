// Inference in one kernel. Blocks stay for the whole batch; the weights lie in shared memory, and a sample's
// activations never leave registers.

#include "input.cuh"
#include "shared_weights.cuh"

namespace minidxnn::cuda {

/// The hidden layers, with this lane's biases if the plan holds those in registers.
class HiddenLayers {
 public:
  /// The weights must be in shared memory.
  INLINE HiddenLayers() {
    UNROLL for (int layer = 0; layer < kHeld; ++layer) {
      UNROLL for (int core = 0; core < kLayers[layer].rows / kCoreSide; ++core) {
        biases_[layer][core] = biasPair(&sharedAt<Half>(kLayers[layer].biases * 2), core);
      }
    }
  }

  template <int kLayer>
  INLINE Rows<Half2, kLayers[kLayer].rows> apply(LayerInputs<kLayer> inputs) const {
    LayerSums<kLayer> sums;
    if constexpr (kLayer < kHeld) {
      startProduct<false>(sums, inputs, forwardWeights<kLayer>());
      finishProduct(sums);
      Rows<Half2, kLayers[kLayer].rows> outputs;
      forEachPair<kLayers[kLayer].rows>([&](int strip, int core, int lower) {
        outputs.at[strip][core][lower] = rectifiedSum(sums.at[strip][core][lower], biases_[kLayer][core]);
      });
      return outputs;
    } else {
      startForward<kLayer>(sums, inputs);
      finishProduct(sums);
      return activateHidden(sums, kLayer).outputs;
    }
  }

 private:
  static constexpr int kHeld = !kHoldsBiases ? 0 : (kEndsInside ? kLayerCount : kLastLayer);

  Half2 biases_[kHeld + 1][256 / kCoreSide];
};

template <int kLayer>
INLINE void inferFrom(const PassArguments& pass, unsigned firstSample, const HiddenLayers& hidden,
                      LayerInputs<kLayer> inputs, const FirstOperand& encoded) {
  if constexpr (givesOutputs(kLayer)) {
    LayerSums<kLayer> sums;
    startForward<kLayer>(sums, inputs);
    finishProduct(sums);
    writeOutputs(pass, firstSample, sums);
  } else if constexpr (kLayer == kLastLayer) {
    BoundaryAbove::store(pass.segment.above, firstSample, pass.batch, hidden.apply<kLayer>(inputs));
  } else if constexpr (isSkipLayer(kLayer + 1)) {
    inferFrom<kLayer + 1>(pass, firstSample, hidden, sideBySide(hidden.apply<kLayer>(inputs), encoded), encoded);
  } else {
    inferFrom<kLayer + 1>(pass, firstSample, hidden, hidden.apply<kLayer>(inputs), encoded);
  }
}

extern "C" __global__ void __launch_bounds__(kBlockWarps* kWarpSize, kBlocksPerMultiprocessor)
    runPass(const __grid_constant__ PassArguments pass) {
  const int blockSamples = (Input::kStaged ? blockDim.x / kWarpSize : kBlockWarps) * kWarpSamples;
  const int warpOffset = warpIndex() * kWarpSamples;
  const SharedRows stage = SharedRows{kWeightBytes + kSlots[0].offset, kSlots[0].stride}.from(warpOffset);
  clearShared(kWeightBytes, kSharedBytes);
  awaitEarlierKernels();

  const unsigned stride = gridDim.x * blockSamples;
  Input input(pass, blockIdx.x * blockSamples + warpOffset);
  loadWeights(pass);
  const HiddenLayers hidden;
#if MINIDXNN_GATHER_BY_LEVEL
  if (gathersByLevel(pass)) {
    auto next = readPlanes<kInputColumns>(pass, blockIdx.x * blockSamples + warpOffset);
    for (unsigned tile = blockIdx.x * blockSamples; tile < pass.batch; tile += stride) {
      const FirstOperand operand = next;
      next = readPlanes<kInputColumns>(pass, tile + stride + warpOffset);
      inferFrom<0>(pass, tile + warpOffset, hidden, operand, operand);
    }
    return;
  }
#endif
  for (unsigned tile = blockIdx.x * blockSamples; tile < pass.batch; tile += stride) {
    const FirstOperand operand = input.operand(pass, stage);
    input = Input(pass, tile + stride + warpOffset);
    inferFrom<0>(pass, tile + warpOffset, hidden, operand, operand);
  }
}

}  // namespace minidxnn::cuda
