#include "common/shader_layers.hpp"

#include <algorithm>

#include "minidxnn/hlsl/mlp.hlsl"

namespace ex {
namespace {

using namespace minidxnn;

constexpr int kMaxFrequencies = 16;
constexpr int kMaxEncoded = 64;
constexpr int kMaxOutputs = 4;

void requireRunnable(const Model& model) {
  const ModelConfig& config = model.config();
  const auto* grid = std::get_if<DenseGridEncoding>(&config.encoding);
  const bool encodable = std::holds_alternative<NoEncoding>(config.encoding) ||
                         std::holds_alternative<PositionalEncoding>(config.encoding) ||
                         (grid != nullptr && grid->edge == Edge::Clamp);
  if (encodable && config.inputs == 2 && model.layerShape(0).columns <= kMaxEncoded && !config.hidden.empty() &&
      config.outputs <= kMaxOutputs && std::max(config.hiddenActivation, config.outputActivation) <= Activation::Tanh) {
    return;
  }
  throw ArgumentError(
      "--cpp-fallback cannot run this model. It runs 2 inputs; no encoding, a positional one or a clamped dense grid, "
      "giving up to 64 values; one or more hidden layers of any width; up to 4 outputs; and identity, ReLU, leaky "
      "ReLU, sigmoid and tanh. Use --device cpu instead");
}

/// The kernel of each layer. The hidden ones share the smallest width that is enough, and for which there is a first.
std::vector<CompiledLayer> kernelsFor(const Model& model, std::span<const CompiledLayer> compiled) {
  const int widest = std::max(std::ranges::max(model.config().hidden), kMaxOutputs + 1);
  std::vector<CompiledLayer> chosen{*std::ranges::find_if(compiled, [&](const CompiledLayer& each) {
    return each.shape.rows >= widest && each.shape.columns >= model.layerShape(0).columns;
  })};
  const int width = chosen[0].shape.rows;
  for (int layer = 1; layer < model.layerCount(); ++layer) {
    const int rows = layer + 1 < model.layerCount() ? width : kMaxOutputs;
    chosen.push_back(*std::ranges::find_if(
        compiled, [&](const CompiledLayer& each) { return each.shape.rows == rows && each.shape.columns == width; }));
  }
  return chosen;
}

PackedMatrix placed(const CompiledLayer& kernels) {
  return placeMatrix(
      kernels.shape, true,
      {.weightType = DataType::Float32, .layout = kernels.layout, .converter = &MatrixConverter::emulated()});
}

mininn::encodings::DenseGrid<2, 1> planeOf(const DenseGridEncoding& grid, std::span<const float> planes, int feature,
                                           std::span<float> gradients = {}) {
  const auto offset = static_cast<uint>(sizeof(float) * feature * grid.resolution * grid.resolution);
  mininn::encodings::DenseGrid<2, 1> plane{};
  plane.setResolution(grid.resolution);
  plane.setTable(planes, offset);
  plane.setGradientCache(gradients, offset);
  return plane;
}

}  // namespace

std::vector<float> transposed(std::span<const float> values, std::size_t columns) {
  std::vector<float> result(values.size());
  const std::size_t rows = values.size() / columns;
  for (std::size_t i = 0; i < values.size(); ++i) result[i % columns * rows + i / columns] = values[i];
  return result;
}

ShaderLayers::ShaderLayers(Model model, bool plain) : model_(std::move(model)) {
  requireRunnable(model_);
  for (int index = 0; const CompiledLayer& kernels : kernelsFor(model_, plain ? plainLayers() : linalgLayers())) {
    Layer& layer = layers_.emplace_back(Layer{kernels, placed(kernels)});
    layer.weights.resize(layer.matrix.size);
    packMatrix(layer.matrix, model_.layerShape(index), model_.weights(index), layer.weights,
               &MatrixConverter::emulated());
    layer.biases.resize(kernels.shape.rows);
    std::ranges::copy(model_.biases(index++), layer.biases.begin());
  }
  planes_ = transposed(model_.encodingParameters(), model_.layerShape(0).columns);
}

void ShaderLayers::encode(float2 uv, std::span<float> values) const {
  if (const auto* grid = std::get_if<DenseGridEncoding>(&config().encoding)) {
    for (int i = 0; i < grid->features; ++i) values[i] = planeOf(*grid, planes_, i).forward(uv).get(0);
  } else if (const auto* positional = std::get_if<PositionalEncoding>(&config().encoding)) {
    const auto waves = mininn::encodings::Positional<2, kMaxFrequencies>().forward(uv);
    for (int i = 0; i < 4 * positional->frequencies; ++i) values[i] = waves.get(i);
  } else {
    std::ranges::copy(uv.data, values.begin());
  }
}

LayerArguments ShaderLayers::argumentsOf(std::size_t index, Pass& pass) const {
  const bool last = index + 1 == layers_.size();
  return {.weights = layers_[index].weights,
          .biases = layers_[index].biases,
          .inputs = pass.values[index],
          .logits = pass.logits[index],
          .outputs = pass.values[index + 1],
          .activation = static_cast<int>(last ? config().outputActivation : config().hiddenActivation)};
}

ShaderLayers::Pass ShaderLayers::forward(std::span<const float> inputs) const {
  Pass pass{.count = inputs.size() / 2};
  const std::size_t columns = layers_[0].kernels.shape.columns;
  const std::span<float> encoded = pass.values.emplace_back(pass.count * columns);
  for (std::size_t i = 0; i < pass.count; ++i) encode({inputs[2 * i], inputs[2 * i + 1]}, encoded.subspan(i * columns));

  for (std::size_t index = 0; index < layers_.size(); ++index) {
    const CompiledLayer& kernels = layers_[index].kernels;
    pass.values.emplace_back(pass.count * kernels.shape.rows);
    pass.logits.emplace_back(pass.count * kernels.shape.rows);
    const LayerArguments arguments = argumentsOf(index, pass);
    for (uint sample = 0; sample < pass.count; ++sample) kernels.forward(arguments, sample);
  }
  return pass;
}

std::vector<float> ShaderLayers::backward(Pass& pass) const {
  std::vector<float> gradients(model_.parameters().size() - model_.encodingParameters().size());
  const auto gradientsOf = [&](std::span<const float> parameters) {
    return std::span(gradients).subspan(parameters.data() - model_.parameters().data(), parameters.size());
  };
  for (int index = model_.layerCount() - 1; index >= 0; --index) {
    const CompiledLayer& kernels = layers_[index].kernels;
    const PackedMatrix& matrix = layers_[index].matrix;
    std::vector<std::byte> weightGradients(matrix.size);
    std::vector<float> biasGradients(kernels.shape.rows);
    LayerArguments arguments = argumentsOf(index, pass);
    arguments.weightGradients = weightGradients;
    arguments.biasGradients = biasGradients;
    for (uint sample = 0; sample < pass.count; ++sample) kernels.backward(arguments, sample);

    unpackMatrix(matrix, model_.layerShape(index), weightGradients, gradientsOf(model_.weights(index)),
                 &MatrixConverter::emulated());
    const std::span<float> biases = gradientsOf(model_.biases(index));
    std::copy_n(biasGradients.begin(), biases.size(), biases.begin());
  }
  return gradients;
}

void ShaderLayers::addGridGradients(const Pass& pass, std::span<const float> inputs, std::span<float> planes) const {
  const auto* grid = std::get_if<DenseGridEncoding>(&config().encoding);
  const std::size_t columns = layers_[0].kernels.shape.columns;
  for (int feature = 0; grid != nullptr && feature < grid->features; ++feature) {
    const auto plane = planeOf(*grid, planes_, feature, planes);
    for (std::size_t i = 0; i < pass.count; ++i) {
      plane.backward(vector<float, 1>(pass.values[0][i * columns + feature]), float2(inputs[2 * i], inputs[2 * i + 1]));
    }
  }
}

}  // namespace ex
