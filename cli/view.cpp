#include <memory>

#include "commands.hpp"
#include "device_flags.hpp"
#include "map_files.hpp"
#include "map_flags.hpp"
#include "minidxnn/viewer.hpp"
#include "originals.hpp"

namespace minidxnn::cli {
namespace {

struct ViewFlags {
  std::string texture;
  MapFlags maps;
  std::string page;
  bool resample = false;
  bool force = false;
  DeviceFlags device{"cpu"};
};

void runView(const ViewFlags& flags, bool hasOriginals) {
  const std::filesystem::path input = flags.texture;
  const Texture texture = Texture::load(input);
  std::vector<MapFile> files = hasOriginals ? flags.maps.find() : std::vector<MapFile>();
  matchOriginals(texture, files);
  OutputOptions output{pathsOf(files), flags.force};
  output.sources.insert(output.sources.begin(), input);
  std::filesystem::path page = flags.page;
  if (page.empty()) page = std::filesystem::path(input).replace_extension(".html");
  checkOutput(page, OutputKind::Viewer, output);
  std::vector<SourceMap> maps = hasOriginals ? flags.maps.load(files) : std::vector<SourceMap>();
  if (flags.resample) resampleOriginals(texture, maps);

  const Device device = flags.device.open();
  noteFallback(device);
  writeViewer(device, texture, maps, printable(input.filename()), page, output);
  fmt::print("{}\n", printable(page));
}

}  // namespace

void addViewCommand(CLI::App& app) {
  const auto flags = std::make_shared<ViewFlags>();
  CLI::App* command = app.add_subcommand("view", "Write a page that shows a texture, lit, in any browser");
  command->add_option("FILE", flags->texture, "A .mdxn texture")->required();
  flags->maps.addTo(*command, "The original maps, or their folder, to set against it");
  const CLI::Option* originals = command->get_option("MAP")->required(false);
  addOutputOption(*command, flags->page, "The page to write [FILE, ending in .html]");
  command->add_flag("--resample", flags->resample, "Bring the originals to the texture's size, as compress does");
  flags->device.addTo(*command);
  addForceFlag(*command, flags->force);
  command->callback([flags, originals] { runView(*flags, !originals->empty()); });
}

}  // namespace minidxnn::cli
