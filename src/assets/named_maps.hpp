#pragma once

// What the names of a folder's files say when they are read together.

#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "minidxnn/materials.hpp"
#include "texture/names.hpp"

namespace minidxnn {

/// A map's files, and what its name says among those beside it.
struct NamedMap {
  MapFile files;
  MapName name;
};

/// Takes every file for a map, or for a mip of one.
std::vector<NamedMap> nameMaps(std::span<const std::filesystem::path> files);

/// "wall" and 2 of "wall_mip2", or the whole name and -1.
std::pair<std::string, int> splitMip(const std::string& name);

/// Moves one material's coat, detail and the like to its end, so that the first channel with a meaning, which
/// mdxn_find_channel gives, is the surface's.
void putLayersLast(std::vector<NamedMap>& maps);

}  // namespace minidxnn
