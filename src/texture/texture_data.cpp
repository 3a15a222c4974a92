#include "texture/texture_data.hpp"

#include <algorithm>
#include <cstring>

#include "decoder/profile.hpp"
#include "model/config_json.hpp"
#include "model/json_fields.hpp"
#include "support/rounding.hpp"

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

bool hasDeepMaps(const Texture& texture) {
  return std::ranges::any_of(texture.maps(), [](const TextureMap& map) { return map.type != SampleType::Uint8; });
}

}  // namespace minidxnn
