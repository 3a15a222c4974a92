// Settles what each map is: by what the caller says, then by a name that is plain, and then by the content.

#include "minidxnn/compress.hpp"
#include "support/require.hpp"
#include "texture/backdrop.hpp"
#include "texture/content.hpp"
#include "texture/names.hpp"
#include "texture/surface.hpp"

namespace minidxnn {
namespace {

constexpr float kUsualCutoff = 0.5F;

bool hasAlpha(const Image& image) { return image.channels() % 2 == 0; }

bool hasVaryingAlpha(const Image& image) { return hasAlpha(image) && !isConstant(image, image.channels() - 1); }

/// What the other maps of the material tell about one.
struct Company {
  bool hasBaseColor = false;       ///< Another is named as the base colour.
  bool hasOpacity = false;         ///< Another is named as the opacity.
  bool sharesItsMaterial = false;  ///< Another is named after this one's material.
  bool sharesItsName = false;      ///< Another has this one's whole name as its material's.
};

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

MapRole roleOf(std::span<const Meaning> meanings) {
  using enum Meaning;
  for (const Meaning meaning : meanings) {
    if (meaning == NormalX) return MapRole::Normal;
    if ((meaning >= BaseColorR && meaning <= BaseColorGrey) || (meaning >= EmissiveR && meaning <= SpecularB) ||
        meaning == Color) {
      return MapRole::Color;
    }
  }
  return MapRole::Data;
}

class Interpreter {
 public:
  Interpreter(const SourceMap& map, MapName name, Company company)
      : map_(map), image_(map.image), content_(image_), name_(std::move(name)), company_(company) {
    const bool inBlue = name_.carrier && name_.carrier->kind == MapKind::Normal && image_.channels() == 3 &&
                        !content_.isGrey(kLossyLevels);
    if (name_.carrier && (hasAlpha(image_) || inBlue)) {
      carried_ = name_.word->channels.front();
      name_.word = name_.carrier;
    }
  }

  Interpretation run() {
    requireFit();
    if (map_.meanings.empty()) {
      result_.meanings = meaningsOf(chooseWord());
      result_.role = map_.role.value_or(roleOf(result_.meanings));
      if (hasAlpha(image_) && result_.meanings.back() == Meaning::Data) result_.meanings.back() = guessAlpha();
      if (carried_ && image_.channels() == 3 && result_.meanings[2] == Meaning::Data) result_.meanings[2] = *carried_;
    } else {
      result_.meanings = map_.meanings;
      result_.role = map_.role.value_or(roleOf(map_.meanings));
    }
    settleOpacity();
    if (const std::optional<NormalLayout> layout = normalLayoutOf(image_, result_.meanings)) {
      result_.normals = map_.normals != NormalConvention::Unknown ? map_.normals : name_.normals;
      if (result_.normals == NormalConvention::Unknown) result_.normals = content_.convention(*layout);
    }
    return result_;
  }

 private:
  void requireFit() const {
    if (map_.role) requireRange("a map's role", static_cast<int>(*map_.role), 0, static_cast<int>(MapRole::Data));
    require(map_.role != MapRole::Normal || image_.channels() > 1, "map \"{}\" is grey, so it cannot hold normals",
            map_.name);
    require(map_.meanings.empty() || std::ssize(map_.meanings) == image_.channels(),
            "map \"{}\" has {} channels, but {} meanings; give one for each", map_.name, image_.channels(),
            map_.meanings.size());
    for (const Meaning meaning : map_.meanings) {
      requireRange("a channel's meaning", static_cast<int>(meaning), 0, static_cast<int>(Meaning::Color));
    }
    require((channelOf(map_.meanings, Meaning::NormalX) < 0) == (channelOf(map_.meanings, Meaning::NormalY) < 0),
            "map \"{}\" has only one of a normal's X and Y; give both", map_.name);
    if (!map_.cutoff) return;
    require(*map_.cutoff > 0 && *map_.cutoff <= 1, "the cut-off of map \"{}\" is {}, but must be above 0 and at most 1",
            map_.name, *map_.cutoff);
    require(map_.alpha.value_or(AlphaMode::Cutout) == AlphaMode::Cutout,
            "map \"{}\" has a cut-off, but its alpha is not a cut-out; leave out one of them", map_.name);
  }

  /// A word for grey data ends the name, but no other map shares the rest of it, so it may be there by chance.
  bool hasLoneDataWord() const {
    return name_.wordIsLast && !name_.word->ambiguous && name_.word->kind == MapKind::Data &&
           name_.word->channels.size() == 1 && !name_.material.empty() && !company_.sharesItsMaterial &&
           (name_.word->channels[0] != Meaning::Opacity || !hasVaryingAlpha(image_));
  }

  /// As "gas_mask" and "speed_bump" are.
  bool isPictureNamedAsData() const {
    if (!hasLoneDataWord() || image_.channels() < 3) return false;
    const bool namesTheOthers = company_.sharesItsName && !company_.hasBaseColor;
    if (content_.isGrey(kLossyLevels)) return namesTheOthers && name_.word->channels[0] == Meaning::Mask;
    return namesTheOthers || content_.variesAsColor();
  }

  /// As "button_normal" is, where no other map of "button" vouches for it.
  bool isPictureNamedAsNormal() const {
    return name_.word && name_.word->kind == MapKind::Normal && !company_.hasBaseColor && !company_.sharesItsMaterial &&
           image_.channels() >= 3 && !content_.mayHoldNormals();
  }

  /// Whether the name's word is to be believed, given what the image holds.
  bool nameHolds() const {
    if (!name_.word || isPictureNamedAsData()) return false;
    const MapWord& word = *name_.word;
    if (word.kind == MapKind::Normal && (image_.channels() == 1 || (image_.channels() == 2 && isConstant(image_, 1)))) {
      return false;
    }
    if (isPictureNamedAsNormal()) return false;
    // "Bump" is said of both heights and normals.
    if (name_.wordIsLast && !word.ambiguous)
      return word.channels != std::vector{Meaning::Height} || !content_.holdsNormals();
    if (content_.holdsNormals()) return word.kind == MapKind::Normal;
    if (word.kind == MapKind::Normal) return name_.wordIsLast && !content_.variesAsColor();
    if (company_.hasBaseColor) return true;
    if (word.kind == MapKind::Emissive && word.ambiguous) {
      return company_.sharesItsMaterial || (content_.isMostlyBlack() && !hasVaryingAlpha(image_));
    }
    if (word.kind != MapKind::Data) return true;
    if (company_.sharesItsName) return false;
    // "robot_arm" beside "robot" may be a picture of its arm.
    if (company_.sharesItsMaterial) {
      return content_.isGrey(kLossyLevels) || (word.channels.size() > 1 && !content_.variesAsColor());
    }
    return word.channels.size() == 1 ? content_.isGrey() : !content_.variesAsColor();
  }

  MapWord colorWord() const { return {company_.hasBaseColor ? MapKind::OtherColor : MapKind::BaseColor}; }

  /// Height and smoothness touch 0 and 1 only here and there, and have real colour beneath them.
  bool showsOpacity() const {
    if (!hasVaryingAlpha(image_)) return false;
    const int alpha = image_.channels() - 1;
    const AlphaShape shape = content_.alphaShape(alpha);
    const bool plainColor = isConstant(image_, 0) && isConstant(image_, alpha / 2) && isConstant(image_, alpha - 1);
    return shape.hardEdged || shape.framed || shape.clear + shape.solid > 0.5 || plainColor ||
           (shape.hidesFill && shape.clear > 0.02) || name_.translucent || (name_.seeThrough && shape.clear > 0.02);
  }

  /// "terrain_splat" is weights, but "blood_splat" and "remote_control" are pictures.
  bool hasEverydayDataWord() const { return name_.mayBeData && !content_.variesAsColor() && !showsOpacity(); }

  MapWord wordByContent() {
    if (content_.holdsNormals()) return {MapKind::Normal};
    if (content_.holdsWeights() || content_.holdsSignedValues() || hasEverydayDataWord())
      return {MapKind::Data, {Meaning::Data}};
    if (company_.sharesItsName && !company_.hasBaseColor) return colorWord();
    // Grey with opacity is a picture. Grey alone may be anything.
    if (content_.isGrey() && showsOpacity()) return colorWord();
    if (image_.channels() < 3) {
      result_.roleIsGuess = true;
      return {MapKind::Data, {Meaning::Data}};
    }
    result_.roleIsGuess = content_.isGrey() || content_.resemblesOrm() || company_.hasBaseColor;
    if (company_.hasBaseColor && content_.isGrey()) return {MapKind::Data, {Meaning::Data}};
    if (company_.hasBaseColor && content_.resemblesOrm()) {
      return {MapKind::Data, {Meaning::Occlusion, Meaning::Roughness, Meaning::Metalness}};
    }
    return colorWord();
  }

  MapWord chooseWord() {
    MapWord word = nameHolds() ? *name_.word : wordByContent();
    // Only the other maps can tell a picture from a mask of several colours.
    if (hasLoneDataWord() && word.kind != MapKind::Normal && !content_.isGrey(kLossyLevels) &&
        !company_.sharesItsName) {
      result_.roleIsGuess = true;
    }
    if (name_.wordIsLast && !name_.word->ambiguous && isPictureNamedAsNormal()) result_.roleIsGuess = true;
    if (word.kind == MapKind::Normal && image_.channels() == 3 && content_.isGrey() && !isConstant(image_, 0)) {
      word = {MapKind::Data, {Meaning::Height}};
      result_.roleIsGuess = true;
    }
    if (!map_.role) return word;
    result_.roleIsGuess = false;
    if (*map_.role == MapRole::Normal) return {MapKind::Normal};
    if (*map_.role == MapRole::Color) return word.kind < MapKind::Normal ? word : colorWord();
    if (name_.word && name_.word->kind == MapKind::Data) return *name_.word;
    return word.kind == MapKind::Data ? word : MapWord{MapKind::Data, {Meaning::Data}};
  }

  /// Alpha is left as data, unless the word gives it a meaning.
  std::vector<Meaning> meaningsOf(const MapWord& word) {
    using enum Meaning;
    const int colors = colorChannels(image_.channels());
    std::vector<Meaning> meanings(image_.channels(), Data);
    const auto fill = [&](Meaning meaning) { std::fill_n(meanings.begin(), colors, meaning); };
    const auto fillColor = [&](Meaning red) {
      for (int c = 0; c < colors; ++c) meanings[c] = colorMeaning(red, c, colors);
    };
    switch (word.kind) {
      case MapKind::Normal: return content_.normalMeanings();
      case MapKind::BaseColor: fillColor(BaseColorR); break;
      case MapKind::Emissive: fillColor(EmissiveR); break;
      case MapKind::OtherColor: fill(Color); break;
      case MapKind::Specular:
        word.channels.empty() && content_.isGrey() ? fill(SpecularGrey) : fillColor(SpecularR);
        break;
      case MapKind::Data:
        if (!name_.packed.empty() && !content_.isGrey(kLossyLevels)) {
          placeAmongColors(name_.packed, meanings);
          result_.roleIsGuess = name_.packed.size() == 2 && !map_.role;
        } else if (word.channels.size() > 1) {
          if (colors == 3)
            std::copy_n(word.channels.begin(), std::min(word.channels.size(), meanings.size()), meanings.begin());
          if (image_.channels() == 2 && word.channels.size() == 4) meanings = {word.channels[0], word.channels[3]};
        } else if (word.channels[0] == Opacity && hasVaryingAlpha(image_)) {
          // "leaf_alpha" with an alpha of its own is a picture that has opacity.
          content_.isGrey() ? fill(Data) : fillColor(BaseColorR);
          meanings.back() = Opacity;
        } else if (content_.isGrey(kLossyLevels) || word.channels[0] == Mask || word.channels[0] == Data) {
          fill(word.channels[0]);
        } else {
          placeAmongColors(word.channels, meanings);
          result_.roleIsGuess = !map_.role;
        }
    }
    return meanings;
  }

  /// For an image in several colours whose name has words for grey data. Roughness with metalness lies as in glTF.
  void placeAmongColors(const std::vector<Meaning>& named, std::span<Meaning> meanings) const {
    constexpr std::array kUsual{Meaning::Occlusion, Meaning::Roughness, Meaning::Metalness};
    const bool usual = std::ranges::is_permutation(named, std::span(kUsual).subspan(1));
    int spare = image_.channels() - static_cast<int>(named.size());
    if (image_.channels() == 4 && (!hasVaryingAlpha(image_) || named.size() == 1)) --spare;
    int next = 0;
    for (const Meaning each : named) {
      for (; spare > 0 && isConstant(image_, next); --spare) ++next;
      if (next < image_.channels()) meanings[usual ? channelOf(kUsual, each) : next++] = each;
    }
  }

  Meaning guessAlpha() {
    const int alpha = image_.channels() - 1;
    const bool constant = isConstant(image_, alpha);
    if (carried_ && (!constant || *carried_ == Meaning::Opacity)) return *carried_;
    const Meaning first = result_.meanings.front();
    // Unity keeps smoothness beside metalness and specular colour.
    if (!constant && (first == Meaning::Metalness || first == Meaning::SpecularR || first == Meaning::SpecularGrey) &&
        result_.meanings[std::max(alpha - 2, 0)] != Meaning::Roughness) {
      return Meaning::Smoothness;
    }
    if (result_.role != MapRole::Color || company_.hasOpacity) return Meaning::Data;
    // Light that is painted on a clear layer makes no holes.
    if (company_.hasBaseColor && (first == Meaning::EmissiveR || first == Meaning::EmissiveGrey)) return Meaning::Data;
    if (constant) {
      return isBaseColor(result_.meanings) && valueAt(image_, 0, 0, alpha) > 0 ? Meaning::Opacity : Meaning::Data;
    }
    if (showsOpacity()) return Meaning::Opacity;
    result_.alphaIsGuess = true;
    const AlphaShape shape = content_.alphaShape(alpha);
    return shape.clear + shape.solid > 0.3 ? Meaning::Opacity : Meaning::Data;
  }

  void settleOpacity() {
    std::vector<Meaning>& meanings = result_.meanings;
    const std::optional<AlphaMode> mode = map_.cutoff ? AlphaMode::Cutout : map_.alpha;
    if (mode) result_.alphaIsGuess = false;
    if (mode == AlphaMode::Data) std::replace(meanings.begin(), meanings.end(), Meaning::Opacity, Meaning::Data);
    if (mode && mode != AlphaMode::Data && channelOf(meanings, Meaning::Opacity) < 0) {
      if (hasAlpha(image_) && channelOf(meanings, Meaning::NormalX) != image_.channels() - 1 &&
          channelOf(meanings, Meaning::NormalY) != image_.channels() - 1) {
        meanings.back() = Meaning::Opacity;
      } else {
        require(result_.role == MapRole::Data && content_.isGrey(),
                "map \"{}\" has no alpha and is not grey data, so it cannot hold opacity", map_.name);
        std::fill(meanings.begin(), meanings.end(), Meaning::Opacity);
        result_.roleIsGuess = false;
      }
    }
    const int opacity = channelOf(meanings, Meaning::Opacity);
    if (opacity < 0) return;
    if (mode ? mode == AlphaMode::Cutout : !isConstant(image_, opacity) && content_.alphaShape(opacity).hardEdged) {
      result_.cutoff = map_.cutoff.value_or(kUsualCutoff);
    }
  }

  const SourceMap& map_;
  const Image& image_;
  Content content_;
  MapName name_;
  Company company_;
  std::optional<Meaning> carried_;  ///< What the name says that the last channel holds.
  Interpretation result_;
};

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
  results[index] = Interpreter(map, {.word = MapWord{MapKind::Data, {Meaning::Opacity}}, .wordIsLast = true}, {}).run();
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
  std::vector<MapName> names;
  for (const SourceMap& map : maps) names.push_back(readMapName(map.name));
  std::set<std::string> colored;
  for (const MapName& name : names) {
    if (name.isBaseColor()) colored.insert(comparableName(name.material));
  }
  for (MapName& name : names) readPackedWords(name, colored);
  std::vector<Interpretation> result;
  for (std::size_t index = 0; index < maps.size(); ++index) {
    result.push_back(Interpreter(maps[index], names[index], companyOf(maps, names, index)).run());
  }
  for (std::size_t index = 0; index < maps.size(); ++index) findSeparateOpacity(maps, names[index], index, result);
  for (std::size_t index = 0; index < maps.size(); ++index) findPackedOpacity(maps, names[index], index, result);
  dropUnusedAlphas(maps, result);
  return result;
}

}  // namespace minidxnn
