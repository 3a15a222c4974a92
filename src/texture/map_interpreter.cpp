#include "texture/map_interpreter.hpp"

#include "support/require.hpp"
#include "texture/content.hpp"
#include "texture/surface.hpp"

namespace minidxnn {
namespace {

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
    if (name_.spelling == "ddna" && hasAlpha(image_)) carried_ = Meaning::Smoothness;  // CryEngine's.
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
    if (map_.role) requireEnum("a map's role", *map_.role, MapRole::Data);
    require(map_.role != MapRole::Normal || image_.channels() > 1, "map \"{}\" is grey, so it cannot hold normals",
            map_.name);
    require(map_.meanings.empty() || std::ssize(map_.meanings) == image_.channels(),
            "map \"{}\" has {} channels, but {} meanings; give one for each", map_.name, image_.channels(),
            map_.meanings.size());
    for (const Meaning meaning : map_.meanings) {
      requireEnum("a channel's meaning", meaning, Meaning::Color);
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
    const auto fillColor = [&](MapKind kind) {
      for (int c = 0; c < colors; ++c) meanings[c] = colorMeaning(kind, c, colors);
    };
    switch (word.kind) {
      case MapKind::Normal: return content_.normalMeanings();
      case MapKind::BaseColor:
      case MapKind::Emissive:
      case MapKind::OtherColor: fillColor(word.kind); break;
      case MapKind::Specular:
        word.channels.empty() && content_.isGrey() ? fill(SpecularGrey) : fillColor(word.kind);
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
          content_.isGrey() ? fill(Data) : fillColor(MapKind::BaseColor);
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

}  // namespace

Interpretation interpretMap(const SourceMap& map, MapName name, Company company) {
  return Interpreter(map, std::move(name), company).run();
}

}  // namespace minidxnn
