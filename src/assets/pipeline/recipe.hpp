#pragma once

// All that a texture's bytes depend on, as JSON. Its digest is the key of the cache.

#include "assets/pipeline/plan.hpp"

namespace minidxnn::pipeline {

/// It names no file, and its maps have neutral names where that changes nothing else: so "oak_albedo" and a copy named
/// "door_albedo" are compressed once. Throws FileError if an image is unreadable.
Json recipeOf(const PlannedMaterial& material, std::span<const PlannedImage> images);

Json withPreset(Json recipe, Preset preset);
std::string keyOf(const Json& recipe);

/// The names of the maps in a recipe or in a summary.
std::vector<std::string> mapNamesIn(const Json& holder);

/// Says how a recipe differs from an earlier one. `names` are its maps' true names.
std::string changeBetween(const Json& earlier, const Json& recipe, std::span<const std::string> names);

/// The same texture with other names for its maps.
Bytes renameMaps(Bytes texture, std::span<const std::string> names);

}  // namespace minidxnn::pipeline
