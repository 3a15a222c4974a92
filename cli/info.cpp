#include <fmt/ranges.h>

#include <memory>

#include "commands.hpp"
#include "map_files.hpp"
#include "texture_text.hpp"

namespace minidxnn::cli {
namespace {

// In the order of the enums and of the variant.
const std::vector<std::string> kTapsNames{"nearest", "bilinear", "2x2", "3x3"};
const std::vector<std::string> kSampleTypeNames{"uint8", "uint16", "float32"};
const std::vector<std::string> kEncodingNames{"none", "positional", "dense_grid", "hash_grid", "quantized_grid"};

struct Layers {
  explicit Layers(const Model& model) : widths{model.layerShape(0).columns} {
    for (int layer = 0; layer < model.layerCount(); ++layer) {
      multiplyAdds += widths.back() * model.layerShape(layer).rows;
      widths.push_back(model.layerShape(layer).rows);
    }
  }

  std::vector<int> widths;
  int multiplyAdds = 0;
};

std::ptrdiff_t constantChannels(const TextureMap& map) {
  return std::count_if(map.channels.begin(), map.channels.end(),
                       [](const TextureChannel& channel) { return channel.output < 0; });
}

void printTextureAsJson(const Texture& texture) {
  const Layers layers(texture.network());
  nlohmann::ordered_json json{{"kind", "texture"}};
  json.update(sizeAsJson(texture));
  json.update({{"edge", nameIn(kEdgeNames, texture.encoding().edge)},
               {"layers", layers.widths},
               {"multiply_adds", layers.multiplyAdds},
               {"grids", nlohmann::ordered_json::array()}});
  for (const LatentGrid& grid : texture.encoding().grids) {
    json["grids"].push_back({{"cell_size", grid.cellSize},
                             {"features", grid.features},
                             {"bits", grid.bits},
                             {"taps", nameIn(kTapsNames, grid.taps)},
                             {"mips_per_table", grid.mipsPerTable}});
  }
  for (const TextureMap& map : texture.maps()) {
    json["maps"].push_back({{"name", map.name},
                            {"role", nameIn(kRoleNames, map.role)},
                            {"type", nameIn(kSampleTypeNames, map.type)},
                            {"channels", map.channels.size()},
                            {"constant_channels", constantChannels(map)}});
  }
  fmt::print("{}\n", json.dump(2));
}

void printTexture(const Texture& texture) {
  fmt::print("texture  {}\nedges    {}\n", describeSize(texture), nameIn(kEdgeNames, texture.encoding().edge));
  for (const TextureMap& map : texture.maps()) {
    const std::ptrdiff_t constants = constantChannels(map);
    fmt::print("map      {}: {}, {}{}\n", map.name, describeSamples(map.type, map.channels.size()),
               nameIn(kRoleNames, map.role), constants == 0 ? "" : fmt::format(", {} constant", constants));
  }
  for (const LatentGrid& grid : texture.encoding().grids) {
    fmt::print("grid     cell size {}, features {}, bits {}, taps {}, mips per table {}\n", grid.cellSize,
               grid.features, grid.bits, nameIn(kTapsNames, grid.taps), grid.mipsPerTable);
  }
  const Layers layers(texture.network());
  fmt::print("layers   {}: {} multiply-adds for a texel\n", fmt::join(layers.widths, "-"), layers.multiplyAdds);
}

void printModel(const Model& model, bool asJson) {
  const ModelConfig& config = model.config();
  const Layers layers(model);
  const std::string& encoding = nameIn(kEncodingNames, config.encoding.index());
  if (asJson) {
    const nlohmann::ordered_json json{{"kind", "model"},
                                      {"inputs", config.inputs},
                                      {"outputs", config.outputs},
                                      {"encoding", encoding},
                                      {"layers", layers.widths},
                                      {"bias", config.bias},
                                      {"multiply_adds", layers.multiplyAdds},
                                      {"parameters", model.parameters().size()}};
    fmt::print("{}\n", json.dump(2));
    return;
  }
  fmt::print("model     {} inputs, {} outputs, {} parameters\nencoding  {}\n", config.inputs, config.outputs,
             model.parameters().size(), encoding);
  fmt::print("layers    {}, {} biases: {} multiply-adds for a sample\n", fmt::join(layers.widths, "-"),
             config.bias ? "with" : "without", layers.multiplyAdds);
}

void runInfo(const std::filesystem::path& path, bool asJson) {
  if (!holdsTexture(path)) return printModel(Model::load(path), asJson);
  const Texture texture = Texture::load(path);
  asJson ? printTextureAsJson(texture) : printTexture(texture);
}

}  // namespace

void addInfoCommand(CLI::App& app) {
  const auto path = std::make_shared<std::string>();
  CLI::App* command = app.add_subcommand("info", "Check a texture or a model, and describe it");
  command->add_option("FILE", *path, "A .mdxn model, checkpoint or texture, or a .bin model")->required();
  const CLI::Option* json = command->add_flag("--json")->description("Print JSON");
  command->callback([path, json] { runInfo(*path, json->count() > 0); });
}

}  // namespace minidxnn::cli
