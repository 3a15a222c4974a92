#pragma once

// The layers, forwards and backwards, on a band of a block. Each warp has a patch of it.

#include "tiled_blending.cuh"

namespace minidxnn::cuda {

constexpr int kFirstNeurons = tiledNeurons(0);
constexpr int kSecondNeurons = tiledNeurons(1);
/// How many of a texel's outputs a lane has.
constexpr int kOutputSlots = kPlanes / 4;

INLINE int weightsAt(int layer, int firstColumn) {
  return offsetOf(blockMemory().layers.weights + firstTiledWeight(layer)) + firstColumn / kCoreSide * kCoreBytes;
}
INLINE Operand<false> forwards(int layer, int firstColumn = 0) {
  return {weightsAt(layer, firstColumn), kCoreBytes, tiledColumns(layer) / kCoreSide * kCoreBytes};
}
INLINE Operand<true> backwards(int layer, int firstColumn = 0) {
  return {weightsAt(layer, firstColumn), tiledColumns(layer) / kCoreSide * kCoreBytes, kCoreBytes};
}

template <int kLayer>
INLINE Rows<float2, tiledNeurons(kLayer)> biasesOf() {
  Rows<float2, tiledNeurons(kLayer)> sums;
  forEachPair<tiledNeurons(kLayer)>([&](int, int core, int lower) {
    sums.at[0][core][lower] = *reinterpret_cast<const float2*>(blockMemory().layers.biases + firstTiledNeuron(kLayer) +
                                                               core * kCoreSide + laneColumn());
  });
  return sums;
}

/// The gradients by a layer's inputs, where those were active.
template <int kColumns, int kNeurons>
INLINE Rows<Half2, kColumns> backThrough(int layer, Rows<Half2, kNeurons>& deltas,
                                         const Rows<Half2, kColumns>& activations) {
  Rows<float2, kColumns> sums;
  startProduct<false>(sums, deltas, backwards(layer));
  finishProduct(sums);
  Rows<Half2, kColumns> result;
  forEachPair<kColumns>([&](int, int core, int lower) {
    result.at[0][core][lower] = toHalf2(sums.at[0][core][lower]) * isPositive(activations.at[0][core][lower]);
  });
  return result;
}

class BandNetwork {
 public:
  INLINE BandNetwork(const TiledArguments& arguments, Block block, int band)
      : arguments_(arguments),
        step_(arguments.step),
        memory_(blockMemory()),
        block_(block),
        left_(warpIndex() * kPatchSide),
        top_(band * kPatchSide) {}

  /// Adds to this lane's share of the errors.
  INLINE void train(bool teaches, float (&errors)[kOutputSlots]) const {
    const Targets targets = loadTargets();
    Rows<Half2, kInputs> inputs = gather();
    const Rows<Half2, kPlanes> planes = columnsOf<0, kPlanes>(inputs);
    Rows<Half2, kFirstNeurons> first = activations<0>(inputs);
    Rows<Half2, kSecondNeurons> second = activations<1>(first);
    Rows<float2, kPlanes> outputs = biasesOf<2>();
    startProduct<true>(outputs, second, forwards(2));
    startProduct<true>(outputs, inputs, forwards(2, kSecondNeurons));
    finishProduct(outputs);

    Rows<Half2, kPlanes> outputDeltas = compare(outputs, targets, errors);
    Rows<Half2, kSecondNeurons> secondDeltas = backThrough(2, outputDeltas, second);
    Rows<Half2, kFirstNeurons> firstDeltas = backThrough(1, secondDeltas, first);
    if (teaches) {
      const int warp = warpIndex();
      stage(0, second);
      stage(32, inputs);
      stage(96, outputDeltas);
      __syncthreads();
      if (warp < 6) addGradients<1>(2, 96, 0, 0, 16 * warp);
      __syncthreads();
      // The inputs stay where they are, with the first layer's deltas on either side.
      stage(0, columnsOf<0, 32>(firstDeltas));
      stage(96, columnsOf<32, 32>(firstDeltas));
      __syncthreads();
      addGradients<2>(0, warp < 4 ? 0 : 64, 32, warp / 2 * 16, warp % 2 * 32);
      __syncthreads();
      stage(0, secondDeltas);
      stage(32, first);
      __syncthreads();
      addGradients<1>(1, 0, 32, warp / 4 * 16, warp % 4 * 16);
      __syncthreads();
    }
    Rows<float2, kInputs> deltas;
    startProduct<false>(deltas, outputDeltas, backwards(2, kSecondNeurons));
    startProduct<true>(deltas, firstDeltas, backwards(0));
    finishProduct(deltas);
    scatter(deltas, planes);
  }

 private:
  struct Targets {
    int at[kOutputSlots][2];
  };

  /// Which of four taps, or of four outputs, this lane has: see tiledColumnOf.
  static INLINE int quarter() { return laneIndex() % 4; }
  INLINE int x() const { return left_ + laneRow() % kPatchSide; }
  INLINE int y(int lower) const { return top_ + laneRow() / kPatchSide + 2 * lower; }

  /// A lane reads three taps of a texel: a cell of level 1, and two neighbours.
  INLINE int tapOf(int tap, int lower) const {
    const Bounds inside = memory_.inside[tap == 0 ? 1 : 0];
    if (tap == 0)
      return tapIndex(1, inside.clampX((x() + 1) / 2 + quarter() % 2),
                      inside.clampY((y(lower) + 1) / 2 + quarter() / 2));
    const int neighbour = 4 * (tap - 1) + quarter();
    return tapIndex(0, inside.clampX(x() + 1 + neighbourX(neighbour)),
                    inside.clampY(y(lower) + 1 + neighbourY(neighbour)));
  }
  INLINE int ownTap(int lower) const { return tapIndex(0, x() + 1, y(lower) + 1); }

  INLINE Rows<Half2, kInputs> gather() const {
    const int* features = arguments_.layout.features;
    const Rows<float2, kPlanes> sums =
        blendPatch(left_, top_, max(max(features[0], features[1]), max(features[2], features[kBase])));
    const float largest = step_.clampsPlanes != 0 ? kLargestPlane : 6e4F;
    Rows<Half2, kInputs> inputs;
    forEachPair<kPlanes>([&](int, int core, int lower) {
      float2 pair = sums.at[0][core][lower];
      if (step_.rounds != 0) pair = {roundedToUnit(pair.x), roundedToUnit(pair.y)};
      inputs.at[0][core][lower] = toHalf2(float2{within(pair.x, largest), within(pair.y, largest)});
    });
    UNROLL for (int tap = 0; tap < 3; ++tap) {
      UNROLL for (int lower = 0; lower < 2; ++lower) {
        const auto pairs = *reinterpret_cast<const Run<Half2, 2>*>(&memory_.sums.taps[tapOf(tap, lower)]);
        const Half last = tap == 0 ? part(pairs.at[1], 1)
                          : tap == 1
                              ? memory_.sums.taps[ownTap(lower)].at[quarter()]
                              : toHalf(positionInput(4 + quarter(), laneRow(), laneRow() / kPatchSide, block_.mip));
        inputs.at[0][2 + 2 * tap][lower] = pairs.at[0];
        inputs.at[0][3 + 2 * tap][lower] = join(part(pairs.at[1], 0), last);
      }
    }
    return inputs;
  }

  INLINE void scatter(const Rows<float2, kInputs>& deltas, const Rows<Half2, kPlanes>& planes) const {
    const float clamps = step_.clampsPlanes != 0 ? 1 : 0;
    forEachPair<kPlanes>([&](int, int core, int lower) {
      const float2 delta = deltas.at[0][core][lower];
      const float2 plane = toFloat2(planes.at[0][core][lower]) * clamps;
      pairIn(memory_.sums.cells[core][cellIndex(0, x() + 1, y(lower) + 1)]) =
          toHalf2(float2{within(planeGradient(delta.x, plane.x), 6e4F), within(planeGradient(delta.y, plane.y), 6e4F)});
    });
    UNROLL for (int tap = 0; tap < 3; ++tap) {
      UNROLL for (int lower = 0; lower < 2; ++lower) {
        const int cell = tapOf(tap, lower);
        UNROLL for (int i = 0; i < (tap < 2 ? kTapFeatures : kNeighbourFeatures); ++i) {
          const bool isOwn = tap == 1 && i == kNeighbourFeatures;
          atomicAdd(&memory_.sums.tapGradients[isOwn ? quarter() : i][isOwn ? ownTap(lower) : cell],
                    __float2int_rn(part(deltas.at[0][2 + 2 * tap + i / 2][lower], i % 2) * kTapSumScale));
        }
      }
    }
  }

  template <int kLayer, int kColumns>
  INLINE Rows<Half2, tiledNeurons(kLayer)> activations(Rows<Half2, kColumns>& inputs) const {
    constexpr int kNeurons = tiledNeurons(kLayer);
    Rows<float2, kNeurons> sums = biasesOf<kLayer>();
    startProduct<true>(sums, inputs, forwards(kLayer));
    finishProduct(sums);
    if (step_.measures != 0) {
      forEachPair<kNeurons>([&](int, int core, int i) {
        unsigned* highest = arguments_.sums->highest + firstTiledNeuron(kLayer) + core * kCoreSide + laneColumn() + i;
        const float value =
            fmaxf(isInside(0) ? part(sums.at[0][core][0], i) : 0, isInside(1) ? part(sums.at[0][core][1], i) : 0);
        if (value > __uint_as_float(*highest)) atomicMax(highest, __float_as_uint(value));
      });
    }
    Rows<Half2, kNeurons> result;
    if (step_.rounds != 0) {
      // Halves from 16 on lie a unit apart, so the conversion rounds.
      constexpr float kOffset = 1024 / kUnit;
      forEachPair<kNeurons>([&](int, int core, int lower) {
        const float2 pair = sums.at[0][core][lower];
        const float2 shifted =
            float2{fminf(pair.x, kLargestActivation), fminf(pair.y, kLargestActivation)} + float2{kOffset, kOffset};
        result.at[0][core][lower] = maximum(toHalf2(shifted) + splat(-kOffset), Half2{});
      });
    } else {
      forEachPair<kNeurons>([&](int, int core, int lower) {
        result.at[0][core][lower] = maximum(toHalf2(sums.at[0][core][lower]), Half2{});
      });
    }
    return result;
  }

  INLINE bool isInside(int lower) const {
    const MipLayout& mip = arguments_.layout.mip[block_.mip];
    return block_.x * kBlockWidth + x() < mip.width && block_.y * kBlockHeight + y(lower) < mip.height;
  }

  INLINE Targets loadTargets() const {
    const Layout& layout = arguments_.layout;
    const Grid& blocks = layout.mip[block_.mip].blocks;
    const unsigned short* first =
        arguments_.targets +
        1ULL * (blocks.first + block_.y * blocks.across + block_.x) * layout.outputs * kBlockTexels +
        (quarter() * kBlockTexels + y(0) * kBlockWidth + x());
    Targets targets;
    UNROLL for (int slot = 0; slot < kOutputSlots; ++slot) {
      UNROLL for (int lower = 0; lower < 2; ++lower) {
        targets.at[slot][lower] = 4 * slot + quarter() < layout.outputs
                                      ? __ldg(first + 4 * slot * kBlockTexels + 2 * lower * kBlockWidth)
                                      : 0;
      }
    }
    return targets;
  }

  INLINE Rows<Half2, kPlanes> compare(const Rows<float2, kPlanes>& outputs, const Targets& targets,
                                      float (&errors)[kOutputSlots]) const {
    const int count = arguments_.layout.outputs;
    float deltas[kOutputSlots][2] = {};
    UNROLL for (int slot = 0; slot < kOutputSlots; ++slot) {
      if (4 * slot >= count) break;
      const int output = min(4 * slot + quarter(), count - 1);
      const OutputScale scale = memory_.outputs[output];
      const float lossWeight = output == 4 * slot + quarter() ? memory_.settings.lossWeights[output] : 0;
      UNROLL for (int lower = 0; lower < 2; ++lower) {
        const SampleError error =
            errorOf(part(outputs.at[0][slot / 2][lower], slot % 2), targets.at[slot][lower], scale);
        const float weight = isInside(lower) ? lossWeight : 0;
        deltas[slot][lower] = within(weight * error.trained, 1e3F);
        errors[slot] += weight * error.shown * error.shown;
      }
    }
    Rows<Half2, kPlanes> result;
    forEachPair<kPlanes>([&](int, int core, int lower) {
      result.at[0][core][lower] = toHalf2(float2{deltas[2 * core][lower], deltas[2 * core + 1][lower]});
    });
    return result;
  }

  INLINE int stagedAt(int column) const { return offsetOf(memory_.staged) + column / kCoreSide * kCoreBytes; }

  template <int kColumns>
  INLINE void stage(int column, const Rows<Half2, kColumns>& rows) const {
    SharedRows{stagedAt(column), kStagedStride}.from(warpIndex() * kStripSamples).store(rows);
  }

  /// For 16 neurons and `kTiles` times 16 columns of a layer, whose deltas and inputs are staged at the given columns.
  template <int kTiles>
  INLINE void addGradients(int layer, int deltasAt, int inputsAt, int neuron, int column) const {
    const Operand<true> deltas{stagedAt(deltasAt + neuron), kStagedStride, kCoreBytes};
    const Operand<true> inputs{stagedAt(inputsAt + column), kStagedStride, kCoreBytes};
    const Half2 ones[2]{kHalfOnes, kHalfOnes};
    float2 sums[2 * kTiles][2] = {};
    float2 biases[2] = {};
    UNROLL for (int depth = 0; depth < kBandTexels / kCoreSide; depth += 2) {
      Half2 left[4];
      deltas.from(0, depth).loadLeft(left);
      UNROLL for (int core = 0; core < 2 * kTiles; core += 2) {
        Half2 right[4];
        inputs.from(core, depth).loadRight(right);
        mma(sums[core], left, right);
        mma(sums[core + 1], left, right + 2);
      }
      mma(biases, left, ones);
    }
    const auto add = [](unsigned* sum, float value) {
      if (value != 0) atomicAdd(sum, static_cast<unsigned>(__float2int_rn(value * kWeightSumScale)));
    };
    unsigned* const weights = arguments_.sums->weights + gradientSlot(layer, neuron, column) + laneIndex();
    UNROLL for (int lower = 0; lower < 2; ++lower) {
      UNROLL for (int i = 0; i < 4 * kTiles; ++i) {
        add(weights + (gradientSlot(layer, lower * kCoreSide, i / 2 * kCoreSide + i % 2) - firstTiledWeight(layer)),
            part(sums[i / 2][lower], i % 2));
      }
      if (column == 0 && laneColumn() == 0)
        add(arguments_.sums->biases + firstTiledNeuron(layer) + neuron + lower * kCoreSide + laneRow(),
            biases[lower].x);
    }
  }

  const TiledArguments& arguments_;
  const TiledSwitches& step_;
  BlockMemory& memory_;
  Block block_;
  int left_;  ///< The patch's first texel.
  int top_;
};

}  // namespace minidxnn::cuda
