#include "model/layout.hpp"

#include <bit>

#include "model/formulas.hpp"
#include "support/require.hpp"

namespace minidxnn {

ModelLayout::ModelLayout(ModelConfig modelConfig) : config(std::move(modelConfig)) {
  requireRange("the number of inputs", config.inputs, 1, kMaxWidth);
  requireRange("the number of outputs", config.outputs, 1, kMaxWidth);
  requireRange("the number of hidden layers", config.hidden.size(), 0, kMaxHiddenLayers);
  for (const int width : config.hidden) requireRange("a hidden layer's width", width, 1, kMaxWidth);
  requireEnum("the hidden activation", config.hiddenActivation, Activation::CubicGelu);
  requireEnum("the output activation", config.outputActivation, Activation::CubicGelu);
  requireRange("the hidden frequency", config.hiddenFrequency, 1e-4F, 1e4F);
  requireRange("the output frequency", config.outputFrequency, 1e-4F, 1e4F);

  encoding = EncodingLayout(config.encoding, config.inputs);

  int columns = encoding.width;
  for (std::size_t layer = 0; layer <= config.hidden.size(); ++layer) {
    const int rows = layer < config.hidden.size() ? config.hidden[layer] : config.outputs;
    const std::size_t biases = layerParameterCount + static_cast<std::size_t>(rows) * columns;
    layers.push_back({rows, columns, layerParameterCount, biases});
    layerParameterCount = biases + (config.bias ? rows : 0);
    columns = rows;
  }
  requireParameterCount(static_cast<double>(parameterCount()));
}

int fullMipCount(int width, int height) {
  return static_cast<int>(std::bit_width(static_cast<unsigned>(std::max(width, height))));
}

std::size_t texelCount(int width, int height, int mips) {
  std::size_t count = 0;
  for (int mip = 0; mip < mips; ++mip) {
    count += static_cast<std::size_t>(formulas::mipSize(width, mip)) * formulas::mipSize(height, mip);
  }
  return count;
}

void requireImageShape(int width, int height, int mips) {
  requireRange("the image's width", width, 1, kMaxImageSize);
  requireRange("the image's height", height, 1, kMaxImageSize);
  requireRange("the number of mips", mips, 1, fullMipCount(width, height));
}

}  // namespace minidxnn
