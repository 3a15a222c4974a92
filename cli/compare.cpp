#include <memory>

#include "commands.hpp"
#include "device_flags.hpp"
#include "map_files.hpp"
#include "texture_text.hpp"

namespace minidxnn::cli {
namespace {

struct CompareFlags {
  std::string texture;
  std::vector<std::string> inputs;
  std::string report;
  bool resample = false;
  bool json = false;
  bool force = false;
  DeviceFlags device{"cpu"};
};

/// Gives the originals the roles, and on request the size, that they had when they were compressed.
void matchOriginals(const Texture& texture, bool resampled, std::vector<SourceMap>& originals) {
  if (originals.size() == 1 && texture.maps().size() == 1) originals[0].name = texture.maps()[0].name;
  for (SourceMap& original : originals) {
    for (const TextureMap& map : texture.maps()) {
      if (map.name == original.name) original.role = map.role;
    }
    if (resampled) original.image = resample(original, texture.width(), texture.height(), texture.encoding().edge);
  }
}

void printQualityTable(const Texture& texture, std::span<const SourceMap> maps, std::span<const MipQuality> mips) {
  constexpr int kColumn = 9;
  fmt::print("mip  {:>13}  {:>{}}", "size", "all", kColumn);
  for (const SourceMap& map : maps) fmt::print("  {:>{}}", map.name, kColumn);
  for (int mip = 0; mip < texture.mips(); ++mip) {
    fmt::print("\n{:>3}  {:>13}  {:>{}}", mip, fmt::format("{} x {}", texture.width(mip), texture.height(mip)),
               describePsnr(mips[mip].psnr), kColumn);
    for (std::size_t index = 0; index < maps.size(); ++index) {
      const auto startsCharacter = [](unsigned char c) { return (c & 0xC0) != 0x80; };
      const auto letters = std::count_if(maps[index].name.begin(), maps[index].name.end(), startsCharacter);
      fmt::print("  {:>{}}", describePsnr(mips[mip].mapPsnr[index]), std::max<std::ptrdiff_t>(kColumn, letters));
    }
  }
  fmt::print("\n");
}

void runCompare(const CompareFlags& flags) {
  const Texture texture = Texture::load(flags.texture);
  const std::vector<std::filesystem::path> files = listMapFiles(flags.inputs);
  OutputOptions output{{flags.texture}, flags.force};
  output.sources.insert(output.sources.end(), files.begin(), files.end());
  if (!flags.report.empty()) checkOutput(flags.report, OutputKind::Report, output);
  std::vector<SourceMap> maps = loadMaps(files);
  matchOriginals(texture, flags.resample, maps);

  const Device device = flags.device.open();
  noteFallback(device);
  const std::vector<MipQuality> quality =
      flags.report.empty()
          ? measureQuality(device, texture, maps)
          : writeQualityReport(device, texture, maps, printable(std::filesystem::path(flags.texture).filename()),
                               flags.report, output);
  notePathFailures(device);
  if (flags.json) {
    nlohmann::ordered_json json = sizeAsJson(texture);
    addQuality(json, maps, quality);
    fmt::print("{}\n", json.dump(2));
  } else {
    fmt::print("{}: {}\n", printable(flags.texture), describeSize(texture));
    printQualityTable(texture, maps, quality);
  }
}

}  // namespace

void addCompareCommand(CLI::App& app) {
  const auto flags = std::make_shared<CompareFlags>();
  CLI::App* command = app.add_subcommand("compare", "Measure a texture against its originals, per map and mip");
  command->add_option("FILE", flags->texture, "A .mdxn texture")->required();
  command->add_option("MAP", flags->inputs, "The original maps, or their folder")->required();
  command->add_option("--report", flags->report, "Write an HTML page of original, decoded and error");
  command->add_flag("--resample", flags->resample, "Bring the originals to the texture's size, as compress does");
  flags->device.addWithShaderFlagsTo(*command);
  command->add_flag("--json", flags->json, "Print the result as JSON");
  addForceFlag(*command, flags->force);
  command->callback([flags] { runCompare(*flags); });
}

}  // namespace minidxnn::cli
