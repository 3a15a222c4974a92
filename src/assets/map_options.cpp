// What may be said of a map, and what is said about it, as text.

#include <algorithm>
#include <array>
#include <charconv>

#include "minidxnn/materials.hpp"
#include "support/require.hpp"
#include "texture/content.hpp"
#include "texture/names.hpp"

namespace minidxnn {
namespace {

using Names = std::span<const std::string_view>;

// In the order of the enums.
constexpr auto kRoles = std::to_array<std::string_view>({"color", "normal", "data"});
constexpr auto kAlphaModes = std::to_array<std::string_view>({"blend", "cutout", "data"});
constexpr auto kConventions = std::to_array<std::string_view>({"unknown", "opengl", "directx"});
constexpr auto kMeanings = std::to_array<std::string_view>(
    {"data",          "base-color-r", "base-color-g", "base-color-b",  "base-color-grey", "opacity",    "normal-x",
     "normal-y",      "normal-z",     "roughness",    "smoothness",    "metalness",       "occlusion",  "height",
     "emissive-r",    "emissive-g",   "emissive-b",   "emissive-grey", "specular-r",      "specular-g", "specular-b",
     "specular-grey", "mask",         "color"});
static_assert(kMeanings.size() == static_cast<std::size_t>(Meaning::Color) + 1, "each meaning needs a name");

std::string joined(Names words, std::string_view last) {
  std::string text;
  for (std::size_t i = 0; i < words.size(); ++i) {
    text.append(i == 0 ? "" : i + 1 == words.size() ? last : ", ").append(words[i]);
  }
  return text;
}

template <typename Enum>
Enum choose(Names names, std::string_view value) {
  std::string word = lowerCase(std::string(value));
  std::ranges::replace(word, '_', '-');  // As `info` and the files spell a meaning.
  if (const std::size_t at = word.find("colour"); at != word.npos) word.erase(at + 4, 1);
  const auto found = std::find(names.begin(), names.end(), word);
  require(found != names.end(), "\"{}\" is not one of {}", value, joined(names, ", "));
  return static_cast<Enum>(found - names.begin());
}

double numberIn(std::string_view text, double lowest, double highest) {
  double value = 0;
  const char* end = text.data() + text.size();
  const std::from_chars_result read = std::from_chars(text.data(), end, value);
  require(read.ec == std::errc() && read.ptr == end && value >= lowest && value <= highest,
          "\"{}\" is not a number from {} to {}", text, lowest, highest);
  return value;
}

/// The items between commas, without the spaces around them.
std::vector<std::string_view> itemsOf(std::string_view text) {
  std::vector<std::string_view> items;
  for (std::size_t start = 0, end = 0; end != text.npos; start = end + 1) {
    end = text.find(',', start);
    std::string_view item = text.substr(start, end - start);
    item.remove_prefix(std::min(item.size(), item.find_first_not_of(' ')));
    items.push_back(item.substr(0, item.find_last_not_of(' ') + 1));
  }
  return items;
}

std::string_view inWords(Meaning meaning) {
  using enum Meaning;
  if (meaning >= BaseColorR && meaning <= BaseColorGrey) return "base colour";
  if (meaning >= NormalX && meaning <= NormalZ) return "normal";
  if (meaning >= EmissiveR && meaning <= EmissiveGrey) return "emissive";
  if (meaning >= SpecularR && meaning <= SpecularGrey) return "specular";
  return meaning == Color ? "colour" : nameOf(meaning);
}

/// The maps whose alpha an option without a map's name is about.
std::vector<SourceMap*> holdersOfAlpha(std::span<SourceMap> maps) {
  const std::vector<Interpretation> meanings = interpret(maps);
  std::vector<SourceMap*> opaque;
  std::vector<SourceMap*> colored;
  for (std::size_t index = 0; index < maps.size(); ++index) {
    const Image& image = maps[index].image;
    const int opacity = channelOf(meanings[index].meanings, Meaning::Opacity);
    if (opacity >= 0 && !isConstant(image, opacity)) opaque.push_back(&maps[index]);
    if (meanings[index].role == MapRole::Color && image.channels() % 2 == 0) colored.push_back(&maps[index]);
  }
  return opaque.empty() ? colored : opaque;
}

void parseOption(SourceMap& map, std::string_view option, std::string_view value) {
  if (option == "role") {
    map.role = choose<MapRole>(kRoles, value);
  } else if (option == "meaning") {
    map.meanings.clear();
    for (const std::string_view item : itemsOf(value)) map.meanings.push_back(choose<Meaning>(kMeanings, item));
  } else if (option == "alpha") {
    map.alpha = choose<AlphaMode>(kAlphaModes, value);
  } else if (option == "cutoff") {
    map.cutoff = static_cast<float>(numberIn(value, 0.001, 1));
  } else if (option == "normals") {
    map.normals = choose<NormalConvention>(kConventions, value);
  } else if (option == "weight") {
    std::vector<float> weights;
    for (const std::string_view item : itemsOf(value))
      weights.push_back(static_cast<float>(numberIn(item, 0.001, 1000)));
    if (weights.size() == 1) map.weight = weights.front();
    if (weights.size() > 1) map.channelWeights = std::move(weights);
  } else {
    require(option == "psnr",
            "a map has no option \"{}\"; it has role, meaning, alpha, cutoff, normals, weight and psnr", option);
    map.psnr = numberIn(value, 1, 200);
  }
}

}  // namespace

void setMapOption(SourceMap& map, std::string_view option, std::string_view value) {
  try {
    parseOption(map, option, value);
  } catch (const ArgumentError& error) {
    if (map.name.empty()) throw;
    throw ArgumentError(fmt::format("the {} of map \"{}\": {}", option, map.name, error.what()));
  }
}

void setMaterialOption(std::span<SourceMap> maps, std::string_view option, std::string_view value) {
  const auto fill = [&](SourceMap& map) {
    const bool isSet = option == "alpha"     ? map.alpha || map.cutoff
                       : option == "cutoff"  ? map.cutoff || map.alpha.value_or(AlphaMode::Cutout) != AlphaMode::Cutout
                       : option == "normals" ? map.normals != NormalConvention::Unknown
                                             : option == "psnr" && map.psnr;
    if (!isSet || maps.size() == 1) setMapOption(map, option, value);
  };
  if (maps.size() > 1 && (option == "alpha" || option == "cutoff")) {
    const std::vector<SourceMap*> holders = holdersOfAlpha(maps);
    require(!holders.empty(), "no map has opacity, and no colour has alpha; say which map the {} is for", option);
    for (SourceMap* map : holders) fill(*map);
    return;
  }
  require(maps.size() == 1 || option == "normals" || option == "psnr",
          "there are several maps; say which the {} is for", option);
  for (SourceMap& map : maps) fill(map);
}

std::string_view nameOf(Meaning meaning) { return kMeanings.at(static_cast<std::size_t>(meaning)); }

std::string describe(const Interpretation& map) {
  std::vector<std::string_view> parts;
  for (const Meaning meaning : map.meanings) {
    const std::string_view words = inWords(meaning);
    if (std::count(parts.begin(), parts.end(), words) == 0) parts.push_back(words);
  }
  std::string text = joined(parts, " and ");
  if (channelOf(map.meanings, Meaning::NormalX) >= 0) {
    if (channelOf(map.meanings, Meaning::NormalZ) < 0) text += ", without Z";
    if (map.normals != NormalConvention::Unknown)
      text += map.normals == NormalConvention::OpenGl ? ", OpenGL" : ", DirectX";
  }
  if (map.cutoff > 0) text += fmt::format(", cut off at {}", map.cutoff);
  return text;
}

}  // namespace minidxnn
