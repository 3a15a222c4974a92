#pragma once

// Every texture and scene of a build, with its images and its settled settings.

#include "assets/pipeline/gltf_extension.hpp"
#include "assets/pipeline/inputs.hpp"

namespace minidxnn::pipeline {

/// What is known of an image without decoding it.
struct ImageIdentity {
  std::string digest;
  std::uint64_t bytes = 0;
  std::int64_t width = 0;
  std::int64_t height = 0;
};

/// Throws FileError unless the bytes start as an image does.
ImageIdentity identify(ByteView bytes, const std::string& label);

struct PlannedImage {
  std::string label;  ///< For messages.
  fs::path file;      ///< The scene's, if it is embedded.
  bool embedded = false;
  std::function<Bytes()> read;
  ImageIdentity identity;  ///< The plan sets it if the image is embedded.
  std::string error;
};

struct PlannedMap {
  std::string name;
  std::vector<std::size_t> images;  ///< It, and any mips.
  Json settings;
  Json usage;  ///< See SceneMap. It is null outside a scene.
};

struct PlannedMaterial {
  std::string name;
  int tile = 0;
  std::optional<std::size_t> scene;
  Json settings;
  std::vector<PlannedMap> maps;

  std::string file() const { return name + ".mdxn"; }
};

struct PlannedScene {
  std::string name;
  std::string file;               ///< In the output folder.
  std::vector<fs::path> sources;  ///< The scene first.
  std::vector<std::size_t> materials;
  std::vector<PlacedTexture> textures;  ///< One for each of those.
  std::function<std::shared_ptr<const GltfFile>()> open;
  std::string error;
};

struct Plan {
  std::vector<PlannedImage> images;
  std::vector<PlannedMaterial> materials;
  std::vector<PlannedScene> scenes;
};

/// `betweenScenes` may throw to stop it.
Plan makePlan(const Findings& findings, const Note& note, const std::function<void()>& betweenScenes);

}  // namespace minidxnn::pipeline
