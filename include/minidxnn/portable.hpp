#pragma once

// Shaders for any engine: one file with no include, template, extension or 16-bit type. See docs/integration.md.

#include <filesystem>
#include <string_view>
#include <vector>

#include "minidxnn/gpu_image.hpp"
#include "minidxnn/model.hpp"

namespace minidxnn {

class Texture;

enum class ShaderLanguage {
  Glsl,       ///< GLSL ES 3.00 and desktop GLSL 3.30, as NAME.glsl.
  Wgsl,       ///< NAME.wgsl.
  HlslPlain,  ///< HLSL of Shader Model 4, as NAME.hlsl.
};

/// Where a shader finds the trained parameters.
enum class WeightStorage {
  Automatic,  ///< In the source for a texture, and for a model of up to 8,192 parameters, 192 in its grids.
  Source,     ///< As literals, for up to 131,072 parameters.
  File,       ///< In NAME.parameters, which the engine binds.
};

struct PortableOptions {
  ShaderLanguage language = ShaderLanguage::Glsl;
  WeightStorage weights = WeightStorage::Automatic;
  GpuContainer container = GpuContainer::Dds;  ///< Of a texture's latents.
  bool gradient = false;  ///< Whether a model's shader also has `differentiate_NAME`, for its input gradient.
};

/// Writes a shader with the function `evaluate_NAME`, and its parameters if they are not in it. Creates `folder` if
/// need be, and returns the files. `name` is ASCII letters, digits and single underscores, and starts with a letter.
/// Throws ArgumentError before anything is written, and FileError.
std::vector<std::filesystem::path> exportPortable(const Model& model, const std::filesystem::path& folder,
                                                  std::string_view name, const PortableOptions& options = {},
                                                  const OutputOptions& output = {});

/// Writes a texture of the filtered profile as the four BC1 textures NAME.latent0.dds and so on, and a shader with the
/// function `sample_NAME`. With WeightStorage::File, that shader is the same for every texture. Otherwise as above.
std::vector<std::filesystem::path> exportPortable(const Texture& texture, const std::filesystem::path& folder,
                                                  std::string_view name, const PortableOptions& options = {},
                                                  const OutputOptions& output = {});

}  // namespace minidxnn
