#pragma once

#include <vector>

#include "model/formulas.hpp"
#include "model/layout.hpp"

// After the formulas, whose types it uses.
#include "backends/cuda/kernels/arguments.hpp"

namespace minidxnn::cuda {

/// Whether the inputs go straight from the caller's array to the first layer, and not through shared memory.
bool readsInputsDirectly(const EncodingLayout& encoding);

/// More would compile slowly, and crowd out the code. So all the hidden layers of a deeper model are padded to the
/// widest, and its kernels loop over them.
constexpr std::size_t kMaxUnrolledLayers = 24;

struct PackedLayer {
  int rows = 0;     ///< Padded to some multiple of 16, as are the columns.
  int columns = 0;  ///< The skip layer's end with a copy of the first layer's, padding and order included.
  int weights = 0;  ///< The first slot of its matrix of cores.
  int biases = 0;   ///< The first slot of its biases, which are in the order of columnInMemory(row, 16).
};

/// The layers' parameters as the kernels read them: all the matrices, then all the biases, as one array of halves.
/// Partial gradients are floats in the same slots.
struct PackedLayout {
  explicit PackedLayout(const ModelLayout& model);

  /// For each slot, the index of the model's parameter, or -1 for padding.
  std::vector<int> parameterOfSlot(const ModelLayout& model) const;
  /// A value for each output, as one for each of the last layer's padded rows.
  std::vector<float> inRowOrder(const std::vector<float>& perOutput) const;

  /// The layers from `first` up to `end`, with slots of their own.
  PackedLayout segment(int first, int end) const;
  bool startsInside() const { return firstLayer > 0; }
  /// Whether it is the model's last layer.
  bool givesOutputs(std::size_t layer) const { return layer + 1 == layers.size() && !endsInside; }

  std::vector<PackedLayer> layers;
  int firstLayer = 0;       ///< Of a segment, in the whole model.
  bool endsInside = false;  ///< Whether more layers follow a segment.
  int slots = 0;
  int inputGroup = 0;   ///< For columnInMemory: the order of the first layer's columns,
  int outputGroup = 0;  ///< and of the last one's rows.
};

}  // namespace minidxnn::cuda
