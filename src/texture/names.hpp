#pragma once

// What a map's name says about it.

#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/text.hpp"
#include "texture/map_words.hpp"
#include "texture/name_tokens.hpp"

namespace minidxnn {

inline constexpr int kFirstTile = 1001;

/// What a number that stands by itself may be, other than a part of the material's name.
struct BareNumbers {
  bool areSizes = true;  ///< The 1024 of "wall_1024_color".
  bool areTiles = true;  ///< The 1002 of "wall_1002_color". One after a dot always is.
};

struct MapName {
  std::optional<MapWord> word;
  /// The word ends the name, but for the likes of "2K" and "final". Elsewhere it may be there by chance.
  bool wordIsLast = false;
  /// The word before a last one of data, which may then name the alpha alone: "alb" in "rock_alb_ht".
  std::optional<MapWord> carrier;
  NormalConvention normals = NormalConvention::Unknown;
  /// It has a word such as "glass" or "leaf".
  bool seeThrough = false;
  /// Its word is one such as "glass", whose opacity need not reach 0.
  bool translucent = false;
  /// It has a word such as "splat" or "flow", which is said of both data and pictures.
  bool mayBeData = false;
  /// Words for grey data, in their order, if readTogether finds several. They name its channels, if it has several.
  std::vector<Meaning> packed;
  /// The name without its map word and all that follows here: "Wall01" of "Wall01_1K-PNG_NormalGL".
  std::string material;
  /// The map words alone, in lower case and end to end.
  std::string spelling;
  std::string variant;    ///< Likewise, the words such as "final" and "VAR2" that follow them.
  int tile = 0;           ///< Its UDIM tile, from 1001, or 0.
  bool tileIsUv = false;  ///< It is written as in "u1_v1", and was read as if both counted from 0.
  int lod = 0;            ///< The level of detail of the mesh that it was baked for.
  int resolution = 0;     ///< 2048 for "2K", or 0.
  int bits = 0;           ///< 16 for "16bit" or "DISP16", or 0.
  BareNumbers numbers;    ///< As it was read.

  /// It ends in a word for base colour that means nothing else.
  bool isBaseColor() const;
};

/// How much of a name's end may be map words.
enum class Reach {
  OneGluedWord,  ///< "MetallicRoughness", but only the end of "Metallic_Roughness".
  OneWord,
  WithCarrier,
};

MapName readMapName(std::string_view name, BareNumbers numbers = {}, Reach reach = Reach::WithCarrier);

/// The comparable names of the materials that have a base colour. `nameOf` gives each map's MapName.
template <typename Maps, typename NameOf = std::identity>
std::set<std::string> coloredMaterials(const Maps& maps, NameOf nameOf = {}) {
  std::set<std::string> colored;
  for (const auto& map : maps) {
    const MapName& name = std::invoke(nameOf, map);
    if (name.isBaseColor()) colored.insert(comparableName(name.material));
  }
  return colored;
}

/// Where the material's name ends and the map's begins, as the other maps show. `alone` is what readMapName made of
/// each of the `texts`.
std::vector<MapName> readTogether(std::span<const MapName> alone, std::span<const std::string_view> texts);

/// The material that a map is named after if its map word is there by chance: "gas_mask" of "gas_mask_2K".
std::string wholeNameOf(std::string_view name, BareNumbers numbers = {});

/// Whether two maps are named after one material, as "gas_mask_normal" is with "gas_mask_color" and with "gas_mask".
bool sameMaterial(std::string_view first, std::string_view second);

/// "leaf" of "leaf_a", which may be its alpha or another leaf. Other names come back as they are.
std::string withoutAlphaLetter(std::string_view name);

}  // namespace minidxnn
