#pragma once

// A part's layers: their start, their optimiser, and their way to the numbers that a file stores.

#include "texture/encoder/components.hpp"
#include "texture/encoder/soap.hpp"
#include "texture/tiled_data.hpp"

namespace minidxnn::encoder {

/// What a file's numbers stand for in training.
struct Units {
  std::vector<float> inputs;  ///< Of each live one.
  struct Output {
    double sample;  ///< 0 in a float profile, where an output is stored as it is.
    double zero;    ///< The output whose sample is 0.
    int shift;
  };
  std::vector<Output> outputs;
};

class Network {
 public:
  /// It starts as the linear fit, with each output times its scale and less its offset.
  Network(const Layout& layout, const Components& components, std::span<const float> outputScales, std::uint64_t seed);

  /// As the trainer takes them. Once rounding has begun, each activation is scaled to fill its 8 bits.
  std::vector<float> weights() const;
  /// Takes the gradients by those.
  void descend(std::span<const float> gradients, float rate, float outputRate);

  /// Fixes the scale of every neuron, for an integer profile.
  void beginRounding(Units units, std::span<const float> highest);
  /// Rounds weights for good, up to this share of them. The others go on learning, and make up for it.
  void round(double share);

  /// After round(1).
  std::array<TiledLayer, 3> integerLayers() const;
  std::array<TiledLayer, 3> floatLayers(const Units& units) const;

 private:
  struct Layer {
    Layer(int neurons, int columns);

    Matrix weights;
    Matrix gradients;
    Soap soap;
    int rounded = 0;                  ///< How many columns are.
    std::vector<double> columnUnits;  ///< What a whole input is worth, and likewise a whole result.
    std::vector<double> rowUnits;
    std::vector<double> multipliers;
    std::vector<int> bundles;         ///< Of each column. A bundle's weights of one sign have a limit on their sum.
    std::vector<float> columnScales;  ///< From these weights to the trainer's.
    std::vector<float> rowScales;

    /// What a whole weight is worth.
    double unit(int row, int column) const { return multipliers[row] * rowUnits[row] / columnUnits[column]; }
  };

  std::vector<Layer> layers_;
  Units units_;
};

}  // namespace minidxnn::encoder
