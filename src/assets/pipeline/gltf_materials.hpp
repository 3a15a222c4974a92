#pragma once

// Which of a scene's images go into one texture, and what their channels mean.

#include "assets/pipeline/gltf_file.hpp"
#include "minidxnn/compress.hpp"

namespace minidxnn::pipeline {

struct SceneMap {
  std::string name;
  std::size_t image = 0;
  Json usage;  ///< For applyUsage.
  /// The places in the scene's JSON that use it, such as /materials/0/normalTexture.
  std::vector<Json::json_pointer> slots;
};

/// Maps that are sampled together.
struct SceneTexture {
  std::string name;  ///< After the first material that uses it. It may be anyone's text.
  Json settings;     ///< What follows from the sampler. See settings.hpp.
  std::vector<SceneMap> maps;
};

/// The image that a texture shows, if it has one that may be readable.
std::optional<std::size_t> sourceOf(const GltfFile& scene, const Json& texture);

/// The textures for a scene's materials, each only once. Images for which `isWanted` is false are left out.
std::vector<SceneTexture> texturesOf(const GltfFile& scene, const std::function<bool(std::size_t image)>& isWanted);

/// Gives a map the role and meanings that its scene says it has.
void applyUsage(const Json& usage, SourceMap& map);

}  // namespace minidxnn::pipeline
