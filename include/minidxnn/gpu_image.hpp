#pragma once

// Pictures in the formats that GPUs sample, and the files that engines read them from. docs/decoder.md is the guide.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

#include "minidxnn/output.hpp"

namespace minidxnn {

/// Every integer format stands for values from 0 to 1.
enum class GpuFormat : std::uint8_t {
  Bc1,        ///< RGB.
  Bc1Cutout,  ///< RGB, and an alpha of 0 or 1. Where alpha is 0, so is the colour.
  Bc4,        ///< R.
  Bc5,        ///< RG.
  Bc6h,       ///< RGB as halves that are not negative.
  Bc7,        ///< RGBA.
  R8,
  Rgba8,
  R16,
  Rgba16,
  Rgba16Float,
  R32Float,
  Rgba32Float,
};

/// "bc7", "bc1-cutout", "rgba16f" and so on.
std::string_view nameOf(GpuFormat format);

enum class GpuContainer : std::uint8_t { Dds, Ktx2 };

struct GpuImage {
  GpuFormat format = GpuFormat::Rgba8;
  bool srgb = false;  ///< Only BC1, BC7 and Rgba8 can be.
  int width = 0;      ///< Of the first mip. Mip m is max(1, width >> m) wide.
  int height = 0;
  /// Largest first. Each has its texels, or its 4x4 blocks, from the top row down with no padding.
  std::vector<std::vector<std::byte>> mips;
  bool premultiplied = false;  ///< The colour has been multiplied by the alpha.

  /// The bytes that a mip of this format and size takes.
  std::size_t mipBytes(int mip) const;

  /// Writes a file by the rule of output.hpp. Throws ArgumentError if the members disagree, and FileError.
  void save(const std::filesystem::path& path, GpuContainer container, const OutputOptions& output = {}) const;

  bool operator==(const GpuImage&) const = default;
};

}  // namespace minidxnn
