#include "texture/texture_data.hpp"

#include "model/formulas.hpp"
#include "support/rounding.hpp"

namespace minidxnn {
namespace {

Model layersAlone(const ModelLayout& layout, std::span<const float> parameters) {
  ModelConfig config = layout.config;
  config.inputs = layout.encoding.width;
  config.encoding = NoEncoding{};
  std::vector<float> rounded(parameters.begin(), parameters.end());
  for (float& value : rounded) value = fromHalf(toHalf(value));
  return {std::move(config), std::move(rounded)};
}

/// Calls visit(grid, the row's first word, its first latent among the encoding's parameters, its number of latents).
template <typename Visit>
void forEachLatentRow(const EncodingLayout& encoding, const Visit& visit) {
  const LatentPacking packing(encoding);
  for (std::size_t index = 0; index < encoding.grids.size(); ++index) {
    const LatentGridLayout& grid = encoding.grids[index];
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
  for (const LatentGridLayout& grid : encoding.grids) {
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

detail::TextureData::TextureData(ModelLayout modelLayout, std::vector<TextureMap> textureMaps,
                                 std::span<const float> layerParameters, std::vector<std::uint32_t> latentWords)
    : layout(std::move(modelLayout)),
      packing(layout.encoding),
      maps(std::move(textureMaps)),
      network(layersAlone(layout, layerParameters)),
      words(std::move(latentWords)) {}

Texture packTexture(const Model& model, std::vector<TextureMap> maps) {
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
  return Texture(std::make_shared<const detail::TextureData>(
      layout, std::move(maps), model.parameters().first(layout.layerParameterCount), std::move(words)));
}

Model unpackTexture(const Texture& texture) {
  ModelConfig config = texture.network().config();
  config.inputs = texture.mips() > 1 ? 3 : 2;
  config.encoding = texture.encoding();
  const ModelLayout layout(config);
  std::vector<float> parameters(texture.network().parameters().begin(), texture.network().parameters().end());
  parameters.resize(layout.parameterCount());

  float* latents = parameters.data() + layout.layerParameterCount;
  const std::uint32_t* words = texture.data().words.data();
  forEachLatentRow(layout.encoding, [&](const LatentGridLayout& grid, std::size_t word, std::size_t first,
                                        std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      latents[first + i] = formulas::latentValue<float>(latentCodeAt(words + word, i, grid.grid.bits), grid.topCode());
    }
  });
  return {std::move(config), std::move(parameters)};
}

}  // namespace minidxnn
