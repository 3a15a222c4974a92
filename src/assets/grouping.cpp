// Sorts the files of a folder into materials.

#include <algorithm>
#include <map>
#include <set>

#include "assets/sifting.hpp"

namespace minidxnn {
namespace {

/// By the material's comparable name, and the tile.
using Groups = std::map<std::pair<std::string, int>, std::vector<NamedMap>>;

/// "cloth_col_1" and "cloth_col_2" are the colours of a "cloth" that has no other.
void joinNumberedColors(Groups& groups) {
  const auto isColor = [](const NamedMap& map) { return map.name.isBaseColor(); };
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

/// "crate_c" and "crate_d" are no maps of "crate" among "crate_a" and "crate_b", nor are a sky box's faces or the
/// points of the compass.
void readSeries(std::vector<NamedMap>& maps) {
  const auto isLettered = [](const NamedMap& map) { return map.name.wordIsLast && map.name.spelling.size() == 1; };
  std::map<std::string, std::string> letters;
  std::set<std::string> worded;
  for (const NamedMap& map : maps) {
    const std::string material = comparableName(map.name.material);
    if (isLettered(map)) {
      letters[material] += map.name.spelling;
    } else if (map.name.wordIsLast) {
      worded.insert(material);
    } else if (!material.empty()) {
      letters[material.substr(0, material.size() - 1)] += material.back();
    }
  }
  for (NamedMap& map : maps) {
    const std::string material = comparableName(map.name.material);
    if (!isLettered(map) || worded.contains(material)) continue;
    const std::string& seen = letters[material];
    const auto has = [&](std::string_view all) {
      return std::ranges::all_of(all, [&](char letter) { return seen.find(letter) != seen.npos; });
    };
    if (has("abc") || has("ew") || ((has("cd") || has("lr")) && !has("n"))) map.name = {.material = map.files.name};
  }
}

/// Names that compare as equal are of two materials if they name a map twice, as "tile_-1_ao" and "tile_1_ao" do.
void splitBySigns(Groups& groups) {
  Groups split;
  std::erase_if(groups, [&](const auto& group) {
    const auto signsOf = [](const NamedMap& map) { return signedName(map.name.material); };
    std::map<std::string, std::set<std::string>> signs;
    for (const NamedMap& map : group.second) signs[map.name.spelling].insert(signsOf(map));
    if (std::ranges::none_of(signs, [](const auto& each) { return each.second.size() > 1; })) return false;
    for (const NamedMap& map : group.second) split[{signsOf(map), group.first.second}].push_back(map);
    return true;
  });
  groups.merge(split);
}

/// Pictures that no map word ties together are no material, though their names differ only as those of two exports do:
/// "sky_1k" and "sky_4k", or "icon_png" and "icon_jpg".
void splitPictures(Groups& groups) {
  Groups split;
  std::erase_if(groups, [&](const auto& group) {
    const std::vector<NamedMap>& maps = group.second;
    if (maps.size() < 2 || std::ranges::any_of(maps, [](const NamedMap& map) { return map.name.word.has_value(); }))
      return false;
    // No comparable name has a dot, so these keys are free.
    for (const NamedMap& map : maps) {
      split[{'.' + map.files.name, group.first.second}].emplace_back(map).name.material = map.files.name;
    }
    return true;
  });
  groups.merge(split);
}

}  // namespace

std::vector<MaterialFiles> groupMaterials(std::span<const std::filesystem::path> files, const OnPassedOver& tell) {
  Groups groups;
  std::vector<NamedMap> sifted = siftMaps({files.begin(), files.end()}, tell, Lods::Separate);
  readSeries(sifted);
  for (NamedMap& map : sifted) {
    // Without a map word, "tile_256" and "tile_512" have nothing in common.
    if (!map.name.word && map.name.tile == 0 && map.name.resolution % 1024 != 0) map.name.material = map.files.name;
    groups[{comparableName(map.name.material), map.name.tile}].push_back(std::move(map));
  }
  splitBySigns(groups);
  splitPictures(groups);
  joinNumberedColors(groups);
  joinAlphas(groups);
  std::vector<MaterialFiles> materials;
  for (auto& [key, maps] : groups) {
    putLayersLast(maps);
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
