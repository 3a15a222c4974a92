#include <fmt/ranges.h>

#include <memory>

#include "commands.hpp"
#include "map_files.hpp"
#include "minidxnn/config_json.hpp"
#include "texture_text.hpp"

namespace minidxnn::cli {
namespace {

// In the order of the enums.
const std::vector<std::string> kTapsNames{"nearest", "bilinear", "2x2", "3x3"};
const std::vector<std::string> kSampleTypeNames{"uint8", "uint16", "float32"};
const std::vector<std::string> kConventionNames{"unknown", "opengl", "directx"};

struct Layers {
  explicit Layers(const Model& model) : widths{model.layerShape(0).columns} {
    for (int layer = 0; layer < model.layerCount(); ++layer) {
      multiplyAdds += model.layerShape(layer).columns * model.layerShape(layer).rows;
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
  if (map.premultiplied) json["premultiplied"] = true;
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
  if (map.premultiplied) text += ", premultiplied";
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

/// Its kind, and the settings that are not lists.
std::string describeEncoding(const nlohmann::ordered_json& encoding) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : encoding.items()) {
    if (name == "kind" || value.is_array()) continue;
    const std::string text = value.is_number_float() ? fmt::format("{:g}", value.get<double>()) : value.dump();
    settings.push_back(fmt::format("{} {}", name, value.is_string() ? value.get<std::string>() : text));
  }
  const std::string kind = encoding.at("kind");
  return settings.empty() ? kind : fmt::format("{} ({})", kind, fmt::join(settings, ", "));
}

void printModel(const Model& model, bool asJson) {
  const ModelConfig& config = model.config();
  const Layers layers(model);
  const auto encoding = nlohmann::ordered_json::parse(formatModelConfig(config)).at("encoding");
  if (asJson) {
    const nlohmann::ordered_json json{{"kind", "model"},
                                      {"inputs", config.inputs},
                                      {"outputs", config.outputs},
                                      {"encoding", encoding.at("kind")},
                                      {"encoding_config", encoding},
                                      {"layers", layers.widths},
                                      {"skip_layer", config.skipLayer},
                                      {"bias", config.bias},
                                      {"multiply_adds", layers.multiplyAdds},
                                      {"parameters", model.parameters().size()}};
    fmt::print("{}\n", json.dump(2));
    return;
  }
  fmt::print("model     {} inputs, {} outputs, {} parameters\nencoding  {}\n", config.inputs, config.outputs,
             model.parameters().size(), describeEncoding(encoding));
  for (const auto& part : encoding.value("parts", nlohmann::ordered_json::array())) {
    const int first = part.at("first_input");
    const int inputs = part.at("inputs");
    fmt::print("part      {}{}\n", describeEncoding(part.at("encoding")),
               inputs == 0 ? "" : fmt::format(", of inputs {} to {}", first, first + inputs - 1));
  }
  fmt::print("layers    {}, {} biases: {} multiply-adds for a sample\n", fmt::join(layers.widths, "-"),
             config.bias ? "with" : "without", layers.multiplyAdds);
  if (config.skipLayer > 0) fmt::print("skip      layer {} reads the encoded input again\n", config.skipLayer);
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
