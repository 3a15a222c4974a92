// Encoding, forward pass, loss and backward pass in one kernel.
//
// A block stays for the whole batch, and holds one or more independent teams of warps. Each warp takes its own samples
// forward and back in registers, and leaves each layer's inputs and deltas in the team's shared memory. From there the
// whole team adds their product to the weight gradients, of which each warp holds a part in registers. Each block
// writes one partial sum at the end. No order depends on timing, so the results repeat exactly.
//
// Slot l holds the inputs of layer l. Its deltas go to slot l + 2, whose first contents have been used by then.

#include "input.cuh"
#include "shared_weights.cuh"
#include "weight_gradients.cuh"

namespace minidxnn::cuda {

constexpr int kTeams = kBlockWarps / kTeamWarps;

class Team {
 public:
  explicit INLINE Team(const PassArguments& pass)
      : pass_(pass), index_(warpIndex() / kTeamWarps), warp_(warpIndex() % kTeamWarps), objective_(pass) {}

  INLINE void run() {
    // Tiles go round the blocks before they go round the teams, so that a small batch spreads over the whole GPU.
    const unsigned stride = gridDim.x * kTeams * kTeamSamples;
    unsigned tile = (index_ * gridDim.x + blockIdx.x) * kTeamSamples;
    Input input(pass_, tile + warp_ * kWarpSamples);
    if (kHasBias && kWgmma) writeOnes();
    loadWeights(pass_);

    gradients_.forEachLayer([](auto& layer) { layer.pinSums(); });
    for (; tile < pass_.batch; tile += stride) {
      // publishShared waits for every load in flight, so they all start here, as far from it as can be.
      const unsigned firstSample = tile + warp_ * kWarpSamples;
      const Input current = input;
      input = Input(pass_, firstSample + stride);
      const OutputArray::Values targets = OutputArray::load(pass_.targets, firstSample, pass_.batch);
      OutputArray::prefetch(pass_.targets, firstSample + stride, pass_.batch);

      const OutputSums sums = forwardFrom<0>(current.operand(pass_, ownRows(kSlots[0])));
      const OutputDeltas deltas = objective_.deltas(firstSample, sums, sharedBiases<kLastLayer>(), targets);
      backwardFrom<kLastLayer>(deltas, current, firstSample);
      awaitProducts<0>();
      synchronize();
    }
    gradients_.forEachLayer([](auto& layer) { layer.pinSums(); });

    writePartialGradients();
    objective_.report();
  }

 private:
  INLINE SharedRows teamRows(Slot slot) const {
    return {kWeightBytes + index_ * kTeamBytes + slot.offset, slot.stride};
  }
  INLINE SharedRows ownRows(Slot slot) const { return teamRows(slot).from(warp_ * kWarpSamples); }

  INLINE void synchronize() const {
    asm volatile("bar.sync %0, %1;" ::"r"(index_ + 1), "n"(kTeamWarps * kWarpSize) : "memory");
  }

  /// The core before each layer's inputs, from which wgmma gets the bias gradient.
  INLINE void writeOnes() const {
    UNROLL for (int layer = 0; layer < kLayerCount; ++layer) {
      if (!kLayers[layer].wgmmaGradient) continue;
      UNROLL for (int sample = 0; sample < kWarpSamples; sample += kCoreSide) {
        sharedAt<Half2>(ownRows(kSlots[layer]).from(sample).offset - kCoreBytes + laneIndex() * 4) = kHalfOnes;
      }
    }
  }

  template <int kLayer>
  INLINE OutputSums forwardFrom(LayerInputs<kLayer> inputs) {
    LayerSums<kLayer> sums;
    startProduct(sums, inputs, forwardWeights<kLayer>());
    if (kLayer > 0 || !Input::kStaged) ownRows(kSlots[kLayer]).store(inputs);
    finishProduct(sums);
    if constexpr (kLayer == kLastLayer) {
      return sums;
    } else {
      const auto activated = activateHidden(sums, sharedBiases<kLayer>());
      if (!kPiecewiseLinear) ownRows(kLayers[kLayer].slopes).store(activated.slopes);
      return forwardFrom<kLayer + 1>(activated.outputs);
    }
  }

  template <int kLayer>
  INLINE Rows<Half2, kLayers[kLayer].rows> loadSlopes() const {
    constexpr int kColumns = kLayers[kLayer].rows;
    if constexpr (kPiecewiseLinear) {
      auto values = ownRows(kSlots[kLayer + 1]).template load<kColumns>();
      forEachPair<kColumns>([&](int strip, int core, int lower) {
        values.at[strip][core][lower] = piecewiseLinearSlope(values.at[strip][core][lower]);
      });
      return values;
    } else {
      return ownRows(kLayers[kLayer].slopes).template load<kColumns>();
    }
  }

  template <int kLayer>
  INLINE void backwardFrom(Rows<Half2, kLayers[kLayer].rows> deltas, const Input& input, unsigned firstSample) {
    constexpr bool kGoesOn = kLayer > 0 || kBackpropagatesToInput;
    ownRows(kSlots[kLayer + 2]).store(deltas);
    publishShared();
    awaitProducts<0>();  // The gradient of the layer after this one, whose slot the next deltas will take.
    synchronize();

    Rows<Choose<kLayer == 0, float2, HiddenSum>, kLayers[kLayer].columns> gradients;
    if constexpr (kGoesOn) startProduct(gradients, deltas, backwardWeights<kLayer>());
    static_cast<LayerGradient<kLayer>&>(gradients_)
        .startAdding(teamRows(kSlots[kLayer + 2]), teamRows(kSlots[kLayer]), warp_);
    if constexpr (kGoesOn) finishProduct<kLayers[kLayer].wgmmaGradient ? 1 : 0>(gradients);

    if constexpr (kLayer > 0) {
      backwardFrom<kLayer - 1>(applySlopes(gradients, loadSlopes<kLayer - 1>()), input, firstSample);
    } else if constexpr (kGoesOn) {
      input.backpropagate(pass_, firstSample, gradients, ownRows(kSlots[1]), objective_);
    }
  }

  /// The teams that had samples add their sums in turn, in shared memory, and the last writes out the total.
  INLINE void writePartialGradients() {
    const int tiles = divideUp(pass_.batch, kTeamSamples);
    const int turns = min(kTeams, divideUp(tiles - blockIdx.x, gridDim.x));
    float* const partial = pass_.partialGradients + blockIdx.x * kPackedSlots;
    for (int turn = 0; turn < turns; ++turn) {
      if (kTeams > 1) __syncthreads();
      if (turn != index_) continue;
      gradients_.forEachLayer([&](auto& layer) {
        layer.forEachSum(warp_, [&]<typename Value>(int slot, Value sum) {
          if (kTeams > 1 && turn > 0) sum = sum + sharedAt<Value>(slot * 4);
          if (kTeams > 1 && turn + 1 < turns) {
            sharedAt<Value>(slot * 4) = sum;
          } else {
            *reinterpret_cast<Value*>(partial + slot) = sum;
            objective_.check(sum);
          }
        });
      });
    }
  }

  const PassArguments& pass_;
  const int index_;
  const int warp_;  ///< Within the team.
  Objective objective_;
  WeightGradients<> gradients_;
};

extern "C" __global__ void __launch_bounds__(kBlockWarps* kWarpSize, 1)
    runPass(const __grid_constant__ PassArguments pass) {
  if constexpr (Input::kStaged) {
    clearShared(kWeightBytes, kSharedBytes);
    __syncthreads();
  }
  awaitEarlierKernels();
  Team(pass).run();
}

}  // namespace minidxnn::cuda
