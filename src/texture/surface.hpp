#pragma once

// Which of a material's maps a renderer reads for each meaning, where several have it.

#include <span>
#include <string_view>
#include <vector>

#include "minidxnn/texture.hpp"

namespace minidxnn {

struct MapMeanings {
  std::string_view name;
  std::vector<Meaning> meanings;
};

bool isBaseColor(std::span<const Meaning> meanings);

/// Makes plain data of the channels that do not describe the surface itself: those of a coat, of detail or of bent
/// normals, a bump beside a displacement, and the alpha of a second picture that is not named for it. The first channel
/// that keeps a meaning is the surface's.
void keepSurfaceMeanings(std::span<MapMeanings> maps);

/// A texture's maps, with those meanings.
std::vector<TextureMap> surfaceMaps(std::span<const TextureMap> maps);
/// Version 1 records only roles, so there the maps' names give the meanings.
std::vector<TextureMap> surfaceMaps(const Texture& texture);

/// Whether a float normal map holds the components themselves, around 0, and not their usual form, around 0.5.
bool hasSignedNormals(const TextureMap& map);

}  // namespace minidxnn
