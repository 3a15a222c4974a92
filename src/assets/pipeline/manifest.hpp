#pragma once

// What a build is to make, as a manifest says it. docs/build.md describes the file.

#include "assets/pipeline/paths.hpp"
#include "assets/pipeline/settings.hpp"

namespace minidxnn::pipeline {

struct Override {
  std::string match;  ///< A pattern for materials' names.
  std::string map;    ///< One for maps' names or files; empty if the settings are the material's.
  Json settings;
};

struct ListedMap {
  std::string name;
  std::vector<fs::path> files;  ///< The image, and any mips.
  Json settings = Json::object();
};

struct ListedMaterial {
  std::string name;  ///< Its file in the output folder, without ".mdxn".
  int tile = 0;
  std::vector<ListedMap> maps;
  Json settings = Json::object();
};

struct ListedScene {
  std::string name;  ///< Likewise, without ".gltf" or ".glb".
  fs::path file;
};

struct Manifest {
  std::vector<fs::path> inputs;  ///< Still to be searched.
  std::vector<fs::path> roots;
  std::vector<std::string> exclude;
  Json defaults = Json::object();
  std::vector<Override> overrides;
  std::vector<ListedMaterial> materials;
  std::vector<ListedScene> scenes;

  /// Throws FileError.
  static Manifest read(const fs::path& path);
  /// The text of a file in `folder`, with room for a stamp.
  std::string text(const fs::path& folder) const;
};

/// A manifest's patterns to exclude, and which of them have been of use.
class Exclusions {
 public:
  Exclusions() = default;
  explicit Exclusions(std::span<const std::string> patterns);

  /// Whether a name is excluded. The patterns that match it count as used.
  bool apply(std::string_view name);
  std::vector<std::string> unused() const;

 private:
  std::vector<std::pair<std::string, bool>> patterns_;  ///< And whether each is used.
};

}  // namespace minidxnn::pipeline
