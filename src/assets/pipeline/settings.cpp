#include "assets/pipeline/settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "texture/names.hpp"

namespace minidxnn::pipeline {
namespace {

// In the order of the enums.
constexpr std::array<std::string_view, 3> kDecoderNames{"default", "small", "filtered"};
constexpr std::array<std::string_view, 2> kEdgeNames{"clamp", "wrap"};
constexpr std::array<std::string_view, 2> kNetworkNames{"integer", "float"};
constexpr std::array<std::string_view, 2> kConventionNames{"opengl", "directx"};

Json oneOf(std::span<const std::string_view> names, const char* key, const Json& value) {
  const std::string word = value.is_string() ? lowerCase(value.get<std::string>()) : "";
  require(std::ranges::count(names, word) > 0, "\"{}\" is {:.40}, but must be one of {}", key, printed(value),
          fmt::join(names, ", "));
  return word;
}

Json materialSetting(const std::string& name, const Json& value) {
  constexpr std::string_view kKeys = " bits_per_texel psnr preset decoder mips edge network normals seed ";
  require(lists(kKeys, name), "a material has no setting \"{:.40}\"; it has{}and an override with \"map\" sets a map's",
          name, kKeys);
  if (value.is_null()) return value;
  const char* key = name.c_str();
  if (name == "preset") return oneOf(kPresetNames, key, value);
  if (name == "decoder") return oneOf(kDecoderNames, key, value);
  if (name == "edge") return oneOf(kEdgeNames, key, value);
  if (name == "network") return oneOf(kNetworkNames, key, value);
  if (name == "normals") return oneOf(kConventionNames, key, value);
  if (name == "mips") return valueAs<bool>(value, key);
  if (name == "seed") return valueAs<std::uint64_t>(value, key);
  const auto number = valueAs<double>(value, key);
  require(number > 0, "\"{}\" is {}, but must be above 0", name, number);
  return number;
}

/// As it would follow the option on the command line.
std::string optionText(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (!value.is_array()) return value.is_number() ? fmt::format("{}", value.get<double>()) : printed(value);
  std::vector<std::string> items;
  for (const Json& item : value) items.push_back(optionText(item));
  return fmt::format("{}", fmt::join(items, ","));
}

template <typename Enum>
std::optional<Enum> choiceIn(const Json& settings, const char* key, std::span<const std::string_view> names) {
  if (!settings.contains(key)) return {};
  return enumField<Enum>(settings, key, names);
}

}  // namespace

Json materialSettings(const Json& written) {
  Json settings = Json::object();
  for (const auto& [key, value] : written.items()) settings[key] = materialSetting(key, value);
  return settings;
}

Json mapSettings(const Json& written) {
  Json settings = Json::object();
  SourceMap trial{"", Image(1, 1, 1, SampleType::Uint8)};
  for (const auto& [key, value] : written.items()) {
    Json& setting = settings[key];
    if (value.is_null()) continue;
    setting = key == "layer" ? optionText(value) : lowerCase(optionText(value));
    if (key != "layer") setMapOption(trial, key, setting.get<std::string>());
  }
  return settings;
}

Json settingsOf(const BuildOptions& options) {
  Json settings = Json::object();
  if (options.bitsPerTexel) settings["bits_per_texel"] = *options.bitsPerTexel;
  if (options.psnr) settings["psnr"] = *options.psnr;
  if (options.preset) settings["preset"] = kPresetNames.at(static_cast<std::size_t>(*options.preset));
  if (options.decoder) settings["decoder"] = kDecoderNames.at(static_cast<std::size_t>(*options.decoder));
  if (options.mips) settings["mips"] = *options.mips;
  if (options.seed) settings["seed"] = *options.seed;
  return materialSettings(settings);
}

void overlay(Json& settings, const Json& upper) {
  static const Json kDefaults{{"decoder", "default"}, {"mips", true}, {"seed", 0}};
  if (settings.is_null()) settings = Json::object();
  for (const auto& [key, value] : upper.items()) {
    if (value.is_null() || value == optionalMember(kDefaults, key)) {
      settings.erase(key);
    } else {
      settings[key] = value;
    }
  }
}

CompressOptions compressOptionsOf(const Json& settings) {
  CompressOptions options;
  if (settings.contains("bits_per_texel")) options.bitsPerTexel = field<double>(settings, "bits_per_texel");
  if (settings.contains("psnr")) options.psnr = field<double>(settings, "psnr");
  options.preset = choiceIn<Preset>(settings, "preset", kPresetNames);
  options.decoder = choiceIn<DecoderSize>(settings, "decoder", kDecoderNames).value_or(DecoderSize::Default);
  options.mips = fieldOr(settings, "mips", true);
  options.edge = choiceIn<Edge>(settings, "edge", kEdgeNames);
  options.seed = fieldOr<std::uint64_t>(settings, "seed", 0);
  options.network = choiceIn<NetworkType>(settings, "network", kNetworkNames);
  return options;
}

std::vector<MapOption> mapOptionsOf(const Json& settings) {
  std::vector<MapOption> options;
  for (const auto& [key, value] : settings.items()) {
    if (key != "layer") options.push_back({key, value.get<std::string>()});
  }
  return options;
}

}  // namespace minidxnn::pipeline
