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

INSTANTIATE_TEST_SUITE_P(Of, ReferenceGradient, testing::ValuesIn(modelCases()), testing::PrintToStringParamName());

TEST(ModelCases, HaveEveryActivationHiddenAndAtTheOutput) {
  for (int kind = 0; kind <= formulas::kCubicGelu; ++kind) {
    bool hidden = false;
    bool output = false;
    for (const ModelCase& each : modelCases()) {
      hidden = hidden || (!each.model.hidden.empty() && formulas::kindOf(each.model.hiddenActivation) == kind);
      output = output || formulas::kindOf(each.model.outputActivation) == kind;
    }
    EXPECT_TRUE(hidden && output) << "activation " << kind;
  }
}

TEST(ActivationSlope, MatchesFiniteDifferencesFarFromZeroToo) {
  for (int kind = 0; kind <= formulas::kCubicGelu; ++kind) {
    for (int step = -40; step < 40; ++step) {
      double z = 0.3 * step + 0.05;
      const double slope = formulas::activationSlope(kind, z, 3.0);
      EXPECT_NEAR(slope, centralDifference(z, [&] { return formulas::activate(kind, z, 3.0); }),
                  differenceTolerance(slope))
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
