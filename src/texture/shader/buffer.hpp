#pragma once

// A texture's buffer for texture.hlsl, which docs/texture-buffer.md specifies.

#include <array>
#include <bit>
#include <cstring>
#include <string>

#include "minidxnn/texture.hpp"

namespace minidxnn::texture_buffer {

#include "minidxnn/hlsl/texture/buffer_layout.hlsli"

using Record = std::array<std::uint32_t, 4>;

inline std::uint32_t bitsOfFloat(float value) { return std::bit_cast<std::uint32_t>(value); }

/// A buffer that grows. Offsets are in bytes.
class Writer {
 public:
  /// Adds that many zeros, at a multiple of `alignment`, and returns where. Throws ArgumentError at 4 GiB.
  std::uint32_t reserve(std::uint64_t bytes, std::uint32_t alignment = 16);

  template <typename Value>
  void put(std::size_t offset, const Value& value) {
    std::memcpy(&bytes_[offset], &value, sizeof value);
  }

  void putBytes(std::size_t offset, std::span<const std::byte> bytes) {
    std::copy(bytes.begin(), bytes.end(), bytes_.data() + offset);
  }

  std::uint32_t append(std::span<const std::byte> bytes, std::uint32_t alignment = 16) {
    const std::uint32_t offset = reserve(bytes.size(), alignment);
    putBytes(offset, bytes);
    return offset;
  }

  /// Fills in the header, which was reserved first, and adds the last word.
  std::vector<std::byte> finish(const Texture& texture, std::uint32_t profile, int firstMip, const Record& contents) &&;

 private:
  std::vector<std::byte> bytes_;
};

/// FNV-1a.
std::uint32_t hashOf(std::string_view bytes);
/// Equal for textures whose maps have the same channels, by meaning, in the same order. Never 0.
std::uint32_t signatureOf(std::span<const TextureMap> maps);

std::vector<std::byte> packTiledProfile(const Texture& texture, int firstMip);

std::vector<std::byte> packVersion1(const Texture& texture, const PackingOptions& options, int firstMip);
/// The HLSL that defines Layout, DecoderFor and Decoder for that buffer.
std::string version1Decoder(const Texture& texture, const PackingOptions& options);

}  // namespace minidxnn::texture_buffer
