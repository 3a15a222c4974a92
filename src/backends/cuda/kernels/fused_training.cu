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

/// Where a block is one team of two warpgroups, the descriptors of the gradients' products differ between the
/// two. With biases ptxas works them all out before the loop, and spills to keep them: 400 bytes for three layers of
/// 128. If they seem to depend on the tile it works out each where it is used, and spills 24.
constexpr bool kHidesDescriptors = kWgmma && kHasBias && kTeamWarps == 8 && kTeams == 1;

/// What the backward pass starts from: targets or output gradients, or what the segment above has left.
using Given = Choose<kEndsInside, BoundaryAbove, OutputArray>;

INLINE void* givenArray(const PassArguments& pass) {
  return kEndsInside ? pass.segment.above : const_cast<void*>(pass.targets);
}

class Team {
 public:
  explicit INLINE Team(const PassArguments& pass)
      : pass_(pass),
        index_(kHidesDescriptors ? 0 : warpIndex() / kTeamWarps),
        warp_(warpIndex() % kTeamWarps),
        objective_(pass) {}

  INLINE void run() {
    // Tiles go round the blocks before they go round the teams, so that a small batch spreads over the whole GPU.
    const unsigned stride = gridDim.x * kTeams * kTeamSamples;
    unsigned tile = (index_ * gridDim.x + blockIdx.x) * kTeamSamples;
    Input input(pass_, tile + warp_ * kWarpSamples);
    Given::prefetch(givenArray(pass_), tile + warp_ * kWarpSamples, pass_.batch);
    if (kHasBias && kWgmma) writeOnes();
    loadWeights(pass_);

    gradients_.forEachLayer([](auto& layer) { layer.pinSums(); });
    for (; tile < pass_.batch; tile += stride) {
      if (kHidesDescriptors) zero_ = (tile >> 31) * kCoreBytes;  // A batch has at most 2^30 samples.
      const unsigned firstSample = tile + warp_ * kWarpSamples;
      // The next samples come as far as the L2 cache meanwhile. Bringing them into registers would cost those, and
      // publishShared would wait for them.
      Input::prefetch(pass_, firstSample + stride);
      Given::prefetch(givenArray(pass_), firstSample + stride, pass_.batch);
      const End end{firstSample, Given::load(givenArray(pass_), firstSample, pass_.batch)};

      FirstGradients gradients = thereAndBack<0>(input.operand(pass_, ownRows(kSlots[0])), end);
      addSkipped(gradients);
      if (kBackpropagatesToInput) {
        input.backpropagate(pass_, firstSample, gradients, ownRows(kSlots[kStartsInside ? 0 : 1]), objective_);
      }
      input = Input(pass_, firstSample + stride);
      awaitProducts<0>();
      synchronize();
    }
    gradients_.forEachLayer([](auto& layer) { layer.pinSums(); });

    writePartialGradients();
    objective_.report();
  }

 private:
  struct End {
    unsigned firstSample;
    Given::Values given;
  };

  template <typename Gradients>
  INLINE void addSkipped(Gradients& gradients) const {
    if constexpr (kSkipLayer > 0) addTo(gradients, skipGradients_);
  }

  INLINE SharedRows teamRows(Slot slot) const {
    return {kWeightBytes + index_ * kTeamBytes + zero_ + slot.offset, slot.stride};
  }
  INLINE SharedRows ownRows(Slot slot) const { return teamRows(slot).from(warp_ * kWarpRows); }

  INLINE void synchronize() const {
    asm volatile("bar.sync %0, %1;" ::"r"(index_ + 1), "n"(kTeamWarps * kWarpSize) : "memory");
  }

  /// __syncthreads alone would do, but racecheck then reports accesses on either side of it as a race.
  INLINE void synchronizeBlock() const {
    synchronize();
    __syncthreads();
  }

  /// The core before each layer's inputs, from which wgmma gets the bias gradient. Tangents add nothing to that.
  INLINE void writeOnes() const {
    UNROLL for (int layer = 0; layer < kLayerCount; ++layer) {
      if (!kLayers[layer].wgmmaGradient) continue;
      UNROLL for (int sample = 0; sample < kWarpRows; sample += kCoreSide) {
        sharedAt<Half2>(ownRows(kSlots[layer]).from(sample).offset - kCoreBytes + laneIndex() * 4) =
            sample < kWarpSamples ? kHalfOnes : Half2{0};
      }
    }
  }

  template <int kLayer>
  using InputGradients = Rows<Choose<kLayer == 0 && !kStartsInside, float2, HiddenSum>, kLayers[kLayer].columns>;

  /// Takes the warp's samples through this layer and those after it, and their gradients back.
  template <int kLayer, typename AtEnd>
  INLINE InputGradients<kLayer> thereAndBack(LayerInputs<kLayer> inputs, const AtEnd& end) {
    constexpr bool kDeltasGiven = kLayer == kLastLayer && kEndsInside && kPiecewiseLinear;
    LayerSums<kLayer> sums;
    if (!kDeltasGiven) startForward<kLayer>(sums, inputs);
    if (kLayer > 0 || !Input::kStaged) ownRows(kSlots[kLayer]).store(inputs);
    if (!kDeltasGiven) finishProduct(sums);
    if constexpr (kDeltasGiven) {
      return backward<kLayer>(end.given);
    } else if constexpr (givesOutputs(kLayer)) {
      return backward<kLayer>(objective_.deltas(end.firstSample, sums, end.given));
    } else if constexpr (kLayer == kLastLayer) {
      return backward<kLayer>(applySlopes(end.given, activateHidden(sums, kLayer).slopes));
    } else {
      // Shared memory's bandwidth sets the pace, so the slopes that are needed first stay in registers.
      constexpr bool kKeepsSlopes = kLayer + 1 == kLastLayer && kKeepsLastSlopes;
      const auto activated = activateHidden(sums, kLayer);
      if (!kKeepsSlopes && !kPiecewiseLinear) ownRows(kLayers[kLayer].slopes).store(activated.slopes);
      const auto gradients = aboveAndBack<kLayer>(activated.outputs, end);
      return backward<kLayer>(applySlopes(gradients, kKeepsSlopes ? activated.slopes : loadSlopes<kLayer>()));
    }
  }

  /// From a hidden layer's outputs to their gradients.
  template <int kLayer, typename AtEnd>
  INLINE Rows<HiddenSum, kLayers[kLayer].rows> aboveAndBack(const Rows<Half2, kLayers[kLayer].rows>& outputs,
                                                            const AtEnd& end) {
    if constexpr (isSkipLayer(kLayer + 1)) {
      const FirstOperand encoded = ownRows(kSlots[0]).template load<kInputColumns>();
      const auto gradients = thereAndBack<kLayer + 1>(sideBySide(outputs, encoded), end);
      skipGradients_ = columnsOf<kLayers[kLayer].rows, kInputColumns>(gradients);
      return columnsOf<0, kLayers[kLayer].rows>(gradients);
    } else {
      return thereAndBack<kLayer + 1>(outputs, end);
    }
  }

  template <int kLayer>
  INLINE Rows<Half2, kLayers[kLayer].rows> loadSlopes() const {
    constexpr int kColumns = kLayers[kLayer].rows;
    if constexpr (kPiecewiseLinear) {
      return piecewiseLinearSlopes(ownRows(kSlots[kLayer + 1]).template load<kColumns>());
    } else {
      return ownRows(kLayers[kLayer].slopes).template load<kColumns>();
    }
  }

  /// Leaves the team adding to the layer's weight gradient in the background.
  template <int kLayer>
  INLINE InputGradients<kLayer> backward(Rows<Half2, kLayers[kLayer].rows> deltas) {
    constexpr bool kGoesOn = kLayer > 0 || kBackpropagatesToInput;
    InputGradients<kLayer> gradients{};
    if constexpr (kGoesOn) startProduct<false>(gradients, deltas, backwardWeights<kLayer>());
    ownRows(kSlots[kLayer + 2]).store(deltas);
    publishShared();
    awaitProducts<kGoesOn ? 1
                          : 0>();  // The gradient of the layer after this one, whose slot the next deltas will take.
    synchronize();

    LayerGradient<kLayer>& weightGradient = gradients_;
    weightGradient.startAdding(teamRows(kSlots[kLayer + 2]), teamRows(kSlots[kLayer]), warp_);
    if constexpr (kGoesOn) finishProduct<kLayers[kLayer].wgmmaGradient ? 1 : 0>(gradients);
    return gradients;
  }

  INLINE void writePartialGradients() {
    float* const partial =
        pass_.partialGradients + 1ULL * blockIdx.x * (kIsSegment ? pass_.segment.modelSlots : kPackedSlots);
    const bool continues = kIsSegment && pass_.continues;
    if constexpr (kTeams == 1) {
      forEachSum([&]<typename Value>(int slot, Value sum) {
        Value& stored = *reinterpret_cast<Value*>(partial + modelSlot(pass_, slot, sizeof(Value) == sizeof(float)));
        if (continues) sum = stored + sum;
        stored = sum;
        objective_.check(sum);
      });
    } else {
      // Shared memory is free now. Each team that had samples lays out its sums there, and the block adds them up.
      const int teams = min(kTeams, divideUp(divideUp(pass_.batch, kTeamSamples) - blockIdx.x, gridDim.x));
      const auto offsetOf = [](int team, int slot) { return (team * kPackedSlots + slot) * 4; };
      synchronizeBlock();
      if (index_ < teams)
        forEachSum([&]<typename Value>(int slot, Value sum) { sharedAt<Value>(offsetOf(index_, slot)) = sum; });
      synchronizeBlock();
      _Pragma("unroll 4") for (int slot = 4 * threadIdx.x; slot < kUsedSlots; slot += 4 * kBlockWarps * kWarpSize) {
        auto sums = sharedAt<Run<float2, 2>>(offsetOf(0, slot));
        UNROLL for (int team = 1; team < kTeams; ++team) {
          if (team >= teams) break;
          const auto more = sharedAt<Run<float2, 2>>(offsetOf(team, slot));
          sums = {sums.at[0] + more.at[0], sums.at[1] + more.at[1]};
        }
        auto& stored = *reinterpret_cast<Run<float2, 2>*>(partial + modelSlot(pass_, slot, slot >= kMatrixSlots));
        if (continues) sums = {stored.at[0] + sums.at[0], stored.at[1] + sums.at[1]};
        stored = sums;
        objective_.check(sums.at[0] + sums.at[1]);
      }
    }
  }

  template <typename Visit>
  INLINE void forEachSum(Visit visit) {
    gradients_.forEachLayer([&](auto& layer) { layer.forEachSum(warp_, visit); });
  }

  const PassArguments& pass_;
  const int index_;
  const int warp_;  ///< Within the team.
  int zero_ = 0;    ///< For kHidesDescriptors.
  Objective objective_;
  WeightGradients<> gradients_;
  Rows<HiddenSum, kInputColumns> skipGradients_;  ///< What the skip layer adds to the encoded input's gradient.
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
