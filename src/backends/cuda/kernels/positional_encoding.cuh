#pragma once

#include "encoding_lanes.cuh"

namespace minidxnn::cuda {

struct PositionalEncoding {
  static INLINE void encode(const PassArguments& /*pass*/, const Coordinates& input, const StagedSample& encoded) {
    forEachWave(input, [&](int /*axis*/, int /*octave*/, int column, float angle) {
      encoded[column] = toHalf(formulas::sin(angle));
    });
  }

  /// This lane's share of the input's gradient.
  static INLINE Coordinates inputGradient(const PassArguments& /*pass*/, const Coordinates& input,
                                          const StagedSample& gradients) {
    Coordinates result{};
    forEachWave(input, [&](int axis, int octave, int column, float angle) {
      result.at[axis] +=
          toFloat(gradients[column]) * formulas::positionalAngleSlope<float>(octave) * formulas::cos(angle);
    });
    return result;
  }

  static INLINE void scatter(const PassArguments& /*pass*/, const Coordinates& /*input*/,
                             const StagedSample& /*gradients*/) {}

 private:
  /// The first lane has the sines. The second has the cosines, as sines a quarter turn on.
  template <typename Visit>
  static INLINE void forEachWave(const Coordinates& input, Visit visit) {
    const float shift = isSecondLane() ? 1.5707963268F : 0;
    UNROLL for (int octave = 0; octave < kFrequencies; ++octave) {
      UNROLL for (int axis = 0; axis < kInputs; ++axis) {
        const int column = 2 * (octave * kInputs + axis) + isSecondLane();
        visit(axis, octave, column, formulas::positionalAngle(input.at[axis], octave) + shift);
      }
    }
  }
};

}  // namespace minidxnn::cuda
