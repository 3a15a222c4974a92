#pragma once

// An image with what its file says about it. docs/materials.md lists the formats.

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "minidxnn/image.hpp"

namespace minidxnn {

/// For messages.
inline constexpr std::string_view kImageFormatNames = "PNG, JPEG, TIFF, WebP, BMP, TGA, OpenEXR or Radiance HDR";

struct ImageFile {
  /// The samples as they are stored, which is what normals and data need.
  Image image;
  /// The ICC profile that the file holds, or that its gamma and primaries amount to. Empty if it says nothing.
  std::vector<std::byte> profile;
  /// What the user should know, such as which layer was taken. They do not name the file.
  std::vector<std::string> notes;

  /// `layer` chooses among an OpenEXR file's; empty means its main colour. Throws FileError.
  static ImageFile load(const std::filesystem::path& path, std::string_view layer = {});
  /// The same for a file in memory, which messages call `name`.
  static ImageFile decode(std::span<const std::byte> bytes, const std::filesystem::path& name,
                          std::string_view layer = {});

  /// For an image of colours: applies the profile, with a note, so that integers are sRGB and floats are linear with
  /// sRGB's primaries. Alpha stays as it is, and so does every sample if the profile is sRGB already.
  void convertToSrgb();
};

}  // namespace minidxnn
