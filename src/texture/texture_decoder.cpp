#include "minidxnn/texture.hpp"
#include "support/require.hpp"
#include "texture/texture_data.hpp"

namespace minidxnn {
namespace {

/// Enough to occupy a device, while the outputs stay in the host's caches.
constexpr int kTexelsPerCall = 1 << 17;

void fillInputs(const Texture& texture, int mip, Region rows, std::vector<float>& inputs) {
  const auto width = static_cast<float>(texture.width(mip));
  const auto height = static_cast<float>(texture.height(mip));
  const std::size_t stride = texture.mips() > 1 ? 3 : 2;
  inputs.assign(stride * rows.width * rows.height, static_cast<float>(mip));
  float* input = inputs.data();
  for (int y = rows.y; y < rows.y + rows.height; ++y) {
    for (int x = rows.x; x < rows.x + rows.width; ++x, input += stride) {
      input[0] = (static_cast<float>(x) + 0.5F) / width;
      input[1] = (static_cast<float>(y) + 0.5F) / height;
    }
  }
}

void storeRow(const TextureMap& map, const float* outputs, int outputCount, Image& image, int y) {
  const std::size_t channels = map.channels.size();
  std::vector<float> values(channels * image.width());
  for (std::size_t index = 0; index < channels; ++index) {
    const TextureChannel channel = map.channels[index];
    for (int x = 0; x < image.width(); ++x)
      values[x * channels + index] = channelValue(channel, outputs + x * outputCount);
  }
  image.setRow(y, values);
}

}  // namespace

TextureDecoder::TextureDecoder(const Device& device, Texture texture)
    : texture_(std::move(texture)), network_(device, unpackTexture(texture_)) {}

std::vector<Image> TextureDecoder::decode(int mip) {
  return decode(mip, {0, 0, texture_.width(mip), texture_.height(mip)});
}

std::vector<Image> TextureDecoder::decode(int mip, Region region) {
  requireRange("the region's x", region.x, 0, texture_.width(mip) - 1);
  requireRange("the region's y", region.y, 0, texture_.height(mip) - 1);
  requireRange("the region's width", region.width, 1, texture_.width(mip) - region.x);
  requireRange("the region's height", region.height, 1, texture_.height(mip) - region.y);
  std::vector<Image> images;
  for (const TextureMap& map : texture_.maps()) {
    images.emplace_back(region.width, region.height, static_cast<int>(map.channels.size()), map.type);
  }

  const int outputCount = network_.config().outputs;
  const std::size_t rowOutputs = static_cast<std::size_t>(region.width) * outputCount;
  const int rowsPerCall = kTexelsPerCall / region.width;
  std::vector<float> inputs;
  std::vector<float> outputs;
  for (int first = 0; first < region.height; first += rowsPerCall) {
    const int rows = std::min(rowsPerCall, region.height - first);
    fillInputs(texture_, mip, {region.x, region.y + first, region.width, rows}, inputs);
    outputs.resize(rowOutputs * rows);
    network_.infer(inputs, outputs);
    for (int row = 0; row < rows; ++row) {
      for (std::size_t map = 0; map < images.size(); ++map) {
        storeRow(texture_.maps()[map], &outputs[rowOutputs * row], outputCount, images[map], first + row);
      }
    }
  }
  return images;
}

}  // namespace minidxnn
