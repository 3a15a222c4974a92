#pragma once

// The end of the forward pass: results for the caller, or the loss and the first gradient.

#include "batch.cuh"
#include "layer.cuh"
#include "loss_scale.cuh"

namespace minidxnn::cuda {

/// The last layer computes only the cores that hold an output, and always sums in fp32.
constexpr int kOutputColumns = divideUp(kOutputs, kCoreSide) * kCoreSide;
using OutputSums = Rows<float2, kOutputColumns>;
using OutputDeltas = Rows<Half2, kLayers[kLastLayer].rows>;

/// Outputs, targets or output gradients.
using OutputArray = BatchArray<OutputNumber, kOutputs, kOutputColumns, kOutputGroup>;

INLINE void writeOutputs(const PassArguments& pass, unsigned firstSample, OutputSums sums) {
  forEachPair<kOutputColumns>([&](int strip, int core, int lower) {
    float2& value = sums.at[strip][core][lower];
    value = activate(kOutputActivation, value, kOutputParameter);
  });
  OutputArray::store(pass, pass.outputs, firstSample, sums);
}

/// Starts the backward pass of each of a thread's samples, and keeps the tally of what it sees.
class Objective {
 public:
  explicit INLINE Objective(const PassArguments& pass) : pass_(pass), scale_(scaleFactor(*pass.scale)) {}

  INLINE float scale() const { return scale_; }

  /// The scaled gradient before the last activation. It is zero for padding, of samples and of columns alike.
  INLINE OutputDeltas deltas(unsigned firstSample, const OutputSums& sums, const OutputArray::Values& targets) {
    if constexpr (kSecondOrder) return secondOrderDeltas(firstSample, sums, targets);
    OutputDeltas result{};
    forEachPair<kOutputColumns>([&](int strip, int core, int lower) {
      const float real = firstSample + sampleOf(strip, lower) < pass_.batch ? 1.0F : 0.0F;
      const float2 z = sums.at[strip][core][lower];
      const float2 target = toFloat2(targets.at[strip][core][lower]);
      const float2 gradient = kGradientsGiven ? target * real : lossGradient(z, target, core, real);
      const float2 delta = gradient * activationSlope(kOutputActivation, z, kOutputParameter);
      peak_ = fmaxf(peak_, fmaxf(fabsf(delta.x), fabsf(delta.y)));
      result.at[strip][core][lower] = toHalf2(delta * scale_);
    });
    return result;
  }

  /// Marks the step as overflowed unless `value` is finite.
  INLINE void check(float value) { overflowed_ |= !isFinite(value); }
  INLINE void check(float2 values) { check(values.x + values.y); }

  /// Every thread of the launch calls this once, last.
  INLINE void report() {
    if (!kEndsInside) reportLoss();
    if (overflowed_) atomicOr(&pass_.scale->overflowed, 1);
  }

 private:
  INLINE void reportLoss() {
    WarpReport total{reduceWarp(loss_, Sum{}), reduceWarp(isFinite(peak_) ? peak_ : 0, Maximum{})};
    WarpReport& stored = pass_.reports[(blockIdx.x * blockDim.x + threadIdx.x) / kWarpSize];
    if (laneIndex() == 0) {
      if (pass_.continues) total = {total.loss + stored.loss, fmaxf(total.peakGradient, stored.peakGradient)};
      stored = total;
    }
    check(total.loss);
  }

  /// The given gradients are those of the outputs' tangents. It writes those tangents too.
  INLINE OutputDeltas secondOrderDeltas(unsigned firstSample, const OutputSums& sums,
                                        const OutputArray::Values& given) {
    using ValueGradients = BatchArray<ValueGradientNumber, kOutputs, kOutputColumns, kOutputGroup>;
    using Directions = BatchArray<OutputDirectionNumber, kOutputs, kOutputColumns, kOutputGroup>;
    const SecondOrderArguments& more = pass_.secondOrder;
    const float unscale = tangentUnscale(more.direction);
    ValueGradients::Values ofValues{};
    if (more.valueGradients != nullptr) ofValues = ValueGradients::load(more.valueGradients, firstSample, pass_.batch);

    OutputDeltas result{};
    OutputSums directions;
    forEachPair<kOutputColumns>([&](int strip, int core, int lower) {
      const float real = firstSample + sampleOf(kValues, lower) < pass_.batch ? 1.0F : 0.0F;
      const float2 z = sums.at[kValues][core][lower];
      const float2 tangent = sums.at[kTangents][core][lower];
      const float2 slope = activationSlope(kOutputActivation, z, kOutputParameter);
      const float2 ofTangent = toFloat2(given.at[kValues][core][lower]) * (real * unscale);
      float2 delta = ofTangent * slope;
      if (strip == kValues) {
        delta = toFloat2(ofValues.at[kValues][core][lower]) * real * slope +
                ofTangent * tangent * activationCurvature(kOutputActivation, z, kOutputParameter);
      }
      peak_ = fmaxf(peak_, kSecondOrderHeadroom * fmaxf(fabsf(delta.x), fabsf(delta.y)));
      result.at[strip][core][lower] = toHalf2(delta * scale_);
      directions.at[strip][core][lower] = tangent * slope * unscale;
    });
    if (more.outputDirections != nullptr) Directions::store(pass_, more.outputDirections, firstSample, directions);
    return result;
  }

  INLINE float2 lossGradient(float2 z, float2 target, int core, float real) {
    const float2 y = activate(kOutputActivation, z, kOutputParameter);
    const float2 weight =
        __ldg(reinterpret_cast<const float2*>(pass_.lossWeights + core * kCoreSide + laneColumn())) * real;
    const float constant = pass_.lossConstant;
    loss_ += weight.x * formulas::lossValue(kLoss, y.x, target.x, constant);
    loss_ += weight.y * formulas::lossValue(kLoss, y.y, target.y, constant);
    return weight * float2{formulas::lossSlope(kLoss, y.x, target.x, constant),
                           formulas::lossSlope(kLoss, y.y, target.y, constant)};
  }

  const PassArguments& pass_;
  float scale_;
  float loss_ = 0;
  float peak_ = 0;
  bool overflowed_ = false;
};

}  // namespace minidxnn::cuda
