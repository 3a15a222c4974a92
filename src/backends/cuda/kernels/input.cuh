#pragma once

// Both ends of the first layer: `Input` holds a warp's samples, gives the layer its operand, and takes back the
// gradient there. Loading is a step of its own, so that a kernel can load the next samples while it works on these.

#include "batch.cuh"
#include "output.cuh"

#if !MINIDXNN_NO_ENCODING
#include "encoding.cuh"
#include "level_gather.cuh"
#include "level_scatter.cuh"
#endif

namespace minidxnn::cuda {

constexpr int kInputColumns = kLayers[0].columns;
using FirstOperand = Rows<Half2, kInputColumns>;
using FirstGradients = Rows<float2, kInputColumns>;

#if MINIDXNN_NO_ENCODING

/// The inputs may be followed by constant columns, within their last 16. Their order is then that of memory.
INLINE FirstOperand padded(FirstOperand inputs) {
  forEachPair<kInputColumns>([&](int strip, int core, int lower) {
    if (kEncodedColumns == kInputs || (core + 1) * kCoreSide <= kInputs) return;
    Half2& pair = inputs.at[strip][core][lower];
    const auto valueAt = [&](int i) {
      const int column = core * kCoreSide + laneColumn() + i;
      return column >= kInputs && column < kEncodedColumns ? toHalf(kPadding) : part(pair, i);
    };
    pair = join(valueAt(0), valueAt(1));
  });
  return inputs;
}

class Input {
 public:
  /// Whether operand() leaves its result in `stage` too.
  static constexpr bool kStaged = false;

  INLINE Input(const PassArguments& pass, unsigned firstSample)
      : values_(Inputs::load(pass.inputs, firstSample, pass.batch)) {}

  static INLINE void prefetch(const PassArguments& pass, unsigned firstSample) {
    Inputs::prefetch(pass.inputs, firstSample, pass.batch);
  }

  INLINE FirstOperand operand(const PassArguments& /*pass*/, SharedRows /*stage*/) const {
    return padded(toHalves(values_));
  }

  INLINE void backpropagate(const PassArguments& pass, unsigned firstSample, FirstGradients gradients,
                            SharedRows /*stage*/, Objective& objective) const {
    forEachPair<kInputColumns>([&](int strip, int core, int lower) {
      gradients.at[strip][core][lower] = gradients.at[strip][core][lower] * (1 / objective.scale());
    });
    Gradients::store(pass.inputGradients, firstSample, pass.batch, gradients);
  }

 private:
  using Inputs = BatchArray<InputNumber, kInputs, kInputColumns, kInputGroup>;
  using Gradients = BatchArray<InputGradientNumber, kInputs, kInputColumns, kInputGroup>;

  Inputs::Values values_;
};

#else

class Input {
 public:
  static constexpr bool kStaged = true;

  INLINE Input(const PassArguments& pass, unsigned firstSample) {
    UNROLL for (int strip = 0; strip < kStrips; ++strip) {
      samples_[strip] = loadCoordinates(pass, firstSample + strip * kStripSamples + laneSample());
    }
  }

  static INLINE void prefetch(const PassArguments& pass, unsigned firstSample) {
    BatchArray<InputNumber, kInputs, kInputColumns, kCoreSide>::prefetch(pass.inputs, firstSample, pass.batch);
  }

  /// `stage` belongs to this warp, and its padding columns are zero.
  INLINE FirstOperand operand(const PassArguments& pass, SharedRows stage) const {
    __syncwarp();
    UNROLL for (int strip = 0; strip < kStrips; ++strip) {
      Encoding::encode(pass, samples_[strip], StagedSample(stage.from(strip * kStripSamples), laneIndex()));
    }
    return stage.load<kInputColumns>();
  }

  /// `stage` belongs to this warp, and is overwritten.
  INLINE void backpropagate(const PassArguments& pass, unsigned firstSample, const FirstGradients& gradients,
                            SharedRows stage, Objective& objective) const {
    // Fixed point would hide an overflow.
    const FirstOperand halves = toHalves(gradients);
    Half2 nanIfInfinite{0};
    forEachPair<kInputColumns>([&](int strip, int core, int lower) {
      nanIfInfinite = multiplyAdd(halves.at[strip][core][lower], {0}, nanIfInfinite);
    });
    objective.check(toFloat2(nanIfInfinite));

#if MINIDXNN_SCATTER_BY_LEVEL
    if (pass.tableGradients != nullptr) writePlanes(pass, firstSample, samples_, halves);
#endif
    if (kScatterByLevel && !kInputGradients) return;

    __syncwarp();
    stage.store(halves);
    __syncwarp();
    UNROLL for (int strip = 0; strip < kStrips; ++strip) {
      const StagedSample staged(stage.from(strip * kStripSamples), laneIndex());
      if (!kScatterByLevel && pass.tableGradients != nullptr) Encoding::scatter(pass, samples_[strip], staged);
      if (kInputGradients) {
        writeGradient(pass, firstSample + strip * kStripSamples + laneSample(),
                      Encoding::inputGradient(pass, samples_[strip], staged), 1 / objective.scale());
      }
    }
  }

 private:
  static INLINE void writeGradient(const PassArguments& pass, unsigned long long sample, const Coordinates& share,
                                   float unscale) {
    UNROLL for (int axis = 0; axis < kInputs; ++axis) {
      const float gradient = (share.at[axis] + __shfl_xor_sync(kAllLanes, share.at[axis], 1)) * unscale;
      if (sample < pass.batch && !isSecondLane()) {
        static_cast<InputGradientNumber*>(pass.inputGradients)[sample * kInputs + axis] =
            part(toPairOf<InputGradientNumber>({gradient, 0}), 0);
      }
    }
  }

  Coordinates samples_[kStrips];
};

#endif

}  // namespace minidxnn::cuda
