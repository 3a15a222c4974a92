#include "texture/surface.hpp"

#include <algorithm>
#include <array>

#include "texture/names.hpp"

namespace minidxnn {
namespace {

bool mentions(const MapMeanings& map, std::string_view word) {
  return lowerCase(std::string(map.name)).find(word) != std::string::npos;
}

bool has(const MapMeanings& map, Meaning meaning) { return std::ranges::count(map.meanings, meaning) > 0; }

/// A word that the base colour has too is the material's name, as in "lab_coat_normal". One that follows a map's word
/// names a second use of it, as in a scene's "normal_clearcoatNormal".
bool isOfLayer(const MapMeanings& map, std::span<const MapMeanings> leaders) {
  constexpr std::array kLayers{"bent", "coat", "detail", "fuzz", "sheen"};
  return std::ranges::any_of(kLayers, [&](std::string_view word) {
    const std::size_t at = lowerCase(std::string(map.name)).find(word);
    if (at == std::string::npos) return false;
    const std::optional<MapWord> before = readMapName(map.name.substr(0, at)).word;
    return (!before || before->ambiguous) &&
           std::ranges::any_of(leaders, [&](const MapMeanings& leader) { return !mentions(leader, word); });
  });
}

/// For a map that has the meanings of its role alone.
void nameMeanings(TextureMap& map, bool hasBaseColor) {
  const MapName name = readMapName(map.name);
  const int colors = map.channels.size() >= 3 ? 3 : 1;
  const MapKind kind = name.wordIsLast ? name.word->kind : hasBaseColor ? MapKind::OtherColor : MapKind::BaseColor;
  if (map.role == MapRole::Normal) map.normals = name.normals;
  if (map.role == MapRole::Data && kind == MapKind::Data) {
    const std::vector<Meaning>& named = name.word->channels;
    if (named.size() > 1 && colors == 1) return;
    for (std::size_t c = 0; c < std::min(named.size(), map.channels.size()); ++c) map.channels[c].meaning = named[c];
  }
  if (map.role != MapRole::Color || kind > MapKind::Specular) return;
  for (int c = 0; c < colors; ++c) map.channels[c].meaning = colorMeaning(kind, c, colors);
  if (kind == MapKind::BaseColor && std::ssize(map.channels) > colors) map.channels.back().meaning = Meaning::Opacity;
}

}  // namespace

bool isBaseColor(std::span<const Meaning> meanings) {
  return meanings.front() == Meaning::BaseColorR || meanings.front() == Meaning::BaseColorGrey;
}

void keepSurfaceMeanings(std::span<MapMeanings> maps) {
  const auto isBase = [](const MapMeanings& map) { return isBaseColor(map.meanings); };
  std::vector<MapMeanings> leaders;
  std::ranges::copy_if(maps, std::back_inserter(leaders), isBase);
  for (MapMeanings& map : maps) {
    if (isOfLayer(map, leaders)) std::ranges::fill(map.meanings, Meaning::Data);
  }

  const auto base = std::ranges::find_if(maps, isBase);
  const bool displaces = std::ranges::any_of(
      maps, [](const MapMeanings& map) { return has(map, Meaning::Height) && !mentions(map, "bump"); });
  for (MapMeanings& map : maps) {
    if (displaces && mentions(map, "bump")) std::ranges::replace(map.meanings, Meaning::Height, Meaning::Data);
    const bool isOtherPicture = base != maps.end() && &map != &*base && (isBase(map) || has(map, Meaning::Color));
    constexpr std::array kOpacityWords{"alpha", "cutout", "mask", "opac", "transp"};
    if (isOtherPicture && std::ranges::none_of(kOpacityWords, [&](const char* word) { return mentions(map, word); })) {
      std::ranges::replace(map.meanings, Meaning::Opacity, Meaning::Data);
    }
  }
}

std::vector<TextureMap> surfaceMaps(std::span<const TextureMap> maps) {
  std::vector<MapMeanings> read;
  for (const TextureMap& map : maps) {
    read.push_back({map.name});
    for (const TextureChannel& channel : map.channels) read.back().meanings.push_back(channel.meaning);
  }
  keepSurfaceMeanings(read);
  std::vector<TextureMap> result(maps.begin(), maps.end());
  for (std::size_t map = 0; map < result.size(); ++map) {
    for (std::size_t c = 0; c < read[map].meanings.size(); ++c) result[map].channels[c].meaning = read[map].meanings[c];
  }
  return result;
}

std::vector<TextureMap> surfaceMaps(const Texture& texture) {
  std::vector<TextureMap> maps = texture.maps();
  if (texture.version() == 1) {
    const bool colored =
        std::ranges::any_of(maps, [](const TextureMap& map) { return readMapName(map.name).isBaseColor(); });
    for (TextureMap& map : maps) nameMeanings(map, colored);
  }
  return surfaceMaps(maps);
}

bool hasSignedNormals(const TextureMap& map) {
  const auto x = std::ranges::find(map.channels, Meaning::NormalX, &TextureChannel::meaning);
  const auto y = std::ranges::find(map.channels, Meaning::NormalY, &TextureChannel::meaning);
  if (map.type != SampleType::Float32 || x == map.channels.end() || y == map.channels.end()) return false;
  // Filters and lossy codecs take the usual form a little below 0, and a signed map may lean to one side only.
  const auto [least, greatest] = std::minmax(x->lowest, y->lowest);
  return least < -0.25F || (greatest < 0.25F && std::min(x->highest, y->highest) < 0.4F);
}

}  // namespace minidxnn
