#pragma once

// The widths that suit one plane of one tile, if the network were linear.

#include <array>
#include <cstdint>

#include "decoder/tiled_format.hpp"

namespace minidxnn::encoder {

/// Shares of a plane are kept in 16 bits, times this.
inline constexpr float kShareScale = 64;

/// Each level's share of one plane in one tile.
struct TileShares {
  static constexpr std::array kFirst{0, tiled::kTexels, tiled::kTexels * 5 / 4, tiled::kTexels * 21 / 16};

  std::array<std::int16_t, kFirst[tiled::kBase]> cells;
};

struct PlaneInTile {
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

TileChoice chooseWidths(const PlaneInTile& plane, const TileShares& shares);

}  // namespace minidxnn::encoder
