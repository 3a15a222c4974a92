#pragma once

#include "minidxnn/compress.hpp"
#include "texture/material.hpp"

namespace minidxnn {

/// compress(), for DecoderSize::Filtered. The options' ranges are already checked, and `material` is made of `maps`.
Texture compressFiltered(const Device& device, std::span<const SourceMap> maps, const Material& material,
                         const CompressOptions& options);

}  // namespace minidxnn
