#pragma once

// Both ends of the first layer: `Input` holds a warp's samples, gives the layer its operand, and takes back the
// gradient there. Loading is a step of its own, so that a kernel can load the next samples while it works on these.

#include "batch.cuh"
#include "boundary.cuh"
#include "output.cuh"

#if !MINIDXNN_NO_ENCODING && !MINIDXNN_STARTS_INSIDE
#include "encoding.cuh"
#include "level_gather.cuh"
#include "level_scatter.cuh"
#include "sample_sort.cuh"
#endif

namespace minidxnn::cuda {

using FirstOperand = Rows<Half2, kInputColumns>;
using FirstGradients = Rows<Choose<kStartsInside, HiddenSum, float2>, kInputColumns>;

#if MINIDXNN_STARTS_INSIDE

class Input {
 public:
  static constexpr bool kStaged = false;

  INLINE Input(const PassArguments& pass, unsigned firstSample)
      : values_(BoundaryBelow::load(pass.segment.below, firstSample, pass.batch)) {}

  static INLINE void prefetch(const PassArguments& pass, unsigned firstSample) {
    BoundaryBelow::prefetch(pass.segment.below, firstSample, pass.batch);
  }

  INLINE FirstOperand operand(const PassArguments& /*pass*/, SharedRows /*stage*/) const { return values_; }

  /// `stage` has a copy of the operand.
  INLINE void backpropagate(const PassArguments& pass, unsigned firstSample, const FirstGradients& gradients,
                            SharedRows stage, Objective& /*objective*/) const {
    BoundaryBelow::store(pass.segment.below, firstSample, pass.batch,
                         kPiecewiseLinear ? applySlopes(gradients, piecewiseLinearSlopes(stage.load<kInputColumns>()))
                                          : toHalves(gradients));
  }

 private:
  FirstOperand values_;
};

#elif MINIDXNN_NO_ENCODING

/// The inputs may be followed by constant columns, within their last 16. Their order is then that of memory.
INLINE FirstOperand padded(FirstOperand inputs) {
  forEachPair<kInputColumns>([&](int strip, int core, int lower) {
    if (strip >= kSampleStrips || kEncodedColumns == kInputs || (core + 1) * kCoreSide <= kInputs) return;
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
      : values_(Inputs::load(pass.inputs, firstSample, pass.batch)) {
    if (kSecondOrder) directions_ = Directions::load(pass.secondOrder.inputDirections, firstSample, pass.batch);
  }

  static INLINE void prefetch(const PassArguments& pass, unsigned firstSample) {
    Inputs::prefetch(pass.inputs, firstSample, pass.batch);
  }

  INLINE FirstOperand operand(const PassArguments& pass, SharedRows /*stage*/) const {
    FirstOperand result = padded(toHalves(values_));
    if constexpr (kSecondOrder) {
      const float scale = tangentScale(pass.secondOrder.direction);
      forEachPair<kInputColumns>([&](int /*strip*/, int core, int lower) {
        result.at[kTangents][core][lower] = toHalf2(toFloat2(directions_.at[kValues][core][lower]) * scale);
      });
    }
    return result;
  }

  INLINE void backpropagate(const PassArguments& pass, unsigned firstSample, FirstGradients gradients,
                            SharedRows /*stage*/, Objective& objective) const {
    forEachPair<kInputColumns>([&](int strip, int core, int lower) {
      gradients.at[strip][core][lower] = gradients.at[strip][core][lower] * (1 / objective.scale());
    });
    Gradients::store(pass, pass.inputGradients, firstSample, gradients);
  }

 private:
  using Inputs = BatchArray<InputNumber, kInputs, kInputColumns, kInputGroup>;
  using Gradients = BatchArray<InputGradientNumber, kInputs, kInputColumns, kInputGroup>;
  using Directions = BatchArray<InputDirectionNumber, kInputs, kInputColumns, kInputGroup>;

  Inputs::Values values_;
  Directions::Values directions_;
};

#else

class Input {
 public:
  static constexpr bool kStaged = true;

  INLINE Input(const PassArguments& pass, unsigned firstSample) {
    UNROLL for (int strip = 0; strip < kSampleStrips; ++strip) {
      samples_[strip] = loadCoordinates(pass, sampleAt(pass, firstSample + strip * kStripSamples + laneSample()));
    }
    if (kSecondOrder) samples_[kTangents] = loadDirection(pass, firstSample + laneSample());
  }

  static INLINE void prefetch(const PassArguments& pass, unsigned firstSample) {
    BatchArray<InputNumber, kInputs, kInputColumns, kCoreSide>::prefetch(pass.inputs, firstSample, pass.batch);
  }

  /// `stage` belongs to this warp, and its padding columns are zero.
  INLINE FirstOperand operand(const PassArguments& pass, SharedRows stage) const {
    __syncwarp();
    UNROLL for (int strip = 0; strip < kSampleStrips; ++strip) {
      Encoding::encode(pass, samples_[strip], StagedSample(stage.from(strip * kStripSamples), laneIndex()));
    }
    if constexpr (kSecondOrder) Encoding::encode(pass, samples_[kValues], stagedTangents(stage), samples_[kTangents]);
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
    UNROLL for (int strip = 0; strip < kSampleStrips; ++strip) {
      const StagedSample staged(stage.from(strip * kStripSamples), laneIndex());
      if (!kScatterByLevel && pass.tableGradients != nullptr) Encoding::scatter(pass, samples_[strip], staged);
      if constexpr (kSecondOrder) {
        if (pass.tableGradients != nullptr)
          Encoding::scatter(pass, samples_[kValues], stagedTangents(stage), samples_[kTangents]);
      }
      if (!kInputGradients) continue;
      Coordinates share = Encoding::inputGradient(pass, samples_[strip], staged);
      if constexpr (kSecondOrder) {
        const Coordinates bent =
            Encoding::inputGradient(pass, samples_[kValues], stagedTangents(stage), samples_[kTangents]);
        UNROLL for (int axis = 0; axis < kInputs; ++axis) share.at[axis] += bent.at[axis];
      }
      writeGradient(pass, firstSample + strip * kStripSamples + laneSample(), share, 1 / objective.scale());
    }
  }

 private:
  static INLINE Coordinates loadDirection(const PassArguments& pass, unsigned sample) {
    const auto* const first = static_cast<const InputDirectionNumber*>(pass.secondOrder.inputDirections) +
                              readableSample(sample, pass.batch) * kInputs;
    const float scale = tangentScale(pass.secondOrder.direction);
    Coordinates direction;
    UNROLL for (int axis = 0; axis < kInputs; ++axis) direction.at[axis] = toFloat(first[axis]) * scale;
    return direction;
  }

  static INLINE StagedSample stagedTangents(SharedRows stage) {
    return StagedSample(stage.from(kTangents * kStripSamples), laneIndex());
  }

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

  Coordinates samples_[kStrips];  ///< A strip of tangents has the directions.
};

#endif

}  // namespace minidxnn::cuda
