#pragma once

// What an engine needs to sample a build's textures in a shader.

#include "assets/pipeline/gltf_assembly.hpp"
#include "minidxnn/texture.hpp"

namespace minidxnn::pipeline {

inline constexpr std::string_view kShaderFolder = "shaders/";

/// The shader that reads every texture of this one's profile, with no more channels.
NamedBytes shaderFor(const Texture& texture);

/// How the names of the files end that such a shader reads, for a texture of these settings.
std::vector<std::string> bufferEndings(const Json& settings);
/// Those files, in that order.
std::vector<Bytes> buffersOf(const Texture& texture);

}  // namespace minidxnn::pipeline
