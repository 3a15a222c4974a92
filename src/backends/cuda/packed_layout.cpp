#include "backends/cuda/packed_layout.hpp"

#include <algorithm>

#include "support/rounding.hpp"

namespace minidxnn::cuda {
namespace {

/// Gives the layers their slots, and returns how many those are.
int assignSlots(std::vector<PackedLayer>& layers, bool bias) {
  int slots = 0;
  for (PackedLayer& layer : layers) {
    layer.weights = slots;
    slots += layer.rows * layer.columns;
  }
  for (PackedLayer& layer : layers) {
    layer.biases = bias ? slots : 0;
    if (bias) slots += layer.rows;
  }
  return roundUp(slots, kCoreBytes / 2);
}

}  // namespace

bool readsInputsDirectly(const EncodingLayout& encoding) {
  return encoding.passesInputs() && encoding.width <= roundUp(encoding.inputs, 16);
}

// A lane then moves 16 bytes at once of fp16 inputs, and of fp32 targets.
PackedLayout::PackedLayout(const ModelLayout& model)
    : inputGroup(readsInputsDirectly(model.encoding) ? columnGroup(model.config.inputs, 32) : kCoreSide),
      outputGroup(columnGroup(model.config.outputs, 16)) {
  const int fewestHiddenRows = model.layers.size() > kMaxUnrolledLayers ? std::ranges::max(model.config.hidden) : 0;
  for (const LayerLayout& layer : model.layers) {
    const int rows = std::max(layer.rows, model.isLast(layers.size()) ? 0 : fewestHiddenRows);
    const int chained = layers.empty() ? roundUp(layer.columns, 16) : layers.back().rows;
    layers.push_back({roundUp(rows, 16), chained + roundUp(layer.skipColumns, 16)});
  }
  slots = assignSlots(layers, model.config.bias);
}

PackedLayout PackedLayout::segment(int first, int end) const {
  PackedLayout part = *this;
  part.layers.assign(layers.begin() + first, layers.begin() + end);
  part.firstLayer = first;
  part.endsInside = end < std::ssize(layers);
  part.slots = assignSlots(part.layers, layers[0].biases > 0);
  return part;
}

std::vector<int> PackedLayout::parameterOfSlot(const ModelLayout& model) const {
  std::vector<int> parameters(slots, -1);
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const PackedLayer& packed = layers[index];
    const LayerLayout& layer = model.layers[index];
    const int firstInput = index == 0 ? 0 : layer.chainedColumns();  // Of the columns that read the encoded input.
    const int hiddenColumns = index == 0 ? 0 : layers[index - 1].rows;
    for (int packedRow = 0; packedRow < packed.rows; ++packedRow) {
      const int row = model.isLast(index) ? columnInMemory(packedRow, outputGroup) : packedRow;
      if (row >= layer.rows) continue;
      if (model.config.bias)
        parameters[packed.biases + columnInMemory(packedRow, 16)] = static_cast<int>(layer.biases) + row;
      for (int packedColumn = 0; packedColumn < packed.columns; ++packedColumn) {
        const bool readsInput = packedColumn >= hiddenColumns;
        const int column =
            readsInput ? firstInput + columnInMemory(packedColumn - hiddenColumns, inputGroup) : packedColumn;
        if (column >= (readsInput ? layer.columns : firstInput)) continue;
        parameters[packed.weights + coreIndex(packedRow, packedColumn, packed.columns)] =
            static_cast<int>(layer.weights) + row * layer.columns + column;
      }
    }
  }
  return parameters;
}

std::vector<float> PackedLayout::inRowOrder(const std::vector<float>& perOutput) const {
  std::vector<float> ordered(layers.back().rows);
  for (int row = 0; row < layers.back().rows; ++row) {
    const int output = columnInMemory(row, outputGroup);
    if (output < std::ssize(perOutput)) ordered[row] = perOutput[output];
  }
  return ordered;
}

}  // namespace minidxnn::cuda
