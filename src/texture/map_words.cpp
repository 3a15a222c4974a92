#include "texture/map_words.hpp"

#include "texture/name_tokens.hpp"

namespace minidxnn {
namespace {

/// Each list has a space before and after each of its words.
struct Vocabulary {
  MapKind kind;
  std::vector<Meaning> channels;
  std::string_view fullWords;
  std::string_view abbreviations;
  std::string_view ambiguous;
};

const std::vector<Vocabulary>& vocabularies() {
  using enum Meaning;
  constexpr MapKind kData = MapKind::Data;
  static const std::vector<Vocabulary> all{
      {MapKind::BaseColor,
       {},
       " albedo basecolor basecolour basemap color colour diffuse diffusecolor ",
       " alb bc col dif diff ",
       " c d "},
      {MapKind::Emissive,
       {},
       " emission emissioncolor emissive emissivecolor illumination selfillumination ",
       " emis emiss emit illum ",
       " e glow "},
      {MapKind::Specular, {}, " reflection specular ", " refl spec ", " "},
      {MapKind::OtherColor,
       {},
       " coatcolor lightmap scatteringcolor sheencolor subsurfacecolor translucency transmissioncolor ",
       " sss ",
       " "},
      {MapKind::Specular, {SpecularR}, " specularcolor specularcolour ", " ", " "},
      {MapKind::Normal, {}, " normal normalmap normals ", " ddn ddna nm nml nmap nor norm nrm nrml ", " n "},
      {kData, {Roughness}, " roughness ", " rgh ", " r rough "},
      {kData, {Smoothness}, " glossiness smoothness ", " gloss gls ", " smooth "},
      {kData, {Metalness}, " metalic metallic metalness ", " met mtl ", " m metal "},
      {kData, {Occlusion}, " ambientocclusion mixedao occlusion ", " ao occ ", " "},
      {kData, {Height}, " bump displacement height heightmap ", " disp displ dsp hgt ht ", " h "},
      {kData,
       {Opacity},
       " alpha alphamask clipmask cutout cutoutmask opacity opacitymask transparency transparencymask ",
       " opac ",
       " "},
      {kData, {Mask}, " mask ", " msk ", " "},
      {kData, {SpecularGrey}, " specularlevel ", " ", " "},
      {kData,
       {Data},
       " anisotropy cavity controlmap curvature flowmap idmap materialid scattering splatmap thickness transmission "
       "vectordisplacement weightmap worldposition ",
       " data depth ior lut vdm ",
       " "},
      {kData,
       {Occlusion, Roughness, Metalness},
       " occlusionroughmetal occlusionroughnessmetal occlusionroughnessmetallic occlusionroughnessmetalness ",
       " aorm orm orme ",
       " arm "},
      {kData, {Occlusion, Roughness, Metalness, Height}, " ", " armh ormd ormh ", " "},
      {kData, {Occlusion, Roughness, Height}, " ", " ard ord ordp orh ", " "},
      {kData, {Metalness, Roughness, Occlusion}, " ", " mra mrao mro ", " "},
      {kData, {Roughness, Metalness, Occlusion}, " ", " rma rmao rmo ", " "},
      {kData, {Roughness, Metalness, Height}, " ", " rmh ", " "},
      // glTF's layout, and Unity's two.
      {kData,
       {Data, Roughness, Metalness},
       " metallicroughness metalnessroughness metalrough metalroughness roughnessmetallic roughnessmetalness ",
       " mr ",
       " "},
      {kData, {Metalness, Data, Data, Smoothness}, " metallicgloss metallicsmoothness metalsmoothness ", " ", " "},
      {kData, {Metalness, Occlusion, Mask, Smoothness}, " maskmap ", " ", " "},
  };
  return all;
}

}  // namespace

std::optional<MapWord> fullWord(const std::string& text) {
  for (const Vocabulary& each : vocabularies()) {
    if (lists(each.fullWords, text)) return MapWord{each.kind, each.channels};
  }
  return std::nullopt;
}

std::optional<MapWord> shortWord(const std::string& text) {
  for (const Vocabulary& each : vocabularies()) {
    const bool ambiguous = lists(each.ambiguous, text);
    if (ambiguous || lists(each.abbreviations, text)) return MapWord{each.kind, each.channels, ambiguous};
  }
  return std::nullopt;
}

Meaning colorMeaning(MapKind kind, int channel, int colors) {
  using enum Meaning;
  if (kind == MapKind::OtherColor) return Color;
  const Meaning red = kind == MapKind::BaseColor ? BaseColorR : kind == MapKind::Emissive ? EmissiveR : SpecularR;
  // Each colour's meanings are red, green, blue and grey, in that order.
  return static_cast<Meaning>(static_cast<int>(red) + (colors == 1 ? 3 : channel));
}

}  // namespace minidxnn
