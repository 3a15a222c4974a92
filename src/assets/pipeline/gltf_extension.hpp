#pragma once

// The glTF extension MINIDXNN_texture, which docs/build.md specifies: into a scene, and out again.

#include "assets/pipeline/gltf_assembly.hpp"
#include "assets/pipeline/gltf_materials.hpp"

namespace minidxnn::pipeline {

bool usesExtension(const GltfFile& scene);

/// A texture of a scene, and its file relative to the scene's copy.
struct PlacedTexture {
  std::string file;
  std::vector<SceneMap> maps;
};

/// The copy of a scene that refers to those files. See assemble.
std::vector<NamedBytes> compressedScene(const GltfFile& scene, std::span<const PlacedTexture> textures,
                                        const std::string& stem);

}  // namespace minidxnn::pipeline
