#include <fmt/ranges.h>

#include <chrono>
#include <future>
#include <memory>

#include "commands.hpp"
#include "device_flags.hpp"
#include "map_files.hpp"
#include "progress_bar.hpp"
#include "texture_text.hpp"

namespace minidxnn::cli {
namespace {

// In the order of the enums.
const std::vector<std::string> kPresetNames{"draft", "fast", "balanced", "best"};
const std::vector<std::string> kDecoderNames{"default", "small", "filtered"};

struct CompressFlags {
  std::vector<std::string> inputs;
  std::string output;
  std::optional<double> bitsPerTexel;
  std::optional<double> psnr;
  std::string preset;
  std::string decoder = "default";
  std::string edge;
  std::vector<std::string> roles;
  std::vector<std::string> weights;
  bool noMips = false;
  bool resample = false;
  std::uint64_t seed = 0;
  bool json = false;
  bool force = false;
  DeviceFlags device{"auto"};
};

/// What a NAME=VALUE flag sets.
struct MapSetting {
  std::size_t map;
  std::string value;
};

MapSetting parseSetting(const std::string& flag, const std::string& text,
                        const std::vector<std::filesystem::path>& files) {
  const std::size_t equals = text.rfind('=');
  if (equals == std::string::npos && files.size() == 1) return {0, text};
  if (equals == std::string::npos) throw CLI::ValidationError(flag, fmt::format("\"{}\" is not NAME=VALUE", text));
  const std::string name = text.substr(0, equals);
  std::vector<std::string> names;
  for (const std::filesystem::path& file : files) {
    if (name == mapNameOf(file) || file.filename() == name || file == name)
      return {names.size(), text.substr(equals + 1)};
    names.push_back(mapNameOf(file));
  }
  throw CLI::ValidationError(flag,
                             fmt::format("there is no map \"{}\"; the maps are {}", name, fmt::join(names, ", ")));
}

/// Applies --role and --weight, and says what each map is taken for.
void settleMaps(const CompressFlags& flags, const std::vector<std::filesystem::path>& files,
                std::vector<SourceMap>& maps) {
  std::vector<bool> guessed(maps.size(), true);
  for (const std::string& text : flags.roles) {
    auto [map, role] = parseSetting("--role", text, files);
    if (role == "colour") role = "color";
    if (std::count(kRoleNames.begin(), kRoleNames.end(), role) == 0) {
      throw CLI::ValidationError("--role", fmt::format("\"{}\" is not one of {}", role, fmt::join(kRoleNames, ", ")));
    }
    maps[map].role = valueIn<MapRole>(kRoleNames, role);
    guessed[map] = false;
  }
  for (const std::string& text : flags.weights) {
    const auto [map, number] = parseSetting("--weight", text, files);
    char* end = nullptr;
    maps[map].weight = std::strtof(number.c_str(), &end);
    if (*end != '\0' || !(maps[map].weight >= 0.001F && maps[map].weight <= 1000)) {
      throw CLI::ValidationError("--weight", fmt::format("\"{}\" is not a number from 0.001 to 1000", number));
    }
  }
  for (std::size_t index = 0; index < maps.size(); ++index) {
    const SourceMap& map = maps[index];
    note("{}: {}, {}{}{}", map.name, describeSamples(map.image.type(), map.image.channels()),
         nameIn(kRoleNames, *map.role), guessed[index] ? " (a guess; --role sets it)" : "",
         map.weight == 1 ? "" : fmt::format(", weight {}", map.weight));
  }
}

void requireOneSize(const std::vector<std::filesystem::path>& files, const std::vector<SourceMap>& maps) {
  const Image& first = maps.front().image;
  for (std::size_t index = 1; index < maps.size(); ++index) {
    const Image& image = maps[index].image;
    if (image.width() == first.width() && image.height() == first.height()) continue;
    throw FileError(fmt::format("{}: is {} x {}, but {} is {} x {}; give maps of one size, or --resample",
                                printable(files[index]), image.width(), image.height(), printable(files[0]),
                                first.width(), first.height()));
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
    map.image = resample(map, width, height, edge);
  }
}

CompressOptions optionsFor(const CompressFlags& flags, const Device& device, std::span<const SourceMap> maps) {
  CompressOptions options{.bitsPerTexel = flags.bitsPerTexel,
                          .psnr = flags.psnr,
                          .decoder = valueIn<DecoderSize>(kDecoderNames, flags.decoder),
                          .mips = !flags.noMips,
                          .seed = flags.seed};
  options.edge = flags.edge.empty() ? guessEdge(maps) : valueIn<Edge>(kEdgeNames, flags.edge);
  if (flags.edge.empty()) note("edges: {} (a guess; --edge sets it)", nameIn(kEdgeNames, *options.edge));

  const bool onCpu = !device.info().gpu;
  options.preset = onCpu ? Preset::Fast : Preset::Balanced;
  if (flags.preset.empty()) {
    note("preset: {} (the default on a {}; --preset sets it)", nameIn(kPresetNames, *options.preset),
         onCpu ? "CPU" : "GPU");
  } else {
    options.preset = valueIn<Preset>(kPresetNames, flags.preset);
  }
  return options;
}

void runCompress(const CompressFlags& flags) {
  const auto start = std::chrono::steady_clock::now();
  const std::vector<std::filesystem::path> files = listMapFiles(flags.inputs);
  const OutputOptions output{files, flags.force};
  std::vector<std::string> names;
  std::transform(files.begin(), files.end(), std::back_inserter(names), mapNameOf);
  Texture::checkWritable(flags.output, output, names);

  // Starting a GPU takes about as long as reading the maps.
  std::future<Device> opening = std::async(std::launch::async, [&] { return flags.device.open(); });
  std::vector<SourceMap> maps = loadMaps(files);
  if (!flags.resample) requireOneSize(files, maps);
  const Device device = opening.get();
  settleMaps(flags, files, maps);
  noteFallback(device);
  CompressOptions options = optionsFor(flags, device, maps);
  resampleToLargest(maps, *options.edge);

  const Texture texture = [&] {
    ProgressBar bar;
    options.progress = bar.callback();
    return compress(device, maps, options);
  }();
  texture.save(flags.output, output);
  const std::vector<MipQuality> quality = measureQuality(device, texture, maps);
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

  if (flags.json) {
    nlohmann::ordered_json json = sizeAsJson(texture);
    json.update({{"file", printable(flags.output)},
                 {"seconds", seconds},
                 {"device", device.info().name},
                 {"preset", nameIn(kPresetNames, *options.preset)},
                 {"edge", nameIn(kEdgeNames, *options.edge)}});
    addQuality(json, maps, quality);
    fmt::print("{}\n", json.dump(2));
    return;
  }
  for (std::size_t index = 0; index < maps.size() && maps.size() > 1; ++index) {
    fmt::print("{:>9}  {}\n", describePsnr(quality[0].mapPsnr[index]), maps[index].name);
  }
  fmt::print("{}: {}, {:.1f} s on {}, PSNR {}\n", printable(flags.output), describeSize(texture), seconds,
             device.info().name, describePsnr(quality[0].psnr));
}

/// CLI11's own checks let NaN through, and print their bounds at great length.
CLI::Validator aboveZero() {
  return {[](const std::string& text) {
            const double value = std::strtod(text.c_str(), nullptr);
            return value > 0 && std::isfinite(value) ? "" : fmt::format("\"{}\" is not a number above 0", text);
          },
          ""};
}

}  // namespace

void addCompressCommand(CLI::App& app) {
  const auto flags = std::make_shared<CompressFlags>();
  CLI::App* command = app.add_subcommand("compress", "Compress an image, or the maps of a material, into one texture");
  command->add_option("MAP", flags->inputs, "PNG, JPEG, TGA, OpenEXR or Radiance HDR files, or a folder of them")
      ->required();
  addOutputOption(*command, flags->output, "The .mdxn file to write")->required();
  CLI::Option* rate = command->add_option("--bits-per-texel", flags->bitsPerTexel,
                                          "Bound the whole file, per texel of mip 0 [about 2 for each 3 channels]");
  rate->check(aboveZero());
  command->add_option("--psnr", flags->psnr, "Search for the smallest file whose mip 0 reaches this many dB")
      ->check(aboveZero())
      ->excludes(rate);
  command->add_option("--preset", flags->preset, "How long to work [balanced on a GPU, fast on a CPU]")
      ->check(CLI::IsMember(kPresetNames));
  command->add_option("--decoder", flags->decoder, "At most 8,192 multiply-adds for a texel, or under 2,000 if small")
      ->check(CLI::IsMember(kDecoderNames));
  command->add_flag("--no-mips", flags->noMips, "Store mip 0 alone");
  command->add_option("--edge", flags->edge, "What lies past the edges [wrap if the maps tile]")
      ->check(CLI::IsMember(kEdgeNames));
  command->add_option("--role", flags->roles, "Take a map as color, normal or data [by its name]")
      ->type_name("NAME=ROLE")
      ->allow_extra_args(false);
  command->add_option("--weight", flags->weights, "Multiply a map's squared error [1]")
      ->type_name("NAME=NUMBER")
      ->allow_extra_args(false);
  command->add_flag("--resample", flags->resample, "Enlarge maps of different sizes to the largest");
  command->add_option("--seed", flags->seed, "The same seed gives the same file")->capture_default_str();
  flags->device.addTo(*command);
  command->add_flag("--json", flags->json, "Print the result as JSON");
  addForceFlag(*command, flags->force);
  command->callback([flags] { runCompress(*flags); });
}

}  // namespace minidxnn::cli
