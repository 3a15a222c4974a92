#include "backends/cpu/layers.hpp"

#include <algorithm>

namespace minidxnn::cpu {
namespace {

std::size_t tileStride(const ModelLayout& layout) {
  int widest = std::max(layout.encoding.width + kLine, layout.config.inputs);  // Latents spill over a row's end.
  for (const LayerLayout& layer : layout.layers) {
    widest = std::max({widest, layer.rows, layer.skipColumns > 0 ? layer.columns + kLine : 0});  // So does copyRows.
  }
  return strideFor(widest);
}

/// How the products on either side of an activation deal with it.
struct Fusion {
  Finish forward = Finish::Store;
  Finish backward = Finish::Multiply;

  /// The activation takes a pass of its own, which stores its slopes.
  bool separate() const { return backward == Finish::Multiply; }
};

Fusion fusionOf(const ModelLayout& layout, std::size_t layer) {
  const Activation activation = layout.activation(layer);
  if (activation == Activation::Identity) return {Finish::Store, Finish::Store};
  if (layout.isLast(layer)) return {};  // No product comes before it in the backward pass.
  if (activation == Activation::Relu) return {Finish::Relu, Finish::TimesReluSlope};
  if (activation == Activation::LeakyRelu) return {Finish::LeakyRelu, Finish::TimesLeakyReluSlope};
  return {};
}

}  // namespace

Workspace::Workspace(const ModelLayout& layout, bool forTraining)
    : forTraining_(forTraining),
      skips_(layout.config.skipLayer > 0),
      stride_(tileStride(layout)),
      memory_((forTraining ? kGradientTiles + 2 * layout.layers.size() + 1 : 3) * kTile * stride_) {}

Layers::Layers(const Kernels& kernels, const ModelLayout& layout) : kernels_(kernels), layout_(layout) {
  const auto allocate = [&](int rows, int columns) {
    return Rows{memory_.emplace_back(rows * strideFor(columns)).data(), strideFor(columns)};
  };
  for (const LayerLayout& shape : layout.layers) {
    // A strip of a line's width has cache lines of its own in the transpose too.
    for (int row = 0; row < shape.rows; row += kLine) {
      const int rows = std::min(kLine, shape.rows - row);
      Strip strip{layers_.size(), row, rows};
      strip.weights = {shape.weights + row * shape.columns, static_cast<std::size_t>(rows * shape.columns)};
      if (layout.config.bias) strip.biases = {shape.biases + row, static_cast<std::size_t>(rows)};
      strips_.push_back(strip);
    }
    Layer& layer = layers_.emplace_back();
    layer.weights = allocate(shape.rows, shape.columns);
    layer.transposed = allocate(shape.columns, shape.rows);
    if (layout.config.bias) layer.biases = allocate(1, shape.rows).data;
    layer.sumsStride = roundUp(shape.columns, kLine);
    layer.weightSums = sumsSize_;
    layer.biasSums = layer.weightSums + roundUp(shape.rows, 4) * layer.sumsStride;
    sumsSize_ = layer.biasSums + roundUp(shape.rows, kLine);
  }
}

void Layers::load(const Strip& strip, const float* parameters) {
  const LayerLayout& shape = layout_.layers[strip.layer];
  const Layer& layer = layers_[strip.layer];
  for (int row = strip.firstRow; row < strip.firstRow + strip.rows; ++row) {
    const float* weights = parameters + shape.weights + row * shape.columns;
    std::copy_n(weights, shape.columns, layer.weights[row]);
    for (int column = 0; column < shape.columns; ++column) layer.transposed[column][row] = weights[column];
    if (layer.biases != nullptr) layer.biases[row] = parameters[shape.biases + row];
  }
}

void Layers::joinSkip(Workspace& workspace, std::size_t index, int samples) const {
  const LayerLayout& shape = layout_.layers[index];
  if (shape.skipColumns == 0) return;
  kernels_.copyRows(workspace.values(0), workspace.values(index).from(0, shape.chainedColumns()), samples,
                    shape.skipColumns);
}

Product Layers::forwardProduct(std::size_t index, ConstRows inputs, Rows outputs, int samples) const {
  const LayerLayout& shape = layout_.layers[index];
  return {.rows = samples,
          .columns = shape.rows,
          .depth = shape.columns,
          .left = inputs,
          .leftHasZeros = index > 0 && layout_.activation(index - 1) == Activation::Relu,
          .right = layers_[index].transposed,
          .bias = layers_[index].biases,
          .leakySlope = shape.parameter,
          .result = outputs};
}

void Layers::forward(Workspace& workspace, int samples) const {
  for (std::size_t index = 0; index < layers_.size(); ++index) {
    const LayerLayout& shape = layout_.layers[index];
    const Fusion fusion = fusionOf(layout_, index);
    joinSkip(workspace, index, samples);
    Product product = forwardProduct(index, workspace.values(index), workspace.values(index + 1), samples);
    product.finish = fusion.forward;
    kernels_.multiply(product, workspace.lookahead);
    if (fusion.separate()) {
      kernels_.activate(layout_.activation(index), shape.parameter, product.result,
                        workspace.forTraining() ? workspace.slopes(index) : Rows{}, samples, shape.rows);
    }
  }
}

void Layers::backward(Workspace& workspace, int samples, int encodedColumns, float* sums, bool add) const {
  const std::size_t last = layers_.size() - 1;
  if (fusionOf(layout_, last).separate()) {
    kernels_.scale(workspace.gradients(last + 1), workspace.slopes(last), samples, layout_.config.outputs);
  }
  // From here on, a tile of gradients has been multiplied by the slopes of the activation below it.
  for (std::size_t index = last + 1; index-- > 0;) {
    if (sums != nullptr) {
      sumWeightGradients(workspace, index, samples, sums, add);
      sumBiasGradients(workspace, index, samples, sums, add);
    }
    const Fusion below = index > 0 ? fusionOf(layout_, index - 1) : Fusion{Finish::Store, Finish::Store};
    multiplyBack(index, workspace.gradients(index + 1), workspace, samples, encodedColumns, below.backward,
                 below.separate() ? workspace.slopes(index - 1) : workspace.values(index));
  }
}

void Layers::multiplyBack(std::size_t index, ConstRows deltas, Workspace& workspace, int samples, int encodedColumns,
                          Finish finish, ConstRows operand) const {
  const LayerLayout& shape = layout_.layers[index];
  const bool addsSkip = index == 0 && layout_.config.skipLayer > 0 && finish != Finish::Add;
  Product product{.rows = samples,
                  .columns = index > 0 ? shape.chainedColumns() : encodedColumns,
                  .depth = shape.rows,
                  .left = deltas,
                  .leftHasZeros = layout_.activation(index) == Activation::Relu,
                  .right = layers_[index].weights,
                  .finish = addsSkip ? Finish::Add : finish,
                  .leakySlope = layout_.layers.front().parameter,
                  .operand = addsSkip ? workspace.skipGradients() : operand,
                  .result = workspace.gradients(index)};
  kernels_.multiply(product, workspace.lookahead);
  if (shape.skipColumns == 0) return;

  product.columns = encodedColumns;
  product.right = product.right.from(0, shape.chainedColumns());
  product.finish = finish == Finish::Add ? Finish::Add : Finish::Store;
  product.operand = product.result = workspace.skipGradients();
  kernels_.multiply(product, workspace.lookahead);
}

void Layers::sumWeightGradients(Workspace& workspace, std::size_t index, int samples, float* sums, bool add) const {
  const LayerLayout& shape = layout_.layers[index];
  const Layer& layer = layers_[index];
  const Rows deltas = workspace.gradients(index + 1);
  const Rows weightSums{sums + layer.weightSums, layer.sumsStride};
  kernels_.multiply({.rows = shape.rows,
                     .columns = shape.columns,
                     .depth = samples,
                     .left = {deltas.data, 1},
                     .leftStep = deltas.stride,
                     .leftHasZeros = layout_.activation(index) == Activation::Relu,
                     .right = workspace.values(index),
                     .finish = add ? Finish::Add : Finish::Store,
                     .operand = weightSums,
                     .result = weightSums},
                    workspace.lookahead);
}

void Layers::sumBiasGradients(Workspace& workspace, std::size_t index, int samples, float* sums, bool add) const {
  if (!layout_.config.bias) return;
  kernels_.sumRows(workspace.gradients(index + 1), samples, layout_.layers[index].rows, add,
                   sums + layers_[index].biasSums);
}

void Layers::reduce(const Strip& strip, Rows sums, int count, float* gradients) const {
  const LayerLayout& shape = layout_.layers[strip.layer];
  const Layer& layer = layers_[strip.layer];
  const auto total = [&](std::size_t first, std::size_t size) {
    // One array at a time: the processor fetches ahead along an array, but not across dozens.
    for (int i = 1; i < count; ++i)
      kernels_.sumRows(sums.from(i, first), 1, static_cast<int>(size), true, sums[0] + first);
    return sums[0] + first;
  };
  const ConstRows weights{total(layer.weightSums + strip.firstRow * layer.sumsStride, strip.rows * layer.sumsStride),
                          layer.sumsStride};
  for (int row = 0; row < strip.rows; ++row) {
    std::copy_n(weights[row], shape.columns, gradients + strip.weights.first + row * shape.columns);
  }
  if (layer.biases != nullptr) {
    std::copy_n(total(layer.biasSums + strip.firstRow, strip.rows), strip.rows, gradients + strip.biases.first);
  }
}

}  // namespace minidxnn::cpu
