#include "texture/encoder/network.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace minidxnn::encoder {
namespace {

using namespace tiled;

constexpr double kRescale = 1 << kRescaleShift;

}  // namespace

Network::Layer::Layer(int neurons, int columns)
    : weights(neurons, columns),
      gradients(neurons, columns),
      soap(neurons, columns),
      columnScales(columns, 1),
      rowScales(neurons, 1) {}

Network::Network(const Layout& layout, const Components& components, std::span<const float> outputScales,
                 std::uint64_t seed) {
  for (const LayerSpan& shape : layerSpans(layout)) layers_.emplace_back(shape.neurons, shape.columns);
  for (int index = 0; index < 3; ++index) {
    std::vector<int>& bundles = layers_[index].bundles;
    for (int neuron = 0; index > 0 && neuron < layout.hidden[index - 1]; ++neuron) bundles.push_back(bundleOf(neuron));
    for (int input = 0; index != 1 && input < kInputs; ++input) {
      if ((layout.liveInputs >> input & 1) != 0) bundles.push_back(bundleOf(kInputs + input));
    }
  }
  std::mt19937_64 random(seed);
  for (int index = 0; index < 2; ++index) {
    const Matrix& weights = layers_[index].weights;
    const float reach = std::sqrt(4.0F / static_cast<float>(weights.columns()));
    for (int row = 0; row < weights.rows(); ++row) {
      for (int column = 0; column < weights.columns(); ++column)
        weights[row][column] = reach * (2 * fractionOf(random() >> 32) - 1);
    }
  }
  for (int output = 0; output < layout.outputs; ++output) {
    for (int plane = 0; plane < planeCount(layout); ++plane)
      layers_[2].weights[output][layout.hidden[1] + plane] =
          components.toOutput[output][plane] * kUnit * outputScales[output];
  }
}

std::vector<float> Network::weights() const {
  std::vector<float> all;
  for (const Layer& layer : layers_) {
    const int columns = layer.weights.columns();
    all.resize(all.size() + layer.weights.rows() * columns);
    float* to = all.data() + all.size() - layer.weights.rows() * columns;
    for (int row = 0; row < layer.weights.rows(); ++row, to += columns) {
      for (int i = 0; i < columns; ++i) to[i] = layer.weights[row][i] * layer.rowScales[row] * layer.columnScales[i];
    }
  }
  return all;
}

void Network::descend(std::span<const float> gradients, float rate, float outputRate) {
  const float* from = gradients.data();
  for (Layer& layer : layers_) {
    const int rows = layer.weights.rows();
    const int columns = layer.weights.columns();
    if (rows == 0) continue;
    if (&layer == &layers_[2]) rate *= outputRate;
    for (int row = 0; row < rows; ++row, from += columns) {
      std::fill_n(layer.gradients[row], layer.rounded, 0.0F);
      for (int i = layer.rounded; i < columns; ++i)
        layer.gradients[row][i] = from[i] * layer.rowScales[row] * layer.columnScales[i];
    }
    layer.soap.precondition(layer.gradients);
    for (int row = 0; row < rows; ++row) {
      for (int i = layer.rounded; i < columns; ++i) layer.weights[row][i] -= rate * layer.gradients[row][i];
    }
  }
}

void Network::beginRounding(Units units, std::span<const float> highest) {
  units_ = std::move(units);
  for (const Units::Output& output : units_.outputs) layers_[2].rowUnits.push_back(output.sample / (1 << output.shift));
  for (int index = 0; index < 2; ++index) {
    Layer& layer = layers_[index];
    for (int neuron = 0; neuron < layer.weights.rows(); ++neuron) {
      const float top = highest[index * kDefaultShape.hidden[0] + neuron];
      const float unit = std::max(top, 0.25F) / 255;
      layer.rowUnits.push_back(unit / kRescale);
      layer.rowScales[neuron] = 1 / (unit * kUnit);
      layers_[index + 1].columnUnits.push_back(unit);
      layers_[index + 1].columnScales[neuron] = unit * kUnit;
    }
  }
  for (const int index : {0, 2})
    layers_[index].columnUnits.insert(layers_[index].columnUnits.end(), units_.inputs.begin(), units_.inputs.end());
  for (Layer& layer : layers_) {
    for (int row = 0; row < layer.weights.rows(); ++row) {
      std::array<std::array<double, 2>, bundleOf(2 * kInputs)> sums{};
      double largest = 0;
      for (std::size_t i = 0; i < layer.columnUnits.size(); ++i) {
        const float weight = layer.weights[row][i];
        largest =
            std::max(largest, sums[layer.bundles[i]][weight < 0 ? 0 : 1] += std::abs(weight) * layer.columnUnits[i]);
      }
      // A little room for those that grow before they are rounded.
      layer.multipliers.push_back(std::max(std::ceil(largest / (122 * layer.rowUnits[row])), 1.0));
    }
  }
}

// The last layer goes first, so that those before it can still bend to it.
void Network::round(double share) {
  double total = 0;
  for (const Layer& layer : layers_) total += static_cast<double>(layer.columnUnits.size());
  auto remaining = static_cast<int>(share * total);
  for (auto layer = layers_.rbegin(); layer != layers_.rend(); ++layer) {
    const int columns = std::min(remaining, static_cast<int>(layer->columnUnits.size()));
    remaining -= columns;
    for (; layer->rounded < columns; ++layer->rounded) {
      for (int row = 0; row < layer->weights.rows(); ++row) {
        float& weight = layer->weights[row][layer->rounded];
        const double unit = layer->unit(row, layer->rounded);
        double room = kMaxBundleSum;
        for (int i = 0; i < layer->rounded; ++i) {
          if (layer->bundles[i] == layer->bundles[layer->rounded] && layer->weights[row][i] * weight > 0)
            room -= std::round(std::abs(layer->weights[row][i]) / layer->unit(row, i));
        }
        room = std::min(room, 127.0);
        weight = static_cast<float>(std::clamp(std::round(weight / unit), -room, room) * unit);
      }
    }
  }
}

std::array<TiledLayer, 3> Network::integerLayers() const {
  std::array<TiledLayer, 3> stored;
  for (int index = 0; index < 3; ++index) {
    const Layer& layer = layers_[index];
    const int columns = layer.weights.columns() - 1;
    stored[index].multipliers = layer.multipliers;
    for (int row = 0; row < layer.weights.rows(); ++row) {
      for (int i = 0; i < columns; ++i)
        stored[index].weights.push_back(static_cast<float>(std::round(layer.weights[row][i] / layer.unit(row, i))));
      const Units::Output result = index == 2 ? units_.outputs[row] : Units::Output{.zero = 0, .shift = kRescaleShift};
      stored[index].addends.push_back(std::round((layer.weights[row][columns] - result.zero) / layer.rowUnits[row]) +
                                      (1 << (result.shift - 1)));
    }
  }
  return stored;
}

// Every unit is a power of two, so a weight is the same half here as in a GPU's training.
std::array<TiledLayer, 3> Network::floatLayers(const Units& units) const {
  std::array<TiledLayer, 3> stored;
  for (int index = 0; index < 3; ++index) {
    const Matrix& weights = layers_[index].weights;
    const int columns = weights.columns() - 1;
    const int neurons = index == 1 ? columns : columns - static_cast<int>(units.inputs.size());
    // Activations are stored times kUnit, as the inputs are.
    const double scale = index == 2 ? 1 : kUnit;
    for (int row = 0; row < weights.rows(); ++row) {
      for (int i = 0; i < columns; ++i)
        stored[index].weights.push_back(weights[row][i] * (i < neurons ? 1 : units.inputs[i - neurons] * kUnit));
      stored[index].multipliers.push_back(scale / kUnit);
      stored[index].addends.push_back(scale * weights[row][columns]);
    }
  }
  return stored;
}

}  // namespace minidxnn::encoder
