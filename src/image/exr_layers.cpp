#include "image/exr_layers.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "support/require.hpp"
#include "support/text.hpp"

namespace minidxnn {
namespace {

/// What renderers call their finished picture, and then a surface's own colour. Earlier is better.
constexpr std::array<std::string_view, 19> kMainLayerNames{
    "",       "rgba",    "rgb",     "composite",     "combined",     "beauty",    "final",
    "main",   "image",   "c",       "color",         "colour",       "basecolor", "base_color",
    "albedo", "diffuse", "diffcol", "diffuse color", "diffuse_color"};
/// Layers that have red, green and blue, but no colours.
constexpr std::array<std::string_view, 10> kDataLayerNames{"ao", "ambient occlusion", "occlusion", "n",    "normal",
                                                           "p",  "position",          "depth",     "mist", "uv"};

std::string lastWord(std::string_view name) { return lowerCase(std::string(name.substr(name.rfind('.') + 1))); }

/// "r" for "diffuse.Red", and so on.
std::string componentOf(std::string_view channel) {
  const std::string word = lastWord(channel);
  return word == "red" || word == "green" || word == "blue" || word == "alpha" ? word.substr(0, 1) : word;
}

std::size_t rankOf(const ExrLayer& layer) {
  const std::string word = lastWord(layer.name);
  const std::size_t named = std::find(kMainLayerNames.begin(), kMainLayerNames.end(), word) - kMainLayerNames.begin();
  if (named < kMainLayerNames.size()) return named;
  const bool isData =
      std::count(kDataLayerNames.begin(), kDataLayerNames.end(), word) > 0 || word.starts_with("crypto");
  return named + (isData ? 1 : 0) + (layer.isColor ? 0 : 1) + (layer.channels.size() < 3 ? 2 : 0);
}

}  // namespace

void appendExrLayers(int part, const std::string& partName, std::span<const std::string> channels,
                     std::vector<ExrLayer>& layers) {
  std::map<std::string, std::map<std::string, std::string>> groups;
  for (const std::string& channel : channels) {
    const std::size_t dot = channel.rfind('.');
    groups[dot == std::string::npos ? partName : channel.substr(0, dot)].emplace(componentOf(channel), channel);
  }
  for (auto& [name, group] : groups) {
    ExrLayer layer{name, part, {}, group.contains("r") && group.contains("g")};
    std::vector<std::string> components;
    if (layer.isColor) {
      components = {"r", "g", "b"};
    } else if (group.contains("x") && group.contains("y")) {
      components = {"x", "y", "z"};
    } else if (group.contains("y")) {
      components = {"y"};
    } else if (group.size() == 1 && (!name.empty() || channels.size() == 1)) {
      components = {group.begin()->first};
    }
    if (!components.empty() && components[0] != "a" && group.contains("a")) components.emplace_back("a");
    for (const std::string& component : components) {
      const auto channel = group.extract(component);
      layer.channels.push_back(channel ? channel.mapped() : "(none)");
    }
    if (!layer.channels.empty()) layers.push_back(std::move(layer));
    for (const auto& [component, channel] : group) {
      if (component != "ry" && component != "by") layers.push_back({channel, part, {channel}});
    }
  }
}

const ExrLayer& chooseExrLayer(std::span<const ExrLayer> layers, std::string_view wanted) {
  require(!layers.empty(), "it has no channels");
  if (wanted.empty()) {
    const ExrLayer& best = *std::min_element(
        layers.begin(), layers.end(), [](const ExrLayer& a, const ExrLayer& b) { return rankOf(a) < rankOf(b); });
    require(layers.size() == 1 || best.channels.size() > 1 || rankOf(best) < kMainLayerNames.size(),
            "it has several channels, but none named R, G and B, or Y; choose a layer among {}", listExrLayers(layers));
    return best;
  }
  std::vector<const ExrLayer*> endings;
  for (const ExrLayer& layer : layers) {
    if (layer.name == wanted) return layer;
    if (lowerCase('.' + layer.name).ends_with('.' + lowerCase(std::string(wanted)))) endings.push_back(&layer);
  }
  require(endings.size() == 1, "it has {} layer named \"{}\"; its layers are {}",
          endings.empty() ? "no" : "more than one", wanted, listExrLayers(layers));
  return *endings.front();
}

std::string listExrLayers(std::span<const ExrLayer> layers) {
  constexpr std::size_t kMostListed = 40;
  std::string list;
  for (const ExrLayer& layer : layers.first(std::min(layers.size(), kMostListed))) {
    list += (list.empty() ? "" : ", ") + (layer.name.empty() ? "the unnamed one" : layer.name);
  }
  return layers.size() > kMostListed ? list + " and more" : list;
}

}  // namespace minidxnn
