#pragma once

// The words by which artists and their tools name the kinds of maps.

#include <optional>
#include <string>
#include <vector>

#include "minidxnn/texture.hpp"

namespace minidxnn {

enum class MapKind { BaseColor, Emissive, Specular, OtherColor, Normal, Data };

/// A word that names a kind of map.
struct MapWord {
  MapKind kind = MapKind::Data;
  /// Of MapKind::Data: the one meaning of a grey map, or one for each channel of a packed one.
  std::vector<Meaning> channels;
  /// It often means something else, as "metal" and "arm" do.
  bool ambiguous = false;
};

/// One such as "roughness", which may end a longer word or be written as several. `text` is in lower case.
std::optional<MapWord> fullWord(const std::string& text);
/// An abbreviation or an ambiguous word. These count only as words of their own.
std::optional<MapWord> shortWord(const std::string& text);

/// Of one channel of a colour that has 1 or 3. The kind is BaseColor, Emissive, Specular or OtherColor.
Meaning colorMeaning(MapKind kind, int channel, int colors);

}  // namespace minidxnn
