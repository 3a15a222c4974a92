#pragma once

#include <vector>

#include "model/layout.hpp"

namespace minidxnn {

/// The columns of a layer that mlp.hlsl keeps as one matrix.
struct MatrixPart {
  std::size_t layer = 0;
  int firstColumn = 0;
  LayerShape shape;
  bool readsInput = false;

  /// Where one of its weights lies among the model's parameters.
  std::size_t parameter(const ModelLayout& model, int row, int column) const {
    return model.layers[layer].weights + row * model.layers[layer].columns + firstColumn + column;
  }
};

/// In the order of BufferLayout::matrices.
inline std::vector<MatrixPart> matrixParts(const ModelLayout& model) {
  std::vector<MatrixPart> parts;
  for (std::size_t index = 0; index < model.layers.size(); ++index) {
    const LayerLayout& layer = model.layers[index];
    parts.push_back({index, 0, {layer.rows, layer.chainedColumns()}, index == 0});
    if (layer.skipColumns == 0) continue;
    parts.insert(parts.begin() + 1, {index, layer.chainedColumns(), {layer.rows, layer.skipColumns}, true});
  }
  return parts;
}

/// The index there of the second layer's matrix, whose size setWeightData takes for that of a hidden one.
inline std::size_t secondLayersPart(const ModelConfig& config) { return config.skipLayer > 0 ? 2 : 1; }

}  // namespace minidxnn
