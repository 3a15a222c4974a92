#pragma once

#include <algorithm>
#include <vector>

#include "common/options.hpp"
#include "minidxnn/image.hpp"
#include "minidxnn/network.hpp"

namespace ex {

/// From 0 at the first pixel to 1 at the last, rounded to fp16 as a shader's input is.
inline float pixelCoordinate(int pixel, int size) {
  return minidxnn::fromHalf(minidxnn::toHalf(static_cast<float>(pixel) / static_cast<float>(std::max(size - 1, 1))));
}

/// An 8-bit image of the first `channels` outputs of a minidxnn::Network or a ShaderNetwork.
template <typename AnyNetwork>
minidxnn::Image render(AnyNetwork network, int width, int height, int channels) {
  minidxnn::Image image(width, height, channels, minidxnn::SampleType::Uint8);
  std::vector<float> us(width);
  for (int x = 0; x < width; ++x) us[x] = pixelCoordinate(x, width);

  // A batch is a band of rows: enough to fill a GPU, but little memory.
  const int bandHeight = std::max((1 << 18) / width, 1);
  const std::size_t outputCount = network.config().outputs;
  std::vector<float> inputs, outputs, row(static_cast<std::size_t>(width) * channels);
  for (int top = 0; top < height; top += bandHeight) {
    const int bottom = std::min(top + bandHeight, height);
    inputs.clear();
    for (int y = top; y < bottom; ++y) {
      const float v = pixelCoordinate(y, height);
      for (const float u : us) inputs.insert(inputs.end(), {u, v});
    }
    outputs.resize(inputs.size() / 2 * outputCount);
    network.infer(inputs, outputs);

    const float* pixel = outputs.data();
    for (int y = top; y < bottom; ++y) {
      for (int x = 0; x < width; ++x, pixel += outputCount) std::copy_n(pixel, channels, &row[x * channels]);
      image.setRow(y, row);
    }
  }
  return image;
}

/// The same on `device`, or without one through the shader source.
minidxnn::Image renderOn(const std::optional<minidxnn::Device>& device, const Options& options,
                         const minidxnn::Model& model, int width, int height, int channels);

/// Writes the model if the options name a file for it, and the image. That is PNG if it has colour or is so named, and
/// otherwise binary PGM.
void saveResults(const Options& options, const minidxnn::Model& model, const minidxnn::Image& image);

}  // namespace ex
