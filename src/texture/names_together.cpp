// What a map's name leaves open, and the names of the maps beside it settle.

#include <algorithm>
#include <map>

#include "texture/names.hpp"

namespace minidxnn {
namespace {

/// The materials, each with its maps as their names alone say.
class Neighbours {
 public:
  explicit Neighbours(std::span<const MapName> names) {
    for (const MapName& name : names) maps_[comparableName(name.material)].push_back(&name);
  }

  /// Whether a base colour or a normal map other than `own` shows that there is such a material.
  bool exists(std::string_view material, const MapName& own) const {
    return any(material, [&](const MapName& name) {
      return &name != &own && name.wordIsLast && !name.carrier &&
             (name.isBaseColor() || name.word->kind == MapKind::Normal);
    });
  }

  /// Whether the material of this reading has no such map yet.
  bool lacks(const MapName& reading) const {
    const MapWord& word = *reading.word;
    return !any(reading.material, [&](const MapName& name) {
      return name.wordIsLast && name.word->kind == word.kind &&
             (word.channels.empty() || std::ranges::count(name.word->channels, word.channels[0]) > 0);
    });
  }

  bool has(std::string_view material) const { return maps_.contains(comparableName(material)); }

 private:
  template <typename Test>
  bool any(std::string_view material, const Test& test) const {
    const auto found = maps_.find(comparableName(material));
    return found != maps_.end() && std::ranges::any_of(found->second, [&](const MapName* name) { return test(*name); });
  }

  std::map<std::string, std::vector<const MapName*>> maps_;
};

/// "lamp_emissive_height" is two maps of "lamp", or one of "lamp_emissive".
std::optional<MapName> withFewerWords(const MapName& name, std::string_view text, const Neighbours& neighbours) {
  if (!name.wordIsLast) return {};
  // Beside the maps of "car", "car_coat_color" is no base colour.
  if (name.word->kind != MapKind::Data && neighbours.exists(name.material, name)) return {};
  for (const Reach reach : {Reach::OneGluedWord, Reach::OneWord}) {
    MapName shorter = readMapName(text, name.numbers, reach);
    if (shorter.wordIsLast && shorter.spelling != name.spelling && neighbours.exists(shorter.material, name) &&
        neighbours.lacks(shorter)) {
      return shorter;
    }
  }
  return {};
}

/// Megascans names a base colour "rock_B", and OpenPBR's metalness is "gun_base_metalness".
std::optional<MapName> withMoreWords(const MapName& name, const Neighbours& neighbours) {
  const std::vector<Token> tokens = tokensOf(name.material);
  if (tokens.size() < 2 || tokens.back().glued || neighbours.exists(name.material, name)) return {};
  MapName longer = name;
  longer.material.resize(tokens[tokens.size() - 2].end());
  longer.spelling.insert(0, tokens.back().text);
  if (tokens.back().text == "b" && !name.wordIsLast && !neighbours.has(longer.material + "_a")) {
    longer.word = MapWord{.kind = MapKind::BaseColor, .ambiguous = true};
    longer.wordIsLast = true;
  } else if (longer.spelling != "basemetalness") {
    return {};
  }
  return neighbours.exists(longer.material, name) && neighbours.lacks(longer) ? std::optional(longer) : std::nullopt;
}

/// "wall_ao_rough_metal" is three maps of "wall", or one of "wall_ao_rough". The materials that have a base colour, by
/// their comparable names, tell which.
void readPackedWords(MapName& name, const std::set<std::string>& colored) {
  if (!name.wordIsLast || name.word->kind != MapKind::Data || name.carrier) return;
  const std::vector<Token> tokens = tokensOf(name.material);
  std::vector<Meaning> words;
  std::string material = name.material;
  for (std::size_t i = tokens.size(); !colored.contains(comparableName(material));) {
    if (i-- == 0) return;
    material.resize(i == 0 ? 0 : tokens[i - 1].end());
    const std::string& text = tokens[i].text;
    const std::optional<MapWord> word = fullWord(text)    ? fullWord(text)
                                        : text.size() > 1 ? shortWord(text)
                                                          : std::nullopt;
    if (word && word->kind == MapKind::Data && word->channels.size() == 1)
      words.insert(words.begin(), word->channels[0]);
  }
  // Only the material's name again may lie between them, as in Blender's "m_Metallic-m_Roughness".
  const std::size_t kept = tokensOf(material).size();
  if (words.empty() || (tokens.size() != kept + words.size() && tokens.size() != (kept + 1) * words.size() + kept))
    return;

  std::vector<Meaning>& channels = name.word->channels;
  if (channels.size() == 1) {
    name.packed = std::move(words);
    name.packed.push_back(channels[0]);
  } else if (words.size() == 1 && channels[0] == Meaning::Data) {
    channels[0] = words[0];
  } else {
    return;
  }
  name.spelling.insert(0, comparableName(name.material.substr(material.size())));
  name.material = std::move(material);
}

}  // namespace

std::vector<MapName> readTogether(std::span<const MapName> alone, std::span<const std::string_view> texts) {
  const Neighbours neighbours(alone);
  std::vector<MapName> names;
  for (std::size_t i = 0; i < alone.size(); ++i) {
    std::optional<MapName> other = withFewerWords(alone[i], texts[i], neighbours);
    if (!other) other = withMoreWords(alone[i], neighbours);
    names.push_back(other.value_or(alone[i]));
  }
  const std::set<std::string> colored = coloredMaterials(names);
  for (MapName& name : names) readPackedWords(name, colored);
  return names;
}

}  // namespace minidxnn
