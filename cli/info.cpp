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
const std::vector<std::string> kConventionNames{"unknown", "opengl", "directx"};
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

std::vector<std::string> meaningsOf(const TextureMap& map) {
  std::vector<std::string> names;
  for (const TextureChannel& channel : map.channels)
    names.emplace_back(mdxn_meaning_name(static_cast<mdxn_meaning>(channel.meaning)));
  return names;
}

nlohmann::ordered_json mapAsJson(const TextureMap& map, const mdxn_map& stored) {
  nlohmann::ordered_json json{{"name", map.name},
                              {"role", nameIn(kRoleNames, map.role)},
                              {"type", nameIn(kSampleTypeNames, map.type)},
                              {"width", stored.width},
                              {"height", stored.height},
                              {"channels", map.channels.size()},
                              {"constant_channels", constantChannels(map)},
                              {"meanings", meaningsOf(map)}};
  if (map.role == MapRole::Normal) json["normals"] = nameIn(kConventionNames, map.normals);
  if (map.cutoff > 0) json["cutoff"] = map.cutoff;
  return json;
}

/// A profile fixes these, but each texture of version 1 chose its own.
nlohmann::ordered_json version1AsJson(const Texture& texture) {
  nlohmann::ordered_json json{{"layers", Layers(texture.network()).widths}, {"grids", nlohmann::ordered_json::array()}};
  for (const LatentGrid& grid : texture.encoding().grids) {
    json["grids"].push_back({{"cell_size", grid.cellSize},
                             {"features", grid.features},
                             {"bits", grid.bits},
                             {"taps", nameIn(kTapsNames, grid.taps)},
                             {"mips_per_table", grid.mipsPerTable}});
  }
  return json;
}

void printTextureAsJson(const Texture& texture) {
  const mdxn_info& info = *mdxn_describe(texture.handle());
  nlohmann::ordered_json json{
      {"kind", "texture"}, {"version", info.version}, {"profile", info.profile}, {"exact", info.exact != 0}};
  json.update(sizeAsJson(texture));
  json["edge"] = nameIn(kEdgeNames, texture.edge());
  json["multiply_adds"] = info.multiply_adds;
  if (info.version == 1) json.update(version1AsJson(texture));
  for (std::size_t index = 0; index < info.map_count; ++index) {
    json["maps"].push_back(mapAsJson(texture.maps()[index], info.maps[index]));
  }
  fmt::print("{}\n", json.dump(2));
}

std::string describeMap(const TextureMap& map) {
  std::string text =
      fmt::format("{}: {}, {}", map.name, describeSamples(map.type, map.channels.size()), nameIn(kRoleNames, map.role));
  if (const std::ptrdiff_t constants = constantChannels(map); constants > 0)
    text += fmt::format(", {} constant", constants);
  if (map.width > 0) text += fmt::format(", {} x {}", map.width, map.height);
  if (map.normals != NormalConvention::Unknown) text += ", " + nameIn(kConventionNames, map.normals);
  if (map.cutoff > 0) text += fmt::format(", cut-off {}", map.cutoff);
  return fmt::format("{} ({})", text, fmt::join(meaningsOf(map), ", "));
}

void printTexture(const Texture& texture) {
  const mdxn_info& info = *mdxn_describe(texture.handle());
  fmt::print("texture  {}\nprofile  {}: {} multiply-adds for a texel{}\n", describeSize(texture), info.profile,
             info.multiply_adds, info.exact != 0 ? ", and the same samples from every decoder" : "");
  for (const TextureMap& map : texture.maps()) fmt::print("map      {}\n", describeMap(map));
  fmt::print("edges    {}\n", nameIn(kEdgeNames, texture.edge()));
  if (info.version != 1) return;
  for (const LatentGrid& grid : texture.encoding().grids) {
    fmt::print("grid     cell size {}, features {}, bits {}, taps {}, mips per table {}\n", grid.cellSize,
               grid.features, grid.bits, nameIn(kTapsNames, grid.taps), grid.mipsPerTable);
  }
  fmt::print("layers   {}\n", fmt::join(Layers(texture.network()).widths, "-"));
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
