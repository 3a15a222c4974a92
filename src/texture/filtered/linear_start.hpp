#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/filtered/problem.hpp"

namespace minidxnn::filtered {

/// A network that is linear, in which each texture stands for the three directions that hold most of what the textures
/// before it leave over. From there, training needs a small part of the steps that a random start does.
struct LinearStart {
  /// Looks at a sample of mip 0.
  LinearStart(const Problem& problem, std::span<const std::uint16_t> targets, unsigned key);

  std::vector<float> network;
  /// See BlockStep::curvature.
  std::array<std::array<float, 3>, kTextures> curvatures{};
};

}  // namespace minidxnn::filtered
