#pragma once

// The arguments that name a material's maps, and the flags that say something of one of them.

#include <CLI/CLI.hpp>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "minidxnn/materials.hpp"

namespace minidxnn::cli {

/// A flag's NAME=VALUE, or VALUE alone.
struct MapSetting {
  std::optional<std::size_t> map;
  std::string value;
};

/// NAME is a map's name or its file. Throws CLI::ValidationError if there is no such map.
MapSetting parseSetting(const std::string& flag, const std::string& text, std::span<const MapFile> files);

class MapFlags {
 public:
  /// Adds the MAP arguments and --layer.
  void addTo(CLI::App& command, const std::string& help);
  /// Adds a flag for one of setMapOption's options.
  void addOption(CLI::App& command, const std::string& option, const std::string& typeName, const std::string& help);

  /// The maps' files, with what the flags say of each by name.
  std::vector<MapFile> find() const;
  /// Reads them, and applies the flags that name no map.
  std::vector<SourceMap> load(std::span<const MapFile> files) const;
  /// The value of an option that names no map.
  std::optional<std::string> general(const std::string& option) const;

 private:
  std::vector<std::string> inputs_;
  std::vector<std::string> layers_;
  std::map<std::string, std::vector<std::string>> options_;
};

/// Every file of the maps, their mips included.
std::vector<std::filesystem::path> pathsOf(std::span<const MapFile> files);

/// Refuses what setMapOption would, in VALUE or NAME=VALUE.
CLI::Validator valueOfMapOption(const std::string& option);

}  // namespace minidxnn::cli
