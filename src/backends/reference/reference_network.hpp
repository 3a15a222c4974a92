#pragma once

// One sample through a network in plain float64: the oracle for every other back end.

#include <span>
#include <vector>

#include "backends/reference/reference_encoding.hpp"
#include "model/layout.hpp"

namespace minidxnn::reference {

/// Everything that the forward pass computed.
struct Trace {
  std::vector<double> input;
  Encoded encoded;
  std::vector<std::vector<double>> sums;    ///< W x + b of each layer.
  std::vector<std::vector<double>> values;  ///< The input of each layer, and then the last one's output.

  const std::vector<double>& output() const { return values.back(); }
};

Trace forward(const ModelLayout& layout, std::span<const double> parameters, std::span<const double> input);

/// Adds dL/d(parameters) to `parameterGradients`, and returns dL/d(input).
std::vector<double> backward(const ModelLayout& layout, std::span<const double> parameters, const Trace& trace,
                             std::span<const double> outputGradient, std::span<double> parameterGradients);

struct Directions {
  std::span<const double> input;
  std::span<const double> parameters;  ///< May be empty.
};

struct SecondOrder {
  std::vector<double> inputGradient;
  std::vector<double> outputDirection;
};

/// The results of `backward` times the directions are outputGradient . t, where t is the output's derivative along the
/// directions. So this takes t forward beside the values, and then the gradient of
/// L = outputGradient . t + valueGradient . output back through both. It adds to `parameterGradients`.
SecondOrder doubleBackward(const ModelLayout& layout, std::span<const double> parameters, const Trace& trace,
                           const Directions& directions, std::span<const double> outputGradient,
                           std::span<const double> valueGradient, std::span<double> parameterGradients);

}  // namespace minidxnn::reference
