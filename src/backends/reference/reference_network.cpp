#include "backends/reference/reference_network.hpp"

#include "model/formulas.hpp"

namespace minidxnn::reference {
namespace {

using Vector = std::vector<double>;

/// formula(z) for each of a layer's sums.
template <typename Formula>
Vector atSums(Formula formula, const ModelLayout& layout, std::size_t layer, Vector sums) {
  for (double& z : sums) z = formula(formulas::kindOf(layout.activation(layer)), z, layout.layers[layer].parameter);
  return sums;
}

Vector slopesAt(const ModelLayout& layout, std::size_t layer, const Trace& trace) {
  return atSums(formulas::activationSlope<double>, layout, layer, trace.sums[layer]);
}

/// Element by element.
Vector operator*(Vector a, const Vector& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] *= b[i];
  return a;
}

Vector operator+(Vector a, const Vector& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] += b[i];
  return a;
}

/// One layer's part of the parameters, or of a direction among them.
struct Affine {
  const ModelLayout& model;
  const LayerLayout& layer;
  std::span<const double> parameters;

  /// W x + b, or W x alone.
  Vector times(const Vector& x, bool withBias) const {
    Vector z(layer.rows);
    for (int row = 0; row < layer.rows; ++row) {
      z[row] = withBias && model.config.bias ? parameters[layer.biases + row] : 0;
      for (int column = 0; column < layer.columns; ++column) z[row] += weight(row, column) * x[column];
    }
    return z;
  }

  Vector transposedTimes(const Vector& delta) const {
    Vector x(layer.columns);
    for (int row = 0; row < layer.rows; ++row) {
      for (int column = 0; column < layer.columns; ++column) x[column] += delta[row] * weight(row, column);
    }
    return x;
  }

  /// Adds the gradients of times(x, withBias).
  void addGradients(const Vector& delta, const Vector& x, bool withBias, std::span<double> gradients) const {
    for (int row = 0; row < layer.rows; ++row) {
      if (withBias && model.config.bias) gradients[layer.biases + row] += delta[row];
      for (int column = 0; column < layer.columns; ++column) gradients[indexOf(row, column)] += delta[row] * x[column];
    }
  }

  std::size_t indexOf(int row, int column) const { return layer.weights + row * layer.columns + column; }
  double weight(int row, int column) const { return parameters[indexOf(row, column)]; }
};

/// Makes the results of the layer before it, which are the last of `values`, the layer's whole input.
void joinSkip(const LayerLayout& layer, std::vector<Vector>& values) {
  if (layer.skipColumns > 0) values.back().insert(values.back().end(), values[0].begin(), values[0].end());
}

/// The gradient of one layer's input after another, from the last layer down to the encoded values.
class Descent {
 public:
  explicit Descent(std::span<const double> start) : gradient_(start.begin(), start.end()) {}

  const Vector& gradient() const { return gradient_; }
  Vector ofEncoded() const { return skipped_.empty() ? gradient_ : gradient_ + skipped_; }

  void pass(const LayerLayout& layer, Vector ofInput) {
    if (layer.skipColumns > 0) skipped_.assign(ofInput.end() - layer.skipColumns, ofInput.end());
    ofInput.resize(layer.chainedColumns());
    gradient_ = std::move(ofInput);
  }

 private:
  Vector gradient_;
  Vector skipped_;
};

/// dL/d(input), from dL/d(encoded values).
Vector throughEncoding(const Encoded& encoded, const Vector& gradient) {
  Vector inputGradient(encoded.inputSlopes.size() / gradient.size());
  for (std::size_t column = 0; column < gradient.size(); ++column) {
    for (std::size_t i = 0; i < inputGradient.size(); ++i) {
      inputGradient[i] += gradient[column] * encoded.inputSlopes[column * inputGradient.size() + i];
    }
  }
  return inputGradient;
}

void addTableGradients(const Encoded& encoded, const Vector& gradient, std::span<double> tableGradients) {
  for (const Encoded::Term& term : encoded.terms) tableGradients[term.parameter] += term.weight * gradient[term.column];
}

/// The derivatives of a Trace's numbers along a direction.
struct Tangents {
  Encoded encoded;
  std::vector<Vector> sums;
  std::vector<Vector> values;
};

Tangents tangentsOf(const ModelLayout& layout, std::span<const double> parameters, const Trace& trace,
                    const Directions& directions) {
  Tangents tangents{.encoded = encodeTangent(layout.encoding, parameters.subspan(layout.layerParameterCount),
                                             trace.input, directions.input)};
  tangents.values.push_back(tangents.encoded.values);
  for (const Encoded::Term& term : trace.encoded.terms) {
    if (directions.parameters.empty()) break;
    tangents.values[0][term.column] += term.weight * directions.parameters[layout.layerParameterCount + term.parameter];
  }
  for (std::size_t index = 0; index < layout.layers.size(); ++index) {
    const LayerLayout& layer = layout.layers[index];
    joinSkip(layer, tangents.values);
    Vector sums = Affine{layout, layer, parameters}.times(tangents.values.back(), false);
    if (!directions.parameters.empty()) {
      sums = sums + Affine{layout, layer, directions.parameters}.times(trace.values[index], true);
    }
    tangents.values.push_back(sums * slopesAt(layout, index, trace));
    tangents.sums.push_back(std::move(sums));
  }
  return tangents;
}

}  // namespace

Trace forward(const ModelLayout& layout, std::span<const double> parameters, std::span<const double> input) {
  Trace trace{.input = {input.begin(), input.end()},
              .encoded = encode(layout.encoding, parameters.subspan(layout.layerParameterCount), input)};
  trace.values.push_back(trace.encoded.values);
  for (std::size_t index = 0; index < layout.layers.size(); ++index) {
    joinSkip(layout.layers[index], trace.values);
    trace.sums.push_back(Affine{layout, layout.layers[index], parameters}.times(trace.values.back(), true));
    trace.values.push_back(atSums(formulas::activate<double>, layout, index, trace.sums.back()));
  }
  return trace;
}

std::vector<double> backward(const ModelLayout& layout, std::span<const double> parameters, const Trace& trace,
                             std::span<const double> outputGradient, std::span<double> parameterGradients) {
  Descent descent(outputGradient);
  for (std::size_t index = layout.layers.size(); index-- > 0;) {
    const Affine affine{layout, layout.layers[index], parameters};
    const Vector delta = descent.gradient() * slopesAt(layout, index, trace);
    affine.addGradients(delta, trace.values[index], true, parameterGradients);
    descent.pass(affine.layer, affine.transposedTimes(delta));
  }
  const Vector gradient = descent.ofEncoded();
  addTableGradients(trace.encoded, gradient, parameterGradients.subspan(layout.layerParameterCount));
  return throughEncoding(trace.encoded, gradient);
}

SecondOrder doubleBackward(const ModelLayout& layout, std::span<const double> parameters, const Trace& trace,
                           const Directions& directions, std::span<const double> outputGradient,
                           std::span<const double> valueGradient, std::span<double> parameterGradients) {
  const Tangents tangents = tangentsOf(layout, parameters, trace, directions);
  Descent ofValues(valueGradient);
  Descent ofTangents(outputGradient);
  for (std::size_t index = layout.layers.size(); index-- > 0;) {
    const Affine affine{layout, layout.layers[index], parameters};
    const Vector slopes = slopesAt(layout, index, trace);
    const Vector curvatures = atSums(formulas::activationCurvature<double>, layout, index, trace.sums[index]);
    const Vector tangentDelta = ofTangents.gradient() * slopes;
    const Vector valueDelta = ofValues.gradient() * slopes + ofTangents.gradient() * curvatures * tangents.sums[index];
    affine.addGradients(valueDelta, trace.values[index], true, parameterGradients);
    affine.addGradients(tangentDelta, tangents.values[index], false, parameterGradients);

    Vector below = affine.transposedTimes(valueDelta);
    if (!directions.parameters.empty()) {
      below = below + Affine{layout, affine.layer, directions.parameters}.transposedTimes(tangentDelta);
    }
    ofValues.pass(affine.layer, std::move(below));
    ofTangents.pass(affine.layer, affine.transposedTimes(tangentDelta));
  }

  const std::span<double> tableGradients = parameterGradients.subspan(layout.layerParameterCount);
  addTableGradients(trace.encoded, ofValues.ofEncoded(), tableGradients);
  addTableGradients(tangents.encoded, ofTangents.ofEncoded(), tableGradients);
  Vector inputGradient =
      throughEncoding(trace.encoded, ofValues.ofEncoded()) + throughEncoding(tangents.encoded, ofTangents.ofEncoded());
  if (!directions.parameters.empty() && !tableGradients.empty()) {
    // An encoding is affine in its tables, so its derivative along theirs is a difference.
    const auto withTables = [&](std::span<const double> tables, double sign) {
      const Vector gradient = ofTangents.ofEncoded();
      return throughEncoding(encode(layout.encoding, tables, trace.input), gradient * Vector(gradient.size(), sign));
    };
    inputGradient = inputGradient + withTables(directions.parameters.subspan(layout.layerParameterCount), 1) +
                    withTables(Vector(tableGradients.size()), -1);
  }
  return {std::move(inputGradient), tangents.values.back()};
}

}  // namespace minidxnn::reference
