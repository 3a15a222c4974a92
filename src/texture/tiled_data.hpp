#pragma once

// What a texture of a tiled profile stores, unpacked. docs/texture-format.md gives each field's meaning and range.

#include <array>
#include <cstdint>
#include <vector>

#include "decoder/tiled_format.hpp"
#include "minidxnn/texture.hpp"

namespace minidxnn {

/// The bit widths of one kind of tile: [level][feature].
using TileWidths = std::array<std::array<std::uint8_t, tiled::kPlanes>, tiled::kBase>;

/// Its numbers are whole in an integer profile. In a float one the weights are rounded to fp16 as they are stored.
struct TiledLayer {
  std::vector<float> weights;  ///< A row for each neuron, of the live columns only.
  std::vector<double> multipliers;
  std::vector<double> addends;
};

/// The latents of one part in one mip.
struct TiledLatents {
  std::array<std::array<float, tiled::kPlanes>, tiled::kLevels> gains{};
  std::vector<std::uint8_t> modes;
  /// For each level, the codes of its cells: tile after tile, in a tile feature after feature, and then row by row. The
  /// base has no tiles, and goes cell after cell.
  std::array<std::vector<std::uint8_t>, tiled::kLevels> codes;
};

/// Up to 16 outputs, with their own latents and network.
struct TiledPart {
  std::array<int, tiled::kLevels> features{};
  std::uint64_t liveInputs = 0;
  std::array<std::array<std::uint8_t, tiled::kTapFeatures>, 2> tapGains{};
  std::array<std::uint8_t, tiled::kPlanes> baseBits{};
  std::vector<TileWidths> palette;
  std::array<TiledLayer, 3> layers;
  std::vector<TiledLatents> mips;  ///< One for each coded mip.
};

/// Sets some texels of one channel in one tile.
struct Patch {
  std::uint32_t place = 0;  ///< The tile's index times 64, plus the channel.
  std::uint64_t mask = 0;
  float value = 0;
};
inline constexpr int kPatchBytes = 16;

struct TiledData {
  bool small = false;
  bool integer = true;
  int width = 0;
  int height = 0;
  Edge edge = Edge::Wrap;
  std::vector<TextureMap> maps;
  std::vector<TiledPart> parts;
  std::vector<std::vector<Patch>> patches;    ///< For each coded mip, in the order of their places.
  std::vector<std::vector<std::byte>> plain;  ///< For each of the other mips, largest first: output after output.
};

/// The bits of a tile's codes.
int bitsOf(const TileWidths& widths);

/// The tensor `data`.
std::vector<std::byte> packTiled(const TiledData& data);

Texture makeTiledTexture(const TiledData& data);

/// The size of the file whose tensor `data` takes `bytes`. Of `data` it needs the profile, the size, the maps and the
/// number of mips.
std::uint64_t tiledFileSize(const TiledData& data, std::uint64_t bytes);

}  // namespace minidxnn
