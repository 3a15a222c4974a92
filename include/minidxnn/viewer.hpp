#pragma once

// A page that shows a texture in any browser. docs/texture.md is the guide.

#include <filesystem>
#include <span>
#include <string_view>

#include "minidxnn/compress.hpp"

namespace minidxnn {

/// Writes one self-contained HTML page of the material, lit on a ball and a plane. With originals, which are as for
/// measureQuality and may be none, it sets them against the decoded maps. Throws ArgumentError and FileError.
void writeViewer(const Device& device, const Texture& texture, std::span<const SourceMap> originals,
                 std::string_view title, const std::filesystem::path& path, const OutputOptions& output = {});

}  // namespace minidxnn
