#pragma once

// The HLSL that goes with a texture's buffer.

#include <optional>
#include <string>

#include "backends/shader/context.hpp"
#include "minidxnn/texture.hpp"

namespace minidxnn {

/// Whether texture.hlsl reads this texture's profile. If not, pack and the calls below throw ArgumentError.
bool hasShaderBuffer(const Texture& texture);

/// Defines NAME_texture::Decoder, for pack(texture, options), and a getter for each map. It depends on the profile and
/// the maps, or in version 1 on the grids and layers too, and on none of the texture's sizes or values.
std::string textureShaderSource(const Texture& texture, std::string_view name, const PackingOptions& options);

/// Defines NAME_texture::Material alone. It is the same for all textures of a tiled profile that have up to 16
/// channels, and again for all that have more. For version 1 it is textureShaderSource.
std::string profileShaderSource(const Texture& texture, std::string_view name);

/// A file of src/backends/shader/kernels/, after THREADS and the namespace stored_texture. `threads` is a multiple of
/// the device's wave size.
compute::Shader textureKernel(const shader::Context& context, const Texture& texture, compute::MatrixPath path,
                              std::uint32_t threads, std::string_view file, const PackingOptions& options = {});

/// What decode_any_texture.hlsl writes for each texel.
inline constexpr int kAnyTextureChannels = 16;

/// That kernel, which needs no DXC if the build had one. Nothing if it does not read this texture.
std::optional<compute::Shader> anyTextureKernel(const Texture& texture);

}  // namespace minidxnn
