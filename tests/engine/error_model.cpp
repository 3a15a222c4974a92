#include "engine/error_model.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "model/training_plan.hpp"

namespace minidxnn::test {
namespace {

constexpr double kHalfUnit = 0x1p-11;
constexpr double kFloatUnit = 0x1p-24;
constexpr double kHalfUnderflow = 0x1p-25;  // The largest error in rounding to a subnormal.
constexpr double kDeviations = 6;

double square(double x) { return x * x; }

/// Of an error that is uniform within +-bound.
double varianceWithin(double bound) { return square(bound) / 3; }

Bounded boundedBy(double value, double variance) { return {value, kDeviations * std::sqrt(variance)}; }

bool isRectifier(Activation activation) {
  return activation == Activation::Relu || activation == Activation::LeakyRelu;
}

/// Whether its slope, or for `secondOrder` its curvature, jumps; and at which |z|.
std::optional<double> kinkOf(Activation activation, bool secondOrder) {
  if (isRectifier(activation) || activation == Activation::Elu) return 0;
  return secondOrder && activation == Activation::CubicGelu ? std::optional(2.0) : std::nullopt;
}

/// The error of evaluating an activation, in roundings. Approximations of the saturating ones have an absolute error.
double evaluationError(Activation activation, double z, double y, double frequency) {
  if (activation == Activation::Identity || isRectifier(activation)) return std::abs(y);
  if (activation == Activation::Exp) return (2 + std::abs(z)) * y;
  return 1 + std::abs(y) + std::abs(activation == Activation::Sine ? frequency * z : z);
}

/// The component that yields a column, or null if it is not among these.
template <typename Family>
const Family* ownerOf(const std::vector<Family>& components, int column) {
  for (const Family& each : components) {
    if (column >= each.firstColumn && column < each.firstColumn + each.columns) return &each;
  }
  return nullptr;
}

/// Of the grid level behind a column, or 0.
double resolutionAt(const EncodingLayout& encoding, int column) {
  const GridComponent* grid = ownerOf(encoding.grids, column);
  return grid == nullptr ? 0 : grid->levels[(column - grid->firstColumn) / grid->features].resolution;
}

/// The error of evaluating a formula's column, or its slope by one of the model's inputs, beyond the last rounding. Its
/// terms are near 1 in size, and it may misplace each input by a rounding or two.
double formulaError(const FormulaComponent& component, int column, std::span<const float> input, int by, bool halves) {
  const formulas::Formula& formula = component.formula;
  const int own = column - component.firstColumn;
  const formulas::FormulaReads reads = formulas::formulaReads(formula, own);
  const int first = component.firstInput + reads.first;
  if (component.copiesInputs() || reads.count == 0 || (by >= 0 && (by < first || by >= first + reads.count))) return 0;
  if (formula.kind == formulas::kPositionalFormula) {
    // Whole turns are dropped exactly. What is left is the error of the angle, or of a hardware sine.
    if (by < 0) return std::sqrt(3.0) * (halves ? 0x1p-19 : 0x1p-22);
    return ((halves ? kHalfUnit : 2 * kFloatUnit) + 0x1p-22) *
           formulas::positionalAngleSlope<double>(formulas::positionalOctave(formula, own));
  }
  std::array<double, formulas::kMostReads> x{};
  std::copy_n(input.begin() + first, reads.count, x.begin());
  const int i = by < 0 ? -1 : by - first;
  const auto size = [&](int j) { return std::abs(formulas::formulaDerivative(formula, own, x[0], x[1], x[2], i, j)); };
  double sizes = (by < 0 ? 1 : formula.size) + size(-1);
  for (int j = 0; j < reads.count && formula.kind != formulas::kTriangleWaveFormula; ++j) sizes += size(j);
  return 4 * kFloatUnit * sizes;
}

std::span<const float> rowOf(const Floats& values, std::size_t sample, std::size_t width) {
  return std::span(values).subspan(sample * width, width);
}

}  // namespace

testing::AssertionResult within(std::span<const float> actual, std::span<const Bounded> expected) {
  if (actual.size() < expected.size()) return testing::AssertionFailure() << "too few elements";
  testing::Message examples;
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const Bounded& bound = expected[i % expected.size()];
    if (!(std::abs(actual[i] - bound.value) <= bound.tolerance) && ++wrong <= 4) {
      examples << "\n  [" << i << "] is " << actual[i] << ", not " << bound.value << " +- " << bound.tolerance;
    }
  }
  if (wrong == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << wrong << " of " << actual.size() << " elements are out of bounds:" << examples;
}

std::vector<Bounded> storedAs(DataType type, std::vector<Bounded> bounds) {
  if (type == DataType::Float32) return bounds;
  for (Bounded& bound : bounds) bound.tolerance += kHalfUnit * std::abs(bound.value) + kHalfUnderflow;
  return bounds;
}

/// The reference's trace of a sample, and the variances of its numbers.
struct ErrorModel::Forward {
  reference::Trace trace;
  std::vector<std::vector<double>> sumVariances;
  std::vector<std::vector<double>> valueVariances;
  Floats input;
};

/// An fp32 sum over samples.
struct ErrorModel::Sum {
  double value = 0;
  double variance = 0;
  double deviations = 0;  ///< The sum of the terms' standard deviations: the error if they all line up.
  double magnitude = 0;
  double terms = 0;

  /// A repeated sample repeats its error too.
  void add(double term, double termVariance, double repeats) {
    value += repeats * term;
    variance += square(repeats) * termVariance;
    deviations += repeats * std::sqrt(termVariance);
    magnitude += repeats * std::abs(term);
    terms += repeats;
  }

  Bounded bounded() const {
    return {value, kDeviations * std::sqrt(variance) + deviations + (4 + std::sqrt(terms)) * kFloatUnit * magnitude};
  }
};

ErrorModel::ErrorModel(const ModelConfig& config, std::span<const float> parameters, bool halves,
                       std::optional<Loss> loss)
    : layout_(config), halves_(halves), unit_(halves ? kHalfUnit : 2 * kFloatUnit), loss_(std::move(loss)) {
  for (const float parameter : parameters) parameters_.push_back(halves ? roundedToHalf(parameter) : parameter);
}

/// How far fp32 may misplace a coordinate, in cells of the grid level behind an encoded column.
double ErrorModel::cellError(int column) const { return 2 * kFloatUnit * resolutionAt(layout_.encoding, column); }

std::vector<double> ErrorModel::encodedVariances(const reference::Encoded& encoded,
                                                 std::span<const float> input) const {
  std::vector<double> variances;
  for (int column = 0; column < layout_.encoding.width; ++column) {
    variances.push_back(varianceWithin(unit_ * encoded.values[column]) +
                        (halves_ ? varianceWithin(kHalfUnderflow) : 0));
    if (const FormulaComponent* component = ownerOf(layout_.encoding.formulas, column)) {
      variances.back() += varianceWithin(formulaError(*component, column, input, -1, halves_));
    }
  }
  for (const reference::Encoded::Term& term : encoded.terms) {
    const double entry = parameters_[layout_.layerParameterCount + term.parameter];
    // The entry, its weight and the sum so far are rounded; and the coordinate on each axis.
    variances[term.column] += 2 * varianceWithin(unit_ * term.weight * entry) +
                              varianceWithin(unit_ / 2) * term.weight +
                              static_cast<double>(input.size()) * varianceWithin(cellError(term.column) * entry);
  }
  return variances;
}

/// Of a dot product. A tensor core rounds its running sum once in 16 terms. Each weight may be rounded as well.
double ErrorModel::sumVariance(double total, double sumOfSquares, int terms) const {
  const double roundings = halves_ ? std::ceil(terms / 16.0) : terms;
  return varianceWithin(unit_) * (roundings * (square(total) + sumOfSquares) / 2 + square(total) + sumOfSquares);
}

ErrorModel::Forward ErrorModel::forward(std::span<const float> input) const {
  Forward pass{reference::forward(layout_, parameters_, std::vector<double>(input.begin(), input.end()))};
  pass.input.assign(input.begin(), input.end());
  pass.valueVariances.push_back(encodedVariances(pass.trace.encoded, input));
  for (std::size_t index = 0; index < layout_.layers.size(); ++index) {
    const LayerLayout& layer = layout_.layers[index];
    std::vector<double>& sumVariances = pass.sumVariances.emplace_back();
    std::vector<double> valueVariances;
    std::copy_n(pass.valueVariances[0].begin(), layer.skipColumns, std::back_inserter(pass.valueVariances[index]));
    const double* x = pass.trace.values[index].data();
    const double* xVariance = pass.valueVariances[index].data();
    for (int row = 0; row < layer.rows; ++row) {
      const double* weights = &parameters_[layer.weights + row * layer.columns];
      double inherited = 0;
      double squares = layout_.config.bias ? square(parameters_[layer.biases + row]) : 0;
      for (int column = 0; column < layer.columns; ++column) {
        inherited += square(weights[column]) * xVariance[column];
        squares += square(weights[column] * x[column]);
      }
      const double z = pass.trace.sums[index][row];
      sumVariances.push_back(inherited + sumVariance(z, squares, layer.columns));
      const double evaluation =
          evaluationError(layout_.activation(index), z, pass.trace.values[index + 1][row], layer.parameter);
      valueVariances.push_back(square(slopeOf(pass, index, row).value) * sumVariances.back() +
                               varianceWithin(unit_ * evaluation + (halves_ ? kHalfUnderflow : 0)));
    }
    pass.valueVariances.push_back(std::move(valueVariances));
  }
  return pass;
}

ErrorModel::Uncertain ErrorModel::slopeOf(const Forward& pass, std::size_t layer, int row) const {
  const Activation activation = layout_.activation(layer);
  const auto slopeAt = [&](double z) {
    return formulas::activationSlope<double>(formulas::kindOf(activation), z, layout_.layers[layer].parameter);
  };
  const double z = pass.trace.sums[layer][row];
  const double slope = slopeAt(z);
  if (activation == Activation::Identity || isRectifier(activation)) return {slope, varianceWithin(unit_ * slope)};

  const double deviation = std::sqrt(pass.sumVariances[layer][row]);
  const double inherited = std::max(std::abs(slopeAt(z + deviation) - slope), std::abs(slopeAt(z - deviation) - slope));
  const double frequency = activation == Activation::Sine ? layout_.layers[layer].parameter : 1;
  const double evaluation = 2 * frequency * evaluationError(activation, z, slope / frequency, frequency);
  return {slope, square(inherited) + varianceWithin(unit_ * evaluation)};
}

bool ErrorModel::nearKink(std::span<const float> input, std::span<const float> given) const {
  const Forward pass = forward(input);
  const auto nearZero = [](double value, double variance) {
    return value != 0 && square(value) < square(kDeviations - 1) * variance;
  };
  for (std::size_t layer = 0; layer < layout_.layers.size(); ++layer) {
    const std::optional<double> kink = kinkOf(layout_.activation(layer), secondOrder_);
    for (int row = 0; row < layout_.layers[layer].rows && kink; ++row) {
      if (nearZero(std::abs(pass.trace.sums[layer][row]) - *kink, pass.sumVariances[layer][row])) return true;
    }
  }
  for (std::size_t i = 0; i < given.size() && loss_ && loss_->kind == LossKind::L1; ++i) {
    if (nearZero(pass.trace.output()[i] - given[i], pass.valueVariances.back()[i])) return true;
  }
  // At the edge of a cell, the least move changes the entries that are read. On the edge itself fp32 is exact.
  for (const GridComponent& grid : layout_.encoding.grids) {
    for (const GridLevel& level : grid.levels) {
      for (const float u : input.subspan(grid.firstInput, grid.inputs)) {
        const double fraction = formulas::gridSpan(formulas::gridCoordinate<double>(u, grid.placement), level,
                                                   grid.placement, grid.interpolation)
                                    .fraction;
        const double distance = std::min(
            {fraction, 1 - fraction, grid.interpolation == formulas::kNearestVertex ? std::abs(fraction - 0.5) : 1});
        if (distance > 0 && distance < 4 * kFloatUnit * level.resolution) return true;
      }
    }
  }
  return false;
}

TestBatch ErrorModel::draw(Random& random, std::size_t size, DataType inputType) const {
  const EncodingLayout& encoding = layout_.encoding;
  const auto wraps = [](const GridComponent& grid) { return grid.placement == formulas::kWrapped; };
  const bool wrap =
      encoding.latents ? encoding.latents->wrap : std::any_of(encoding.grids.begin(), encoding.grids.end(), wraps);
  const bool inUnitCube =
      encoding.latents || !encoding.grids.empty() || encoding.formulas[0].formula.kind == formulas::kHarmonicsFormula;
  const float low = inUnitCube && !wrap ? -0.1F : -1.0F;
  const float high = wrap ? 2.0F : 1.1F;
  TestBatch batch{.size = size};
  for (std::size_t tries = 0; batch.inputs.size() < size * layout_.config.inputs; ++tries) {
    if (tries > 100 * (size + 10)) throw std::logic_error("nearly every sample is near a kink; use fewer rectifiers");
    Floats input = random.floats(layout_.config.inputs, low, high);
    if (encoding.latents && encoding.latents->mips > 1) {
      input[2] = random.between(-1, static_cast<float>(encoding.latents->mips));
    }
    if (inputType == DataType::Float16) std::transform(input.begin(), input.end(), input.begin(), roundedToHalf);
    const Floats given = random.halves(layout_.config.outputs, -1, 1);
    if (nearKink(input, given)) continue;
    batch.inputs.insert(batch.inputs.end(), input.begin(), input.end());
    batch.given.insert(batch.given.end(), given.begin(), given.end());
  }
  return batch;
}

std::vector<ErrorModel::Uncertain> ErrorModel::outputGradients(const Forward& pass, std::span<const float> given,
                                                               std::size_t batch, double repeats, Sum& loss) const {
  std::vector<Uncertain> gradients;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!loss_) {
      gradients.push_back({given[i], 0});
      continue;
    }
    const double share = (loss_->weights.empty() ? 1 : loss_->weights[i]) / static_cast<double>(batch * given.size());
    const double y = pass.trace.output()[i];
    const double deviation = std::sqrt(pass.valueVariances.back()[i]);
    const auto uncertain = [&](auto formula) {
      const auto at = [&](double output) {
        return share * formula(formulas::kindOf(loss_->kind), output, given[i], lossConstant(*loss_));
      };
      const double inherited = std::max(std::abs(at(y + deviation) - at(y)), std::abs(at(y - deviation) - at(y)));
      return Uncertain{at(y), square(inherited) + varianceWithin(4 * kFloatUnit * at(y))};
    };
    const Uncertain value = uncertain(formulas::lossValue<double>);
    loss.add(value.value, value.variance, repeats);
    gradients.push_back(uncertain(formulas::lossSlope<double>));
  }
  return gradients;
}

/// From the gradients of a layer's outputs to those of its inputs.
std::vector<ErrorModel::Uncertain> ErrorModel::backwardLayer(const Forward& pass, std::size_t index,
                                                             const std::vector<Uncertain>& above, double largestDelta,
                                                             double repeats, std::vector<Sum>& sums) const {
  // fp16 deltas are scaled to bring the largest near 16, and at least to 1, so the smallest underflow.
  const double underflow = halves_ ? varianceWithin(kHalfUnderflow * largestDelta * (halfSums_ ? 16 : 1)) : 0;
  const LayerLayout& layer = layout_.layers[index];
  const double* x = pass.trace.values[index].data();
  const double* xVariance = pass.valueVariances[index].data();
  std::vector<Uncertain> below(layer.columns);
  std::vector<double> squares(layer.columns);
  for (int row = 0; row < layer.rows; ++row) {
    const Uncertain slope = slopeOf(pass, index, row);
    const double delta = above[row].value * slope.value;
    const double variance = (square(slope.value) + slope.variance) * above[row].variance +
                            square(above[row].value) * slope.variance + varianceWithin(unit_ * delta) + underflow;
    if (layout_.config.bias) sums[layer.biases + row].add(delta, variance, repeats);
    const std::size_t first = layer.weights + row * layer.columns;
    for (int column = 0; column < layer.columns; ++column) {
      sums[first + column].add(delta * x[column],
                               variance * (square(x[column]) + xVariance[column]) + square(delta) * xVariance[column],
                               repeats);
      const double weight = parameters_[first + column];
      below[column].value += delta * weight;
      below[column].variance += variance * square(weight);
      squares[column] += square(delta * weight);
    }
  }
  for (int column = 0; column < layer.columns; ++column) {
    below[column].variance += sumVariance(below[column].value, squares[column], layer.rows) + underflow;
  }
  return below;
}

Bounded ErrorModel::inputGradient(const Forward& pass, const std::vector<Uncertain>& encoded, std::size_t input) const {
  const EncodingLayout& encoding = layout_.encoding;
  const std::size_t inputs = layout_.config.inputs;
  double value = 0;
  double variance = 0;
  for (std::size_t column = 0; column < encoded.size(); ++column) {
    const double slope = pass.trace.encoded.inputSlopes[column * inputs + input];
    const auto number = static_cast<int>(column);
    double slopeError = 0;
    if (const GridComponent* grid = ownerOf(encoding.grids, number)) {
      // A slope is a difference of entries of size at most 1, times the resolution. Smoothstep bends up to 6 times as
      // fast.
      const double bend = grid->interpolation == formulas::kSmoothstep ? 6 : 1;
      slopeError = (unit_ + bend * cellError(number)) * resolutionAt(encoding, number);
    } else if (const FormulaComponent* component = ownerOf(encoding.formulas, number)) {
      slopeError = formulaError(*component, number, pass.input, static_cast<int>(input), halves_);
    }
    value += encoded[column].value * slope;
    variance += encoded[column].variance * square(slope) + varianceWithin(encoded[column].value * slopeError);
  }
  return boundedBy(value, variance);
}

Expected ErrorModel::expect(const TestBatch& batch) const {
  const std::size_t inputs = layout_.config.inputs;
  const std::size_t outputs = layout_.config.outputs;
  const std::size_t different = std::min(batch.inputs.size() / inputs, batch.size);
  const auto repeatsOf = [&](std::size_t sample) {
    const std::size_t repeats = (batch.size - sample + different - 1) / different;
    return static_cast<double>(repeats);
  };

  Expected expected;
  Sum loss;
  std::vector<Forward> passes;
  std::vector<std::vector<Uncertain>> gradients;
  double largestDelta = 0;
  for (std::size_t sample = 0; sample < different; ++sample) {
    const Forward& pass = passes.emplace_back(forward(rowOf(batch.inputs, sample, inputs)));
    gradients.push_back(
        outputGradients(pass, rowOf(batch.given, sample, outputs), batch.size, repeatsOf(sample), loss));
    for (std::size_t i = 0; i < outputs; ++i) {
      expected.outputs.push_back(boundedBy(pass.trace.output()[i], pass.valueVariances.back()[i]));
      const double slope = slopeOf(pass, layout_.layers.size() - 1, static_cast<int>(i)).value;
      largestDelta = std::max(largestDelta, std::abs(gradients[sample][i].value) * std::max(std::abs(slope), 1.0));
    }
  }

  // A GPU sums table gradients in fixed point.
  const double fixedPoint = halves_ ? varianceWithin(0x1p-19 * largestDelta) : 0;
  std::vector<Sum> sums(parameters_.size());
  for (std::size_t sample = 0; sample < different; ++sample) {
    std::vector<Uncertain>& gradient = gradients[sample];
    std::vector<Uncertain> skipped;
    for (std::size_t layer = layout_.layers.size(); layer-- > 0;) {
      gradient = backwardLayer(passes[sample], layer, gradient, largestDelta, repeatsOf(sample), sums);
      if (const int count = layout_.layers[layer].skipColumns; count > 0)
        skipped.assign(gradient.end() - count, gradient.end());
    }
    for (std::size_t column = 0; column < skipped.size(); ++column) {
      gradient[column].value += skipped[column].value;
      gradient[column].variance += skipped[column].variance + varianceWithin(unit_ * gradient[column].value);
    }
    for (const reference::Encoded::Term& term : passes[sample].trace.encoded.terms) {
      const Uncertain& above = gradient[term.column];
      const double weightError = unit_ * term.weight + cellError(term.column);
      sums[layout_.layerParameterCount + term.parameter].add(
          term.weight * above.value,
          square(term.weight) * above.variance + varianceWithin(weightError * above.value) + fixedPoint,
          repeatsOf(sample));
    }
    for (std::size_t i = 0; i < inputs; ++i)
      expected.inputGradients.push_back(inputGradient(passes[sample], gradient, i));
  }
  for (const Sum& sum : sums) {
    // A CPU sums a table's gradients in one sequence, where a repeated sample is rounded the same way again and again.
    const bool inSequence = !halves_ && expected.parameterGradients.size() >= layout_.layerParameterCount;
    expected.parameterGradients.emplace_back(sum.bounded()).tolerance +=
        inSequence ? sum.terms / 16 * kFloatUnit * sum.magnitude : 0;
    if (halfSums_ && expected.parameterGradients.size() <= layout_.layerParameterCount) {
      // Each term of a group's 128 may round the running sum, or underflow.
      expected.parameterGradients.back().tolerance +=
          kHalfUnit * (2 + std::sqrt(std::min(sum.terms, 128.0))) * sum.magnitude +
          16 * kHalfUnderflow * largestDelta * sum.terms;
    }
  }
  expected.loss = loss.bounded();
  return expected;
}

}  // namespace minidxnn::test
