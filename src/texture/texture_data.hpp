#pragma once

// What a Texture holds.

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

/// Throws ArgumentError unless the names and the number of channels are allowed.
void requireValidMaps(std::span<const TextureMap> maps);

using decoder::onCurve;

}  // namespace minidxnn
