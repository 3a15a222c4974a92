#pragma once

#include <string>

#include "minidxnn/texture.hpp"

namespace minidxnn {

/// The HLSL that defines NAME_texture::Decoder, for pack(texture, options). It depends on the texture's grids, layers
/// and kinds of map, and on none of its sizes or values.
std::string textureShaderSource(const Texture& texture, std::string_view name, const PackingOptions& options);

}  // namespace minidxnn
