#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "minidxnn/model.hpp"
#include "model/encoding_layout.hpp"

namespace minidxnn {

inline constexpr int kMaxImageSize = 32768;
inline constexpr int kMaxHiddenLayers = 255;

struct LayerLayout {
  int rows = 0;
  int columns = 0;
  std::size_t weights = 0;  ///< The index of the first among the model's parameters.
  std::size_t biases = 0;   ///< Likewise, if the model has any.
  int skipColumns = 0;      ///< How many of its last columns read the encoded input: none, unless it is the skip layer.
  float parameter = 1;      ///< Of its activation, as the formulas take it.

  /// The columns that read the layer before it, or in the first layer the encoded input.
  int chainedColumns() const { return columns - skipColumns; }
};

/// Where everything lies in a model's parameters.
struct ModelLayout {
  /// Throws ArgumentError if the configuration breaks a limit. It allocates next to nothing, whatever the sizes.
  explicit ModelLayout(ModelConfig modelConfig);

  ModelConfig config;
  EncodingLayout encoding;
  std::vector<LayerLayout> layers;
  std::size_t layerParameterCount = 0;  ///< Also the index of the encoding's first parameter.

  std::size_t parameterCount() const { return layerParameterCount + encoding.parameterCount; }
  bool isLast(std::size_t layer) const { return layer + 1 == layers.size(); }
  Activation activation(std::size_t layer) const {
    return isLast(layer) ? config.outputActivation : config.hiddenActivation;
  }
};

/// Whether its slope follows from the sign of its result, and its second derivative is zero.
constexpr bool isPiecewiseLinear(Activation activation) {
  return activation == Activation::Identity || activation == Activation::Relu || activation == Activation::LeakyRelu;
}

/// The mips in a full chain.
int fullMipCount(int width, int height);
/// The texels in the first `mips` mips.
std::size_t texelCount(int width, int height, int mips);
/// Throws ArgumentError unless an image of this size is allowed, and can have this many mips.
void requireImageShape(int width, int height, int mips);

}  // namespace minidxnn
