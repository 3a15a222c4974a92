#include "texture/encoder/tile_costs.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "backends/tiled/rules.hpp"

namespace minidxnn::encoder {
namespace {

using namespace tiled;

/// The share of a coarse cell's squared error that its texels keep after blending.
constexpr float kFootprint = 0.55F;

/// The widths worth trying for one level: none, and the widest few that are of any use.
struct Options {
  static constexpr int kMost = 5;

  int count = 1;
  std::array<int, kMost> widths{};
  std::array<float, kMost> errors{};
  std::array<float, kMost> crowding{};  ///< From a variance to how much of the range it fills.
  std::array<float, kMost> costs{INFINITY, INFINITY, INFINITY, INFINITY, INFINITY};

  /// The error after this level, if the coarser ones leave `inherited`. A range with room to spare absorbs that.
  float error(int option, float inherited) const {
    if (option == 0) return errors[0] + inherited;
    const float fill = (errors[0] + inherited) * crowding[option];
    const float cube = fill * fill * fill;
    return errors[option] + inherited * cube / (1 + cube);
  }
};

template <int kLevel>
Options optionsOf(const PlaneInTile& plane, const TileShares& shares) {
  constexpr int kCells = groupCells(kLevel);
  const float step = plane.steps[kLevel];
  const float footprint = kLevel == 0 ? 1 : kFootprint;
  std::array<float, kCells> sizes;
  std::array<float, kCells> rounding;
  int largest = 0;
  for (int i = 0; i < kCells; ++i) {
    const int size = std::abs(shares.cells[TileShares::kFirst[kLevel] + i]);
    largest = std::max(largest, size);
    sizes[i] = static_cast<float>(size) * (1 / (kShareScale * step));
    rounding[i] = std::abs(sizes[i] - static_cast<float>(static_cast<int>(sizes[i])) - 0.5F);
  }
  const auto meanSquare = [&](const auto& errorAt) {
    std::array<float, 4> sums{};
    for (int i = 0; i < kCells; i += 4) {
      for (int lane = 0; lane < 4; ++lane) sums[lane] += errorAt(i + lane) * errorAt(i + lane);
    }
    return std::accumulate(sums.begin(), sums.end(), 0.0F) * step * step * footprint / kCells;
  };
  Options options;
  options.errors[0] = meanSquare([&](int i) { return sizes[i]; });
  const auto codes = static_cast<unsigned>(std::min(static_cast<float>(largest) / (kShareScale * step) + 0.3F, 1e3F));
  const int widest = std::min(static_cast<int>(std::bit_width(codes)) + 1, plane.mostBits[kLevel]);
  for (int width = std::max(widest - Options::kMost + 2, 1); width <= widest; ++width, ++options.count) {
    const auto half = static_cast<float>(1 << (width - 1));
    options.widths[options.count] = width;
    options.errors[options.count] = meanSquare([&](int i) { return atLeast(sizes[i] - half + 0.5F, rounding[i]); });
    options.crowding[options.count] = 2.1F / (footprint * half * half * step * step);
  }
  return options;
}

float leaningWidth(const Options& options, int level) {
  const auto best =
      static_cast<int>(std::min_element(options.costs.begin(), options.costs.end()) - options.costs.begin());
  const auto bit = static_cast<float>(groupCells(level));
  const float up = best + 1 < options.count ? options.costs[best + 1] - options.costs[best] : bit;
  if (best == 0) return 0.45F * std::max(1 - 2 * up / bit, 0.0F);
  const float down = options.costs[best - 1] - options.costs[best];
  return std::min<float>(static_cast<float>(options.widths[best]) + 0.45F * (down - up) / (down + up + 1e-3F),
                         kMaxBits);
}

}  // namespace

TileChoice chooseWidths(const PlaneInTile& plane, const TileShares& shares) {
  std::array<Options, kBase> levels{optionsOf<0>(plane, shares), optionsOf<1>(plane, shares),
                                    optionsOf<2>(plane, shares)};
  auto& [fine, middle, coarse] = levels;
  TileChoice choice{};
  float least = INFINITY;
  for (int c = 0; c < coarse.count; ++c) {
    const float afterCoarse = coarse.error(c, plane.inherited);
    for (int m = 0; m < middle.count; ++m) {
      const float afterMiddle = middle.error(m, afterCoarse);
      for (int f = 0; f < fine.count; ++f) {
        const float error = fine.error(f, afterMiddle);
        const int bits =
            fine.widths[f] * groupCells(0) + middle.widths[m] * groupCells(1) + coarse.widths[c] * groupCells(2);
        const float cost = kTexels * plane.importance * error + static_cast<float>(bits);
        coarse.costs[c] = std::min(coarse.costs[c], cost);
        middle.costs[m] = std::min(middle.costs[m], cost);
        fine.costs[f] = std::min(fine.costs[f], cost);
        choice.error = cost < least ? error : choice.error;
        least = std::min(least, cost);
      }
    }
  }
  for (int level = 0; level < kBase; ++level) choice.widths[level] = leaningWidth(levels[level], level);
  return choice;
}

}  // namespace minidxnn::encoder
