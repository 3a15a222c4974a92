// What is particular to the encodings: second derivatives, coordinates that have no place, and large tables.

#include <cmath>

#include "engine/error_model.hpp"
#include "engine/model_cases.hpp"

namespace minidxnn::test {
namespace {

std::vector<ModelCase> casesWithAnEncoding() {
  std::vector<ModelCase> cases = modelCases();
  std::erase_if(cases, [](const ModelCase& each) { return std::holds_alternative<NoEncoding>(each.model.encoding); });
  return cases;
}

class EncodingTangent : public testing::TestWithParam<ModelCase> {};

TEST_P(EncodingTangent, MatchesFiniteDifferences) {
  const Model model = randomModel(GetParam().model);
  const EncodingLayout layout = ModelLayout(model.config()).encoding;
  const std::vector<double> tables(model.encodingParameters().begin(), model.encodingParameters().end());
  Random random(21);
  for (int sample = 0; sample < 5; ++sample) {
    const Floats drawn = ErrorModel(model.config(), model.parameters(), true).draw(random, 1).inputs;
    const Floats signs = random.floats(drawn.size(), -1, 1);
    const std::vector<double> input(drawn.begin(), drawn.end());
    const std::vector<double> direction(signs.begin(), signs.end());
    const auto movedBy = [&](double step) {
      std::vector<double> moved = input;
      for (std::size_t i = 0; i < moved.size(); ++i) moved[i] += step * direction[i];
      return reference::encode(layout, tables, moved);
    };
    constexpr double kNudge = 1e-7;
    const reference::Encoded above = movedBy(kNudge);
    const reference::Encoded below = movedBy(-kNudge);
    const reference::Encoded tangent = reference::encodeTangent(layout, tables, input, direction);
    const auto isSlope = [&](double slope, double high, double low) {
      return std::abs(slope - (high - low) / (2 * kNudge)) <= 1e-6 * (1 + std::abs(slope) + std::abs(high));
    };

    for (std::size_t i = 0; i < tangent.values.size(); ++i) {
      ASSERT_PRED3(isSlope, tangent.values[i], above.values[i], below.values[i]) << "column " << i;
    }
    for (std::size_t i = 0; i < tangent.inputSlopes.size(); ++i) {
      ASSERT_PRED3(isSlope, tangent.inputSlopes[i], above.inputSlopes[i], below.inputSlopes[i]) << "slope " << i;
    }
    ASSERT_EQ(tangent.terms.size(), layout.latents ? 0 : above.terms.size());
    for (std::size_t i = 0; i < tangent.terms.size(); ++i) {
      ASSERT_EQ(tangent.terms[i].parameter, above.terms[i].parameter);
      ASSERT_PRED3(isSlope, tangent.terms[i].weight, above.terms[i].weight, below.terms[i].weight) << "term " << i;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Of, EncodingTangent, testing::ValuesIn(casesWithAnEncoding()),
                         testing::PrintToStringParamName());

class Grids : public TargetTest {};

TEST_P(Grids, GiveNanToTheSamplesThatHaveNoPlaceAndToNoOthers) {
  SKIP_UNLESS_IT_RUNS("Hash2dWrap");
  const CompositeEncoding grids{{{DenseGridEncoding{5, 2, Edge::Clamp, Interpolation::Nearest}, 0, 2},
                                 {HashGridEncoding{2, 1, 3, 4, 4, Edge::Wrap}, 2, 1},
                                 {StaggeredGridEncoding{2, 2, 6, 5}, 3, 2}}};
  // A shader's max drops NaN.
  const Activation activation = GetParam().runsShaders() ? Activation::Identity : Activation::Relu;
  Network network(device(), randomModel({5, grids, {8}, 1, activation}));
  Floats inputs;
  std::vector<bool> expected;
  for (const float value : {NAN, -NAN, INFINITY, -INFINITY, 3e38F, -3e38F, 1e9F, -1e9F, 0.3F}) {
    for (int axis = 0; axis < 5; ++axis) {
      for (int i = 0; i < 5; ++i) inputs.push_back(i == axis ? value : 0.4F);
      expected.push_back(std::isnan(value) || (std::isinf(value) && axis >= 2));
    }
  }
  Floats outputs(expected.size());
  network.infer(inputs, outputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    EXPECT_TRUE(expected[i] ? std::isnan(outputs[i]) : std::isfinite(outputs[i]))
        << "sample " << i << " gives " << outputs[i];
  }
}

RUN_ON_TARGETS(Grids, allTargets());

// Few samples take a way through the optimizer that visits only what they read. Some samples share entries.
TEST(CpuTables, LearnFromASmallBatchAsTheReferencesDo) {
  const CompositeEncoding grids{{{HashGridEncoding{3, 2, 14, 4, 8}, 0, 3}, {DenseGridEncoding{300, 3}, 1, 2}}};
  const Model model = randomModel({3, grids, {16}, 2, Activation::Tanh});
  for (const Optimizer& optimizer :
       {Optimizer{.learningRate = 0.01F, .epsilon = 1e-3F, .weightDecay = 0.5F, .sparseEncoding = true},
        Optimizer{.kind = OptimizerKind::Sgd, .learningRate = 0.5F},
        Optimizer{.kind = OptimizerKind::Sgd, .learningRate = 0.5F, .weightDecay = 0.1F}}) {
    const auto trainedOn = [&](const Device& device) {
      Trainer trainer(device, model, {.optimizer = optimizer});
      Random random(22);
      const Floats shared = random.halves(30, 0, 1);
      for (const std::size_t batch : {70, 20, 1}) {
        Floats inputs = repeated(shared, 3 * batch);
        for (std::size_t i = 0; i < inputs.size() / 2; ++i) inputs[i] = roundedToHalf(random.between(0, 1));
        trainer.step(inputs, random.floats(2 * batch, -1, 1));
      }
      return parametersOf(trainer);
    };
    const Floats expected = trainedOn(Device("reference"));
    const Floats actual = trainedOn(Device("cpu", {.threads = 3}));
    float worst = 0;
    for (std::size_t i = 0; i < actual.size(); ++i) worst = std::max(std::abs(actual[i] - expected[i]), worst);
    EXPECT_LT(worst, 1e-5F);
  }
}

}  // namespace
}  // namespace minidxnn::test
