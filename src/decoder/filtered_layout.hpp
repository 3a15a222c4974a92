#pragma once

// The sizes of a filtered texture's parts. docs/texture-format.md specifies them.

#include <algorithm>
#include <bit>
#include <cstdint>

namespace minidxnn::decoder {

inline constexpr std::uint32_t kLatentTextures = 4;
inline constexpr std::uint32_t kLatentChannels = 3 * kLatentTextures;
inline constexpr std::uint32_t kFilteredHidden = 32;
inline constexpr std::uint32_t kFilteredMaxOutputs = 16;
inline constexpr std::uint32_t kLargestLatentShift = 5;
inline constexpr std::uint32_t kBc1Bytes = 8;

/// The tensor "layout" holds each latent texture's shift, and then the number of outputs.
inline constexpr std::uint32_t kFilteredLayoutBytes = kLatentTextures + 1;

/// A latent z, from 0 to 1, enters the network as kLatentGain * (z - 0.5).
inline constexpr float kLatentGain = 4;

/// The outputs read the latents as well as the hidden units.
inline constexpr std::uint32_t kFilteredFeatures = kLatentChannels + kFilteredHidden;

constexpr std::uint32_t filteredParameterCount(std::uint32_t outputs) {
  return kFilteredHidden * (kLatentChannels + 1) + outputs * (kFilteredFeatures + 1);
}

/// One BC1 texture. Its first level is whole blocks, as Direct3D and WebGL demand, and covers the same coordinates.
class LatentShape {
 public:
  LatentShape() = default;
  LatentShape(std::uint32_t textureWidth, std::uint32_t textureHeight, bool mips, std::uint32_t shift)
      : width_(4 * blocksIn(std::max(textureWidth >> shift, 1U))),
        height_(4 * blocksIn(std::max(textureHeight >> shift, 1U))),
        levels_(mips ? static_cast<std::uint32_t>(std::bit_width(std::max(width_, height_))) : 1) {}

  std::uint32_t levels() const { return levels_; }
  std::uint32_t width(std::uint32_t level) const { return std::max(width_ >> level, 1U); }
  std::uint32_t height(std::uint32_t level) const { return std::max(height_ >> level, 1U); }
  std::uint32_t blocksAcross(std::uint32_t level) const { return blocksIn(width(level)); }
  std::uint32_t blocks(std::uint32_t level) const { return blocksAcross(level) * blocksIn(height(level)); }

  /// In the levels before `level`.
  std::uint32_t blocksBefore(std::uint32_t level) const {
    std::uint32_t count = 0;
    while (level > 0) count += blocks(--level);
    return count;
  }

 private:
  static std::uint32_t blocksIn(std::uint32_t texels) { return (texels + 3) / 4; }

  std::uint32_t width_ = 0;
  std::uint32_t height_ = 0;
  std::uint32_t levels_ = 0;
};

}  // namespace minidxnn::decoder
