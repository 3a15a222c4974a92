#pragma once

// From the widths that each tile would like, which may be fractions, to a palette of whole ones.
//
// Each tile takes the entry with the least sum of its groups' errors and the price of their bits, and the palette is
// found by Lloyd's algorithm.

#include <optional>

#include "backends/cpu/thread_pool.hpp"
#include "texture/encoder/layout.hpp"
#include "texture/tiled_data.hpp"

namespace minidxnn::encoder {

/// What a group that wants a width would want if its errors cost `ratio` times as much.
float widthAtPrice(float wanted, float ratio);

class Palette {
 public:
  Palette(const Layout& layout, int size, cpu::ThreadPool& pool);

  /// Finds the palette, and gives each tile an entry so that their codes take at most `bits`, and nearly that.
  void fit(std::span<const tiled::Group> groups, double bits);

  const std::vector<TileWidths>& entries() const { return entries_; }
  const std::vector<std::uint8_t>& modes() const { return modes_; }
  /// The width of every group. Those of the base stay as they are.
  std::vector<std::uint8_t> widths(std::span<const tiled::Group> groups) const;

 private:
  /// One of the groups that each tile has.
  struct Column {
    int level;
    int feature;
  };
  struct Sample {
    unsigned tile;
    float weight;
  };

  template <typename TileAt, typename Visit>
  void forEachTile(std::span<const tiled::Group> groups, std::size_t count, const TileAt& tileAt,
                   const Visit& visit) const;
  void sample(std::span<const tiled::Group> groups);
  void improve(std::span<const tiled::Group> groups, std::size_t replaced);
  std::optional<double> assign(std::span<const tiled::Group> groups, double bits);
  void spend(std::span<const tiled::Group> groups, double bits);

  const Layout& layout_;
  std::size_t size_;
  cpu::ThreadPool& pool_;
  std::vector<Column> columns_;
  std::vector<Sample> samples_;
  float bitPrice_ = 1;
  std::vector<TileWidths> entries_;  ///< The first has no bits, so any budget can be met.
  std::vector<std::uint8_t> modes_;
};

}  // namespace minidxnn::encoder
