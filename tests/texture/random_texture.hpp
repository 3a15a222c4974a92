#pragma once

#include <random>

#include "texture/version1_writer.hpp"

namespace minidxnn::test {

/// Untrained, with every kind of tap, table, channel and sample type.
inline Texture randomTexture(int width, int height, Edge edge) {
  const int mips = fullMipCount(width, height);
  const std::vector<LatentGrid> grids{{1, 1, 3, Taps::Block3x3, 2},
                                      {2, 2, 5, Taps::Block2x2, 4},
                                      {4, 1, 1, Taps::Nearest, 1},
                                      {8, 5, 7, Taps::Bilinear, 2}};
  Model model({.inputs = mips > 1 ? 3 : 2,
               .encoding = QuantizedGridEncoding{width, height, mips, grids, edge},
               .hidden = {12, 7},
               .outputs = 4,
               .hiddenActivation = Activation::CubicGelu});
  std::mt19937 random(7);
  const auto draw = [&] { return static_cast<float>(random() % 2001) / 1000 - 1; };
  for (float& latent : model.encodingParameters()) latent = draw();
  for (int layer = 0; layer < model.layerCount(); ++layer) {
    for (float& bias : model.biases(layer)) bias = 0.3F * draw();
  }

  const auto linear = [](int output) { return TextureChannel{output, 0.25F, 0.5F, 0, 0.1F, 0.9F}; };
  const TextureChannel constant{-1, 0, 0.2F, 0, 0.2F, 0.2F};
  return packTexture(model, {{"color", MapRole::Color, SampleType::Uint8, {linear(0), linear(1), linear(1), constant}},
                             {"height", MapRole::Data, SampleType::Uint16, {linear(2)}},
                             {"glow", MapRole::Color, SampleType::Float32, {{3, 0.5F, 2, 0.25F, 0, 1000}}}});
}

}  // namespace minidxnn::test
