// Settles what a material's maps are: each among the others, and then which of them holds the opacity.

#include "minidxnn/compress.hpp"
#include "texture/backdrop.hpp"
#include "texture/content.hpp"
#include "texture/map_interpreter.hpp"
#include "texture/surface.hpp"

namespace minidxnn {
namespace {

bool namesOpacity(const MapName& name) {
  return name.wordIsLast && !name.carrier && name.word->channels == std::vector{Meaning::Opacity};
}

Company companyOf(std::span<const SourceMap> maps, std::span<const MapName> names, std::size_t index) {
  Company company;
  const std::string whole = comparableName(wholeNameOf(maps[index].name));
  for (std::size_t other = 0; other < maps.size(); ++other) {
    if (other == index) continue;
    const MapName& name = names[other];
    const std::optional<MapWord>& word = name.carrier && hasAlpha(maps[other].image) ? name.carrier : name.word;
    company.hasBaseColor |= name.wordIsLast && word->kind == MapKind::BaseColor;
    company.hasOpacity |= namesOpacity(name) && comparableName(name.material) == comparableName(names[index].material);
    company.sharesItsMaterial |= comparableName(name.material) == comparableName(names[index].material);
    company.sharesItsName |= name.word && comparableName(name.material) == whole;
  }
  return company;
}

bool hasVaryingOpacity(const SourceMap& map, const Interpretation& result) {
  const int opacity = channelOf(result.meanings, Meaning::Opacity);
  return opacity >= 0 && !isConstant(map.image, opacity);
}

/// The base colour of the material that `name` is of; null if there is none, or the material has an opacity.
const Image* solidPictureOf(std::span<const SourceMap> maps, std::span<const Interpretation> results,
                            std::string_view name, std::size_t index) {
  const Image* picture = nullptr;
  for (std::size_t other = 0; other < maps.size(); ++other) {
    if (other == index || !sameMaterial(name, maps[other].name)) continue;
    if (hasVaryingOpacity(maps[other], results[other])) return nullptr;
    if (isBaseColor(results[other].meanings)) picture = &maps[other].image;
  }
  return picture;
}

/// "leaf_mask" and "leaf_a" are the opacity of a base colour that has no other, if their content or name bears it out.
void findSeparateOpacity(std::span<const SourceMap> maps, const MapName& name, std::size_t index,
                         std::span<Interpretation> results) {
  const SourceMap& map = maps[index];
  std::string owner = withoutAlphaLetter(map.name);
  const bool lettered = owner != map.name;
  constexpr std::string_view kAdjective = "transparent";
  const bool adjective = lowerCase(owner).ends_with(kAdjective);
  if (adjective) owner.resize(owner.size() - kAdjective.size());
  const bool masks = adjective || (name.wordIsLast && name.word->channels == std::vector{Meaning::Mask});
  if ((!lettered && !masks) || map.role || !map.meanings.empty() || hasVaryingAlpha(map.image)) return;

  const Image* picture = solidPictureOf(maps, results, owner, index);
  const Content content(map.image);
  if (picture == nullptr || !content.isGrey(kLossyLevels)) return;

  const Backdrop found = backdropOf(map.image, 0, *picture);
  // With a backdrop under its ones, it marks what is left out.
  if (found == Backdrop::Unknown || found == Backdrop::UnderOnes) return;
  const bool backdrop = found == Backdrop::UnderZeros;
  const bool twoValued = content.alphaShape(0).hardEdged;
  if (twoValued ? !backdrop && !name.seeThrough && !lettered : !backdrop || !name.seeThrough) return;

  const bool certain = backdrop && (name.seeThrough || lettered);
  results[index] = interpretMap(map, {.word = MapWord{MapKind::Data, {Meaning::Opacity}}, .wordIsLast = true}, {});
  results[index].alphaIsGuess = !certain && !map.alpha && !map.cutoff;
}

/// So is the spare alpha of a plant's packed data, if it cuts the base colour out of its backdrop.
void findPackedOpacity(std::span<const SourceMap> maps, const MapName& name, std::size_t index,
                       std::span<Interpretation> results) {
  const SourceMap& map = maps[index];
  Interpretation& result = results[index];
  if (!name.seeThrough || map.alpha || !map.meanings.empty() || map.image.channels() != 4 ||
      result.role == MapRole::Color || result.meanings[3] != Meaning::Data || !hasVaryingAlpha(map.image)) {
    return;
  }
  const Image* picture = solidPictureOf(maps, results, map.name, index);
  if (picture == nullptr || backdropOf(map.image, 3, *picture) != Backdrop::UnderZeros ||
      !Content(map.image).alphaShape(3).hardEdged) {
    return;
  }
  result.meanings[3] = Meaning::Opacity;
  result.cutoff = kUsualCutoff;
  result.alphaIsGuess = true;
}

/// Editors add a solid alpha to a colour whose opacity lies in another map.
void dropUnusedAlphas(std::span<const SourceMap> maps, std::span<Interpretation> results) {
  bool varies = false;
  for (std::size_t index = 0; index < maps.size(); ++index) varies |= hasVaryingOpacity(maps[index], results[index]);
  for (std::size_t index = 0; index < maps.size() && varies; ++index) {
    const SourceMap& map = maps[index];
    if (map.alpha || map.cutoff || !map.meanings.empty() || hasVaryingOpacity(map, results[index])) continue;
    if (isBaseColor(results[index].meanings))
      std::ranges::replace(results[index].meanings, Meaning::Opacity, Meaning::Data);
  }
}

}  // namespace

std::vector<Interpretation> interpret(std::span<const SourceMap> maps) {
  std::vector<MapName> alone;
  std::vector<std::string_view> texts;
  for (const SourceMap& map : maps) alone.push_back(readMapName(texts.emplace_back(map.name)));
  const std::vector<MapName> names = readTogether(alone, texts);
  std::vector<Interpretation> result;
  for (std::size_t index = 0; index < maps.size(); ++index) {
    result.push_back(interpretMap(maps[index], names[index], companyOf(maps, names, index)));
  }
  for (std::size_t index = 0; index < maps.size(); ++index) findSeparateOpacity(maps, names[index], index, result);
  for (std::size_t index = 0; index < maps.size(); ++index) findPackedOpacity(maps, names[index], index, result);
  dropUnusedAlphas(maps, result);
  return result;
}

}  // namespace minidxnn
