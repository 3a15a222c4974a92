#pragma once

// The part of a texture's configuration that every profile shares: its size, its maps and their channels.

#include "decoder/profile.hpp"

namespace minidxnn::decoder {

// The stored names of each enum's values, in its order. Files depend on them.
inline constexpr const char* kRoleNames[] = {"color", "normal", "data"};
inline constexpr const char* kSampleTypeNames[] = {"uint8", "uint16", "float32"};
inline constexpr const char* kEdgeNames[] = {"clamp", "wrap"};
inline constexpr const char* kNormalsNames[] = {"unknown", "opengl", "directx"};
inline constexpr const char* kColorNames[] = {"straight", "premultiplied"};
inline constexpr const char* kMeaningNames[MDXN_MEANING_COUNT] = {
    "data",          "base_color_r", "base_color_g", "base_color_b",  "base_color_grey", "opacity",    "normal_x",
    "normal_y",      "normal_z",     "roughness",    "smoothness",    "metalness",       "occlusion",  "height",
    "emissive_r",    "emissive_g",   "emissive_b",   "emissive_grey", "specular_r",      "specular_g", "specular_b",
    "specular_grey", "mask",         "color"};

inline constexpr std::size_t kMaxNameBytes = 255;

/// Whether a map may have this name, given that it is UTF-8.
bool isPlainName(std::string_view name);
bool sameButForCase(std::string_view a, std::string_view b);

/// What a channel means in a file that does not say, as those of version 1 do not.
mdxn_meaning impliedMeaning(mdxn_role role, std::size_t channel, std::size_t channelCount);

/// `size` is the object that has "width", "height", "mips" and "edge".
bool readDescription(mdxn_texture& texture, const Json& size, const Json& maps, Report& report);

}  // namespace minidxnn::decoder
