#include "assets/named_maps.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "assets/file_kinds.hpp"
#include "texture/surface.hpp"

namespace minidxnn {
namespace {

namespace fs = std::filesystem;

void attachMips(std::vector<NamedMap>& maps) {
  std::set<std::string> names;
  for (const NamedMap& map : maps) names.insert(map.files.name);
  for (NamedMap& map : maps) {
    const auto [name, mip] = splitMip(map.files.name);
    if (mip == 0 && names.insert(name).second) map.files.name = name;
  }
  std::map<std::string, std::multimap<int, fs::path>> mips;
  std::erase_if(maps, [&](const NamedMap& map) {
    const auto [name, mip] = splitMip(map.files.name);
    if (mip <= 0 || !names.contains(name)) return false;
    mips[name].emplace(mip, map.files.file);
    return true;
  });
  for (NamedMap& map : maps) {
    // Of a mip in two formats, the one in the map's own.
    std::map<int, fs::path> chosen;
    for (const auto& [mip, file] : mips[map.files.name]) {
      if (!chosen.contains(mip) || file.extension() == map.files.file.extension()) chosen[mip] = file;
    }
    for (const auto& [mip, file] : chosen) map.files.mips.push_back(file);
  }
}

/// Pictures of one size that differ in a number such as 1024 are not two exports, and it is a part of their names.
void keepNumbersThatAreNoSizes(std::vector<NamedMap>& maps) {
  const auto sizeless = [](const NamedMap& map) {
    return readMapName(map.files.name, {.areSizes = false, .areTiles = map.name.numbers.areTiles});
  };
  const auto isBare = [&](const NamedMap& map) { return map.name.resolution != 0 && sizeless(map).resolution == 0; };
  std::map<std::pair<std::string, std::string>, std::vector<const NamedMap*>> rivals;
  for (const NamedMap& map : maps) {
    if (isBare(map)) rivals[{comparableName(map.name.material), map.name.spelling}].push_back(&map);
  }
  std::set<std::string> numbered;
  for (const auto& [key, each] : rivals) {
    std::map<std::int64_t, std::string> names;
    for (const NamedMap* map : each) {
      const std::int64_t texels = each.size() > 1 ? texelsIn(map->files.file) : 0;
      const std::string whole = comparableName(sizeless(*map).material);
      if (texels > 0 && names.emplace(texels, whole).first->second != whole) numbered.insert(key.first);
    }
  }
  for (NamedMap& map : maps) {
    if (numbered.contains(comparableName(map.name.material))) map.name = sizeless(map);
  }
}

/// Settles what a name alone leaves open.
void readInCompany(std::vector<NamedMap>& maps) {
  std::vector<MapName> alone;
  std::vector<std::string_view> texts;
  for (const NamedMap& map : maps) {
    alone.push_back(map.name);
    texts.emplace_back(map.files.name);
  }
  std::vector<MapName> together = readTogether(alone, texts);
  for (std::size_t i = 0; i < maps.size(); ++i) maps[i].name = std::move(together[i]);

  std::multiset<std::string> materials;
  const std::set<std::string> colored = coloredMaterials(maps, &NamedMap::name);
  std::set<std::string> tiled;
  bool uvFromZero = false;
  for (const NamedMap& map : maps) {
    const int offset = map.name.tile - kFirstTile;
    if (map.name.wordIsLast) materials.insert(comparableName(map.name.material));
    if (offset > 0) tiled.insert(comparableName(map.name.material));
    uvFromZero = uvFromZero || (map.name.tileIsUv && (offset % 10 == 0 || offset < 10));
  }
  for (NamedMap& map : maps) {
    MapName& name = map.name;
    if (name.tileIsUv && !uvFromZero) name.tile -= 11;
    if (name.tile == 0 && name.resolution == 1024 && tiled.contains(comparableName(name.material))) name.tile = 1024;
    if (!name.word) continue;
    // "rusty_metal" beside "rusty_metal_normal", and "gas_mask" if it is all the colour that "gas_mask_normal" has.
    const std::string whole = wholeNameOf(map.files.name, name.numbers);
    const bool lone = name.word->kind == MapKind::Data && name.word->channels.size() == 1 &&
                      materials.count(comparableName(name.material)) == 1 && !colored.contains(comparableName(whole));
    if ((name.word->ambiguous || !name.wordIsLast || lone) && materials.contains(comparableName(whole))) {
      name = {.material = whole, .tile = name.tile};
    }
  }
}

/// The maps whose number only looks like a tile, as in "Brick_1052_Color": it is bare, it is not the first tile, and
/// their material has no other.
std::set<std::string> cataloguedMaps(std::span<const NamedMap> maps) {
  std::map<std::string, std::set<int>> tiles;
  std::set<std::string> tiled;
  for (const auto& [files, name] : maps) {
    if (name.tile == 0) continue;
    const std::string material = comparableName(name.material);
    tiles[material].insert(name.tile);
    if (name.tile == kFirstTile || tiles[material].size() > 1 || readMapName(files.name, {.areTiles = false}).tile != 0)
      tiled.insert(material);
  }
  std::set<std::string> catalogued;
  for (const auto& [files, name] : maps) {
    if (name.tile != 0 && !tiled.contains(comparableName(name.material))) catalogued.insert(files.name);
  }
  return catalogued;
}

void readNames(std::vector<NamedMap>& maps, const std::set<std::string>& catalogued) {
  for (auto& [files, name] : maps) name = readMapName(files.name, {.areTiles = !catalogued.contains(files.name)});
  keepNumbersThatAreNoSizes(maps);
  readInCompany(maps);
}

}  // namespace

std::pair<std::string, int> splitMip(const std::string& name) {
  const std::size_t digits = name.find_last_not_of("0123456789") + 1;
  if (digits < 5 || digits == name.size() || name.size() - digits > 2 ||
      !lists(" _mip -mip .mip ", lowerCase(name.substr(digits - 4, 4)))) {
    return {name, -1};
  }
  return {name.substr(0, digits - 4), std::stoi(name.substr(digits))};
}

std::vector<NamedMap> nameMaps(std::span<const fs::path> files) {
  std::vector<NamedMap> maps;
  for (const fs::path& file : files) maps.push_back({{mapNameOf(file), file}});
  attachMips(maps);
  readNames(maps, {});
  // Only now is it known which maps are of one material.
  if (const std::set<std::string> catalogued = cataloguedMaps(maps); !catalogued.empty()) readNames(maps, catalogued);
  return maps;
}

void putLayersLast(std::vector<NamedMap>& maps) {
  std::vector<MapMeanings> named;
  for (const auto& [files, name] : maps) {
    const bool isHeight = name.wordIsLast && name.word->channels == std::vector{Meaning::Height};
    named.push_back({files.name,
                     {name.isBaseColor() ? Meaning::BaseColorR
                      : isHeight         ? Meaning::Height
                                         : Meaning::Mask}});
  }
  keepSurfaceMeanings(named);
  std::set<std::string> layers;
  for (const MapMeanings& map : named) {
    if (map.meanings[0] == Meaning::Data) layers.emplace(map.name);
  }
  std::stable_partition(maps.begin(), maps.end(),
                        [&](const NamedMap& map) { return !layers.contains(map.files.name); });
}

}  // namespace minidxnn
