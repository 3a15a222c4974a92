#pragma once

// The shared formulas, for float and double on the host.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "minidxnn/model.hpp"
#include "minidxnn/training_config.hpp"

namespace minidxnn::formulas {

using std::abs, std::cos, std::exp, std::floor, std::log, std::max, std::min, std::sin, std::sqrt, std::tanh;
using std::uint64_t;

template <typename T>
T select(bool condition, T ifTrue, T ifFalse) {
  return condition ? ifTrue : ifFalse;
}

#define MININN_FORMULA inline
#include "minidxnn/hlsl/formulas/activation.hlsli"
#include "minidxnn/hlsl/formulas/encodings.hlsli"
#include "minidxnn/hlsl/formulas/latent.hlsli"
#include "minidxnn/hlsl/formulas/loss.hlsli"
#include "minidxnn/hlsl/formulas/optimizer.hlsli"
#include "minidxnn/hlsl/formulas/quantization.hlsli"
#include "minidxnn/hlsl/formulas/random.hlsli"
#include "minidxnn/hlsl/formulas/texel_draw.hlsli"
#undef MININN_FORMULA

/// The `kind` that the formulas take for an Activation, LossKind, OptimizerKind, Interpolation or Taps.
template <typename Enum>
constexpr int kindOf(Enum value) {
  return static_cast<int>(value);
}

static_assert(kindOf(Activation::Squareplus) == kLastActivation && kindOf(LossKind::Huber) == kHuber &&
                  kindOf(OptimizerKind::Lion) == kLion && kindOf(Taps::Block3x3) == kBlock3x3 &&
                  kindOf(Interpolation::Nearest) == kNearestVertex,
              "the formulas number their kinds as the public enums do");

}  // namespace minidxnn::formulas
