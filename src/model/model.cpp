#include "minidxnn/model.hpp"

#include <cmath>

#include "model/formulas.hpp"
#include "model/layout.hpp"
#include "model/training_plan.hpp"
#include "support/require.hpp"

namespace minidxnn {
namespace {

/// Half the width of the uniform distribution that a layer's weights start from.
float weightBound(const ModelLayout& layout, std::size_t index) {
  const auto rows = static_cast<float>(layout.layers[index].rows);
  const auto columns = static_cast<float>(layout.layers[index].columns);
  const float varianceKept = std::sqrt(6 / columns);     // By a rectifier: He et al. 2015.
  const float glorot = std::sqrt(6 / (rows + columns));  // Glorot and Bengio 2010.
  // Sitzmann et al. 2020: the first layer spans many periods, and the later ones undo the frequency, the last included.
  if (layout.activation(index) == Activation::Sine) {
    return index == 0 ? 1 / columns : varianceKept / layout.layers[index].parameter;
  }
  if (index > 0 && layout.activation(index - 1) == Activation::Sine) {
    return varianceKept / layout.layers[index - 1].parameter;
  }
  switch (layout.activation(index)) {
    case Activation::Relu:
    case Activation::LeakyRelu:
    case Activation::Silu:
    case Activation::Gelu:
    case Activation::CubicGelu:
    case Activation::ExactGelu:
    case Activation::Elu: return varianceKept;
    // Sharpened, these are rectifiers too.
    case Activation::Softplus:
    case Activation::Squareplus: return layout.layers[index].parameter > 1 ? varianceKept : glorot;
    // Each further layer would raise e to the last one's result.
    case Activation::Exp: return 1 / columns;
    default: return glorot;
  }
}

void fillUniform(std::span<float> values, float bound, std::uint32_t key) {
  for (std::uint32_t i = 0; i < values.size(); ++i) {
    values[i] = 2 * bound * formulas::centredUniform(formulas::randomBits(key, i));
  }
}

LayerLayout layerOf(const Model& model, int layer) {
  requireRange("the layer's index", layer, 0, model.layerCount() - 1);
  return ModelLayout(model.config()).layers[layer];
}

template <typename AnyModel>
auto weightsOf(AnyModel& model, int index) {
  const LayerLayout layer = layerOf(model, index);
  return model.parameters().subspan(layer.weights, layer.biases - layer.weights);
}

template <typename AnyModel>
auto biasesOf(AnyModel& model, int index) {
  const LayerLayout layer = layerOf(model, index);
  return model.parameters().subspan(layer.biases, model.config().bias ? layer.rows : 0);
}

}  // namespace

Model::Model(ModelConfig config, std::uint64_t seed) : config_(std::move(config)) {
  const ModelLayout layout(config_);
  parameters_.resize(layout.parameterCount());
  for (int layer = 0; layer < layerCount(); ++layer) {
    fillUniform(weights(layer), weightBound(layout, layer), randomKey(seed, RandomUse::Weights, layer));
    if (layout.activation(layer) != Activation::Sine) continue;
    // Without phases, a network of sines starts as an odd function.
    fillUniform(biases(layer), 1 / std::sqrt(static_cast<float>(layout.layers[layer].columns)),
                randomKey(seed, RandomUse::Weights, layerCount() + layer));
  }
  for (int index = 0; const GridComponent& grid : layout.encoding.grids) {
    fillUniform(encodingParameters().subspan(grid.offset(), grid.parameterCount()), grid.startBound,
                randomKey(seed, RandomUse::Tables, index++));
  }
  if (layout.encoding.latents) fillUniform(encodingParameters(), 1e-2F, randomKey(seed, RandomUse::Tables, 0));
}

Model::Model(ModelConfig config, std::vector<float> parameters)
    : config_(std::move(config)), parameters_(std::move(parameters)) {
  const std::size_t needed = ModelLayout(config_).parameterCount();
  require(parameters_.size() == needed, "{} parameters were given, but the configuration has {}", parameters_.size(),
          needed);
}

LayerShape Model::layerShape(int layer) const {
  const LayerLayout layout = layerOf(*this, layer);
  return {layout.rows, layout.columns};
}

std::span<float> Model::weights(int layer) { return weightsOf(*this, layer); }
std::span<const float> Model::weights(int layer) const { return weightsOf(*this, layer); }
std::span<float> Model::biases(int layer) { return biasesOf(*this, layer); }
std::span<const float> Model::biases(int layer) const { return biasesOf(*this, layer); }

std::span<float> Model::encodingParameters() { return parameters().subspan(ModelLayout(config_).layerParameterCount); }
std::span<const float> Model::encodingParameters() const {
  return parameters().subspan(ModelLayout(config_).layerParameterCount);
}

}  // namespace minidxnn
