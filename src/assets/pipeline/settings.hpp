#pragma once

// Settings are JSON objects, so that layering, hashing and sending them is one operation each. Their keys are those of
// a manifest, and a null takes back what an earlier layer set.

#include "assets/pipeline/documents.hpp"
#include "minidxnn/build.hpp"
#include "minidxnn/materials.hpp"

namespace minidxnn::pipeline {

/// In the order of the enum.
inline constexpr std::array<std::string_view, 4> kPresetNames{"draft", "fast", "balanced", "best"};

/// A material's settings in their one spelling. Throws ArgumentError, naming the key and what it takes.
Json materialSettings(const Json& written);
/// Likewise for a map: the options of setMapOption, as text, and "layer".
Json mapSettings(const Json& written);

Json settingsOf(const BuildOptions& options);

/// Lays `upper` over `settings`, and leaves out what is then unset or at its default.
void overlay(Json& settings, const Json& upper);

CompressOptions compressOptionsOf(const Json& settings);
/// All but "layer".
std::vector<MapOption> mapOptionsOf(const Json& settings);

}  // namespace minidxnn::pipeline
