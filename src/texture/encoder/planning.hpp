#pragma once

// Deciding, from the linear fit, what a texture's parts are to be: their features, layers, palettes and first prices.

#include <algorithm>
#include <deque>

#include "texture/encoder/linear_fit.hpp"

namespace minidxnn::encoder {

/// What one run of the encoder is to make. Sizes are those of the parts, in bytes.
struct Request {
  Preset preset = Preset::Fast;
  bool small = false;
  bool integer = true;
  std::uint64_t seed = 0;
  /// The size to fill. Without it, every map has a floor and the file is the smallest that reaches them.
  std::optional<double> budget;
  /// Whether the maps' floors may take more than the budget.
  bool floorsAreExtra = false;
  double cap = INFINITY;
  std::vector<std::optional<double>> floors;
  std::vector<std::vector<double>> mipRaises;  ///< See Steering::raiseMips.

  bool hasFloors() const {
    return std::ranges::any_of(floors, [](const auto& floor) { return floor.has_value(); });
  }
};

/// The decibels by which each smaller mip of each map is below its floor: [mip][map].
using MipShortfalls = std::vector<std::vector<double>>;

/// The bytes of the least that is worth coding: a linear network, and a coarse base.
std::uint64_t leastPartBytes(int width, int height, int mips, int outputs, bool integer);

struct Plan {
  std::deque<LinearFit> fits;
  std::vector<Quantizers> quantizers;
  double mostBits = 0;  ///< For the codes of all parts.
};

/// Sets the parts' layouts, and leaves the steering at the prices to start from.
Plan plan(std::span<Part> parts, const Request& request, const Recipe& recipe, Steering& steering,
          cpu::ThreadPool& pool);

}  // namespace minidxnn::encoder
