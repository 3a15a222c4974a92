#include <memory>

#include "commands.hpp"
#include "device_flags.hpp"
#include "map_files.hpp"
#include "map_flags.hpp"
#include "originals.hpp"
#include "texture_text.hpp"

namespace minidxnn::cli {
namespace {

struct CompareFlags {
  std::string texture;
  MapFlags maps;
  std::string report;
  std::vector<std::string> floors;
  bool allMips = false;
  bool resample = false;
  bool json = false;
  bool force = false;
  DeviceFlags device{"cpu"};
};

/// Each map's least PSNR, or 0. One that is named has its own, wherever that flag stands.
std::vector<double> floorsOf(const CompareFlags& flags, std::span<const MapFile> files) {
  std::vector<std::optional<double>> own(files.size());
  double general = 0;
  for (const std::string& text : flags.floors) {
    const auto [map, value] = parseSetting("--min-psnr", text, files);
    (map ? own[*map].emplace() : general) = std::stod(value);
  }
  std::vector<double> floors(files.size());
  std::transform(own.begin(), own.end(), floors.begin(), [&](auto floor) { return floor.value_or(general); });
  return floors;
}

/// Names each map that is below its floor in one of these mips.
bool reachesFloors(std::span<const SourceMap> maps, std::span<const MipQuality> mips, std::span<const double> floors) {
  bool reached = true;
  for (std::size_t index = 0; index < maps.size(); ++index) {
    const auto worst = std::min_element(mips.begin(), mips.end(), [&](const MipQuality& a, const MipQuality& b) {
      return a.mapErrors[index].strictPsnr < b.mapErrors[index].strictPsnr;
    });
    if (worst->mapErrors[index].strictPsnr >= floors[index]) continue;
    const double strict = worst->mapErrors[index].strictPsnr;
    note("minidxnn: {} has {} at mip {}{}, but must have {} dB", maps[index].name, describePsnr(strict),
         worst - mips.begin(), strict < worst->mapPsnr[index] - 0.005 ? kStrictly : "", floors[index]);
    reached = false;
  }
  return reached;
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

/// What PSNR hides: a table for each map.
void printErrors(const std::string& name, std::size_t index, std::span<const MipQuality> mips) {
  const MapErrors& first = mips.front().mapErrors[index];
  fmt::print("\n{}{}\nmip  largest error{}{}\n", name, describeStrictPsnr(mips.front(), index),
             first.meanAngle ? "  mean angle  largest angle" : "", first.coverage ? "  coverage  original's" : "");
  for (std::size_t mip = 0; mip < mips.size(); ++mip) {
    const MapErrors& errors = mips[mip].mapErrors[index];
    fmt::print("{:>3}  {:>13.5g}", mip, errors.largest);
    if (errors.meanAngle) fmt::print("  {:>6.2f} deg  {:>9.2f} deg", *errors.meanAngle, *errors.largestAngle);
    if (errors.coverage) fmt::print("  {:>7.2f}%  {:>9.2f}%", 100 * *errors.coverage, 100 * *errors.originalCoverage);
    fmt::print("\n");
  }
}

void runCompare(const CompareFlags& flags) {
  const Texture texture = Texture::load(flags.texture);
  std::vector<MapFile> files = flags.maps.find();
  matchOriginals(texture, files);
  const std::vector<double> floors = floorsOf(flags, files);
  OutputOptions output{pathsOf(files), flags.force};
  output.sources.insert(output.sources.begin(), flags.texture);
  if (!flags.report.empty()) checkOutput(flags.report, OutputKind::Report, output);
  std::vector<SourceMap> maps = flags.maps.load(files);
  if (flags.resample) resampleOriginals(texture, maps);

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
    addQuality(json, texture, maps, quality);
    fmt::print("{}\n", json.dump(2));
  } else {
    fmt::print("{}: {}\n", printable(flags.texture), describeSize(texture));
    printQualityTable(texture, maps, quality);
    for (std::size_t index = 0; index < maps.size(); ++index) printErrors(maps[index].name, index, quality);
    fmt::print("\n{}\n", describeWorst(maps, quality));
  }
  if (!reachesFloors(maps, std::span(quality).first(flags.allMips ? quality.size() : 1), floors)) {
    throw CLI::RuntimeError(1);
  }
}

}  // namespace

void addCompareCommand(CLI::App& app) {
  const auto flags = std::make_shared<CompareFlags>();
  CLI::App* command = app.add_subcommand("compare", "Measure a texture against its originals, per map and mip");
  command->add_option("FILE", flags->texture, "A .mdxn texture")->required();
  flags->maps.addTo(*command, "The original maps, or their folder");
  CLI::Option* floors = command->add_option("--min-psnr", flags->floors, "Fail if any map, or this one, is below DB");
  floors->type_name("[NAME=]DB")->allow_extra_args(false)->check(valueOfMapOption("psnr"));
  command->add_flag("--all-mips", flags->allMips, "Hold every mip to --min-psnr, and not mip 0 alone")->needs(floors);
  command->add_option("--report", flags->report, "Write an HTML page of original, decoded and error");
  command->add_flag("--resample", flags->resample, "Bring the originals to the texture's size, as compress does");
  flags->device.addTo(*command);
  command->add_flag("--json", flags->json, "Print the result as JSON");
  addForceFlag(*command, flags->force);
  command->callback([flags] { runCompare(*flags); });
}

}  // namespace minidxnn::cli
