#pragma once

// What the kernels of the tiled profiles are given. A vector's lanes hold the features of one cell, or the neurons of
// one texel: a cell then unpacks in one step, and the taps are copies of a few bytes.

#include "decoder/tiled_texture.hpp"

namespace minidxnn::decoder {

/// As bitsAt with no branch, for bytes that end at least eight into a file. Bits past their end may have any value.
inline std::uint64_t bitsInFile(Bytes bytes, std::uint64_t first) {
  const auto byte = std::min(static_cast<std::ptrdiff_t>(first / 8), std::ssize(bytes) - 8);
  return load<std::uint64_t>(bytes.data() + byte) >> (first - 8 * static_cast<std::uint64_t>(byte)) % 64;
}

/// An int32 in an integer profile, and a float in the others.
using NumberBits = std::uint32_t;

/// Each texel has a record. It starts with the layers' inputs, in units of the kernels' choosing, and ends with an
/// output for each plane, as NumberBits. These count units.
inline constexpr std::size_t kFirstHiddenUnit[2] = {tiled::kInputs, tiled::kInputs + tiled::kDefaultShape.hidden[0]};
inline constexpr std::size_t kRecordUnits = kFirstHiddenUnit[1] + tiled::kDefaultShape.hidden[1];

constexpr std::size_t recordBytes(std::size_t unitBytes) {
  return kRecordUnits * unitBytes + tiled::kPlanes * sizeof(NumberBits);
}

/// What is added to an input, or to a hidden neuron, so that it fits a unit. The addends make up for it.
template <typename Unit>
inline constexpr std::int32_t kInputBias = std::is_same_v<Unit, std::uint8_t> ? 128 : 0;
template <typename Unit>
inline constexpr std::int32_t kHiddenBias = std::is_same_v<Unit, std::int8_t> ? -128 : 0;

/// A layer as the kernels take it. A group is four bytes of a record; those that it has no use for are left out.
struct KernelLayer {
  std::uint32_t rows = 0;  ///< Padded to whole vectors.
  std::uint32_t groups = 0;
  std::uint32_t bundledGroups = 0;  ///< The first so many come in twos, side by side, that add up in 16 bits.
  const std::uint16_t* groupOffsets = nullptr;  ///< In bytes.
  const std::uint32_t* weights = nullptr;       ///< [group][row]: a weight for each of the group's units.
  const NumberBits* multipliers = nullptr;
  const NumberBits* addends = nullptr;
  std::uint32_t resultOffset = 0;  ///< In bytes.
  bool isHidden = false;
};

/// Where the cells of one part lie, in a tile and around it.
struct TileCodes {
  struct Neighbour {
    const TileLayout* layout;
    std::uint64_t firstBit;
  };

  const StoredPart* part;
  const StoredLatents* latents;
  /// [level][feature]. Times a value and its weight, each gives a share of the plane; level 0 has no weight.
  const NumberBits* gains;
  std::uint8_t tapGains[2][tiled::kPlanes];  ///< The part's, padded with zeros.
  std::uint32_t planes;                      ///< As many as any level has, padded to a multiple of 4.
  /// [row][column], with the tile in the middle. At an edge, the tile stands in for its missing neighbour.
  Neighbour around[3][3];
  /// For each of those columns, and rows: whether the cells that are read start at its last, not at its first.
  bool lastColumn[3];
  bool lastRow[3];
  std::uint64_t baseBits[2][2];  ///< Where the four cells start that all the tile's texels blend.
  TileRows rows;
};

/// The cells of a tile, and of a border one cell wide.
struct alignas(64) TileCells {
  static constexpr int side(int level) { return level == tiled::kBase ? 2 : (tiled::kSide >> level) + 2; }
  static constexpr int first(int level) {
    return level == 0 ? 0 : first(level - 1) + side(level - 1) * side(level - 1);
  }
  static constexpr int kTapped = 10 * 10 + 6 * 6;
  static constexpr int kCells = kTapped + 4 * 4 + 2 * 2;

  NumberBits shares[kCells][tiled::kPlanes];  ///< Gain times value; level after level, and row by row.
  std::uint8_t taps[kTapped * tiled::kTapFeatures * sizeof(float)];  ///< In the same order, as units with no gaps.
};

struct TiledKernels {
  void (*unpack)(const TileCodes& codes, TileCells& cells);
  /// Writes the inputs of the eight records of one row.
  void (*gather)(const TileCodes& codes, const TileCells& cells, std::uint32_t row, std::uint8_t* records);
  /// For kBatch records.
  void (*layer)(const KernelLayer& layer, std::uint8_t* records);
  /// Of an integer profile: one output of kBatch records, shifted right and clamped.
  void (*takeSamples)(const std::uint8_t* first, int shift, SampleRange range, std::uint16_t* samples);
  std::uint32_t rowMultiple;
  std::uint32_t unitBytes;
  std::int32_t inputBias;
  std::int32_t hiddenBias;
  bool saturates;  ///< Whether they add products in 16 bits: see tiled::kMaxBundleSum.
};

/// One of a part's three layers, for these kernels.
bool prepareLayer(const StoredPart& part, int index, const TiledKernels& kernels, KernelLayer& layer, Arena& arena,
                  Report& report);

}  // namespace minidxnn::decoder
