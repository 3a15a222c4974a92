// A texture as a .mdxn file. docs/texture-format.md specifies it.

#include <array>
#include <cstring>

#include "model/config_json.hpp"
#include "model/json_fields.hpp"
#include "model/tensor_file.hpp"
#include "support/files.hpp"
#include "support/text.hpp"
#include "texture/texture_data.hpp"

namespace minidxnn {
namespace {

constexpr std::array<std::string_view, 3> kRoleNames{"color", "normal", "data"};
constexpr std::array<std::string_view, 3> kSampleTypeNames{"uint8", "uint16", "float32"};
constexpr std::size_t kMaxNameBytes = 255;

/// A row of the tensor "channels".
constexpr std::array kChannelFields{&TextureChannel::scale, &TextureChannel::offset, &TextureChannel::knee,
                                    &TextureChannel::lowest, &TextureChannel::highest};

std::size_t channelCount(std::span<const TextureMap> maps) {
  std::size_t count = 0;
  for (const TextureMap& map : maps) count += map.channels.size();
  return count;
}

bool isPlainName(const std::string& name) {
  const auto forbidden = [](unsigned char c) { return c < 0x20 || c == 0x7F || c == '/' || c == '\\'; };
  return !name.empty() && name.size() <= kMaxNameBytes && std::none_of(name.begin(), name.end(), forbidden) &&
         isUtf8(name);
}

bool sameButForCase(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [&](char x, char y) { return lower(x) == lower(y); });
}

/// The tensors, without their bytes: latents, channels, layers. In this order each is aligned to its elements.
std::vector<Tensor> textureTensors(const ModelLayout& layout, std::span<const TextureMap> maps) {
  return {{"latents", TensorType::U8, {LatentPacking(layout.encoding).wordCount * sizeof(std::uint32_t)}, {}},
          {"channels", TensorType::F32, {channelCount(maps), kChannelFields.size()}, {}},
          {"layers", TensorType::F16, {layout.layerParameterCount}, {}}};
}

TensorFileContents contentsWithoutBytes(const ModelLayout& layout, std::span<const TextureMap> maps) {
  Json config{{"model", toJson(layout.config)}, {"maps", Json::array()}};
  for (const TextureMap& map : maps) {
    Json outputs = Json::array();
    for (const TextureChannel& channel : map.channels) outputs.push_back(channel.output);
    config["maps"].push_back({{"name", map.name},
                              {"role", kRoleNames.at(static_cast<std::size_t>(map.role))},
                              {"type", kSampleTypeNames.at(static_cast<std::size_t>(map.type))},
                              {"outputs", outputs}});
  }
  return {"texture", config.dump(), textureTensors(layout, maps)};
}

ModelLayout textureLayoutFrom(const Json& config) {
  ModelLayout layout(modelConfigFromJson(member(config, "model")));
  const ModelConfig& model = layout.config;
  require(layout.encoding.kind == EncodingKind::Latent && model.bias && model.hiddenActivation == kTextureActivation &&
              model.outputActivation == Activation::Identity,
          "its model is not of the kind that textures use");
  require(std::max(layout.encoding.imageWidth, layout.encoding.imageHeight) <= kMaxTextureSize,
          "a side is longer than {}", kMaxTextureSize);
  return layout;
}

std::vector<TextureMap> mapsFrom(const Json& config, int outputs) {
  std::vector<TextureMap> maps;
  for (const Json& entry : field<std::vector<Json>>(config, "maps")) {
    maps.push_back({field<std::string>(entry, "name"), enumField<MapRole>(entry, "role", kRoleNames),
                    enumField<SampleType>(entry, "type", kSampleTypeNames)});
    for (const int output : field<std::vector<int>>(entry, "outputs")) {
      requireRange("a channel's output", output, -1, outputs - 1);
      maps.back().channels.push_back({.output = output});
    }
  }
  requireValidMaps(maps);
  return maps;
}

template <typename Element>
std::vector<Element> elementsOf(const TensorFile& file, const Tensor& expected) {
  const std::span<const std::byte> bytes = file.tensor(expected.name, expected.type, expected.shape);
  std::vector<Element> elements(bytes.size() / sizeof(Element));
  std::memcpy(elements.data(), bytes.data(), bytes.size());
  return elements;
}

void readChannelFields(std::span<const float> stored, std::vector<TextureMap>& maps) {
  auto next = stored.begin();
  for (TextureMap& map : maps) {
    for (TextureChannel& channel : map.channels) {
      for (const auto each : kChannelFields) {
        require(std::isfinite(*next), "tensor channels holds infinity or NaN");
        channel.*each = *next++;
      }
      require(channel.knee >= 0 && channel.lowest <= channel.highest, "a channel's knee or range is negative");
    }
  }
}

std::vector<float> finiteFloatsOf(std::span<const std::uint16_t> halves) {
  std::vector<float> values;
  for (const std::uint16_t half : halves) {
    values.push_back(fromHalf(half));
    require(std::isfinite(values.back()), "tensor layers holds infinity or NaN");
  }
  return values;
}

}  // namespace

void requireValidMaps(std::span<const TextureMap> maps) {
  require(!maps.empty(), "a texture needs at least one map");
  require(channelCount(maps) <= kMaxTextureChannels,
          "the maps have {} channels, but a texture holds at most {}; split them into several textures",
          channelCount(maps), kMaxTextureChannels);
  for (std::size_t index = 0; index < maps.size(); ++index) {
    const TextureMap& map = maps[index];
    require(isPlainName(map.name),
            "the name of map {} must be 1 to {} bytes of UTF-8 with no slash, backslash or control character",
            index + 1, kMaxNameBytes);
    requireRange("the number of channels in a map", map.channels.size(), 1, 4);
    requireRange("a map's role", static_cast<int>(map.role), 0, static_cast<int>(MapRole::Data));
    for (const TextureMap& earlier : maps.first(index)) {
      require(!sameButForCase(earlier.name, map.name), "two maps are named \"{}\"; rename one", map.name);
    }
  }
}

std::uint64_t textureFileSize(const ModelLayout& layout, std::span<const TextureMap> maps) {
  return tensorFileSize(contentsWithoutBytes(layout, maps));
}

std::uint64_t Texture::fileSize() const { return textureFileSize(data_->layout, maps()); }

bool Texture::recognizes(const std::filesystem::path& path) { return TensorFile(path).contents().kind == "texture"; }

void Texture::save(const std::filesystem::path& path, const OutputOptions& output) const {
  std::vector<std::string> names;
  for (const TextureMap& map : maps()) names.push_back(map.name);
  checkWritable(path, output, names);

  std::vector<float> channels;
  for (const TextureMap& map : maps()) {
    for (const TextureChannel& channel : map.channels) {
      for (const auto each : kChannelFields) channels.push_back(channel.*each);
    }
  }
  std::vector<std::uint16_t> layers;
  for (const float value : network().parameters()) layers.push_back(toHalf(value));

  TensorFileContents contents = contentsWithoutBytes(data_->layout, maps());
  contents.tensors[0].bytes = std::as_bytes(std::span(data_->words));
  contents.tensors[1].bytes = std::as_bytes(std::span(channels));
  contents.tensors[2].bytes = std::as_bytes(std::span(layers));
  writeTensorFile(path, contents, output);
}

Texture Texture::load(const std::filesystem::path& path) {
  const TensorFile file(path);
  if (file.contents().kind != "texture") file.fail(fmt::format("holds a {:.40}, not a texture", file.contents().kind));
  try {
    const Json config = parseJson(file.contents().config);
    ModelLayout layout = textureLayoutFrom(config);
    std::vector<TextureMap> maps = mapsFrom(config, layout.config.outputs);
    const std::vector<Tensor> tensors = textureTensors(layout, maps);
    readChannelFields(elementsOf<float>(file, tensors[1]), maps);
    return Texture(std::make_shared<const detail::TextureData>(
        std::move(layout), std::move(maps), finiteFloatsOf(elementsOf<std::uint16_t>(file, tensors[2])),
        elementsOf<std::uint32_t>(file, tensors[0])));
  } catch (const ArgumentError& error) {
    file.fail(fmt::format("is not a valid texture: {}", error.what()));
  }
}

}  // namespace minidxnn
