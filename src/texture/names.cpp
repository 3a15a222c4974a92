#include "texture/names.hpp"

#include <algorithm>
#include <bit>

namespace minidxnn {
namespace {

// Lists of words, each between spaces.
constexpr std::string_view kFormats = " bmp exr jpeg jpg png tga tif tiff webp ";
constexpr std::string_view kFillers =
    " bake baked combined edit final fix fixed hd hi high hires image img lo lod low map new packed seamless tex "
    "texture tiled udim v var ";
/// The words in the names of colour spaces, as Blender and OpenColorIO have them.
constexpr std::string_view kColorSpaces = " aces acescg lin linear noncolor noncolour raw rec scene srgb utility ";
constexpr std::string_view kTranslucent =
    " cloud curtain decal decals fire flame fog glass hair lens lenses particle shadow smoke sprite stain translucent "
    "transparent visor water window ";
/// These are also solid ground, or a skin.
constexpr std::string_view kCutOut = " branch bush fence fern foliage fur grass ivy leaf leaves plant ";

constexpr std::string_view kEverydayData = " control flow id position splat velocity weights ";

/// "NORMALGL" and "normaldx" are two words.
void splitConventions(std::vector<Token>& tokens) {
  for (auto token = tokens.begin(); token != tokens.end(); ++token) {
    if (!lists(" normaldx normalgl nordx norgl nrmdx nrmgl ", token->text)) continue;
    const Token ending{token->text.substr(token->text.size() - 2), token->end() - 2, true};
    token->text.resize(token->text.size() - 2);
    token = tokens.insert(token + 1, ending);
  }
}

/// "sRGB" and "Non-Color" are one word each.
void joinColorSpaces(std::string_view name, std::vector<Token>& tokens) {
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    Token& first = tokens[i - 1];
    const Token& second = tokens[i];
    const bool isSrgb = first.text == "s" && second.glued && second.text == "rgb";
    if (!isSrgb && (first.text != "non" || !lists(" color colour ", second.text))) continue;
    first.text = lowerCase(std::string(name.substr(first.start, second.end() - first.start)));
    tokens.erase(tokens.begin() + static_cast<std::ptrdiff_t>(i));
  }
}

bool isColorSpace(const Token& token) { return lists(kColorSpaces, comparableName(token.text)); }

/// Reads and drops the last "1001" or "u1_v1". It needs a dot before the number, unless it `mayBeBare`.
void readTile(std::string_view text, std::vector<Token>& tokens, MapName& name, bool mayBeBare) {
  for (std::size_t i = tokens.size(); i-- > 1;) {
    Token& token = tokens[i];
    if (!token.isNumber()) continue;
    const int number = token.number();
    if (i >= 3 && tokens[i - 1].text == "v" && tokens[i - 3].text == "u" && tokens[i - 2].isNumber() &&
        tokens[i - 2].number() <= 10 && number < 100) {
      name.tile = kFirstTile + tokens[i - 2].number() + 10 * number;
      name.tileIsUv = true;
      for (std::size_t part = i - 3; part <= i; ++part) tokens[part].dropped = true;
      return;
    }
    if (token.glued || token.text.size() != 4 || number < kFirstTile || number > 1999) continue;
    if (text[token.start - 1] != '.' && (!mayBeBare || number == 1024 || number > 1100)) continue;
    name.tile = number;
    token.dropped = true;
    return;
  }
}

/// Whether a number stands by itself as a size would. Beside another such it is a coordinate.
bool looksLikeSize(const std::vector<Token>& tokens, std::size_t i) {
  const auto isLarge = [&](std::size_t at) {
    return at < tokens.size() && !tokens[at].dropped && !tokens[at].glued && tokens[at].number() >= 256 &&
           tokens[at].number() % 256 == 0;
  };
  return i > 0 && isLarge(i) && std::has_single_bit<unsigned>(tokens[i].number()) && !isLarge(i - 1) && !isLarge(i + 1);
}

/// Reads and drops the words that tell one export of a map from another.
void readVariant(std::vector<Token>& tokens, MapName& name) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    Token& token = tokens[i];
    if (token.dropped) continue;
    const std::string next = i + 1 < tokens.size() ? tokens[i + 1].text : "";
    const bool isLod = token.text == "lod" && !next.empty() && tokens[i + 1].isNumber();
    // Larger ones are the carats of "gold_18k", or the kelvins of "lamp_2700K".
    const bool isSizeInK = next == "k" && (token.number() <= 12 || token.number() == 16);
    const bool pair = isLod || (token.text == "direct" && next == "x") || (token.text == "open" && next == "gl") ||
                      (token.isNumber() && (lists(" bit bits px ", next) || isSizeInK));
    const std::string text = pair ? token.text + next : token.text;
    const int number = token.number();
    if (lists(" directx dx ", text)) {
      name.normals = NormalConvention::DirectX;
    } else if (lists(" gl ogl opengl ", text)) {
      name.normals = NormalConvention::OpenGl;
    } else if (isLod) {
      name.lod = tokens[i + 1].number();
    } else if (pair && next.starts_with("bit")) {
      name.bits = number;
    } else if (pair || (name.numbers.areSizes && looksLikeSize(tokens, i))) {
      name.resolution = next == "k" ? 1024 * number : number;
    } else if (!lists(kFormats, text)) {
      continue;
    }
    token.dropped = true;
    if (pair) tokens[++i].dropped = true;
  }
}

/// A map word, in the tokens from `first` to `last`, but for the first `skipped` letters.
struct Match {
  MapWord word;
  std::size_t first = 0;
  std::size_t last = 0;
  std::size_t skipped = 0;
};

/// The longest map word that ends with this token.
std::optional<Match> matchEndingAt(const std::vector<Token>& tokens, std::size_t last, Reach reach = Reach::OneWord) {
  std::optional<Match> match;
  std::string text;
  for (std::size_t first = last + 1; first-- > 0 && last - first < 3;) {
    if (reach == Reach::OneGluedWord && first < last && !tokens[first + 1].glued) break;
    text.insert(0, tokens[first].text);
    // "rusty_metal_rough" is the roughness of rusty metal, and "coat_color" the colour of a coat.
    const bool everyday = tokens[first].text == "metal" || (first == 0 && tokens[first].text == "coat");
    const bool apart = first < last && everyday && !tokens[first + 1].glued;
    if (const auto word = fullWord(text); word && !apart) match = {*word, first, last};
  }
  if (match) return match;

  text = tokens[last].text;
  // A lone letter is too common a name to mean anything.
  if (const auto word = shortWord(text); word && (text.size() > 1 || last > 0)) return Match{*word, last, last};
  for (std::size_t skipped = 1; skipped + 4 <= text.size(); ++skipped) {
    if (const auto word = fullWord(text.substr(skipped))) return Match{*word, last, last, skipped};
  }
  return std::nullopt;
}

/// The last map word among the first `count` tokens. `isLast` says whether only fillers follow it.
std::optional<Match> lastMatch(const std::vector<Token>& tokens, std::size_t count, bool& isLast,
                               Reach reach = Reach::OneWord) {
  isLast = true;
  for (std::size_t i = count; i-- > 0;) {
    if (tokens[i].dropped || tokens[i].isNumber() || isColorSpace(tokens[i])) continue;
    std::optional<Match> match = matchEndingAt(tokens, i, reach);
    if (match && (isLast || (!match->word.ambiguous && match->skipped == 0))) return match;
    isLast = isLast && lists(kFillers, tokens[i].text);
  }
  isLast = false;
  return std::nullopt;
}

void dropMatch(const Match& match, std::vector<Token>& tokens, MapName& name) {
  std::string spelling;
  for (std::size_t i = match.first; i <= match.last; ++i) {
    spelling += tokens[i].text.substr(match.skipped);
    match.skipped > 0 ? tokens[i].text.resize(match.skipped) : static_cast<void>(tokens[i].dropped = true);
  }
  name.spelling.insert(0, spelling);
  if (match.last + 1 == tokens.size()) return;
  Token& next = tokens[match.last + 1];
  if (next.glued && next.text == "16") name.bits = 16;
  if ((next.glued && next.text == "16") || next.text == "map") next.dropped = true;
}

/// A number on its own tells materials apart, as in "wall_albedo_02", and stays.
void dropFillers(std::vector<Token>& tokens, std::size_t first, MapName& name) {
  bool numbered = false;
  for (std::size_t i = first; i < tokens.size(); ++i) {
    Token& token = tokens[i];
    if (token.dropped || (token.isNumber() && !numbered)) continue;
    numbered = lists(" rec v var ", token.text);
    name.variant += token.text;
    token.dropped = true;
  }
}

std::string keptText(std::string_view name, const std::vector<Token>& tokens) {
  std::string text;
  std::size_t end = name.size();
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (tokens[i].dropped) continue;
    if (!text.empty()) {
      const std::size_t gap = tokens[i - 1].end();
      text += tokens[i - 1].dropped ? "_" : name.substr(gap, tokens[i].start - gap);
    }
    text += name.substr(tokens[i].start, tokens[i].text.size());
    end = tokens[i].end();
  }
  // Those of "sword+_color", but not that of "sword+color", which stands for a space.
  const std::size_t afterPluses = std::min(name.find_first_not_of('+', end), name.size());
  if (afterPluses == name.size() || name.find_first_of(" _-.", end) == afterPluses) {
    text += name.substr(end, afterPluses - end);
  }
  for (const std::string_view pair : {"()", "[]", "{}"}) {
    const auto open = std::ranges::count(text, pair[0]) - std::ranges::count(text, pair[1]);
    if (open > 0) text += pair[1];
    if (open < 0) text.insert(0, 1, pair[0]);
  }
  return text;
}

}  // namespace

bool MapName::isBaseColor() const {
  if (!wordIsLast) return false;
  const MapWord& last = carrier ? *carrier : *word;
  return last.kind == MapKind::BaseColor && !last.ambiguous;
}

MapName readMapName(std::string_view name, BareNumbers numbers, Reach reach) {
  MapName result{.numbers = numbers};
  std::vector<Token> tokens = tokensOf(name);
  splitConventions(tokens);
  joinColorSpaces(name, tokens);
  bool adjoins = false;
  // Photographs are numbered too, so a bare tile takes a map word.
  readTile(name, tokens, result, numbers.areTiles && lastMatch(tokens, tokens.size(), adjoins).has_value());
  readVariant(tokens, result);
  result.mayBeData = hasWordOf(name, kEverydayData);
  result.translucent = hasWordOf(name, kTranslucent);
  result.seeThrough = result.translucent || hasWordOf(name, kCutOut);

  // "Tiles_COL_2K_METALNESS" is a colour map for the metalness workflow.
  const std::size_t count = tokens.size();
  if (count > 3 && tokens[count - 2].text == "k" && lists(" metalness specular ", tokens.back().text)) {
    const std::optional<Match> earlier = lastMatch(tokens, count - 1, adjoins);
    tokens.back().dropped = earlier && adjoins && !earlier->word.ambiguous;
  }

  if (const std::optional<Match> match = lastMatch(tokens, count, result.wordIsLast, reach)) {
    result.word = match->word;
    dropMatch(*match, tokens, result);
    if (result.wordIsLast) dropFillers(tokens, match->last + 1, result);
    const bool isGrey = match->word.kind == MapKind::Data && match->word.channels.size() == 1;
    if (reach == Reach::WithCarrier && isGrey && match->skipped == 0) {
      const std::optional<Match> carrier = lastMatch(tokens, match->first, adjoins);
      if (carrier && adjoins && !carrier->word.ambiguous && carrier->word.kind != MapKind::Data) {
        result.carrier = carrier->word;
        if (carrier->skipped == 0) dropMatch(*carrier, tokens, result);
      }
    }
  }
  result.material = keptText(name, tokens);
  return result;
}

std::string wholeNameOf(std::string_view name, BareNumbers numbers) {
  const MapName read = readMapName(name, numbers);
  if (!read.wordIsLast || read.material.empty()) return std::string(name);
  const std::string whole = read.material + '_' + read.spelling;
  return comparableName(whole) == comparableName(name) ? std::string(name) : whole;
}

bool sameMaterial(std::string_view first, std::string_view second) {
  const std::string a = comparableName(readMapName(first).material);
  const std::string b = comparableName(readMapName(second).material);
  return a == b || a == comparableName(wholeNameOf(second)) || b == comparableName(wholeNameOf(first));
}

std::string withoutAlphaLetter(std::string_view name) {
  const MapName read = readMapName(name);
  const std::vector<Token> tokens = tokensOf(read.material);
  if (read.wordIsLast || tokens.size() < 2 || tokens.back().text != "a" || tokens.back().glued)
    return std::string(name);
  return read.material.substr(0, tokens[tokens.size() - 2].end());
}

}  // namespace minidxnn
