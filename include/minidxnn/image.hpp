#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

#include "minidxnn/error.hpp"
#include "minidxnn/output.hpp"

namespace minidxnn {

/// The most texels along either side of an image or a texture.
inline constexpr int kMaxTextureSize = 16384;

/// Integer samples stand for values from 0 to 1, and floats for themselves.
enum class SampleType { Uint8, Uint16, Float32 };

/// A picture in memory. Its 1 to 4 channels are grey, grey and alpha, RGB or RGBA.
class Image {
 public:
  /// All zeros. Throws ArgumentError if a side is not from 1 to kMaxTextureSize.
  Image(int width, int height, int channels, SampleType type);

  /// Reads any of the formats of image_file.hpp, told apart by content. Samples come as they are stored: no colour
  /// profile or gamma is applied. Throws FileError.
  static Image load(const std::filesystem::path& path);
  /// Whether the file starts as one of those formats does. Throws FileError if it cannot be read.
  static bool recognizes(const std::filesystem::path& path);
  /// Writes OpenEXR if the samples are floats, and otherwise PNG, by the rule of output.hpp. Throws FileError.
  void save(const std::filesystem::path& path, const OutputOptions& output = {}) const;

  int width() const { return width_; }
  int height() const { return height_; }
  int channels() const { return channels_; }
  SampleType type() const { return type_; }

  /// The samples, from the top row down and texel by texel, with no padding.
  std::span<std::byte> bytes() { return bytes_; }
  std::span<const std::byte> bytes() const { return bytes_; }

  /// The width() * channels() values of a row.
  std::vector<float> row(int y) const;
  /// Replaces a row. An integer image takes its nearest values.
  void setRow(int y, std::span<const float> values);

  bool operator==(const Image&) const = default;

 private:
  int width_;
  int height_;
  int channels_;
  SampleType type_;
  std::vector<std::byte> bytes_;
};

}  // namespace minidxnn
