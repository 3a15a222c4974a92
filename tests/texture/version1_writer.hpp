#pragma once

// Writes textures of version 1, which the library only reads.

#include "model/config_json.hpp"
#include "model/formulas.hpp"
#include "model/json_fields.hpp"
#include "texture/texture_data.hpp"
#include "texture/texture_file.hpp"

namespace minidxnn::test {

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
