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

/// With the mips that were given for it.
inline void resampleMap(SourceMap& map, int width, int height, Edge edge) {
  if (map.image.width() == width && map.image.height() == height) return;
  SourceMap mip{.name = map.name, .image = resample(map, width, height, edge)};
  if (!map.mips.empty()) mip.meanings = interpret({&map, 1}).front().meanings;
  std::swap(map.image, mip.image);
  for (Image& image : map.mips) {
    width = std::max(width / 2, 1);
    height = std::max(height / 2, 1);
    mip.image = std::move(image);
    image = resample(mip, width, height, edge);
  }
}

inline void resampleOriginals(const Texture& texture, std::vector<SourceMap>& originals) {
  for (SourceMap& original : originals) {
    const TextureMap* map = mapNamed(texture, original.name);
    if (map == nullptr || map->width > 0) continue;
    resampleMap(original, texture.width(), texture.height(), texture.edge());
  }
}

}  // namespace minidxnn::cli
