// Finds the files of materials.

#include <algorithm>
#include <map>
#include <set>

#include "assets/sifting.hpp"
#include "support/files.hpp"
#include "support/output.hpp"
#include "support/require.hpp"
#include "support/text.hpp"

namespace minidxnn {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> entriesOf(const fs::path& folder) {
  std::vector<fs::path> entries;
  try {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) entries.push_back(entry.path());
  } catch (const fs::filesystem_error& error) {
    throwFileError(folder, "cannot be read: " + error.code().message());
  }
  std::sort(entries.begin(), entries.end());
  return entries;
}

bool isDecoded(const NamedMap& map) { return isDecodedImage(map.files.file); }

/// Whether `maps` are what `decompress` made of some of `others`.
bool areDecodedFrom(std::span<const NamedMap> maps, std::span<const NamedMap> others) {
  const auto hasCopy = [&](const NamedMap& other) {
    return std::ranges::any_of(maps, [&](const NamedMap& map) { return map.files.name == other.files.name; }) &&
           !isDecoded(other);
  };
  return std::ranges::any_of(others, hasCopy) && std::ranges::all_of(maps, isDecoded);
}

/// The folders that may hold the material: `folder` itself, or else those within it. An archive often unpacks with its
/// maps in one such as "textures", and at most a preview beside that.
void findHolders(const fs::path& folder, std::map<fs::path, std::vector<NamedMap>>& holders, int depth = 0) {
  constexpr int kDeepest = 3;
  const std::vector<fs::path> entries = entriesOf(folder);
  std::vector<NamedMap> own = siftMaps(entries, {});
  std::map<fs::path, std::vector<NamedMap>> inner;
  if (depth < kDeepest && std::ranges::all_of(own, isDecoded)) {
    for (const fs::path& entry : entries) {
      std::error_code ignored;
      if (fs::is_directory(entry, ignored) && !isAsideFolder(entry)) findHolders(entry, inner, depth + 1);
    }
  }
  if (!own.empty()) {
    std::erase_if(inner, [&](const auto& holder) { return !areDecodedFrom(own, holder.second); });
    if (inner.empty()) holders[folder] = std::move(own);
  }
  holders.merge(inner);
}

std::vector<NamedMap> mapsIn(const fs::path& folder, const Note& note) {
  std::map<fs::path, std::vector<NamedMap>> found;
  findHolders(folder, found);
  std::vector<fs::path> holders;
  for (const auto& [path, maps] : found) {
    const auto isSource = [&maps = maps](const auto& other) { return areDecodedFrom(maps, other.second); };
    if (std::ranges::none_of(found, isSource)) holders.push_back(path);
    if (holders.size() < 2) continue;
    throwFileError(folder, fmt::format("holds no original image itself, but several of its folders do, such as {} and "
                                       "{}; name one, or use `minidxnn build` to make a texture of each",
                                       displayName(holders[0].lexically_relative(folder)),
                                       displayName(holders[1].lexically_relative(folder))));
  }
  fs::path current = folder;
  for (const fs::path& step : holders.empty() ? fs::path() : holders.front().lexically_relative(folder)) {
    if (step == ".") continue;
    std::vector<fs::path> entries = entriesOf(current);
    current /= step;
    std::erase(entries, current);
    for (const NamedMap& map : siftMaps(std::move(entries), note)) {
      if (!note) break;
      note(fmt::format("passing over {}: it was decoded from a texture, and {} holds the originals",
                       displayName(map.files.file), displayName(holders.front())));
    }
  }
  return siftMaps(entriesOf(current), note);
}

void requireOneTile(std::span<const NamedMap> maps) {
  const NamedMap* first = nullptr;
  for (const NamedMap& map : maps) {
    if (map.name.tile == 0) continue;
    if (first == nullptr) first = &map;
    require(map.name.tile == first->name.tile,
            "{} and {} are of different UDIM tiles, and a texture holds one; name the files of one tile, or use "
            "`minidxnn build` to make a texture for each",
            displayName(first->files.file), displayName(map.files.file.filename()));
  }
}

void noteSeveralMaterials(std::span<const NamedMap> maps, const Note& note) {
  std::set<std::string> materials;
  for (const NamedMap& map : maps) {
    if (map.isBaseColor()) materials.insert(comparableName(map.name.material));
  }
  if (materials.size() < 2 || !note) return;
  note(fmt::format("these are the maps of {} materials, in one texture; `minidxnn build` makes one for each",
                   materials.size()));
}

/// By the material's comparable name, and the tile.
using Groups = std::map<std::pair<std::string, int>, std::vector<NamedMap>>;

/// "cloth_col_1" and "cloth_col_2" are the colours of a "cloth" that has no other.
void joinNumberedColors(Groups& groups) {
  const auto isColor = [](const NamedMap& map) { return map.isBaseColor(); };
  Groups joining;
  for (auto& [key, maps] : groups) {
    const std::string& name = maps.front().name.material;
    const std::string unnumbered = comparableName(name.substr(0, name.find_last_not_of("0123456789") + 1));
    const auto owner = groups.find({unnumbered, key.second});
    if (owner == groups.end() || !std::all_of(maps.begin(), maps.end(), isColor) ||
        std::any_of(owner->second.begin(), owner->second.end(), isColor)) {
      continue;
    }
    std::vector<NamedMap>& joined = joining[owner->first];
    joined.insert(joined.end(), maps.begin(), maps.end());
    maps.clear();
  }
  for (auto& [key, maps] : joining) groups[key].insert(groups[key].end(), maps.begin(), maps.end());
  std::erase_if(groups, [](const auto& group) { return group.second.empty(); });
}

/// "leaf_a" goes with the maps of "leaf", unless it has maps of its own or there is a "leaf_b".
void joinAlphas(Groups& groups) {
  for (auto& [key, maps] : groups) {
    if (maps.size() != 1) continue;
    const std::string& name = maps.front().files.name;
    const std::string material = comparableName(withoutAlphaLetter(name));
    const auto owner = groups.find({material, key.second});
    if (material == comparableName(name) || owner == groups.end() || &owner->second == &maps ||
        groups.contains({material + 'b', key.second})) {
      continue;
    }
    owner->second.push_back(std::move(maps.front()));
    maps.clear();
  }
  std::erase_if(groups, [](const auto& group) { return group.second.empty(); });
}

}  // namespace

std::string mapNameOf(const fs::path& file) {
  const std::u8string stem = file.stem().u8string();
  std::string name = nameAsUtf8(std::string(stem.begin(), stem.end()));
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return c < 0x20 || c == 0x7F || c == '\\'; }, '_');
  return name;
}

std::vector<MapFile> findMaps(std::span<const fs::path> inputs, const Note& note) {
  std::vector<NamedMap> maps;
  const auto isFolder = [](const fs::path& path) {
    std::error_code ignored;
    return fs::is_directory(path, ignored);
  };
  for (auto input = inputs.begin(); input != inputs.end();) {
    const auto folder = std::find_if(input, inputs.end(), isFolder);
    const std::vector<NamedMap> found = folder == input ? mapsIn(*folder, note) : nameMaps({input, folder});
    if (found.empty()) throwFileError(*input, "holds no image");
    maps.insert(maps.end(), found.begin(), found.end());
    input = folder == input ? folder + 1 : folder;
  }
  requireOneTile(maps);
  require(maps.size() <= kMaxTextureChannels,
          "{} maps were given, but a texture holds at most {} channels; split them into several textures, as "
          "`minidxnn build` does",
          maps.size(), kMaxTextureChannels);
  noteSeveralMaterials(maps, note);

  std::vector<MapFile> files;
  files.reserve(maps.size());
  for (NamedMap& map : maps) files.push_back(std::move(map.files));
  return files;
}

std::vector<MaterialFiles> groupMaterials(std::span<const fs::path> files, const Note& note) {
  Groups groups;
  for (NamedMap& map : siftMaps({files.begin(), files.end()}, note)) {
    // Without a map word, "tile_256" and "tile_512" have nothing in common.
    if (!map.name.word && map.name.tile == 0 && map.name.resolution % 1024 != 0) map.name.material = map.files.name;
    groups[{comparableName(map.name.material), map.name.tile}].push_back(std::move(map));
  }
  joinNumberedColors(groups);
  joinAlphas(groups);
  std::vector<MaterialFiles> materials;
  for (auto& [key, maps] : groups) {
    const MapName& name = maps.front().name;
    // Alone, "rusty_metal" is no map of "rusty", nor "gas_mask" of "gas".
    const bool everyday = !name.material.empty() && lists(" bump cutout mask ", name.spelling);
    const bool byChance = maps.size() == 1 && name.tile == 0 && (!name.wordIsLast || name.word->ambiguous || everyday);
    MaterialFiles& material = materials.emplace_back();
    material.name = byChance ? maps.front().files.name : name.material;
    material.tile = key.second;
    for (NamedMap& map : maps) material.maps.push_back(std::move(map.files));
  }
  return materials;
}

}  // namespace minidxnn
