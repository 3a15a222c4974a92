#pragma once

// The maps that a texture was made from, for the commands that set it against them.

#include <vector>

#include "minidxnn/materials.hpp"
#include "texture_text.hpp"

namespace minidxnn::cli {

/// The originals are read as they were for compressing, whatever their names would say.
inline void matchOriginals(const Texture& texture, std::vector<MapFile>& originals) {
  if (originals.size() == 1 && texture.maps().size() == 1) originals[0].name = texture.maps()[0].name;
  for (MapFile& original : originals) {
    const TextureMap* map = mapNamed(texture, original.name);
    if (map != nullptr) original.options.push_back({"role", nameIn(kRoleNames, map->role)});
  }
}

inline void resampleOriginals(const Texture& texture, std::vector<SourceMap>& originals) {
  for (SourceMap& original : originals) {
    const TextureMap* map = mapNamed(texture, original.name);
    if (map == nullptr || map->width > 0) continue;
    original.image = resample(original, texture.width(), texture.height(), guessEdge(originals));
  }
}

}  // namespace minidxnn::cli
