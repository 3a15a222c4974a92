// Settles what each map is: by what the caller says, then by a name that is plain, and then by the content.

#include "minidxnn/compress.hpp"
#include "support/require.hpp"
#include "texture/content.hpp"
#include "texture/names.hpp"

namespace minidxnn {
namespace {

constexpr float kUsualCutoff = 0.5F;
/// The levels by which channels may differ in a map that is named as grey, after a colour codec has been at it.
constexpr float kLossyGrey = 12;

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
    if (name_.carrier && hasAlpha(image_)) {
      namedAlpha_ = name_.word->channels.front();
      name_.word = name_.carrier;
    }
  }

  Interpretation run() {
    requireFit();
    if (map_.meanings.empty()) {
      result_.meanings = meaningsOf(chooseWord());
      result_.role = map_.role.value_or(roleOf(result_.meanings));
      if (hasAlpha(image_) && result_.meanings.back() == Meaning::Data) result_.meanings.back() = guessAlpha();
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
    if (content_.isGrey(kLossyGrey)) return namesTheOthers && name_.word->channels[0] == Meaning::Mask;
    return namesTheOthers || content_.variesAsColor();
  }

  /// Whether the name's word is to be believed, given what the image holds.
  bool nameHolds() const {
    if (!name_.word || isPictureNamedAsData()) return false;
    const MapWord& word = *name_.word;
    if (word.kind == MapKind::Normal && (image_.channels() == 1 || (image_.channels() == 2 && isConstant(image_, 1)))) {
      return false;
    }
    // "Bump" is said of both heights and normals.
    if (name_.wordIsLast && !word.ambiguous)
      return word.channels != std::vector{Meaning::Height} || !content_.holdsNormals();
    if (content_.holdsNormals()) return word.kind == MapKind::Normal;
    if (word.kind == MapKind::Normal) return name_.wordIsLast && !content_.variesAsColor();
    if (word.kind != MapKind::Data) return true;
    if (company_.hasBaseColor) return true;
    if (company_.sharesItsName) return false;
    if (company_.sharesItsMaterial) return content_.isGrey(kLossyGrey) || word.channels.size() > 1;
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
           (shape.hidesFill && shape.clear > 0.02) || name_.seeThrough;
  }

  MapWord wordByContent() {
    if (content_.holdsNormals()) return {MapKind::Normal};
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
    if (hasLoneDataWord() && word.kind != MapKind::Normal && !content_.isGrey(kLossyGrey) && !company_.sharesItsName) {
      result_.roleIsGuess = true;
    }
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
    // Each colour's meanings are red, green, blue and grey, in that order.
    const auto fillColor = [&](Meaning red) {
      for (int c = 0; c < colors; ++c)
        meanings[c] = static_cast<Meaning>(static_cast<int>(red) + (colors == 1 ? 3 : c));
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
        if (word.channels.size() > 1) {
          if (colors == 3)
            std::copy_n(word.channels.begin(), std::min(word.channels.size(), meanings.size()), meanings.begin());
          if (image_.channels() == 2 && word.channels.size() == 4) meanings = {word.channels[0], word.channels[3]};
        } else if (word.channels[0] == Opacity && hasVaryingAlpha(image_)) {
          // "leaf_alpha" with an alpha of its own is a picture that has opacity.
          content_.isGrey() ? fill(Data) : fillColor(BaseColorR);
          meanings.back() = Opacity;
        } else if (content_.isGrey(kLossyGrey) || word.channels[0] == Mask || word.channels[0] == Data) {
          fill(word.channels[0]);
        } else {
          int used = 0;
          while (used < 2 && isConstant(image_, used)) ++used;
          meanings[used] = word.channels[0];
          result_.roleIsGuess = !map_.role;
        }
    }
    return meanings;
  }

  Meaning guessAlpha() {
    const int alpha = image_.channels() - 1;
    const bool constant = isConstant(image_, alpha);
    if (namedAlpha_ && (!constant || *namedAlpha_ == Meaning::Opacity)) return *namedAlpha_;
    const Meaning first = result_.meanings.front();
    // Unity keeps smoothness beside metalness and specular colour.
    if (!constant && (first == Meaning::Metalness || first == Meaning::SpecularR || first == Meaning::SpecularGrey) &&
        result_.meanings[std::max(alpha - 2, 0)] != Meaning::Roughness) {
      return Meaning::Smoothness;
    }
    if (result_.role != MapRole::Color || company_.hasOpacity) return Meaning::Data;
    if (constant) {
      const bool isBase = first == Meaning::BaseColorR || first == Meaning::BaseColorGrey;
      return isBase && valueAt(image_, 0, 0, alpha) > 0 ? Meaning::Opacity : Meaning::Data;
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
  std::optional<Meaning> namedAlpha_;
  Interpretation result_;
};

using Color = std::array<float, 3>;

/// A sample of the colours that lie where a grey map is near `level`. The two may differ in size.
std::vector<Color> colorsUnder(const Image& mask, float level, const Image& picture) {
  std::vector<Color> colors;
  const int step = colorChannels(picture.channels()) / 3;
  for (const auto [x, y] : spreadTexels(mask, 1 << 12)) {
    if (std::abs(valueAt(mask, x, y, 0) - level) > 0.03F) continue;
    const int u = (2 * x + 1) * picture.width() / (2 * mask.width());
    const int v = (2 * y + 1) * picture.height() / (2 * mask.height());
    colors.push_back({valueAt(picture, u, v, 0), valueAt(picture, u, v, step), valueAt(picture, u, v, 2 * step)});
  }
  return colors;
}

Color medianOf(std::vector<Color> colors) {
  Color median{};
  for (std::size_t c = 0; c < median.size(); ++c) {
    const auto middle = colors.begin() + std::ssize(colors) / 2;
    std::nth_element(colors.begin(), middle, colors.end(), [&](const Color& a, const Color& b) { return a[c] < b[c]; });
    median[c] = (*middle)[c];
  }
  return median;
}

double shareNear(std::span<const Color> colors, const Color& wanted, float levels) {
  const auto isNear = [&](const Color& color) {
    return std::ranges::equal(color, wanted, [&](float a, float b) { return std::abs(a - b) <= levels / 255; });
  };
  return static_cast<double>(std::ranges::count_if(colors, isNear)) / static_cast<double>(colors.size());
}

/// Whether `behind` is one plain colour, against which `subject` stands out. Two flat colours are a pattern, unless the
/// one behind is black or white.
bool isBackdrop(const std::vector<Color>& behind, const std::vector<Color>& subject) {
  if (behind.empty() || subject.empty()) return false;
  const Color fill = medianOf(behind);
  const bool blank = std::ranges::max(fill) < 0.03F || std::ranges::min(fill) > 0.97F;
  const float levels = blank ? kLossyGrey : 2.5F;
  return shareNear(behind, fill, levels) > 0.7 && shareNear(subject, fill, levels) < 0.5 &&
         (blank || shareNear(subject, medianOf(subject), levels) < 0.7);
}

/// "leaf_mask" and "leaf_a" are the opacity of a base colour that has no other, if their content or name bears it out.
void findSeparateOpacity(std::span<const SourceMap> maps, const MapName& name, std::size_t index,
                         std::span<Interpretation> results) {
  const SourceMap& map = maps[index];
  const std::string owner = withoutAlphaLetter(map.name);
  const bool lettered = owner != map.name;
  const bool masks = name.wordIsLast && name.word->channels == std::vector{Meaning::Mask};
  if ((!lettered && !masks) || map.role || !map.meanings.empty() || hasVaryingAlpha(map.image)) return;

  const Image* picture = nullptr;
  for (std::size_t other = 0; other < maps.size(); ++other) {
    if (other == index || !sameMaterial(owner, maps[other].name)) continue;
    const std::vector<Meaning>& meanings = results[other].meanings;
    const int opacity = channelOf(meanings, Meaning::Opacity);
    if (opacity >= 0 && !isConstant(maps[other].image, opacity)) return;
    if (meanings[0] == Meaning::BaseColorR || meanings[0] == Meaning::BaseColorGrey) picture = &maps[other].image;
  }
  const Content content(map.image);
  if (picture == nullptr || !content.isGrey(kLossyGrey)) return;

  const std::vector<Color> hidden = colorsUnder(map.image, 0, *picture);
  const std::vector<Color> shown = colorsUnder(map.image, 1, *picture);
  const bool backdrop = isBackdrop(hidden, shown);
  // With a backdrop under its ones, it marks what is left out.
  if (hidden.empty() || shown.empty() || (!backdrop && isBackdrop(shown, hidden))) return;
  const bool twoValued = content.alphaShape(0).hardEdged;
  if (twoValued ? !backdrop && !name.seeThrough && !lettered : !backdrop || !name.seeThrough) return;

  const bool certain = backdrop && (name.seeThrough || lettered);
  results[index] = Interpreter(map, {.word = MapWord{MapKind::Data, {Meaning::Opacity}}, .wordIsLast = true}, {}).run();
  results[index].alphaIsGuess = !certain && !map.alpha && !map.cutoff;
}

}  // namespace

std::vector<Interpretation> interpret(std::span<const SourceMap> maps) {
  std::vector<MapName> names;
  for (const SourceMap& map : maps) names.push_back(readMapName(map.name));
  std::vector<Interpretation> result;
  for (std::size_t index = 0; index < maps.size(); ++index) {
    result.push_back(Interpreter(maps[index], names[index], companyOf(maps, names, index)).run());
  }
  for (std::size_t index = 0; index < maps.size(); ++index) findSeparateOpacity(maps, names[index], index, result);
  return result;
}

}  // namespace minidxnn
