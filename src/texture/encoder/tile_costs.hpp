#pragma once

// The widths that suit one plane of one tile, if the network were linear.

#include <array>
#include <cstdint>

#include "decoder/tiled_format.hpp"

namespace minidxnn::encoder {

/// Shares of a plane are kept in 16 bits, times this.
inline constexpr float kShareScale = 64;

struct PlaneInTile {
  /// Each level's share of it.
  std::array<const std::int16_t*, tiled::kBase> shares;
  std::array<int, tiled::kBase> mostBits;
  std::array<float, tiled::kBase> steps;  ///< From one code to the next.
  float inherited;                        ///< The mean squared error that the base leaves.
  float importance;                       ///< What a squared error in one texel costs, in bits.
};

struct TileChoice {
  /// Each rounds to the best width, and leans towards the second best.
  std::array<float, tiled::kBase> widths;
  float error;  ///< Its mean square.
};

TileChoice chooseWidths(const PlaneInTile& plane);

}  // namespace minidxnn::encoder
