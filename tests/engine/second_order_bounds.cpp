#include "engine/second_order_bounds.hpp"

#include <algorithm>
#include <cmath>

namespace minidxnn::test {
namespace {

using Doubles = std::vector<double>;

constexpr int kTrials = 6;
constexpr double kAllowedDeviations = 6;
/// A term's weight is disturbed once, but on a device its input, its activation, its slope and its sum are rounded too.
constexpr double kRoundingsPerTerm = 5;

struct Trial {
  Doubles parameterGradients;
  Doubles inputGradients;
  Doubles outputDirections;
};

/// `error` is the largest relative change to an operand. Every device reads an encoding's inputs in fp32.
Trial runTrial(const Model& model, const SecondOrderBatch& batch, double error, Random& random) {
  const ModelLayout layout(model.config());
  const auto disturbed = [&](std::span<const float> values, double most) {
    Doubles result(values.begin(), values.end());
    for (double& value : result) value *= 1 + most * random.between(-1, 1);
    return result;
  };
  const Doubles parameters = disturbed(model.parameters(), error);
  const Doubles parameterDirections = disturbed(batch.parameterDirections, error);
  const std::size_t inputs = layout.config.inputs;
  const std::size_t outputs = layout.config.outputs;
  const double inputError = layout.encoding.latents ? 0 : std::min(error, 0x1p-22);

  Trial trial{Doubles(parameters.size())};
  for (std::size_t sample = 0; sample < batch.inputs.size() / inputs; ++sample) {
    const auto rowOf = [&](const Floats& values, std::size_t width, double most) {
      return values.empty() ? Doubles(width) : disturbed(std::span(values).subspan(sample * width, width), most);
    };
    const reference::Trace trace = reference::forward(layout, parameters, rowOf(batch.inputs, inputs, inputError));
    const Doubles direction = rowOf(batch.inputDirections, inputs, error);
    const Doubles outputGradient = rowOf(batch.outputGradients, outputs, error);
    const Doubles valueGradient = rowOf(batch.valueGradients, outputs, error);
    const reference::SecondOrder one =
        reference::doubleBackward(layout, parameters, trace, {direction, parameterDirections}, outputGradient,
                                  valueGradient, trial.parameterGradients);
    std::ranges::copy(one.inputGradient, std::back_inserter(trial.inputGradients));
    std::ranges::copy(one.outputDirection, std::back_inserter(trial.outputDirections));
  }
  return trial;
}

/// Appends the bounds of elements `first` to `end`, which are of one kind. So few trials can understate an element's
/// variance, so each also gets the mean of those that vary at all.
void appendBounds(std::vector<Bounded>& bounds, const std::vector<Trial>& runs, Doubles Trial::*array,
                  std::size_t end) {
  const std::size_t first = bounds.size();
  const Doubles& exact = runs.front().*array;
  Doubles variances(end - first);
  double total = 0;
  double varying = 0;
  for (std::size_t i = first; i < end; ++i) {
    for (const Trial& run : runs) variances[i - first] += std::pow((run.*array)[i] - exact[i], 2) / kTrials;
    total += variances[i - first];
    varying += variances[i - first] > 0 ? 1 : 0;
  }
  for (std::size_t i = first; i < end; ++i) {
    const double variance = variances[i - first] + total / std::max(varying, 1.0);
    bounds.push_back({exact[i], kAllowedDeviations * std::sqrt(variance)});
  }
}

}  // namespace

SecondOrderBounds::SecondOrderBounds(const Model& model, const SecondOrderBatch& batch, bool halves) {
  const ModelLayout layout(model.config());
  // In fp32 a sum is rounded after every term, of a layer's columns or of the batch.
  std::size_t terms = batch.inputs.size() / layout.config.inputs;
  for (const LayerLayout& layer : layout.layers) terms = std::max<std::size_t>(terms, layer.columns);
  const double error = halves ? 0x1p-11 * std::sqrt(kRoundingsPerTerm)
                              : 0x1p-23 * std::sqrt(kRoundingsPerTerm + static_cast<double>(terms));
  Random random(12);
  std::vector<Trial> runs;
  for (int run = 0; run <= kTrials; ++run) runs.push_back(runTrial(model, batch, run > 0 ? error : 0, random));

  for (const LayerLayout& layer : layout.layers) {
    appendBounds(parameterGradients, runs, &Trial::parameterGradients,
                 layer.biases + (layout.config.bias ? layer.rows : 0));
  }
  appendBounds(parameterGradients, runs, &Trial::parameterGradients, layout.parameterCount());
  appendBounds(inputGradients, runs, &Trial::inputGradients, batch.inputs.size());
  appendBounds(outputDirections, runs, &Trial::outputDirections, batch.outputGradients.size());
}

}  // namespace minidxnn::test
