#include "map_flags.hpp"

#include <fmt/ranges.h>

#include "device_flags.hpp"

namespace minidxnn::cli {

MapSetting parseSetting(const std::string& flag, const std::string& text, std::span<const MapFile> files) {
  const std::size_t equals = text.rfind('=');
  if (equals == std::string::npos) return {std::nullopt, text};
  const std::string name = text.substr(0, equals);
  std::vector<std::string> names;
  for (const MapFile& map : files) {
    if (name == map.name || map.file.filename() == name || map.file == name) {
      return {names.size(), text.substr(equals + 1)};
    }
    names.push_back(map.name);
  }
  throw CLI::ValidationError(flag,
                             fmt::format("there is no map \"{}\"; the maps are {}", name, fmt::join(names, ", ")));
}

void MapFlags::addTo(CLI::App& command, const std::string& help) {
  command.add_option("MAP", inputs_, help)->required();
  command.add_option("--layer", layers_, "The layer to read of an OpenEXR file [its main colour]")
      ->type_name("[NAME=]LAYER")
      ->allow_extra_args(false);
}

void MapFlags::addOption(CLI::App& command, const std::string& option, const std::string& typeName,
                         const std::string& help) {
  command.add_option("--" + option, options_[option], help)
      ->type_name(typeName)
      ->allow_extra_args(false)
      ->check(valueOfMapOption(option));
}

std::vector<MapFile> MapFlags::find() const {
  // Otherwise the check of the output would come first, and blame a mistyped name on that.
  for (const std::string& input : inputs_) {
    if (std::error_code error; !std::filesystem::exists(input, error) && !error)
      throw FileError(printable(input) + ": no such file");
  }
  std::vector<MapFile> files = findMaps(std::vector<std::filesystem::path>(inputs_.begin(), inputs_.end()), printNote);
  // Of several maps, these flags must name one.
  const auto settingOf = [&](const std::string& option, const std::string& text) {
    MapSetting setting = parseSetting("--" + option, text, files);
    if (setting.map || (option != "layer" && option != "role" && option != "meaning" && option != "weight")) {
      return setting;
    }
    if (files.size() > 1) throw CLI::ValidationError("--" + option, fmt::format("\"{}\" is not NAME=VALUE", text));
    return MapSetting{0, text};
  };
  for (const std::string& text : layers_) {
    const auto [map, layer] = settingOf("layer", text);
    files[map.value_or(0)].layer = layer;
  }
  for (const auto& [option, texts] : options_) {
    for (const std::string& text : texts) {
      if (const auto [map, value] = settingOf(option, text); map) files[*map].options.push_back({option, value});
    }
  }
  return files;
}

std::vector<SourceMap> MapFlags::load(std::span<const MapFile> files) const {
  std::vector<SourceMap> maps = loadMaps(files, printNote);
  for (const char* option : {"alpha", "cutoff", "normals"}) {
    if (const std::optional<std::string> value = general(option)) setMaterialOption(maps, option, *value);
  }
  return maps;
}

std::optional<std::string> MapFlags::general(const std::string& option) const {
  std::optional<std::string> value;
  if (!options_.contains(option)) return value;
  for (const std::string& text : options_.at(option)) {
    if (text.find('=') == std::string::npos) value = text;
  }
  return value;
}

std::vector<std::filesystem::path> pathsOf(std::span<const MapFile> files) {
  std::vector<std::filesystem::path> paths;
  for (const MapFile& map : files) {
    paths.push_back(map.file);
    paths.insert(paths.end(), map.mips.begin(), map.mips.end());
  }
  return paths;
}

CLI::Validator valueOfMapOption(const std::string& option) {
  return {[option](const std::string& text) -> std::string {
            SourceMap map{"", Image(1, 1, 1, SampleType::Uint8)};
            try {
              setMapOption(map, option, text.substr(text.rfind('=') + 1));
            } catch (const ArgumentError& error) {
              return error.what();
            }
            return "";
          },
          ""};
}

}  // namespace minidxnn::cli
