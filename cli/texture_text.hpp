#pragma once

// How the commands name and describe the parts of a texture.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <string>

#include "minidxnn/compress.hpp"

namespace minidxnn::cli {

// In the order of the enums.
inline const std::vector<std::string> kRoleNames{"color", "normal", "data"};
inline const std::vector<std::string> kEdgeNames{"clamp", "wrap"};
inline const std::vector<std::string> kPresetNames{"draft", "fast", "balanced", "best"};
inline const std::vector<std::string> kDecoderNames{"default", "small", "filtered"};

// For the flags that `compress` and `build` share.
inline constexpr const char* kBitsPerTexelHelp =
    "The most that a whole file may take, for each texel of mip 0 [about 2 for every 3 channels]";
inline constexpr const char* kPresetHelp = "How long to work [balanced on a graphics card, else fast]";
inline constexpr const char* kDecoderHelp =
    "The profile: small decodes with a quarter of the work, and filtered is sampled as BC1 textures [default]";

template <typename Enum>
const std::string& nameIn(const std::vector<std::string>& names, Enum value) {
  return names.at(static_cast<std::size_t>(value));
}

/// `name` must be one of `names`.
template <typename Enum>
Enum valueIn(const std::vector<std::string>& names, const std::string& name) {
  return static_cast<Enum>(std::find(names.begin(), names.end(), name) - names.begin());
}

/// "8-bit RGB" and the like.
inline std::string describeSamples(SampleType type, std::size_t channels) {
  constexpr std::array kTypes{"8-bit", "16-bit", "float"};
  constexpr std::array kChannels{"grey", "grey and alpha", "RGB", "RGBA"};
  return fmt::format("{} {}", kTypes.at(static_cast<std::size_t>(type)), kChannels.at(channels - 1));
}

inline std::string describePsnr(double psnr) { return std::isinf(psnr) ? "exact" : fmt::format("{:.2f} dB", psnr); }

inline constexpr const char* kStrictly = " without constant channels and clear texels";

/// Follows a map's name where constant channels or clear texels raise its PSNR by a decibel or more.
inline std::string describeStrictPsnr(const MipQuality& mip, std::size_t map) {
  const double strict = mip.mapErrors[map].strictPsnr;
  if (std::isinf(strict) || strict > mip.mapPsnr[map] - 1) return {};
  return fmt::format(" ({}{})", describePsnr(strict), kStrictly);
}

inline double bitsPerTexel(const Texture& texture) {
  return 8 * static_cast<double>(texture.fileSize()) / texture.width() / texture.height();
}

inline std::string describeSize(const Texture& texture) {
  return fmt::format("{} x {}, {} mip{}, {} bytes, {:.3f} bits per texel", texture.width(), texture.height(),
                     texture.mips(), texture.mips() == 1 ? "" : "s", texture.fileSize(), bitsPerTexel(texture));
}

inline nlohmann::ordered_json sizeAsJson(const Texture& texture) {
  return {{"width", texture.width()},
          {"height", texture.height()},
          {"mips", texture.mips()},
          {"bytes", texture.fileSize()},
          {"bits_per_texel", bitsPerTexel(texture)}};
}

/// "worst: normal at mip 2, 35.10 dB"
inline std::string describeWorst(std::span<const SourceMap> maps, std::span<const MipQuality> mips) {
  const WorstQuality worst = worstOf(mips);
  if (std::isinf(worst.psnr)) return "worst: every mip of every map is exact";
  return fmt::format("worst: {} at mip {}, {}", maps[worst.map].name, worst.mip, describePsnr(worst.psnr));
}

/// The texture's map of this name, or null.
inline const TextureMap* mapNamed(const Texture& texture, const std::string& name) {
  const std::vector<TextureMap>& maps = texture.maps();
  const auto found = std::find_if(maps.begin(), maps.end(), [&](const TextureMap& map) { return map.name == name; });
  return found == maps.end() ? nullptr : &*found;
}

/// Adds "psnr", "mip_psnr", "worst" and "maps". JSON has no infinity, so an exact result is null.
inline void addQuality(nlohmann::ordered_json& json, const Texture& texture, std::span<const SourceMap> maps,
                       std::span<const MipQuality> mips) {
  json["psnr"] = mips.front().psnr;
  for (const MipQuality& mip : mips) json["mip_psnr"].push_back(mip.psnr);
  const WorstQuality worst = worstOf(mips);
  json["worst"] = {{"map", maps[worst.map].name}, {"mip", worst.mip}, {"psnr", worst.psnr}};
  for (std::size_t index = 0; index < maps.size(); ++index) {
    nlohmann::ordered_json map{{"name", maps[index].name},
                               {"role", nameIn(kRoleNames, mapNamed(texture, maps[index].name)->role)}};
    // Each figure stands once for mip 0, and once as a list over the mips.
    const auto add = [&](const std::string& key, std::optional<double> value) {
      if (!value) return;
      if (!map.contains(key)) map[key] = *value;
      map["mip_" + key].push_back(*value);
    };
    for (const MipQuality& mip : mips) {
      const MapErrors& errors = mip.mapErrors[index];
      add("psnr", mip.mapPsnr[index]);
      add("strict_psnr", errors.strictPsnr);
      add("largest_error", errors.largest);
      add("mean_angle", errors.meanAngle);
      add("largest_angle", errors.largestAngle);
      add("coverage", errors.coverage);
      add("original_coverage", errors.originalCoverage);
    }
    json["maps"].push_back(map);
  }
}

}  // namespace minidxnn::cli
