#pragma once

// An open texture of a tiled profile, checked and indexed. It points into the file, at no particular alignment, and
// lasts until mdxn_close. docs/texture-format.md gives each field's meaning. Bits run from a byte's lowest up.

#include <span>

#include "decoder/profile.hpp"
#include "decoder/tiled_format.hpp"

namespace minidxnn::decoder {

/// The bits of `bytes` from `first` on: at least 57 of them, with zeros past the end.
inline std::uint64_t bitsAt(Bytes bytes, std::uint64_t first) {
  const std::uint64_t byte = first / 8;
  if (byte + 8 <= bytes.size()) return load<std::uint64_t>(bytes.data() + byte) >> first % 8;
  std::uint64_t word = 0;
  for (std::uint64_t at = bytes.size(); at > byte;) word = word << 8 | bytes[static_cast<std::size_t>(--at)];
  return word >> first % 8;
}

struct StoredLayer {
  std::uint32_t rows = 0;
  std::uint32_t columns = 0;                  ///< The live ones only: hidden neurons, and then inputs.
  const std::uint8_t* weights = nullptr;      ///< Row by row: int8, or finite fp16.
  const std::uint8_t* multipliers = nullptr;  ///< int32, or finite fp32.
  const std::uint8_t* addends = nullptr;      ///< Likewise.
};

/// How the features of one cell are packed. Those beyond the level's count have no bits.
struct CellLayout {
  std::uint8_t bits[tiled::kPlanes] = {};
  std::uint8_t firstBits[tiled::kPlanes] = {};
  std::uint8_t topCodes[tiled::kPlanes] = {};  ///< 2^bits - 1.
  std::uint16_t cellBits = 0;
  std::uint16_t levelStart = 0;  ///< The first bit of the level's first cell, within its tile.
};

/// An entry of a palette.
struct TileLayout {
  CellLayout levels[tiled::kBase];
  std::uint32_t tileBits = 0;  ///< A multiple of 4.
};

/// The latents of one part in one coded mip.
struct StoredLatents {
  static constexpr std::uint32_t kTilesPerAnchor = 16;

  /// Whole in an integer profile, and 0 beyond a level's features.
  float gains[tiled::kLevels][tiled::kPlanes] = {};
  Bytes modes;
  Bytes base;
  Bytes codes;
  /// Where every kTilesPerAnchor-th tile starts. Null for a palette of one, so that memory follows the file's size.
  const std::uint64_t* anchors = nullptr;
};

struct StoredPart {
  /// Tiles count row by row. The result is within the palette.
  std::uint32_t mode(std::uint32_t mip, std::uint32_t tile) const {
    return static_cast<std::uint32_t>(bitsAt(mips[mip].modes, tile * modeBits)) & ((1U << modeBits) - 1);
  }

  /// Where a tile starts in its mip's `codes`. The next tile starts palette[mode].tileBits further on.
  std::uint64_t firstBit(std::uint32_t mip, std::uint32_t tile) const {
    if (modeBits == 0) return std::uint64_t{tile} * palette[0].tileBits;
    std::uint64_t bit = mips[mip].anchors[tile / StoredLatents::kTilesPerAnchor];
    for (std::uint32_t earlier = tile - tile % StoredLatents::kTilesPerAnchor; earlier < tile; ++earlier) {
      bit += palette[mode(mip, earlier)].tileBits;
    }
    return bit;
  }

  std::uint32_t firstOutput = 0;
  std::uint8_t features[tiled::kLevels] = {};
  std::uint64_t liveInputs = 0;
  std::uint8_t tapGains[2][tiled::kTapFeatures] = {};
  CellLayout base;
  std::span<const TileLayout> palette;
  std::uint32_t modeBits = 0;
  StoredLayer layers[3];  ///< The rows of each are the hidden widths, and the part's outputs.
  StoredLatents mips[kMaxMips];
};

struct StoredPatch {
  static constexpr std::size_t kBytes = 16;

  std::uint32_t place = 0;  ///< The tile times 64, plus the channel. Both exist.
  std::uint64_t mask = 0;
  float value = 0;  ///< Finite; for an integer map, one of its samples.
};

/// One before info.first_mip has its sizes, and no bytes.
struct StoredMip {
  std::size_t patchCount() const { return patches.size() / StoredPatch::kBytes; }
  StoredPatch patch(std::size_t index) const {
    const std::uint8_t* at = patches.data() + index * StoredPatch::kBytes;
    return {load<std::uint32_t>(at), load<std::uint64_t>(at + 4), load<float>(at + 12)};
  }

  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint32_t tilesX = 0;
  std::uint32_t tilesY = 0;
  std::uint32_t baseCellsX = 0;
  std::uint32_t baseCellsY = 0;
  Bytes patches;  ///< Of a coded mip, sorted by place.
  Bytes plain;    ///< Of any other: see StoredOutput::bytesBefore.
};

struct StoredOutput {
  mdxn_sample_type type = MDXN_UINT8;
  /// Its samples start this many times width * height bytes into a plain mip.
  std::uint32_t bytesBefore = 0;
};

/// What an integer profile clamps a channel's samples to. For a constant channel, both are its sample.
struct SampleRange {
  std::int32_t lowest = 0;
  std::int32_t highest = 0;
};

/// Each channel's output and curve are in mdxn_texture::curves, and its map and range in mdxn_texture::channels.
struct TiledTexture {
  bool isSmall = false;
  bool isInteger = false;
  std::uint32_t codedMips = 0;
  std::uint32_t outputCount = 0;
  StoredOutput outputs[MDXN_MAX_CHANNELS];
  SampleRange ranges[MDXN_MAX_CHANNELS];  ///< By channel.
  std::span<const StoredPart> parts;
  StoredMip mips[kMaxMips];
};

/// Fills `result`, whose first two members are set, and the texture's curves.
bool readTiled(mdxn_texture& texture, const Json& config, TiledTexture& result, Report& report);

/// How many bytes at the end of the tensor `data` hold only mips before `firstMip`. `start` is the tensor's first
/// kTiledIndexBytes, or all of a shorter one.
std::uint64_t bytesOfLargerMips(Bytes start, std::uint32_t firstMip);
inline constexpr std::size_t kTiledIndexBytes = 1 + kMaxMips * sizeof(std::uint64_t);

/// Null for a texture of another profile.
const TiledTexture* tiledTexture(const mdxn_texture& texture);

}  // namespace minidxnn::decoder
