// Which opacity hides parts of a map.

#include "texture/content.hpp"
#include "texture/filtering.hpp"
#include "texture/names.hpp"
#include "texture/surface.hpp"

namespace minidxnn {

Veil veilOf(std::span<const MapView> material, std::size_t index) {
  const auto of = [](const MapView& map, std::span<const Meaning> meanings) {
    const int channel = channelOf(meanings, Meaning::Opacity);
    return channel < 0 || isConstant(*map.image, channel) ? Veil{} : Veil{&map, channel};
  };
  if (const Veil own = of(material[index], material[index].meaning.meanings); own.map != nullptr) return own;
  for (const MapView& other : material) {
    const Veil veil = of(other, other.meaning.meanings);
    if (veil.map == nullptr) continue;
    const std::string name = veil.channel == 0 ? withoutAlphaLetter(other.name) : std::string(other.name);
    if (sameMaterial(name, material[index].name)) return veil;
  }

  std::vector<MapMeanings> surface;
  for (const MapView& map : material) surface.push_back({map.name, map.meaning.meanings});
  keepSurfaceMeanings(surface);
  // Unrelated images may share a texture.
  const auto isSpecific = [](Meaning meaning) { return meaning != Meaning::Data && meaning != Meaning::Color; };
  if (std::ranges::none_of(material[index].meaning.meanings, isSpecific) ||
      std::ranges::count_if(surface, [](const MapMeanings& map) { return isBaseColor(map.meanings); }) > 1) {
    return {};
  }
  const auto startOf = [&](std::size_t map) {
    return comparableName(readMapName(material[map].name).material).substr(0, 3);
  };
  for (std::size_t other = 0; other < material.size(); ++other) {
    const Veil veil = of(material[other], surface[other].meanings);
    if (veil.map != nullptr &&
        (startOf(index).starts_with(startOf(other)) || startOf(other).starts_with(startOf(index))))
      return veil;
  }
  return {};
}

}  // namespace minidxnn
