#pragma once

// The encodings that are formulas. Columns are constants once the loops are unrolled, so the compiler folds away the
// choice of formula, and shares what neighbouring columns have in common.

#include "encoding_lanes.cuh"

namespace minidxnn::cuda {

/// Component number kIndex of kFormulas. encoding.cuh explains the functions.
template <int kIndex>
struct FormulaEncoding {
  template <typename Direction>
  static INLINE void encode(const PassArguments& /*pass*/, const Coordinates& input, const Direction& direction,
                            const StagedSample& encoded) {
    if constexpr (kIsPositional && !kDirected<Direction>) {
      forEachWave(input, [&](int /*axis*/, int /*octave*/, int column, float angle) {
        encoded[column] = toHalf(formulas::sin(angle));
      });
    } else {
      // The two lanes store alternate columns.
      UNROLL for (int even = 0; even < kColumns; even += 2) {
        const int odd = even + 1 < kColumns ? even + 1 : even;
        const float ofFirst = derivative(even, -1, input, direction);
        const float ofSecond = derivative(odd, -1, input, direction);
        if (odd != even || !isSecondLane()) {
          encoded[kFirstColumn + even + isSecondLane()] = toHalf(isSecondLane() ? ofSecond : ofFirst);
        }
      }
    }
  }

  template <typename Direction>
  static INLINE void addInputGradient(const PassArguments& /*pass*/, const Coordinates& input,
                                      const Direction& direction, const StagedSample& gradients, Coordinates& share) {
    if constexpr (kIsPositional && !kDirected<Direction>) {
      forEachWave(input, [&](int axis, int octave, int column, float angle) {
        share.at[axis] +=
            toFloat(gradients[column]) * formulas::positionalAngleSlope<float>(octave) * formulas::cos(angle);
      });
    } else {
      UNROLL for (int column = 0; column < kColumns; ++column) {
        const formulas::FormulaReads reads = formulas::formulaReads(formula(), column);
        const float gradient = isSecondLane() ? 0 : toFloat(gradients[kFirstColumn + column]);
        UNROLL for (int i = 0; i < formulas::kMostReads; ++i) {
          if (i < reads.count)
            share.at[kFirstInput + reads.first + i] += gradient * derivative(column, i, input, direction);
        }
      }
    }
  }

  template <typename Direction>
  static INLINE void scatter(const PassArguments& /*pass*/, const Coordinates& /*input*/,
                             const Direction& /*direction*/, const StagedSample& /*gradients*/) {}

 private:
  static constexpr int kFirstInput = kFormulas[kIndex].firstInput;
  static constexpr int kFirstColumn = kFormulas[kIndex].firstColumn;
  static constexpr int kColumns = kFormulas[kIndex].columns;
  static constexpr bool kIsPositional = kFormulas[kIndex].formula.kind == formulas::kPositionalFormula;

  static INLINE formulas::Formula formula() {
    constexpr formulas::Formula kFormula = kFormulas[kIndex].formula;
    return kFormula;
  }

  /// Of a column by its read number i, or by none for -1; and then along the direction.
  template <typename Direction>
  static INLINE float derivative(int column, int i, const Coordinates& input, const Direction& direction) {
    const formulas::FormulaReads reads = formulas::formulaReads(formula(), column);
    const int first = kFirstInput + reads.first;
    const auto read = [&](int number) { return number < reads.count ? input.at[first + number] : 0.0F; };
    const auto by = [&](int j) {
      return formulas::formulaDerivative(formula(), column, read(0), read(1), read(2), i, j);
    };
    if constexpr (kDirected<Direction>) {
      float sum = 0;
      UNROLL for (int j = 0; j < formulas::kMostReads; ++j) {
        if (j < reads.count) sum += direction.at[first + j] * by(j);
      }
      return sum;
    } else {
      return by(-1);
    }
  }

  /// A positional encoding's first lane has the sines. The second has the cosines, as sines a quarter turn on.
  template <typename Visit>
  static INLINE void forEachWave(const Coordinates& input, Visit visit) {
    const float shift = isSecondLane() ? 1.5707963268F : 0;
    UNROLL for (int pair = 0; pair < kColumns / 2; ++pair) {
      const int axis = kFirstInput + formulas::formulaReads(formula(), 2 * pair).first;
      const int octave = formulas::positionalOctave(formula(), 2 * pair);
      visit(axis, octave, kFirstColumn + 2 * pair + isSecondLane(),
            formulas::positionalAngle(input.at[axis], octave) + shift);
    }
  }
};

}  // namespace minidxnn::cuda
