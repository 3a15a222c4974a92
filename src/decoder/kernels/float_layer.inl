// Kernels::floatLayer, for the file that includes this. That defines MDXN_KERNEL, the vector Floats and its operations,
// and kFloatRows: how many neurons' sums fit in the registers at once.

inline constexpr std::size_t kFloatLanes = sizeof(Floats) / 4;
inline constexpr std::size_t kFloatVectors = kBatch / kFloatLanes;

MDXN_KERNEL inline Floats activate(LayerActivation activation, Floats z) {
  if (activation == LayerActivation::None) return z;
  if (activation == LayerActivation::Relu) return maximum(z, broadcast(0.0F));
  const Floats t =
      minimum(maximum(multiplyAdd(z, broadcast(0.25F), broadcast(0.5F)), broadcast(0.0F)), broadcast(1.0F));
  return multiply(z, multiply(multiply(t, t), multiplyAdd(t, broadcast(-2.0F), broadcast(3.0F))));
}

/// The neurons from `first` on, kRows at a time, and then the rest in ever smaller groups.
template <std::size_t kRows>
MDXN_KERNEL void floatRows(const FloatLayer& layer, std::size_t first, const float* inputs, float* outputs) {
  const std::size_t columns = layer.columns;
  const LayerActivation activation = layer.activation;
  for (; first + kRows <= layer.rows; first += kRows) {
    const float* weights = layer.weights + first * columns;
    Floats sums[kRows][kFloatVectors];
    MDXN_UNROLL for (std::size_t row = 0; row < kRows; ++row) {
      MDXN_UNROLL for (Floats& sum : sums[row]) sum = broadcast(layer.biases[first + row]);
    }
    for (std::size_t column = 0; column < columns; ++column) {
      MDXN_UNROLL for (std::size_t row = 0; row < kRows; ++row) {
        const Floats weight = broadcast(weights[row * columns + column]);
        MDXN_UNROLL for (std::size_t v = 0; v < kFloatVectors; ++v) {
          sums[row][v] = multiplyAdd(weight, loadFloats(inputs + column * kBatch + v * kFloatLanes), sums[row][v]);
        }
      }
    }
    MDXN_UNROLL for (std::size_t row = 0; row < kRows; ++row) {
      MDXN_UNROLL for (std::size_t v = 0; v < kFloatVectors; ++v) {
        storeVector(outputs + (first + row) * kBatch + v * kFloatLanes, activate(activation, sums[row][v]));
      }
    }
  }
  if constexpr (kRows > 1) floatRows<kRows * 2 / 3>(layer, first, inputs, outputs);
}

MDXN_KERNEL inline void floatLayer(const FloatLayer& layer, const float* inputs, float* outputs) {
  floatRows<kFloatRows>(layer, 0, inputs, outputs);
}
