#pragma once

// Where the latents lie in the host's memory. Most groups of a large texture have no bits, and where widths are not
// learnt they never get any, so they need no latents.

#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/tiled/rules.hpp"

namespace minidxnn::tiled {

class Packing {
 public:
  Packing() = default;
  /// If it `keepsAll`, each latent is where the layout has it. Otherwise they close up, in the same order.
  Packing(const Layout& layout, std::span<const Group> groups, bool keepsAll) {
    for (int level = 0; level < kLevels; ++level) {
      const std::size_t features = layout.features[level];
      if (features > 0) places_[level].reserve((layout.firstGroup[level + 1] - layout.firstGroup[level]) / features);
      for (std::size_t first = layout.firstGroup[level]; first < layout.firstGroup[level + 1]; first += features) {
        std::uint64_t& place = places_[level].emplace_back(size_ << kPlanes);
        for (std::size_t feature = 0; feature < features; ++feature) {
          const bool kept = keepsAll || groups[first + feature].width > 0;
          place |= std::uint64_t{kept} << feature;
          size_ += kept ? groupCells(level) : 0;
        }
      }
    }
  }

  std::size_t size() const { return size_; }

  bool has(int level, unsigned place, int feature) const { return (places_[level][place] >> feature & 1) != 0; }
  /// The first latent of a group that has any.
  std::size_t at(int level, unsigned place, int feature) const {
    const std::uint64_t entry = places_[level][place];
    return (entry >> kPlanes) + (std::popcount(entry & ((1U << feature) - 1)) << 2 * groupShift(level));
  }

 private:
  /// The index of a place's first latent, above a bit for each feature that has any.
  std::vector<std::uint64_t> places_[kLevels];
  std::uint64_t size_ = 0;
};

}  // namespace minidxnn::tiled
