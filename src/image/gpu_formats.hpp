#pragma once

// What DDS and KTX2 need to know of each GpuFormat, and their writers.

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "minidxnn/gpu_image.hpp"

namespace minidxnn {

struct GpuFormatFacts {
  std::string_view name;
  int side;   ///< Of a block: 4, or 1 for a plain format.
  int bytes;  ///< Of a block.
  int channels;
  bool floats;
  std::array<std::uint32_t, 2> dxgi;    ///< Its DXGI_FORMAT when linear and when sRGB, or 0 if there is none.
  std::array<std::uint32_t, 2> vulkan;  ///< Its VkFormat, likewise.
};

const GpuFormatFacts& factsOf(GpuFormat format);

/// Throws ArgumentError unless the format, the colour space, the size and the mips agree.
void requireSound(const GpuImage& image);

/// A whole file, with room for the stamp of output.hpp. These throw as requireSound does.
std::vector<std::byte> encodeDds(const GpuImage& image);
std::vector<std::byte> encodeKtx2(const GpuImage& image);

/// Builds a file from start to end, with little-endian numbers.
class ByteWriter {
 public:
  void words(std::initializer_list<std::uint32_t> values) {
    for (const std::uint32_t value : values) {
      for (int shift = 0; shift < 32; shift += 8) file_.push_back(static_cast<std::byte>(value >> shift));
    }
  }
  void longWord(std::uint64_t value) {
    words({static_cast<std::uint32_t>(value), static_cast<std::uint32_t>(value >> 32)});
  }
  void bytes(std::span<const std::byte> piece) { file_.insert(file_.end(), piece.begin(), piece.end()); }
  void text(std::string_view letters) { bytes(std::as_bytes(std::span(letters))); }
  void padTo(std::size_t size) { file_.resize(size); }

  std::size_t size() const { return file_.size(); }
  std::vector<std::byte> take() { return std::move(file_); }

 private:
  std::vector<std::byte> file_;
};

}  // namespace minidxnn
