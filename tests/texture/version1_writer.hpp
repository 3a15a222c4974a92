#pragma once

// Writes textures of version 1, which the library only reads.

#include "model/config_json.hpp"
#include "model/formulas.hpp"
#include "model/json_fields.hpp"
#include "texture/texture_data.hpp"
#include "texture/texture_file.hpp"

namespace minidxnn::test {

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

/// The model that decodes the texture.
inline Model unpackTexture(const Texture& texture) {
  ModelConfig config = texture.network().config();
  config.inputs = texture.mips() > 1 ? 3 : 2;
  config.encoding = texture.encoding();
  const ModelLayout layout(config);
  std::vector<float> parameters(texture.network().parameters().begin(), texture.network().parameters().end());
  parameters.resize(layout.parameterCount());

  float* latents = parameters.data() + layout.layerParameterCount;
  const std::uint32_t* words = texture.data().version1().words.data();
  forEachLatentRow(
      layout.encoding, [&](const LatentGridLayout& grid, std::size_t word, std::size_t first, std::size_t count) {
        for (std::size_t i = 0; i < count; ++i) {
          const std::size_t bit = i * grid.grid.bits;
          const std::uint64_t pair = words[word + bit / 32] | std::uint64_t{words[word + bit / 32 + 1]} << 32;
          const auto code = static_cast<std::uint32_t>(pair >> bit % 32) & ((1U << grid.grid.bits) - 1);
          latents[first + i] = formulas::latentValue<float>(code, grid.topCode());
        }
      });
  return {std::move(config), std::move(parameters)};
}

/// Rounds a model's latents to their levels, and its layers to fp16.
inline Texture packTexture(const Model& model, const std::vector<TextureMap>& maps) {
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

  const Json config{{"model", toJson(layout.config)}, {"maps", mapsAsJson(maps, /*withOutputs=*/true)}};
  const auto bytesOf = [](const auto& values) { return std::as_bytes(std::span(values)); };
  return Texture::fromBytes(
      tensorFileBytes({"texture",
                       config.dump(),
                       {{"latents", TensorType::U8, {bytesOf(words).size()}, bytesOf(words)},
                        {"channels", TensorType::F32, {curves.size() / kCurveFields, kCurveFields}, bytesOf(curves)},
                        {"layers", TensorType::F16, {layers.size()}, bytesOf(layers)}}}));
}

}  // namespace minidxnn::test
