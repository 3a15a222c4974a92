// What can be told about maps without being told.

#include <algorithm>
#include <cmath>
#include <string>

#include "minidxnn/compress.hpp"

namespace minidxnn {
namespace {

// Lists of words, each between spaces. An abbreviation must be a word of its own; a full word may end a longer one.
constexpr std::string_view kFillers =
    " bit dx directx exr gl jpg k lod map ogl opengl png px raw tex texture tga udim v ";

struct RoleWords {
  MapRole role;
  std::string_view abbreviations;
  std::string_view fullWords;
};

constexpr RoleWords kRoleWords[] = {
    {MapRole::Normal, " n nm nml nor norm nrm nrml ddn normaldx normalgl ", " normal normals normalmap "},
    {MapRole::Color, " alb bc c col d dif diff e emit srgb ", " albedo color colour diffuse emission emissive "},
    {MapRole::Data, " ao arm disp dsp h m mr mra met metal mtl occ orm r rgh rma rough spec data depth gloss ",
     " alpha anisotropy bump cavity curvature displacement glossiness height mask metallic metalness occlusion "
     "opacity roughness smoothness specular thickness transmission "},
};

bool lists(std::string_view list, const std::string& word) { return list.find(' ' + word + ' ') != list.npos; }

/// The runs of letters in lower case, split also where a capital follows a small letter.
std::vector<std::string> wordsOf(std::string_view name) {
  std::vector<std::string> words;
  char before = ' ';
  const auto isSmall = [](char c) { return (c >= 'a' && c <= 'z') || static_cast<unsigned char>(c) >= 0x80; };
  const auto isCapital = [](char c) { return c >= 'A' && c <= 'Z'; };
  for (const char c : name) {
    if (isSmall(c) || isCapital(c)) {
      if (isSmall(before) ? isCapital(c) : !isCapital(before)) words.emplace_back();
      words.back() += isCapital(c) ? static_cast<char>(c - 'A' + 'a') : c;
    }
    before = c;
  }
  if (words.size() >= 2 && words.back() == "x" && words[words.size() - 2] == "direct") words.resize(words.size() - 2);
  if (words.size() >= 2 && words.back() == "gl" && words[words.size() - 2] == "open") words.resize(words.size() - 2);
  return words;
}

double distance(const float* a, const float* b, std::size_t count) {
  double sum = 0;
  for (std::size_t i = 0; i < count; ++i) sum += std::abs(static_cast<double>(a[i]) - b[i]);
  return sum;
}

/// Whether the step across each pair of opposite edges is like the steps just inside them.
bool tiles(const Image& image) {
  constexpr double kSeamFactor = 2;
  const int last = image.height() - 1;
  if (image.width() < 2 || last < 1) return true;
  const auto rowStep = [&](int a, int b) {
    const std::vector<float> row = image.row(a);
    return distance(row.data(), image.row(b).data(), row.size());
  };
  if (rowStep(0, last) > kSeamFactor * (rowStep(0, 1) + rowStep(last - 1, last)) / 2) return false;

  const std::size_t channels = image.channels();
  double across = 0;
  double inside = 0;
  for (int y = 0; y <= last; y += 1 + last / 256) {
    const std::vector<float> row = image.row(y);
    const float* left = row.data();
    const float* right = left + row.size() - channels;
    across += distance(left, right, channels);
    inside += (distance(left, left + channels, channels) + distance(right - channels, right, channels)) / 2;
  }
  return across <= kSeamFactor * inside;
}

}  // namespace

MapRole guessRole(std::string_view name, int channels) {
  const MapRole otherwise = channels >= 3 ? MapRole::Color : MapRole::Data;
  std::vector<std::string> words = wordsOf(name);
  while (!words.empty() && lists(kFillers, words.back())) words.pop_back();
  if (words.empty()) return otherwise;

  const std::string& word = words.back();
  for (const auto& [role, abbreviations, fullWords] : kRoleWords) {
    // A lone letter is too common a name to mean anything.
    bool named = lists(abbreviations, word) && (word.size() > 1 || words.size() > 1);
    for (std::size_t start = 0; start < word.size(); ++start) named = named || lists(fullWords, word.substr(start));
    if (named) return role == MapRole::Normal && channels < 3 ? MapRole::Data : role;
  }
  return otherwise;
}

Preset defaultPreset(const Device& device) {
  return device.info().name.starts_with("cuda") ? Preset::Balanced : Preset::Fast;
}

Edge guessEdge(std::span<const SourceMap> maps) {
  const bool allTile = std::all_of(maps.begin(), maps.end(), [](const SourceMap& map) { return tiles(map.image); });
  return allTile ? Edge::Wrap : Edge::Clamp;
}

}  // namespace minidxnn
