#include "texture/encoder/layout.hpp"

#include <algorithm>
#include <random>

#include "support/rounding.hpp"

namespace minidxnn::encoder {

using namespace tiled;

int codedMips(int width, int height, int mips) {
  int coded = 0;
  while (coded < mips && std::max(width >> coded, 1) * std::max(height >> coded, 1) > 256) ++coded;
  return coded;
}

Layout layoutFor(int width, int height, int mips, int outputs) {
  Layout layout{.outputs = outputs, .liveInputs = (1ULL << outputs) - 1, .mips = mips};
  MipLayout before{};
  for (int mip = 0; mip < mips; ++mip) {
    const int across = std::max(width >> mip, 1);
    const int down = std::max(height >> mip, 1);
    const auto after = [&](const Grid& grid, int cellWidth, int cellHeight) {
      return Grid{divideUp(across, cellWidth), divideUp(down, cellHeight),
                  grid.first + static_cast<unsigned>(countOf(grid))};
    };
    constexpr int kBaseSide = 1 << cellShift(kBase);
    before = layout.mip[mip] = {across, down, after(before.blocks, kBlockWidth, kBlockHeight),
                                after(before.tiles, kSide, kSide), after(before.base, kBaseSide, kBaseSide)};
  }
  setFeatures(layout, {outputs, outputs, outputs, outputs});
  return layout;
}

void setFeatures(Layout& layout, const std::array<int, kLevels>& features) {
  for (int level = 0; level < kLevels; ++level) {
    layout.features[level] = features[level];
    const std::size_t groups = placeCount(layout, level) * features[level];
    layout.firstGroup[level + 1] = layout.firstGroup[level] + groups;
    layout.firstLatent[level + 1] = layout.firstLatent[level] + groups * groupCells(level);
  }
}

int planeCount(const Layout& layout) { return *std::max_element(layout.features, layout.features + kLevels); }

std::uint64_t liveInputsOf(const Layout& layout, const Shape& shape) {
  const auto firstBits = [](int count) { return (std::uint64_t{1} << count) - 1; };
  std::uint64_t live = firstBits(planeCount(layout));
  for (int tap = 0; tap < 4; ++tap)
    live |= firstBits(std::min(layout.features[1], kTapFeatures)) << (kFirstCellInput + kTapFeatures * tap);
  for (int tap = 0; tap < kNeighbours; ++tap) {
    live |= firstBits(std::min(layout.features[0], kNeighbourFeatures)) << (kFirstNeighbourInput + kTapFeatures * tap);
    const bool extra =
        tap < kTapFeatures ? tap < layout.features[0] : layout.hidden[0] > 0 && (tap < 7 || layout.mips > 1);
    if (extra) live |= std::uint64_t{1} << extraInput(tap);
  }
  return live & shape.inputs;
}

std::size_t blockCount(const Layout& layout) {
  const Grid& last = layout.mip[layout.mips - 1].blocks;
  return last.first + countOf(last);
}

std::size_t placeCount(const Layout& layout, int level) {
  const Grid& last = layout.mip[layout.mips - 1].places(level);
  return last.first + countOf(last);
}

double texelCount(const Layout& layout) {
  double texels = 0;
  for (int mip = 0; mip < layout.mips; ++mip)
    texels += static_cast<double>(layout.mip[mip].width) * layout.mip[mip].height;
  return texels;
}

std::vector<Block> shuffledBlocks(const Layout& layout, std::uint64_t seed) {
  std::vector<Block> blocks;
  std::mt19937_64 random(seed);
  for (unsigned short colour = 0; colour < kColours; ++colour) {
    const std::size_t first = blocks.size();
    for (int mip = 0; mip < layout.mips; ++mip) {
      for (int y = colour / 2; y < layout.mip[mip].blocks.down; y += 2) {
        for (int x = colour % 2; x < layout.mip[mip].blocks.across; x += 2) {
          blocks.push_back({static_cast<unsigned short>(x), static_cast<unsigned short>(y),
                            static_cast<unsigned short>(mip), colour});
          // Not std::shuffle, which differs between standard libraries.
          std::swap(blocks.back(), blocks[first + random() % (blocks.size() - first)]);
        }
      }
    }
  }
  return blocks;
}

std::uint64_t overheadBytes(const Layout& layout, int paletteSize, bool integer) {
  constexpr int kHeaderBytes = 24;
  const int numberBytes = integer ? 1 : 2;
  const int tiledFeatures = layout.features[0] + layout.features[1] + layout.features[2];
  std::uint64_t bytes = kHeaderBytes + layout.features[kBase] + paletteSize * divideUp(tiledFeatures, 2);
  for (const LayerSpan& layer : layerSpans(layout)) bytes += layer.neurons * ((layer.columns - 1) * numberBytes + 8);
  for (int mip = 0; mip < layout.mips; ++mip) {
    bytes += 2 * numberBytes * (tiledFeatures + layout.features[kBase]);
    // The codes of the base and those of the tiles are each padded to a byte.
    bytes += divideUp(countOf(layout.mip[mip].tiles) * std::bit_width(static_cast<unsigned>(paletteSize - 1)), 8) + 2;
  }
  return bytes;
}

}  // namespace minidxnn::encoder
