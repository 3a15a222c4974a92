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
  DeviceFlags device{"cpu"};  // A GPU takes longer to start than most textures take to decode.
};

/// A map is named after its original, which a lossy copy must not replace.
void requireNotAnOriginal(const std::filesystem::path& file, const Texture& texture) {
  if (!isForeignImage(file)) return;
  try {
    const Image image = Image::load(file);
    if (image.width() != texture.width() || image.height() != texture.height()) return;
  } catch (const FileError&) {
    return;
  }
  throw FileError(fmt::format("{}: may be the original, so it is not replaced; name another folder, or delete it",
                              printable(file)));
}

void runDecompress(const DecompressFlags& flags) {
  const Texture texture = Texture::load(flags.input);
  if (flags.mip >= texture.mips()) {
    throw FileError(
        fmt::format("{}: has no mip {}; its last is {}", printable(flags.input), flags.mip, texture.mips() - 1));
  }
  const Device device = flags.device.open();
  createFolder(flags.folder);
  std::vector<std::filesystem::path> files;
  for (const TextureMap& map : texture.maps()) {
    files.push_back(mapFileIn(flags.folder, map.name, map.type));
    requireNotAnInput(files.back(), {flags.input});
    Texture::checkWritable(files.back());
    requireNotAnOriginal(files.back(), texture);
  }

  noteFallback(device);
  const std::vector<Image> images = TextureDecoder(device, texture).decode(flags.mip);
  for (std::size_t index = 0; index < images.size(); ++index) {
    images[index].save(files[index]);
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
  command->callback([flags] { runDecompress(*flags); });
}

}  // namespace minidxnn::cli
