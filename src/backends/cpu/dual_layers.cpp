#include "backends/cpu/dual_layers.hpp"

#include <algorithm>

namespace minidxnn::cpu {

void DualLayers::forward() const {
  for (std::size_t index = 0; index < layout.layers.size(); ++index) {
    const LayerLayout& shape = layout.layers[index];
    const DualTiles tiles{values.values(index + 1),
                          tangents.values(index + 1),
                          values.slopes(index),
                          tangents.slopes(index),
                          samples,
                          shape.rows};
    layers.joinSkip(values, index, samples);
    layers.joinSkip(tangents, index, samples);
    kernels.multiply(layers.forwardProduct(index, values.values(index), tiles.values, samples), values.lookahead);

    Product product = layers.forwardProduct(index, tangents.values(index), tiles.tangents, samples);
    product.bias = nullptr;
    if (directions != nullptr) {
      kernels.multiply(directions->forwardProduct(index, values.values(index), tiles.tangents, samples),
                       values.lookahead);
      product.finish = Finish::Add;
      product.operand = tiles.tangents;
    }
    kernels.multiply(product, values.lookahead);
    kernels.activateDuals(layout.activation(index), shape.parameter, tiles);
  }
}

void DualLayers::backward(bool valueGradientsGiven, int encodedColumns, float* sums, bool add) const {
  // The values' gradients stay zero unless something bends, and then their products can be left out.
  const bool flat = !valueGradientsGiven && directions == nullptr && isPiecewiseLinear(layout.activation(0)) &&
                    isPiecewiseLinear(layout.config.outputActivation);
  for (std::size_t index = layout.layers.size(); index-- > 0;) {
    const Rows valueDeltas = values.gradients(index + 1);
    const Rows tangentDeltas = tangents.gradients(index + 1);
    kernels.dualDeltas(
        {valueDeltas, tangentDeltas, values.slopes(index), tangents.slopes(index), samples, layout.layers[index].rows});
    if (sums != nullptr) {
      layers.sumWeightGradients(tangents, index, samples, sums, add);
      if (!flat) layers.sumWeightGradients(values, index, samples, sums, true);
      layers.sumBiasGradients(values, index, samples, sums, add);
    }

    const Rows below = values.gradients(index);
    layers.multiplyBack(index, tangentDeltas, tangents, samples, encodedColumns, Finish::Store, {});
    if (flat) {
      std::fill_n(below.data, samples * below.stride, 0.0F);
      continue;
    }
    layers.multiplyBack(index, valueDeltas, values, samples, encodedColumns, Finish::Store, {});
    if (directions != nullptr) {
      directions->multiplyBack(index, tangentDeltas, values, samples, encodedColumns, Finish::Add, below);
    }
  }
}

}  // namespace minidxnn::cpu
