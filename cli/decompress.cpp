#include <memory>

#include "commands.hpp"
#include "device_flags.hpp"
#include "map_files.hpp"

namespace minidxnn::cli {
namespace {

struct DecompressFlags {
  std::string input;
  std::string folder;
  int mip = 0;
  bool force = false;
  DeviceFlags device{"cpu"};  // A GPU takes longer to start than most textures take to decode.
};

void runDecompress(const DecompressFlags& flags) {
  const Texture texture = Texture::load(flags.input);
  if (flags.mip >= texture.mips()) {
    throw FileError(
        fmt::format("{}: has no mip {}; its last is {}", printable(flags.input), flags.mip, texture.mips() - 1));
  }
  const Device device = flags.device.open();
  const OutputOptions output{{flags.input}, flags.force};
  createFolder(flags.folder);
  std::vector<std::filesystem::path> files;
  for (const TextureMap& map : texture.maps()) {
    files.push_back(mapFileIn(flags.folder, map.name, map.type));
    checkOutput(files.back(), OutputKind::Image, output);
  }

  noteFallback(device);
  std::vector<Image> images = TextureDecoder(device, texture).decode(flags.mip);
  for (std::size_t index = 0; index < images.size(); ++index) {
    atOwnSize(std::move(images[index]), texture.maps()[index]).save(files[index], output);
    fmt::print("{}\n", printable(files[index]));
  }
}

}  // namespace

void addDecompressCommand(CLI::App& app) {
  const auto flags = std::make_shared<DecompressFlags>();
  CLI::App* command =
      app.add_subcommand("decompress", "Write each map of a texture as a PNG, or an OpenEXR if it is HDR");
  command->add_option("FILE", flags->input, "A .mdxn texture")->required();
  addOutputOption(*command, flags->folder, "The folder to write into")->required();
  command->add_option("--mip", flags->mip, "The mip to decode")
      ->check(CLI::Range(0, 1 << 30).description(""))
      ->capture_default_str();
  flags->device.addWithShaderFlagsTo(*command);
  addForceFlag(*command, flags->force);
  command->callback([flags] { runDecompress(*flags); });
}

}  // namespace minidxnn::cli
