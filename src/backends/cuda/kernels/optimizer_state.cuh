#pragma once

// What the kernels that turn summed gradients into results share.

#include "half.cuh"
#include "loss_scale.cuh"

namespace minidxnn::cuda {

INLINE float fromFixedPoint(long long sum) { return static_cast<float>(sum) * (1.0F / (1 << kFixedPointBits)); }

/// The factor on a table's gradients that a caller asked for. Fixed point would hide an overflow, so then it is NaN.
INLINE float collectingFactor(const LossScale& scale) {
  return scale.overflowed != 0 ? __uint_as_float(0x7FC00000) : 1 / scaleFactor(scale);
}

/// A moment that the optimizer does not use is neither read nor written.
INLINE formulas::ParameterState<float> loadState(const ParameterArguments& model, const OptimizerArguments& optimizer,
                                                 unsigned parameter) {
  return {model.parameters[parameter], optimizer.kind != formulas::kSgd ? optimizer.moment1[parameter] : 0,
          optimizer.kind == formulas::kAdam ? optimizer.moment2[parameter] : 0};
}

INLINE void storeMoments(const OptimizerArguments& optimizer, unsigned parameter,
                         formulas::ParameterState<float> state) {
  if (optimizer.kind != formulas::kSgd) optimizer.moment1[parameter] = state.moment1;
  if (optimizer.kind == formulas::kAdam) optimizer.moment2[parameter] = state.moment2;
}

/// The steps of several of a grid's parameters, whose loads are in flight together.
template <int kCount>
class TableSteps {
 public:
  INLINE TableSteps(const ParameterArguments& model, const OptimizerArguments& optimizer, const LossScale& scale)
      : model_(model),
        optimizer_(optimizer),
        skipped_(scale.overflowed != 0),
        unscale_(fromFixedPoint(1) / scaleFactor(scale)) {}

  /// `index` is among the tables' parameters, and `sum` in fixed point.
  INLINE void set(int step, unsigned index, float sum) {
    indices_[step] = index;
    gradients_[step] = sum * unscale_ * optimizer_.mean;
    moves_[step] = !skipped_ && (gradients_[step] != 0 || !optimizer_.sparse);
  }
  INLINE void leaveOut(int step) { moves_[step] = false; }

  INLINE void take() const {
    formulas::ParameterState<float> states[kCount];
    UNROLL for (int i = 0; i < kCount; ++i) {
      if (moves_[i]) states[i] = loadState(model_, optimizer_, model_.firstTableParameter + indices_[i]);
    }
    UNROLL for (int i = 0; i < kCount; ++i) {
      if (!moves_[i]) continue;
      const auto state = formulas::optimize(optimizer_.kind, optimizer_.tableRates, states[i], gradients_[i]);
      storeMoments(optimizer_, model_.firstTableParameter + indices_[i], state);
      model_.parameters[model_.firstTableParameter + indices_[i]] = state.value;
      model_.tables[indices_[i]] = toHalf(state.value);
    }
  }

 private:
  const ParameterArguments& model_;
  const OptimizerArguments& optimizer_;
  const bool skipped_;
  const float unscale_;
  unsigned indices_[kCount];
  float gradients_[kCount];
  bool moves_[kCount];
};

}  // namespace minidxnn::cuda
