#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "minidxnn/portable.hpp"

namespace minidxnn::filtered {

/// The shader that reads any filtered texture, given its parameters in a uniform buffer.
std::string sharedShaderSource(std::string_view name, ShaderLanguage language);

/// What an exported shader reads: the latent textures, and then the uniform buffer, which only the shared one needs.
std::vector<std::vector<std::byte>> shaderInputs(const Texture& texture, GpuContainer container);
/// Their files' extensions.
std::vector<std::string> inputExtensions(GpuContainer container);

}  // namespace minidxnn::filtered
