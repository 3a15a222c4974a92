#pragma once

// Which files of a folder are maps, and which are the previews, backups and second copies that come with them.

#include <filesystem>
#include <span>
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

/// What becomes of a material's lesser levels of detail.
enum class Lods { PassOver, Separate };

/// The maps among the files of one folder, in the order of their names. It notes each file that it passes over.
std::vector<NamedMap> siftMaps(std::vector<std::filesystem::path> files, const Note& note, Lods lods = Lods::PassOver);

/// Moves one material's coat, detail and the like to its end, so that the first channel with a meaning, which
/// mdxn_find_channel gives, is the surface's.
void putLayersLast(std::vector<NamedMap>& maps);

/// Whether a folder's name says that it holds no maps, as "previews" and ".git" do.
bool isAsideFolder(const std::filesystem::path& folder);

}  // namespace minidxnn
