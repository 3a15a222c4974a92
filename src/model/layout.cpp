#include "model/layout.hpp"

#include <bit>
#include <utility>

#include "model/formulas.hpp"
#include "support/require.hpp"

namespace minidxnn {
namespace {

constexpr float kLowestFrequency = 1e-4F;
constexpr float kHighestFrequency = 1e4F;

void requireActivation(std::string_view where, Activation activation, float frequency, std::optional<float> parameter) {
  requireEnum(fmt::format("the {} activation", where), activation, Activation::Squareplus);
  requireRange(fmt::format("the {} frequency", where), frequency, kLowestFrequency, kHighestFrequency);
  if (!parameter) return;
  const auto requireWithin = [&](std::string_view name, float least, float most) {
    requireRange(fmt::format("the {} activation's {}", where, name), *parameter, least, most);
  };
  if (activation == Activation::LeakyRelu) return requireWithin("slope", 0, 1);
  if (activation == Activation::Elu) return requireWithin("alpha", 0, 100);
  require(activation == Activation::Softplus || activation == Activation::Squareplus,
          "the {} activation is given the parameter {}, but only leaky ReLU, softplus, ELU and squareplus take one",
          where, *parameter);
  requireWithin("sharpness", 0.01F, 1e4F);
}

void requireHiddenLayers(const ModelConfig& config) {
  requireRange("the number of hidden layers", config.hidden.size(), 0, kMaxHiddenLayers);
  for (const int width : config.hidden) requireRange("a hidden layer's width", width, 1, kMaxWidth);
  require(config.skipLayer == 0 || (config.skipLayer > 0 && config.skipLayer < std::ssize(config.hidden)),
          "the skip layer is {}, but must be a hidden layer after the first: there are {}, counted from 0",
          config.skipLayer, config.hidden.size());
  if (config.hiddenFrequencies.empty()) return;
  require(config.hiddenActivation == Activation::Sine, "hidden frequencies are given, but only a sine takes them");
  require(config.hiddenFrequencies.size() == config.hidden.size(),
          "{} hidden frequencies are given for {} hidden layers", config.hiddenFrequencies.size(),
          config.hidden.size());
  for (const float frequency : config.hiddenFrequencies) {
    requireRange("a hidden frequency", frequency, kLowestFrequency, kHighestFrequency);
  }
}

float parameterOf(const ModelConfig& config, std::size_t layer) {
  const bool last = layer == config.hidden.size();
  const Activation activation = last ? config.outputActivation : config.hiddenActivation;
  if (activation != Activation::Sine) {
    return (last ? config.outputParameter : config.hiddenParameter)
        .value_or(formulas::defaultParameter<float>(formulas::kindOf(activation)));
  }
  if (last) return config.outputFrequency;
  return config.hiddenFrequencies.empty() ? config.hiddenFrequency : config.hiddenFrequencies[layer];
}

}  // namespace

ModelLayout::ModelLayout(ModelConfig modelConfig) : config(std::move(modelConfig)) {
  requireRange("the number of inputs", config.inputs, 1, kMaxWidth);
  requireRange("the number of outputs", config.outputs, 1, kMaxWidth);
  requireActivation("hidden", config.hiddenActivation, config.hiddenFrequency, config.hiddenParameter);
  requireActivation("output", config.outputActivation, config.outputFrequency, config.outputParameter);
  requireHiddenLayers(config);

  encoding = EncodingLayout(config.encoding, config.inputs);

  int columns = encoding.width;
  for (std::size_t layer = 0; layer <= config.hidden.size(); ++layer) {
    const int rows = layer < config.hidden.size() ? config.hidden[layer] : config.outputs;
    const int skipColumns = layer > 0 && std::cmp_equal(layer, config.skipLayer) ? encoding.width : 0;
    columns += skipColumns;
    const std::size_t biases = layerParameterCount + static_cast<std::size_t>(rows) * columns;
    layers.push_back({rows, columns, layerParameterCount, biases, skipColumns, parameterOf(config, layer)});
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
