#include "texture/filtered/file.hpp"

#include "decoder/bytes.hpp"
#include "decoder/filtered_layout.hpp"
#include "texture/texture_data.hpp"
#include "texture/texture_file.hpp"

namespace minidxnn::filtered {
namespace {

TextureDescription descriptionOf(const Outline& outline) {
  return {kProfileName, outline.width, outline.height, outline.mips, outline.maps, /*withOutputs=*/true, outline.edge};
}

/// They have no bytes yet. In this order each is aligned to its elements.
std::vector<Tensor> tensorsOf(const Outline& outline) {
  std::size_t blocks = 0;
  for (const int shift : outline.shifts) {
    const decoder::LatentShape shape(outline.width, outline.height, outline.mips > 1, shift);
    blocks += shape.blocksBefore(shape.levels());
  }
  return {{"latents", TensorType::U8, {blocks * decoder::kBc1Bytes}, {}},
          {"channels", TensorType::F32, {curvesOf(outline.maps).size() / kCurveFields, kCurveFields}, {}},
          {"layers", TensorType::F16, {decoder::filteredParameterCount(outline.outputs)}, {}},
          {"layout", TensorType::U8, {decoder::kFilteredLayoutBytes}, {}}};
}

/// A trainer's row starts with its bias, but a file has the biases after all the weights.
void appendLayer(std::span<const float> rows, std::size_t rowLength, std::vector<std::uint16_t>& halves) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i % rowLength != 0) halves.push_back(decoder::halfOfFloat(rows[i]));
  }
  for (std::size_t i = 0; i < rows.size(); i += rowLength) halves.push_back(decoder::halfOfFloat(rows[i]));
}

}  // namespace

std::uint64_t fileSize(const Outline& outline) { return textureFileSize(descriptionOf(outline), tensorsOf(outline)); }

Texture packFiltered(const Outline& outline, std::span<const float> network, std::span<const std::uint64_t> blocks) {
  const std::vector<float> curves = curvesOf(outline.maps);
  std::vector<std::uint16_t> halves;
  appendLayer(network.first(kFirstOutputWeight), kFirstHidden, halves);
  appendLayer(network.subspan(kFirstOutputWeight, outline.outputs * kFeatures), kFeatures, halves);
  std::vector<std::uint8_t> layout(outline.shifts.begin(), outline.shifts.end());
  layout.push_back(static_cast<std::uint8_t>(outline.outputs));

  std::vector<Tensor> tensors = tensorsOf(outline);
  tensors[0].bytes = std::as_bytes(blocks);
  tensors[1].bytes = std::as_bytes(std::span(curves));
  tensors[2].bytes = std::as_bytes(std::span(halves));
  tensors[3].bytes = std::as_bytes(std::span(layout));
  return makeTexture(descriptionOf(outline), std::move(tensors));
}

Parts::Parts(const Texture& texture) {
  const std::span<const std::byte> layout = texture.data().tensor("layout");
  std::span<const std::byte> blocks = texture.data().tensor("latents");
  for (int index = 0; index < kTextures; ++index) {
    shifts[index] = static_cast<int>(layout[index]);
    const decoder::LatentShape shape(texture.width(), texture.height(), texture.mips() > 1, shifts[index]);
    GpuImage& image = latents[index];
    image = {GpuFormat::Bc1, false, static_cast<int>(shape.width(0)), static_cast<int>(shape.height(0))};
    for (std::uint32_t level = 0; level < shape.levels(); ++level) {
      const std::span<const std::byte> mip = blocks.first(std::size_t{decoder::kBc1Bytes} * shape.blocks(level));
      image.mips.emplace_back(mip.begin(), mip.end());
      blocks = blocks.subspan(mip.size());
    }
  }

  const auto* halves = reinterpret_cast<const std::uint8_t*>(texture.data().tensor("layers").data());
  std::size_t taken = 0;
  const auto take = [&](int count) {
    std::vector<float> values(count);
    for (float& value : values) value = decoder::floatOfHalf(decoder::load<std::uint16_t>(halves, taken++));
    return values;
  };
  const int outputs = static_cast<int>(layout[kTextures]);
  hidden = {{kHidden, kLatents}, take(kHidden * kLatents), take(kHidden)};
  last = {{outputs, kLatents + kHidden}, take(outputs * (kLatents + kHidden)), take(outputs)};
}

}  // namespace minidxnn::filtered
