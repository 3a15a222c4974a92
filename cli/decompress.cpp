#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <set>

#include "commands.hpp"
#include "device_flags.hpp"
#include "map_files.hpp"
#include "minidxnn/blocks.hpp"
#include "minidxnn/build.hpp"
#include "texture_text.hpp"

namespace minidxnn::cli {
namespace {

/// In the order of Blocks.
const std::vector<std::string> kBlocksNames{"auto", "bc7", "bc1", "plain"};

struct DecompressFlags {
  std::string input;
  std::string folder;
  std::string format = "png";
  std::vector<std::string> blocks;
  int mip = 0;
  bool allMips = false;
  bool force = false;
  DeviceFlags device{"cpu"};  // A GPU takes longer to start than most textures take to decode.
};

/// What --blocks says of each map. One that is named has its own, wherever that flag stands.
std::vector<GpuLayout> layoutsOf(const Texture& texture, const DecompressFlags& flags) {
  Blocks general = Blocks::Auto;
  std::vector<std::optional<Blocks>> own(texture.maps().size());
  for (const std::string& text : flags.blocks) {
    const std::size_t equals = text.rfind('=');
    const std::string value = text.substr(equals == std::string::npos ? 0 : equals + 1);
    const auto found = std::find(kBlocksNames.begin(), kBlocksNames.end(), value);
    if (found == kBlocksNames.end()) {
      throw CLI::ValidationError("--blocks", fmt::format("{} is not one of {}", value, fmt::join(kBlocksNames, ", ")));
    }
    const TextureMap* map = equals == std::string::npos ? nullptr : mapNamed(texture, text.substr(0, equals));
    if (equals != std::string::npos && map == nullptr) {
      throw CLI::ValidationError("--blocks", fmt::format("the texture has no map \"{}\"", text.substr(0, equals)));
    }
    (map != nullptr ? own[map - texture.maps().data()].emplace() : general) =
        static_cast<Blocks>(found - kBlocksNames.begin());
  }
  std::vector<GpuLayout> layouts;
  for (std::size_t map = 0; map < own.size(); ++map) {
    layouts.push_back(gpuLayoutOf(texture, map, own[map].value_or(general)));
  }
  return layouts;
}

/// Finds what would stop the files from being written, before any is.
void checkImageFiles(std::span<const std::filesystem::path> files, const DecompressFlags& flags) {
  createFolder(flags.folder);
  std::set<std::filesystem::path> seen;
  for (const std::filesystem::path& file : files) {
    if (!seen.insert(file).second) {
      throw FileError(fmt::format("{}: would hold both a map and another's mip; use --mip instead", printable(file)));
    }
    checkOutput(file, OutputKind::Image, {{flags.input}, flags.force});
  }
}

/// The file of each map, for the mip that is this many after the first.
std::vector<std::filesystem::path> imageFilesOf(const Texture& texture, int level, const DecompressFlags& flags) {
  const std::string ending = level == 0 ? "" : fmt::format("_mip{}", level);
  std::vector<std::filesystem::path> files;
  for (const TextureMap& map : texture.maps()) files.push_back(mapFileIn(flags.folder, map.name + ending, map.type));
  return files;
}

/// What an earlier run has left of these maps, other than the files of the first mip: their mips, and the other format.
std::set<std::filesystem::path> earlierImages(const Texture& texture, const DecompressFlags& flags) {
  const std::vector<std::filesystem::path> firsts = imageFilesOf(texture, 0, flags);
  const OutputOptions output{{flags.input}, flags.force};
  std::set<std::filesystem::path> found;
  for (int level = 0; kMaxTextureSize >> level > 0; ++level) {
    for (std::filesystem::path& file : imageFilesOf(texture, level, flags)) {
      for (const char* extension : {".png", ".exr"}) {
        file.replace_extension(extension);
        if (std::ranges::count(firsts, file) == 0 && isEarlierDecodedImage(file, output)) found.insert(file);
      }
    }
  }
  return found;
}

void writeImages(const Device& device, const Texture& texture, const DecompressFlags& flags) {
  // They would pass for the new images or their mips, so each is written again or removed.
  std::set<std::filesystem::path> earlier = earlierImages(texture, flags);
  const auto isWanted = [&](int level, const std::filesystem::path& file) {
    return level == 0 || flags.allMips || earlier.contains(file);
  };
  const int levels = texture.mips() - flags.mip;
  std::vector<std::filesystem::path> wanted;
  for (int level = 0; level < levels; ++level) {
    std::ranges::copy_if(imageFilesOf(texture, level, flags), std::back_inserter(wanted),
                         std::bind_front(isWanted, level));
  }
  checkImageFiles(wanted, flags);

  TextureDecoder decoder(device, texture);
  for (int level = 0; level < levels; ++level) {
    const std::vector<std::filesystem::path> files = imageFilesOf(texture, level, flags);
    std::vector<Image> images;
    for (std::size_t index = 0; index < files.size(); ++index) {
      if (!isWanted(level, files[index])) continue;
      if (images.empty()) images = decoder.decode(flags.mip + level);
      atOwnSize(std::move(images[index]), texture.maps()[index]).save(files[index], {{flags.input}, flags.force});
      fmt::print("{}\n", printable(files[index]));
      earlier.erase(files[index]);
    }
  }
  for (const std::filesystem::path& file : earlier) {
    std::error_code error;
    std::filesystem::remove(file, error);
    if (error)
      throw FileError(fmt::format("{}: is outdated, but cannot be removed: {}", printable(file), error.message()));
    note("removed {}: the texture has no such image now", printable(file));
  }
}

void writeGpuImages(const Device& device, const Texture& texture, const DecompressFlags& flags) {
  const std::vector<GpuLayout> layouts = layoutsOf(texture, flags);
  std::vector<std::filesystem::path> files;
  for (const TextureMap& map : texture.maps()) {
    files.push_back(mapFileIn(flags.folder, map.name, map.type).replace_extension(flags.format));
  }
  checkImageFiles(files, flags);

  const std::vector<GpuImage> images = decodeForGpu(device, texture, layouts, flags.mip);
  const GpuContainer container = flags.format == "dds" ? GpuContainer::Dds : GpuContainer::Ktx2;
  for (std::size_t index = 0; index < images.size(); ++index) {
    images[index].save(files[index], container, {{flags.input}, flags.force});
    fmt::print("{}\n", printable(files[index]));
  }
  const auto uneven = std::find_if(images.begin(), images.end(), [](const GpuImage& image) {
    return nameOf(image.format).starts_with("bc") && (image.width % 4 != 0 || image.height % 4 != 0);
  });
  if (uneven != images.end()) {
    note(
        "{} x {} is not a whole number of 4 x 4 blocks, which Direct3D 11 and WebGL refuse; for those use --blocks "
        "plain",
        uneven->width, uneven->height);
  }
}

void runDecompressScene(const DecompressFlags& flags) {
  if (flags.mip != 0 || flags.allMips || flags.format != "png" || !flags.blocks.empty()) {
    throw CLI::ValidationError("a scene takes no --mip, --all-mips, --format or --blocks: glTF has PNG images");
  }
  for (const auto& file : decompressScene(flags.device.open(), flags.input, flags.folder, flags.force)) {
    fmt::print("{}\n", printable(file));
  }
}

void runDecompress(const DecompressFlags& flags) {
  if (isSceneFile(flags.input)) return runDecompressScene(flags);
  if (flags.format == "png" && !flags.blocks.empty())
    throw CLI::ValidationError("--blocks", "needs --format dds or ktx2");
  const Texture texture = Texture::load(flags.input);
  if (flags.mip >= texture.mips()) {
    throw FileError(
        fmt::format("{}: has no mip {}; its last is {}", printable(flags.input), flags.mip, texture.mips() - 1));
  }
  const Device device = flags.device.open();
  noteFallback(device);
  flags.format == "png" ? writeImages(device, texture, flags) : writeGpuImages(device, texture, flags);
  notePathFailures(device);
}

}  // namespace

void addDecompressCommand(CLI::App& app) {
  const auto flags = std::make_shared<DecompressFlags>();
  CLI::App* command = app.add_subcommand("decompress", "Write each map of a texture as an image, or as BCn for a GPU");
  command->add_option("FILE", flags->input, "A .mdxn texture, or a glTF scene that `build` wrote")->required();
  addOutputOption(*command, flags->folder, "The folder to write into")->required();
  command
      ->add_option("--format", flags->format,
                   "png writes images (OpenEXR for floats); dds and ktx2 write BCn with every mip")
      ->check(CLI::IsMember({"png", "dds", "ktx2"}).description(""))
      ->capture_default_str();
  command->add_option("--blocks", flags->blocks, "For dds and ktx2: auto (by meaning), bc7, bc1 or plain [auto]")
      ->type_name("[NAME=]KIND")
      ->allow_extra_args(false);
  command->add_option("--mip", flags->mip, "The mip to decode, or the first of several")
      ->check(between(0, 1 << 30))
      ->capture_default_str();
  command->add_flag("--all-mips", flags->allMips, "Write the smaller mips too, as NAME_mip1.png and so on");
  flags->device.addTo(*command);
  addForceFlag(*command, flags->force);
  command->callback([flags] { runDecompress(*flags); });
}

}  // namespace minidxnn::cli
