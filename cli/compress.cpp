#include <fmt/ranges.h>

#include <chrono>
#include <future>
#include <memory>

#include "commands.hpp"
#include "device_flags.hpp"
#include "map_files.hpp"
#include "map_flags.hpp"
#include "minidxnn/compression_device.hpp"
#include "minidxnn/image_file.hpp"
#include "originals.hpp"
#include "progress_bar.hpp"
#include "texture_text.hpp"

namespace minidxnn::cli {
namespace {

// In the order of the enum.
const std::vector<std::string> kNetworkNames{"integer", "float"};

struct CompressFlags {
  MapFlags maps;
  std::string output;
  std::optional<double> bitsPerTexel;
  std::string preset;
  std::string decoder = "default";
  std::string network;
  std::string edge;
  bool noMips = false;
  bool resample = false;
  std::uint64_t seed = 0;
  bool json = false;
  bool force = false;
  DeviceFlags device{"auto"};
};

/// Says what each map is taken for.
void noteMeanings(std::span<const SourceMap> maps) {
  const std::vector<Interpretation> meanings = interpret(maps);
  for (std::size_t index = 0; index < maps.size(); ++index) {
    const SourceMap& map = maps[index];
    const Interpretation& meaning = meanings[index];
    std::string line =
        fmt::format("{}: {}, {}", map.name, describeSamples(map.image.type(), map.image.channels()), describe(meaning));
    if (meaning.roleIsGuess) line += " (a guess; --role or --meaning sets it)";
    if (meaning.alphaIsGuess) line += " (its alpha is a guess; --alpha sets it)";
    if (meaning.role == MapRole::Normal && meaning.normals == NormalConvention::Unknown) {
      line += " (OpenGL's or DirectX's; --normals sets it)";
    }
    if (map.weight != 1) line += fmt::format(", weight {}", map.weight);
    if (!map.channelWeights.empty()) line += fmt::format(", weights {}", fmt::join(map.channelWeights, ","));
    if (!map.mips.empty()) line += fmt::format(", with its own mips down to {}", map.mips.size());
    printNote(line);
  }
}

void resampleToLargest(std::vector<SourceMap>& maps, Edge edge) {
  int width = 0;
  int height = 0;
  for (const SourceMap& map : maps) {
    width = std::max(width, map.image.width());
    height = std::max(height, map.image.height());
  }
  for (SourceMap& map : maps) {
    if (map.image.width() == width && map.image.height() == height) continue;
    note("{}: resampled from {} x {} to {} x {}", map.name, map.image.width(), map.image.height(), width, height);
    resampleMap(map, width, height, edge);
  }
}

CompressOptions optionsFor(const CompressFlags& flags, const Device& device, std::span<const SourceMap> maps) {
  CompressOptions options{.bitsPerTexel = flags.bitsPerTexel,
                          .decoder = valueIn<DecoderSize>(kDecoderNames, flags.decoder),
                          .mips = !flags.noMips,
                          .seed = flags.seed};
  if (const std::optional<std::string> psnr = flags.maps.general("psnr")) options.psnr = std::stod(*psnr);
  if (!flags.network.empty()) options.network = valueIn<NetworkType>(kNetworkNames, flags.network);
  options.edge = flags.edge.empty() ? guessEdge(maps) : valueIn<Edge>(kEdgeNames, flags.edge);
  if (flags.edge.empty())
    note("edges: {} (for a sampler that does not choose; --edge sets it)", nameIn(kEdgeNames, *options.edge));
  options.preset = flags.preset.empty() ? defaultPreset(device) : valueIn<Preset>(kPresetNames, flags.preset);
  if (flags.preset.empty()) {
    note("preset: {} (the default on {}; --preset sets it)", nameIn(kPresetNames, *options.preset),
         !device.info().gpu               ? "a CPU"
         : options.preset == Preset::Fast ? "an integrated GPU"
                                          : "a GPU");
  }
  return options;
}

/// Other texture tools write the format that the output's name ends in.
void refuseNameOfImage(const std::filesystem::path& output) {
  std::string extension = printable(output.extension());
  if (!CLI::IsMember(
           {".bmp", ".dds", ".exr", ".hdr", ".jpeg", ".jpg", ".ktx", ".ktx2", ".png", ".tga", ".tif", ".tiff", ".webp"},
           CLI::ignore_case)(extension)
           .empty())
    return;
  throw FileError(printable(output) +
                  ": is named as an image, but `compress` writes a .mdxn file; name one, and have `decompress "
                  "--format` make PNG, DDS or KTX2 of it");
}

void runCompress(const CompressFlags& flags) {
  const auto start = std::chrono::steady_clock::now();
  const std::vector<MapFile> files = flags.maps.find();
  const OutputOptions output{pathsOf(files), flags.force};
  std::vector<std::string> names(files.size());
  std::transform(files.begin(), files.end(), names.begin(), [](const MapFile& file) { return file.name; });
  Texture::checkWritable(flags.output, output, names);
  if (!flags.force && !std::filesystem::exists(flags.output)) refuseNameOfImage(flags.output);

  // Starting a GPU takes about as long as reading the maps.
  std::future<Device> opening = std::async(std::launch::async, [&] {
    return compressionDevice(flags.device.name, flags.device.options(),
                             valueIn<DecoderSize>(kDecoderNames, flags.decoder));
  });
  std::vector<SourceMap> maps = flags.maps.load(files);
  const Device device = opening.get();
  noteMeanings(maps);
  noteFallback(device);
  CompressOptions options = optionsFor(flags, device, maps);
  if (flags.resample) resampleToLargest(maps, *options.edge);

  const Texture texture = [&] {
    ProgressBar bar;
    options.progress = bar.callback();
    options.note = [&](const std::string& line) {
      bar.erase();
      printNote(line);
    };
    return compress(device, maps, options);
  }();
  notePathFailures(device);
  texture.save(flags.output, output);
  const std::vector<MipQuality> quality = measureQuality(judgeFor(device), texture, maps);
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

  if (flags.json) {
    nlohmann::ordered_json json = sizeAsJson(texture);
    json.update({{"file", printable(flags.output)},
                 {"seconds", seconds},
                 {"device", device.info().name},
                 {"preset", nameIn(kPresetNames, *options.preset)},
                 {"edge", nameIn(kEdgeNames, *options.edge)}});
    addQuality(json, texture, maps, quality);
    fmt::print("{}\n", json.dump(2));
    return;
  }
  for (std::size_t index = 0; index < maps.size(); ++index) {
    const std::string strict = describeStrictPsnr(quality[0], index);
    if (maps.size() == 1 && strict.empty()) break;
    fmt::print("{:>9}  {}{}\n", describePsnr(quality[0].mapPsnr[index]), maps[index].name, strict);
  }
  fmt::print("{}\n", describeWorst(maps, quality));
  fmt::print("{}: {}, {:.1f} s on {}, PSNR {}\n", printable(flags.output), describeSize(texture), seconds,
             device.info().name, describePsnr(quality[0].psnr));
}

}  // namespace

void addCompressCommand(CLI::App& app) {
  const auto flags = std::make_shared<CompressFlags>();
  CLI::App* command = app.add_subcommand("compress", "Compress an image, or the maps of a material, into one texture");
  MapFlags& maps = flags->maps;
  maps.addTo(*command, fmt::format("{} files, or a folder of them", kImageFormatNames));
  addOutputOption(*command, flags->output, "The .mdxn file to write")->required();
  command->add_option("--bits-per-texel", flags->bitsPerTexel, kBitsPerTexelHelp)->check(aboveZero());
  maps.addOption(*command, "psnr", "[NAME=]DB", "Make the smallest file in which every map, or this one, reaches DB");
  command->add_option("--preset", flags->preset, kPresetHelp)->check(CLI::IsMember(kPresetNames));
  command->add_option("--decoder", flags->decoder, kDecoderHelp)->check(CLI::IsMember(kDecoderNames));
  command
      ->add_option(
          "--network", flags->network,
          "integer decodes to the same bytes everywhere, and float keeps more than 8 bits [integer for 8-bit maps]")
      ->check(CLI::IsMember(kNetworkNames));
  command->add_flag("--no-mips", flags->noMips, "Store mip 0 alone");
  command
      ->add_option("--edge", flags->edge, "What lies past the edges, unless a sampler chooses [wrap if the maps tile]")
      ->check(CLI::IsMember(kEdgeNames));
  maps.addOption(*command, "role", "NAME=ROLE", "Take a map as color, normal or data [by its name and content]");
  maps.addOption(*command, "meaning", "NAME=LIST", "Name each channel, as in occlusion,roughness,metalness");
  maps.addOption(*command, "alpha", "[NAME=]MODE", "Take alpha as blend, cutout or data [by name and content]");
  maps.addOption(*command, "cutoff", "[NAME=]NUMBER", "The least opacity that passes the alpha test [0.5]");
  maps.addOption(*command, "normals", "[NAME=]CONVENTION", "Take normals as opengl or directx [by name and content]");
  maps.addOption(*command, "weight", "NAME=NUMBER",
                 "Multiply a map's squared error, or each channel's, as in 1,4,1 [1]");
  command->add_flag("--resample", flags->resample,
                    "Enlarge smaller maps to the largest one's size, so that they come back at that size");
  command->add_option("--seed", flags->seed, "The same seed gives the same file")->capture_default_str();
  flags->device.addTo(*command);
  command->add_flag("--json", flags->json, "Print the result as JSON");
  addForceFlag(*command, flags->force);
  command->callback([flags] { runCompress(*flags); });
}

}  // namespace minidxnn::cli
