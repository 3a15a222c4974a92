// The reference's gradients against central differences of its own forward pass, in float64.

#include <cmath>
#include <numeric>

#include "engine/error_model.hpp"
#include "engine/model_cases.hpp"
#include "model/formulas.hpp"

namespace minidxnn::test {
namespace {

constexpr double kNudge = 1e-8;

/// d function / d variable, where `function` reads `variable`.
template <typename Function>
double centralDifference(double& variable, const Function& function) {
  const double original = variable;
  variable = original + kNudge;
  const double above = function();
  variable = original - kNudge;
  const double below = function();
  variable = original;
  return (above - below) / (2 * kNudge);
}

/// Float64's rounding, over the nudge, with room for a few layers.
double differenceTolerance(double slope) { return 1e-6 * (1 + std::abs(slope)); }

class ReferenceGradient : public testing::TestWithParam<ModelCase> {};

// Between them, the cases have every encoding, and every activation both in a hidden layer and at the output.
TEST_P(ReferenceGradient, MatchesFiniteDifferences) {
  const Model model = randomModel(GetParam().model);
  const ModelLayout layout(model.config());
  std::vector<double> parameters(model.parameters().begin(), model.parameters().end());
  Random random(9);
  for (int sample = 0; sample < 3; ++sample) {
    const TestBatch batch = ErrorModel(model.config(), model.parameters(), true).draw(random, 1);
    std::vector<double> input(batch.inputs.begin(), batch.inputs.end());
    const std::vector<double> given(batch.given.begin(), batch.given.end());
    const auto objective = [&] {
      return std::inner_product(given.begin(), given.end(),
                                reference::forward(layout, parameters, input).output().begin(), 0.0);
    };
    const reference::Trace trace = reference::forward(layout, parameters, input);
    std::vector<double> gradients(parameters.size());
    const std::vector<double> inputGradients = reference::backward(layout, parameters, trace, given, gradients);

    for (std::size_t i = 0; i < input.size(); ++i) {
      ASSERT_NEAR(inputGradients[i], centralDifference(input[i], objective), differenceTolerance(inputGradients[i]))
          << "input " << i;
    }
    // Some weights and a bias of each layer, and every table entry that the sample reads.
    std::vector<std::size_t> chosen;
    for (const LayerLayout& layer : layout.layers) {
      for (std::size_t part = 0; part < 7; ++part) {
        chosen.push_back(layer.weights + (layer.biases - layer.weights - 1) * part / 6);
      }
      if (model.config().bias) chosen.push_back(layer.biases + sample % layer.rows);
    }
    for (const auto& term : trace.encoded.terms) chosen.push_back(layout.layerParameterCount + term.parameter);
    for (const std::size_t i : chosen) {
      ASSERT_NEAR(gradients[i], centralDifference(parameters[i], objective), differenceTolerance(gradients[i]))
          << "parameter " << i;
    }
  }
}

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// The loss is a random blend of all that `backward` and `forward` yield.
TEST_P(ReferenceGradient, OfTheBackwardPassMatchesFiniteDifferences) {
  const Model model = randomModel(GetParam().model);
  const ModelLayout layout(model.config());
  Random random(10);
  const auto wide = [](std::span<const float> values) { return std::vector<double>(values.begin(), values.end()); };
  ErrorModel errors(model.config(), model.parameters(), true);
  errors.drawForSecondOrder();
  const TestBatch batch = errors.draw(random, 1);
  std::vector<double> parameters = wide(model.parameters());
  std::vector<double> input = wide(batch.inputs);
  std::vector<double> given = wide(batch.given);
  const std::vector<double> ofInputGradient = wide(random.floats(input.size(), -1, 1));
  const std::vector<double> ofParameterGradient = wide(random.floats(parameters.size(), -0.1F, 0.1F));
  const std::vector<double> ofOutput = wide(random.floats(given.size(), -1, 1));
  const auto loss = [&] {
    const reference::Trace trace = reference::forward(layout, parameters, input);
    std::vector<double> gradients(parameters.size());
    const std::vector<double> inputGradient = reference::backward(layout, parameters, trace, given, gradients);
    return dot(ofInputGradient, inputGradient) + dot(ofParameterGradient, gradients) + dot(ofOutput, trace.output());
  };

  const reference::Trace trace = reference::forward(layout, parameters, input);
  std::vector<double> gradients(parameters.size());
  const reference::SecondOrder result = reference::doubleBackward(
      layout, parameters, trace, {ofInputGradient, ofParameterGradient}, given, ofOutput, gradients);
  // The loss has the size of the encoding's slopes, and its rounding with it.
  const double size = 1 + std::sqrt(dot(result.outputDirection, result.outputDirection));
  const auto expectSlope = [&](double slope, double& variable, const char* what, std::size_t index) {
    EXPECT_NEAR(slope, centralDifference(variable, loss), differenceTolerance(size + std::abs(slope)))
        << what << " " << index;
  };
  for (std::size_t i = 0; i < input.size(); i += 1 + input.size() / 5) {
    expectSlope(result.inputGradient[i], input[i], "input", i);
  }
  for (std::size_t i = 0; i < given.size(); i += 1 + given.size() / 4) {
    expectSlope(result.outputDirection[i], given[i], "output gradient", i);
  }
  std::vector<std::size_t> chosen;
  for (const LayerLayout& layer : layout.layers) {
    chosen.insert(chosen.end(), {layer.weights, layer.biases - 1});
    if (model.config().bias) chosen.push_back(layer.biases);
  }
  for (const auto& term : trace.encoded.terms) chosen.push_back(layout.layerParameterCount + term.parameter);
  for (const std::size_t i : chosen) expectSlope(gradients[i], parameters[i], "parameter", i);
}

INSTANTIATE_TEST_SUITE_P(Of, ReferenceGradient, testing::ValuesIn(modelCases()), testing::PrintToStringParamName());

TEST(ModelCases, HaveEveryActivationHiddenAndAtTheOutput) {
  for (int kind = 0; kind <= formulas::kLastActivation; ++kind) {
    bool hidden = false;
    bool output = false;
    for (const ModelCase& each : modelCases()) {
      hidden = hidden || (!each.model.hidden.empty() && formulas::kindOf(each.model.hiddenActivation) == kind);
      output = output || formulas::kindOf(each.model.outputActivation) == kind;
    }
    EXPECT_TRUE(hidden && output) << "activation " << kind;
  }
}

TEST(ActivationDerivatives, MatchFiniteDifferencesFarFromZeroToo) {
  for (int kind = 0; kind <= formulas::kLastActivation; ++kind) {
    for (int step = -40; step < 40; ++step) {
      double z = 0.3 * step + 0.05;
      const double parameter = kind == formulas::kLeakyRelu ? 0.3 : 3;
      const double slope = formulas::activationSlope(kind, z, parameter);
      EXPECT_NEAR(slope, centralDifference(z, [&] { return formulas::activate(kind, z, parameter); }),
                  differenceTolerance(slope))
          << "activation " << kind << " at " << z;
      const double curvature = formulas::activationCurvature(kind, z, parameter);
      EXPECT_NEAR(curvature, centralDifference(z, [&] { return formulas::activationSlope(kind, z, parameter); }),
                  differenceTolerance(curvature))
          << "activation " << kind << " at " << z;
    }
  }
}

TEST(LossSlope, MatchesFiniteDifferences) {
  constexpr double kTarget = 0.2;
  constexpr double kConstant = 0.5;
  for (int kind = 0; kind <= formulas::kHuber; ++kind) {
    for (double output : {-2.0, -0.1, 0.3, 0.6, 1.5}) {
      // Relative L2 holds its divisor constant.
      const double divisor = output * output + kConstant;
      const auto value = [&] {
        const double loss = formulas::lossValue(kind, output, kTarget, kConstant);
        return kind == formulas::kRelativeL2 ? loss * (output * output + kConstant) / divisor : loss;
      };
      const double slope = formulas::lossSlope(kind, output, kTarget, kConstant);
      EXPECT_NEAR(slope, centralDifference(output, value), differenceTolerance(slope)) << "loss " << kind;
    }
  }
}

}  // namespace
}  // namespace minidxnn::test
