#pragma once

// Where a part's blocks, groups and latents lie, and what it takes in a file.

#include <cstdint>
#include <vector>

#include "backends/tiled/trainer.hpp"

namespace minidxnn::encoder {

using tiled::kBase;
using tiled::kLevels;
using tiled::kPlanes;
using tiled::Layout;

template <typename T>
using PerFeature = std::array<std::array<T, kPlanes>, kLevels>;

/// How many of a texture's mips are coded. The others have at most 256 texels, and are stored plainly.
int codedMips(int width, int height, int mips);

/// With every feature in every level, and a linear network that reads the planes.
Layout layoutFor(int width, int height, int mips, int outputs);

void setFeatures(Layout& layout, const std::array<int, kLevels>& features);

int planeCount(const Layout& layout);

/// Those of a profile's inputs that are not always zero or the same.
std::uint64_t liveInputsOf(const Layout& layout, const tiled::Shape& shape);

inline std::size_t countOf(const tiled::Grid& grid) { return static_cast<std::size_t>(grid.across) * grid.down; }

/// Over all mips.
std::size_t blockCount(const Layout& layout);
std::size_t placeCount(const Layout& layout, int level);
double texelCount(const Layout& layout);

/// By colour, and shuffled within one, so that any run of them is a fair sample.
std::vector<tiled::Block> shuffledBlocks(const Layout& layout, std::uint64_t seed);

/// No less than what a part takes apart from its latents' codes.
std::uint64_t overheadBytes(const Layout& layout, int paletteSize, bool integer);

}  // namespace minidxnn::encoder
