#pragma once

// A tile's values and their tangents through the layers and back, as reference_network.hpp explains.

#include "backends/cpu/layers.hpp"

namespace minidxnn::cpu {

struct DualLayers {
  const Kernels& kernels;
  const ModelLayout& layout;
  const Layers& layers;
  const Layers* directions;  ///< A direction among the parameters, or null.
  Workspace& values;
  Workspace& tangents;  ///< Its slopes are the bends.
  int samples;

  /// From values(0) of both to their outputs.
  void forward() const;
  /// As Layers::backward, for both. Unless `valueGradientsGiven`, those of the outputs must be zero.
  void backward(bool valueGradientsGiven, int encodedColumns, float* sums, bool add) const;
};

}  // namespace minidxnn::cpu
