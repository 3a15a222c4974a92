#pragma once

// The layers, forwards and backwards, on a band of a block. Each warp has half a row of texels.

#include "product.cuh"
#include "tiled_block.cuh"

namespace minidxnn::cuda {

constexpr int kFirstNeurons = tiledNeurons(0);
constexpr int kSecondNeurons = tiledNeurons(1);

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
        step_(arguments.input->step),
        memory_(blockMemory()),
        block_(block),
        left_(warpIndex() % 2 * kStripSamples + laneRow()),
        y_(band * (kBlockHeight / kBands) + warpIndex() / 2) {}

  /// Adds to this lane's share of the errors.
  INLINE void train(bool teaches, float (&errors)[4]) const {
    Rows<Half2, kInputs> inputs = gather();
    Rows<Half2, kFirstNeurons> first = activations<0>(inputs);
    Rows<Half2, kSecondNeurons> second = activations<1>(first);
    Rows<float2, kPlanes> outputs = biasesOf<2>();
    startProduct<true>(outputs, second, forwards(2));
    startProduct<true>(outputs, inputs, forwards(2, kSecondNeurons));

    Rows<Half2, kPlanes> outputDeltas = compare(outputs, errors);
    Rows<Half2, kSecondNeurons> secondDeltas = backThrough(2, outputDeltas, second);
    Rows<Half2, kFirstNeurons> firstDeltas = backThrough(1, secondDeltas, first);
    if (teaches) {
      // Columns 0 to 31 hold the second layer, 32 to 95 the inputs, and the rest the outputs or the first layer.
      const int warp = warpIndex();
      stage(0, second);
      stage(32, inputs);
      stage(96, outputDeltas);
      __syncthreads();
      if (warp < 6) addGradients(2, 96, 0, 0, 16 * warp);
      __syncthreads();
      stage(0, secondDeltas);
      stage(96, first);
      __syncthreads();
      addGradients(1, 0, 96, warp / 4 * 16, warp % 4 * 16);
      __syncthreads();
      stage(96, firstDeltas);
      __syncthreads();
      for (int half = 0; half < 2; ++half) addGradients(0, 96, 32, warp / 2 * 16, warp % 2 * 32 + 16 * half);
      __syncthreads();
    }
    Rows<float2, kInputs> deltas;
    startProduct<false>(deltas, outputDeltas, backwards(2, kSecondNeurons));
    startProduct<true>(deltas, firstDeltas, backwards(0));
    scatter(deltas);
  }

 private:
  // A lane holds two of a tap's four inputs, and so each core of eight inputs has two taps.
  static INLINE int firstFeature() { return laneColumn() % kTapFeatures; }
  static INLINE int tapOf(int core) { return 2 * (core - (core < 4 ? 2 : 4)) + laneColumn() / kTapFeatures; }

  INLINE int cellOfTap(int core, int x) const {
    const int level = core < 4 ? 1 : 0;
    const int tap = tapOf(core);
    const Bounds inside = memory_.inside[level];
    if (level == 1) return tapIndex(1, inside.clampX((x + 1) / 2 + tap % 2), inside.clampY((y_ + 1) / 2 + tap / 2));
    const bool isSecond = laneColumn() >= kTapFeatures;
    const int across = isSecond ? neighbourX(2 * core - 7) : neighbourX(2 * core - 8);
    const int down = isSecond ? neighbourY(2 * core - 7) : neighbourY(2 * core - 8);
    return tapIndex(0, inside.clampX(x + 1 + across), inside.clampY(y_ + 1 + down));
  }

  INLINE Half2& planePair(int core, int x) const {
    return *reinterpret_cast<Half2*>(memory_.sums.planes[core][y_][x].at + laneColumn());
  }

  INLINE Rows<Half2, kInputs> gather() const {
    Rows<Half2, kInputs> inputs;
    forEachPair<kInputs>([&](int, int core, int lower) {
      const int x = left_ + lower * kCoreSide;
      Half2 pair = core < 2
                       ? planePair(core, x)
                       : *reinterpret_cast<const Half2*>(memory_.sums.taps[cellOfTap(core, x)].at + firstFeature());
      if (core >= 4) {
        const Half extra = core < 6 ? memory_.sums.taps[tapIndex(0, x + 1, y_ + 1)].at[tapOf(core)]
                                    : toHalf(positionInput(tapOf(core), x, y_, block_.mip));
        if (firstFeature() != 0) pair = join(part(pair, 0), extra);
      }
      inputs.at[0][core][lower] = pair;
    });
    return inputs;
  }

  INLINE void scatter(const Rows<float2, kInputs>& deltas) const {
    const bool clamps = step_.clampsPlanes != 0;
    const auto add = [&](int level, int feature, int cell, float gradient) {
      if (feature < arguments_.layout.features[level])
        atomicAdd(&memory_.sums.tapGradients[feature][cell], __float2int_rn(gradient * kTapSumScale));
    };
    forEachPair<kInputs>([&](int, int core, int lower) {
      const int x = left_ + lower * kCoreSide;
      const float2 delta = deltas.at[0][core][lower];
      if (core < 2) {
        const float2 plane = toFloat2(planePair(core, x)) * (clamps ? 1.0F : 0.0F);
        planePair(core, x) = toHalf2(
            float2{within(planeGradient(delta.x, plane.x), 6e4F), within(planeGradient(delta.y, plane.y), 6e4F)});
        return;
      }
      const int level = core < 4 ? 1 : 0;
      const int cell = cellOfTap(core, x);
      add(level, firstFeature(), cell, delta.x);
      const bool isExtra = level == 0 && firstFeature() != 0;
      add(level, isExtra ? (core < 6 ? tapOf(core) : kPlanes) : firstFeature() + 1,
          isExtra ? tapIndex(0, x + 1, y_ + 1) : cell, delta.y);
    });
  }

  template <int kLayer, int kColumns>
  INLINE Rows<Half2, tiledNeurons(kLayer)> activations(Rows<Half2, kColumns>& inputs) const {
    constexpr int kNeurons = tiledNeurons(kLayer);
    Rows<float2, kNeurons> sums = biasesOf<kLayer>();
    startProduct<true>(sums, inputs, forwards(kLayer));
    if (step_.measures != 0 && isInside(left_) && isInside(left_ + kCoreSide)) {
      forEachPair<kNeurons>([&](int, int core, int i) {
        unsigned* highest = arguments_.sums->highest + firstTiledNeuron(kLayer) + core * kCoreSide + laneColumn() + i;
        const float value = fmaxf(part(sums.at[0][core][0], i), part(sums.at[0][core][1], i));
        if (value > __uint_as_float(*highest)) atomicMax(highest, __float_as_uint(value));
      });
    }
    if (step_.rounds != 0) {
      forEachPair<kNeurons>([&](int, int core, int lower) {
        float2& pair = sums.at[0][core][lower];
        pair = {fminf(roundedToUnit(pair.x), kLargestActivation), fminf(roundedToUnit(pair.y), kLargestActivation)};
      });
    }
    Rows<Half2, kNeurons> result;
    forEachPair<kNeurons>([&](int, int core, int lower) {
      result.at[0][core][lower] = maximum(toHalf2(sums.at[0][core][lower]), Half2{});
    });
    return result;
  }

  INLINE bool isInside(int x) const {
    const MipLayout& mip = arguments_.layout.mip[block_.mip];
    return block_.x * kBlockWidth + x < mip.width && block_.y * kBlockHeight + y_ < mip.height;
  }

  INLINE Rows<Half2, kPlanes> compare(const Rows<float2, kPlanes>& outputs, float (&errors)[4]) const {
    const Layout& layout = arguments_.layout;
    const Grid& blocks = layout.mip[block_.mip].blocks;
    const unsigned short* targets =
        arguments_.targets +
        1ULL * (blocks.first + block_.y * blocks.across + block_.x) * layout.outputs * kBlockTexels + y_ * kBlockWidth;
    Rows<Half2, kPlanes> deltas{};
    forEachPair<kPlanes>([&](int, int core, int lower) {
      if (core * kCoreSide >= layout.outputs) return;
      const int x = left_ + lower * kCoreSide;
      float pair[2];
      UNROLL for (int i = 0; i < 2; ++i) {
        const int output = min(core * kCoreSide + laneColumn() + i, layout.outputs - 1);
        const SampleError error = errorOf(part(outputs.at[0][core][lower], i),
                                          __ldg(targets + output * kBlockTexels + x), memory_.outputs[output]);
        const float weight =
            isInside(x) && output == core * kCoreSide + laneColumn() + i ? memory_.settings.lossWeights[output] : 0;
        pair[i] = within(weight * error.trained, 1e3F);
        errors[2 * core + i] += weight * error.shown * error.shown;
      }
      deltas.at[0][core][lower] = toHalf2(float2{pair[0], pair[1]});
    });
    return deltas;
  }

  INLINE int stagedAt(int column) const { return offsetOf(memory_.staged) + column / kCoreSide * kCoreBytes; }

  template <int kColumns>
  INLINE void stage(int column, const Rows<Half2, kColumns>& rows) const {
    SharedRows{stagedAt(column), kStagedStride}.from(warpIndex() * kStripSamples).store(rows);
  }

  /// For 16 neurons and 16 columns of a layer, whose deltas and inputs are staged at the given columns.
  INLINE void addGradients(int layer, int deltasAt, int inputsAt, int neuron, int column) const {
    const Operand<true> deltas{stagedAt(deltasAt + neuron), kStagedStride, kCoreBytes};
    const Operand<true> inputs{stagedAt(inputsAt + column), kStagedStride, kCoreBytes};
    const Half2 ones[2]{kHalfOnes, kHalfOnes};
    float2 sums[3][2] = {};
    UNROLL for (int depth = 0; depth < kBandTexels / kCoreSide; depth += 2) {
      Half2 left[4];
      Half2 right[4];
      deltas.from(0, depth).loadLeft(left);
      inputs.from(0, depth).loadRight(right);
      mma(sums[0], left, right);
      mma(sums[1], left, right + 2);
      if (column == 0) mma(sums[2], left, ones);
    }
    const auto add = [](unsigned* sum, float value) {
      if (value != 0) atomicAdd(sum, static_cast<unsigned>(__float2int_rn(value * kWeightSumScale)));
    };
    UNROLL for (int lower = 0; lower < 2; ++lower) {
      const int row = neuron + lower * kCoreSide + laneRow();
      UNROLL for (int i = 0; i < 4; ++i) {
        add(arguments_.sums->weights + gradientSlot(layer, row, column + i / 2 * kCoreSide + laneColumn() + i % 2),
            part(sums[i / 2][lower], i % 2));
      }
      if (laneColumn() == 0) add(arguments_.sums->biases + firstTiledNeuron(layer) + row, sums[2][lower].x);
    }
  }

  const TiledArguments& arguments_;
  const Step& step_;
  BlockMemory& memory_;
  Block block_;
  int left_;  ///< This lane's first texel; its second is eight further.
  int y_;
};

}  // namespace minidxnn::cuda
