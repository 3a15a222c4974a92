#pragma once

// Turns an edited scene into files that stand on their own.

#include "assets/pipeline/gltf_file.hpp"

namespace minidxnn::pipeline {

struct NamedBytes {
  std::string file;  ///< Relative to the scene's folder.
  Bytes bytes;
};

struct SceneEdit {
  explicit SceneEdit(const GltfFile& scene) : json(scene.json()) {}

  Json json;
  /// Images whose original bytes are no longer wanted. Their entries are left as the editor makes them.
  std::set<std::size_t> replaced;
  /// The new files of some of those. A GLB embeds them.
  std::map<std::size_t, NamedBytes> images;
};

/// The edited scene as STEM.gltf or STEM.glb, which comes last, and in the folder STEM all else that it needs. Every
/// index keeps its meaning, so extensions that nobody here knows stay sound.
std::vector<NamedBytes> assemble(const GltfFile& scene, SceneEdit edit, const std::string& stem);

}  // namespace minidxnn::pipeline
