#pragma once

// What a Texture holds, and its conversion from and to the engine's Model.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "decoder/curve.hpp"
#include "minidxnn/texture.hpp"
#include "model/layout.hpp"

namespace minidxnn {

/// Where a table of a latent grid lies in Version1Texture::words. Each row starts a word, and holds its cells end to
/// end from the lowest bit up: feature f of cell x starts at bit (x * features + f) * bits.
struct PackedLatentTable {
  int cellsX = 0;
  int cellsY = 0;
  std::uint32_t firstWord = 0;
  std::uint32_t wordsPerRow = 0;
};

/// Where the tables of an encoding lie among the packed words.
struct LatentPacking {
  explicit LatentPacking(const EncodingLayout& encoding);

  std::vector<std::vector<PackedLatentTable>> tables;  ///< [grid][table].
  std::size_t wordCount = 0;                           ///< The spare one included.
};

/// A texture of format version 1, as a GPU needs it.
struct Version1Texture {
  explicit Version1Texture(const mdxn_texture& texture);

  /// The table of that grid which this mip reads.
  const PackedLatentTable& table(std::size_t grid, int mip) const {
    return packing.tables[grid][mip / layout.encoding.latentGrids()[grid].grid.mipsPerTable];
  }

  ModelLayout layout;
  LatentPacking packing;
  Model network;
  std::vector<std::uint32_t> words;  ///< One spare word ends them, so the word after any latent's first may be read.
};

struct detail::TextureData {
  /// Throws FileError, with no path in its message.
  TextureData(std::vector<std::byte> fileBytes, std::uint32_t firstMip);

  /// The bytes of one of the file's tensors; none if it has no such tensor.
  std::span<const std::byte> tensor(std::string_view name) const;
  /// Throws ArgumentError for a texture of a later version.
  const Version1Texture& version1() const;

  std::vector<std::byte> file;
  std::unique_ptr<mdxn_texture, void (*)(mdxn_texture*)> handle{nullptr, mdxn_close};
  std::vector<TextureMap> maps;

 private:
  std::optional<Version1Texture> version1_;
};

/// Whether any has 16-bit or float samples.
bool hasDeepMaps(const Texture& texture);

/// The model that decodes the texture.
Model unpackTexture(const Texture& texture);

/// Calls visit(grid, the row's first word, its first latent among the encoding's parameters, its number of latents).
template <typename Visit>
void forEachLatentRow(const EncodingLayout& encoding, const Visit& visit) {
  const LatentPacking packing(encoding);
  for (std::size_t index = 0; index < encoding.latentGrids().size(); ++index) {
    const LatentGridLayout& grid = encoding.latentGrids()[index];
    std::size_t firstLatent = grid.offset;
    for (const PackedLatentTable& table : packing.tables[index]) {
      const std::size_t count = static_cast<std::size_t>(table.cellsX) * grid.grid.features;
      for (std::size_t y = 0; y < static_cast<std::size_t>(table.cellsY); ++y, firstLatent += count) {
        visit(grid, table.firstWord + y * table.wordsPerRow, firstLatent, count);
      }
    }
  }
}

/// Throws ArgumentError unless the names and the number of channels are allowed.
void requireValidMaps(std::span<const TextureMap> maps);

/// The code of latent `index`, counted along a packed row.
inline std::uint32_t latentCodeAt(const std::uint32_t* row, std::size_t index, int bits) {
  const std::size_t bit = index * bits;
  const std::uint64_t pair = row[bit / 32] | std::uint64_t{row[bit / 32 + 1]} << 32;
  return static_cast<std::uint32_t>(pair >> bit % 32) & ((1U << bits) - 1);
}

using decoder::onCurve;

/// A channel's value, given the network's outputs for the texel.
inline float channelValue(const TextureChannel& channel, const float* outputs) {
  const float y = channel.output < 0 ? channel.offset : channel.offset + channel.scale * outputs[channel.output];
  const float value = decoder::offCurve(y, channel.knee);
  return std::min(channel.highest, std::max(channel.lowest, value));  // In this order, NaN gives the lowest.
}

}  // namespace minidxnn
