#include "texture/texture_data.hpp"

#include <cstring>

#include "decoder/profile.hpp"
#include "model/config_json.hpp"
#include "model/formulas.hpp"
#include "model/json_fields.hpp"
#include "support/rounding.hpp"
#include "texture/texture_file.hpp"

namespace minidxnn {
namespace {

template <typename Element>
std::vector<Element> elementsOf(const mdxn_texture& texture, std::string_view tensor) {
  const decoder::Bytes bytes = texture.file.find(tensor)->bytes;
  std::vector<Element> elements(bytes.size() / sizeof(Element));
  std::memcpy(elements.data(), bytes.data(), bytes.size());
  return elements;
}

Model layersAlone(const ModelLayout& layout, const mdxn_texture& texture) {
  ModelConfig config = layout.config;
  config.inputs = layout.encoding.width;
  config.encoding = NoEncoding{};
  std::vector<float> parameters;
  for (const std::uint16_t half : elementsOf<std::uint16_t>(texture, "layers")) parameters.push_back(fromHalf(half));
  return {std::move(config), std::move(parameters)};
}

/// The tensors have no bytes yet. In this order each is aligned to its elements.
TensorFileContents version1Contents(const ModelLayout& layout, std::span<const TextureMap> maps) {
  const Json config{{"model", toJson(layout.config)}, {"maps", mapsAsJson(maps, /*withOutputs=*/true)}};
  return {"texture",
          config.dump(),
          {{"latents", TensorType::U8, {LatentPacking(layout.encoding).wordCount * sizeof(std::uint32_t)}, {}},
           {"channels", TensorType::F32, {curvesOf(maps).size() / kCurveFields, kCurveFields}, {}},
           {"layers", TensorType::F16, {layout.layerParameterCount}, {}}}};
}

/// Calls visit(grid, the row's first word, its first latent among the encoding's parameters, its number of latents).
template <typename Visit>
void forEachLatentRow(const EncodingLayout& encoding, const Visit& visit) {
  const LatentPacking packing(encoding);
  for (std::size_t index = 0; index < encoding.latentGrids().size(); ++index) {
    const LatentGridLayout& grid = encoding.latentGrids()[index];
    std::size_t firstLatent = grid.offset;
    for (const PackedLatentTable& table : packing.tables[index]) {
      const std::size_t count = static_cast<std::size_t>(table.cellsX) * grid.grid.features;
      for (std::size_t y = 0; y < static_cast<std::size_t>(table.cellsY); ++y, firstLatent += count) {
        visit(grid, table.firstWord + y * table.wordsPerRow, firstLatent, count);
      }
    }
  }
}

}  // namespace

LatentPacking::LatentPacking(const EncodingLayout& encoding) {
  for (const LatentGridLayout& grid : encoding.latentGrids()) {
    tables.emplace_back();
    for (const LatentTable& table : grid.tables) {
      const auto wordsPerRow =
          static_cast<std::uint32_t>(divideUp(table.cellsX * grid.grid.features * grid.grid.bits, 32));
      tables.back().push_back({table.cellsX, table.cellsY, static_cast<std::uint32_t>(wordCount), wordsPerRow});
      wordCount += std::size_t{wordsPerRow} * table.cellsY;
    }
  }
  ++wordCount;
}

Version1Texture::Version1Texture(const mdxn_texture& texture)
    : layout(modelConfigFromJson(member(parseJson(texture.file.config), "model"))),
      packing(layout.encoding),
      network(layersAlone(layout, texture)),
      words(elementsOf<std::uint32_t>(texture, "latents")) {}

std::uint64_t textureFileSize(const ModelLayout& layout, std::span<const TextureMap> maps) {
  return tensorFileSize(version1Contents(layout, maps));
}

Texture packTexture(const Model& model, const std::vector<TextureMap>& maps) {
  const ModelLayout layout(model.config());
  const std::span<const float> latents = model.encodingParameters();
  std::vector<std::uint32_t> words(LatentPacking(layout.encoding).wordCount);
  forEachLatentRow(
      layout.encoding, [&](const LatentGridLayout& grid, std::size_t word, std::size_t first, std::size_t count) {
        for (std::size_t i = 0; i < count; ++i) {
          const std::size_t bit = i * grid.grid.bits;
          const auto code = static_cast<std::uint32_t>(formulas::latentCode<float>(latents[first + i], grid.topCode()));
          const std::uint64_t shifted = std::uint64_t{code} << bit % 32;
          words[word + bit / 32] |= static_cast<std::uint32_t>(shifted);
          words[word + bit / 32 + 1] |= static_cast<std::uint32_t>(shifted >> 32);
        }
      });
  const std::vector<float> curves = curvesOf(maps);
  std::vector<std::uint16_t> layers;
  for (const float value : model.parameters().first(layout.layerParameterCount)) layers.push_back(toHalf(value));

  TensorFileContents contents = version1Contents(layout, maps);
  contents.tensors[0].bytes = std::as_bytes(std::span(words));
  contents.tensors[1].bytes = std::as_bytes(std::span(curves));
  contents.tensors[2].bytes = std::as_bytes(std::span(layers));
  return Texture::fromBytes(tensorFileBytes(contents));
}

Model unpackTexture(const Texture& texture) {
  ModelConfig config = texture.network().config();
  config.inputs = texture.mips() > 1 ? 3 : 2;
  config.encoding = texture.encoding();
  const ModelLayout layout(config);
  std::vector<float> parameters(texture.network().parameters().begin(), texture.network().parameters().end());
  parameters.resize(layout.parameterCount());

  float* latents = parameters.data() + layout.layerParameterCount;
  const std::uint32_t* words = texture.data().version1().words.data();
  forEachLatentRow(layout.encoding, [&](const LatentGridLayout& grid, std::size_t word, std::size_t first,
                                        std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      latents[first + i] = formulas::latentValue<float>(latentCodeAt(words + word, i, grid.grid.bits), grid.topCode());
    }
  });
  return {std::move(config), std::move(parameters)};
}

}  // namespace minidxnn
