#pragma once

// What one part must give back. The targets of 8-bit maps are made from the images whenever a block is wanted, since a
// copy would take twice the memory of the maps themselves.

#include "texture/encoder/outputs.hpp"

namespace minidxnn::encoder {

/// Calls visit(block, thread) for each of a mip's blocks, on the pool's threads.
template <typename Visit>
void forEachBlock(const Layout& layout, int mip, cpu::ThreadPool& pool, const Visit& visit) {
  pool.forEach(layout.mip[mip].blocks.down, [&](std::size_t y, int thread) {
    tiled::Block block{.y = static_cast<unsigned short>(y), .mip = static_cast<unsigned short>(mip)};
    for (; block.x < layout.mip[mip].blocks.across; ++block.x) visit(block, thread);
  });
}

class PartTargets final : public tiled::Targets {
 public:
  /// Room for one block.
  using OfBlock = std::array<std::uint16_t, kPlanes * tiled::kBlockTexels>;

  /// Keeps references to all but the layout.
  PartTargets(const Material& material, std::span<const Output> outputs, const Layout& layout, cpu::ThreadPool& pool);

  void read(tiled::Block block, std::uint16_t* targets) const override;
  std::vector<std::uint16_t> all() const override;
  /// The texel may lie anywhere in the mip's blocks.
  int at(int mip, int x, int y, std::size_t output) const;

 private:
  /// Block by block, and then row by row.
  struct Kept {
    std::vector<std::uint16_t> targets;  ///< Of an output of more than 8 bits.
    std::vector<std::uint32_t> solid;    ///< Of an 8-bit mask: a bit for each texel.
    int lowest = 0;                      ///< Of 8-bit samples, like the next.
    int highest = 0;
  };

  void keep(std::size_t output, int mip);
  std::size_t indexOf(int mip, int across, int down) const;

  const Material& material_;
  std::span<const Output> outputs_;
  Layout layout_;
  cpu::ThreadPool& pool_;
  std::vector<Kept> kept_;
};

}  // namespace minidxnn::encoder
