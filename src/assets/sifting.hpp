#pragma once

// Which files of a folder are maps, and which are the previews, backups and second copies that come with them.

#include <filesystem>
#include <span>
#include <vector>

#include "assets/named_maps.hpp"

namespace minidxnn {

/// What becomes of a material's lesser levels of detail.
enum class Lods { PassOver, Separate };

/// The maps among the files of one folder, in the order of their names.
std::vector<NamedMap> siftMaps(std::vector<std::filesystem::path> files, const OnPassedOver& tell,
                               Lods lods = Lods::PassOver);

/// Whether a folder's name says that it holds no maps, as "previews" and ".git" do.
bool isAsideFolder(const std::filesystem::path& folder);

}  // namespace minidxnn
