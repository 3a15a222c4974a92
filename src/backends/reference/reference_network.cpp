#include "backends/reference/reference_network.hpp"

#include "model/formulas.hpp"

namespace minidxnn::reference {

using formulas::kindOf;

Trace forward(const ModelLayout& layout, std::span<const double> parameters, std::span<const double> input) {
  Trace trace{.encoded = encode(layout.encoding, parameters.subspan(layout.layerParameterCount), input)};
  trace.values.push_back(trace.encoded.values);
  for (std::size_t index = 0; index < layout.layers.size(); ++index) {
    const LayerLayout& layer = layout.layers[index];
    const std::vector<double>& x = trace.values.back();
    std::vector<double> z(layer.rows);
    std::vector<double> y(layer.rows);
    for (int row = 0; row < layer.rows; ++row) {
      double sum = layout.config.bias ? parameters[layer.biases + row] : 0;
      for (int column = 0; column < layer.columns; ++column) {
        sum += parameters[layer.weights + row * layer.columns + column] * x[column];
      }
      z[row] = sum;
      y[row] = formulas::activate<double>(kindOf(layout.activation(index)), sum, layout.frequency(index));
    }
    trace.sums.push_back(std::move(z));
    trace.values.push_back(std::move(y));
  }
  return trace;
}

std::vector<double> backward(const ModelLayout& layout, std::span<const double> parameters, const Trace& trace,
                             std::span<const double> outputGradient, std::span<double> parameterGradients) {
  std::vector<double> gradient(outputGradient.begin(), outputGradient.end());
  for (std::size_t index = layout.layers.size(); index-- > 0;) {
    const LayerLayout& layer = layout.layers[index];
    const std::vector<double>& x = trace.values[index];
    std::vector<double> inputGradient(layer.columns);
    for (int row = 0; row < layer.rows; ++row) {
      const double delta =
          gradient[row] * formulas::activationSlope<double>(kindOf(layout.activation(index)), trace.sums[index][row],
                                                            layout.frequency(index));
      if (layout.config.bias) parameterGradients[layer.biases + row] += delta;
      for (int column = 0; column < layer.columns; ++column) {
        const std::size_t weight = layer.weights + row * layer.columns + column;
        parameterGradients[weight] += delta * x[column];
        inputGradient[column] += delta * parameters[weight];
      }
    }
    gradient = std::move(inputGradient);
  }

  for (const Encoded::Term& term : trace.encoded.terms) {
    parameterGradients[layout.layerParameterCount + term.parameter] += term.weight * gradient[term.column];
  }
  std::vector<double> inputGradient(layout.config.inputs);
  for (std::size_t column = 0; column < gradient.size(); ++column) {
    for (std::size_t i = 0; i < inputGradient.size(); ++i) {
      inputGradient[i] += gradient[column] * trace.encoded.inputSlopes[column * inputGradient.size() + i];
    }
  }
  return inputGradient;
}

}  // namespace minidxnn::reference
