// Finds the files of one material.

#include <algorithm>
#include <map>
#include <set>

#include "assets/file_kinds.hpp"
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

/// Whether `maps` are only pictures of the material in `folder`, which has the maps `others`.
bool arePreviewsOf(std::span<const NamedMap> maps, const fs::path& folder, std::span<const NamedMap> others) {
  const bool holdsMaps = lists(" maps tex texture textures ", lowerCase(displayName(folder.filename())));
  const auto isShown = [&](const NamedMap& map) {
    return !map.name.wordIsLast && std::ranges::any_of(others, [&](const NamedMap& other) {
      return other.name.isBaseColor() &&
             ((holdsMaps && maps.size() == 1) || sameMaterial(map.files.name, other.files.name));
    });
  };
  return std::ranges::all_of(maps, isShown);
}

/// The folders that may hold the material: `folder` itself, or else those within it. An archive often unpacks with its
/// maps in one such as "textures", and at most a preview beside that.
void findHolders(const fs::path& folder, std::map<fs::path, std::vector<NamedMap>>& holders, int depth = 0) {
  constexpr int kDeepest = 3;
  const std::vector<fs::path> entries = entriesOf(folder);
  std::vector<NamedMap> own = siftMaps(entries, {});
  std::map<fs::path, std::vector<NamedMap>> inner;
  const auto mayYield = [](const NamedMap& map) { return !map.name.wordIsLast || isDecoded(map); };
  if (depth < kDeepest && std::ranges::all_of(own, mayYield)) {
    for (const fs::path& entry : entries) {
      if (!isFolder(entry) || isAsideFolder(entry)) continue;
      try {
        findHolders(entry, inner, depth + 1);
      } catch (const FileError&) {
        if (own.empty()) throw;  // Pictures are still taken beside a folder that is not ours to read.
      }
    }
  }
  if (!own.empty()) {
    std::erase_if(inner, [&](const auto& holder) {
      return !areDecodedFrom(own, holder.second) && !arePreviewsOf(own, holder.first, holder.second);
    });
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
  const OnPassedOver tell = [&](const PassedOver& passed) {
    if (note) note(passed.text());
  };
  fs::path current = folder;
  for (const fs::path& step : holders.empty() ? fs::path() : holders.front().lexically_relative(folder)) {
    if (step == ".") continue;
    std::vector<fs::path> entries = entriesOf(current);
    current /= step;
    std::erase(entries, current);
    for (const NamedMap& map : siftMaps(std::move(entries), tell)) {
      tell({map.files.file,
            fmt::format("it {}, and {} holds the originals",
                        isDecoded(map) ? "was decoded from a texture" : "is a preview", displayName(holders.front()))});
    }
  }
  std::vector<NamedMap> maps = siftMaps(entriesOf(current), tell);
  putLayersLast(maps);
  return maps;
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
  const std::set<std::string> materials = coloredMaterials(maps, &NamedMap::name);
  if (materials.size() < 2 || !note) return;
  note(fmt::format("these are the maps of {} materials, in one texture; `minidxnn build` makes one for each",
                   materials.size()));
}

}  // namespace

std::string printable(const fs::path& path) { return nameAsUtf8(displayName(path)); }

std::string mapNameOf(const fs::path& file) {
  const std::u8string stem = file.stem().u8string();
  std::string name = nameAsUtf8(std::string(stem.begin(), stem.end()));
  std::replace_if(
      name.begin(), name.end(), [](unsigned char c) { return c < 0x20 || c == 0x7F || c == '\\'; }, '_');
  return name;
}

std::vector<MapFile> findMaps(std::span<const fs::path> inputs, const Note& note) {
  std::vector<NamedMap> maps;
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

}  // namespace minidxnn
