#include "assets/pipeline/recipe.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/tensor_file.hpp"
#include "support/rounding.hpp"
#include "texture/encoder_version.hpp"
#include "texture/names.hpp"

namespace minidxnn::pipeline {
namespace {

/// A neutral name is never the shorter, so that the renamed file keeps within its budget.
constexpr std::size_t kNeutralLetters = 24;
constexpr std::size_t kLongestNeutralName = 200;

bool sameWord(const std::optional<MapWord>& a, const std::optional<MapWord>& b) {
  return a && b ? a->kind == b->kind && a->channels == b->channels && a->ambiguous == b->ambiguous : !a && !b;
}

/// With the material's name, which all begin with, replaced; or nothing if that might change what a map is taken for.
std::optional<std::vector<std::string>> neutralNames(std::span<const PlannedMap> maps) {
  const std::string material = readMapName(maps.front().name).material;
  std::vector<std::string> names;
  for (const PlannedMap& map : maps) {
    if (!map.name.starts_with(material)) return {};
    names.push_back(std::string(roundUp(material.size(), kNeutralLetters), 'x') + map.name.substr(material.size()));
    const MapName before = readMapName(map.name);
    const MapName after = readMapName(names.back());
    const bool alike = sameWord(before.word, after.word) && sameWord(before.carrier, after.carrier) &&
                       before.wordIsLast == after.wordIsLast && before.normals == after.normals &&
                       before.seeThrough == after.seeThrough && before.translucent == after.translucent &&
                       before.mayBeData == after.mayBeData;
    const bool unrelated = maps.size() == 1 || (before.wordIsLast && before.material == material);
    if (!alike || !unrelated || names.back().size() > kLongestNeutralName) return {};
  }
  return names;
}

}  // namespace

Json recipeOf(const PlannedMaterial& material, std::span<const PlannedImage> images) {
  const auto neutral = material.scene ? std::nullopt : neutralNames(material.maps);
  Json maps;
  for (const PlannedMap& map : material.maps) {
    Json entry{{"name", neutral ? (*neutral)[maps.size()] : map.name}, {"settings", map.settings}};
    if (!map.usage.is_null()) entry["usage"] = map.usage;
    for (const std::size_t index : map.images) {
      if (!images[index].error.empty()) throw FileError(images[index].error);
      entry["images"].push_back(images[index].identity.digest);
    }
    maps.push_back(std::move(entry));
  }
  return {{"encoder", kEncoderVersion}, {"settings", material.settings}, {"maps", std::move(maps)}};
}

Json withPreset(Json recipe, Preset preset) {
  recipe["settings"].emplace("preset", kPresetNames.at(static_cast<std::size_t>(preset)));
  return recipe;
}

std::string keyOf(const Json& recipe) { return digestOf(bytesOf(printed(recipe))); }

std::vector<std::string> mapNamesIn(const Json& holder) {
  std::vector<std::string> names;
  for (const Json& map : holder.at("maps")) names.push_back(map.at("name").get<std::string>());
  return names;
}

std::string changeBetween(const Json& earlier, const Json& recipe, std::span<const std::string> names) {
  if (earlier.at("encoder") != recipe.at("encoder")) return "the encoder changed";
  if (mapNamesIn(earlier) != mapNamesIn(recipe)) return "its maps are others";
  std::vector<std::string> changed;
  for (std::size_t index = 0; index < names.size(); ++index) {
    const Json& before = earlier.at("maps").at(index);
    const Json& now = recipe.at("maps").at(index);
    if (before != now)
      changed.push_back((before.at("images") == now.at("images") ? "the settings of " : "") + names[index]);
  }
  Json keys = earlier.at("settings");
  keys.update(recipe.at("settings"));
  for (const auto& item : keys.items()) {
    const std::string& key = item.key();
    if (optionalMember(earlier.at("settings"), key) != optionalMember(recipe.at("settings"), key))
      changed.push_back(key);
  }
  return changed.empty() ? "its maps were renamed" : fmt::format("{} changed", fmt::join(changed, ", "));
}

Bytes renameMaps(Bytes texture, std::span<const std::string> names) {
  const TensorFile file("a built texture", std::move(texture));
  TensorFileContents contents = file.contents();
  Json config = parseDocument(contents.config);
  for (std::size_t index = 0; index < names.size(); ++index) config.at("maps").at(index).at("name") = names[index];
  contents.config = printed(config);
  return tensorFileBytes(contents);
}

}  // namespace minidxnn::pipeline
