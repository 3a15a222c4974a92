// Network::doubleBackward on every device that has it. reference_gradient_test.cpp checks the reference itself.

#include <cmath>

#include "engine/model_cases.hpp"
#include "engine/second_order_bounds.hpp"

namespace minidxnn::test {
namespace {

std::vector<Target> secondOrderTargets() {
  std::vector<Target> targets = allTargets();
  std::erase_if(targets, [](const Target& target) { return target.runsShaders(); });
  return targets;
}

/// With value gradients. fp16 holds all but the inputs exactly.
SecondOrderBatch drawBatch(const Model& model, std::size_t size, DataType inputType = DataType::Float32) {
  Random random(size);
  ErrorModel errors(model.config(), model.parameters(), true);
  errors.drawForSecondOrder();
  const TestBatch batch = errors.draw(random, size, inputType);
  return {batch.inputs, batch.given, random.halves(batch.inputs.size(), -1, 1),
          random.halves(batch.given.size(), -1, 1)};
}

struct Results {
  Floats parameterGradients;
  Floats inputGradients;
  Floats outputDirections;

  bool operator==(const Results&) const = default;
};

Results resultsOf(const Device& device, const Model& model, const SecondOrderBatch& batch) {
  Results results{Floats(model.parameters().size(), NAN), Floats(batch.inputs.size(), NAN),
                  Floats(batch.outputGradients.size(), NAN)};
  Network(device, model)
      .doubleBackward({batch.inputs, batch.outputGradients, batch.inputDirections, batch.parameterDirections,
                       batch.valueGradients, results.parameterGradients, results.inputGradients,
                       results.outputDirections});
  return results;
}

void expectWithin(const Results& results, const SecondOrderBounds& bounds) {
  EXPECT_TRUE(within(results.parameterGradients, bounds.parameterGradients));
  EXPECT_TRUE(within(results.inputGradients, bounds.inputGradients));
  EXPECT_TRUE(within(results.outputDirections, bounds.outputDirections));
}

/// Where the reference is slow, a batch has few samples.
std::size_t batchFor(const Model& model) { return ModelLayout(model.config()).layerParameterCount > 5000 ? 3 : 70; }

class SecondOrderAgreement : public testing::TestWithParam<std::tuple<Target, ModelCase>> {
 protected:
  const Target& target_ = std::get<0>(GetParam());
  const ModelCase& case_ = std::get<1>(GetParam());
  const Device& device_ = target_.open();
  const Model model_ = randomModel(case_.model);
};

TEST_P(SecondOrderAgreement, IsWithinRounding) {
  const auto likeInputs = [&](const Floats& values) {
    return GuardedArray(device_, values, case_.inputType, case_.placement);
  };
  const auto likeOutputs = [&](const Floats& values) {
    return GuardedArray(device_, values, case_.outputType, case_.placement);
  };
  Network network(device_, model_);
  const auto check = [&](const SecondOrderBatch& batch) {
    const SecondOrderBounds bounds(model_, batch, target_.usesHalves());
    const GuardedArray parameterGradients(device_, model_.parameters().size(), DataType::Float32, case_.placement);
    const GuardedArray inputGradients = likeInputs(Floats(batch.inputs.size(), NAN));
    const GuardedArray outputDirections = likeOutputs(Floats(batch.outputGradients.size(), NAN));
    network.doubleBackward({likeInputs(batch.inputs), likeOutputs(batch.outputGradients),
                            likeInputs(batch.inputDirections), batch.parameterDirections, batch.valueGradients,
                            parameterGradients, inputGradients, outputDirections});
    EXPECT_TRUE(within(parameterGradients.read(), bounds.parameterGradients));
    EXPECT_TRUE(within(inputGradients.read(), storedAs(case_.inputType, bounds.inputGradients)));
    EXPECT_TRUE(within(outputDirections.read(), storedAs(case_.outputType, bounds.outputDirections)));
  };

  SecondOrderBatch batch = drawBatch(model_, batchFor(model_), case_.inputType);
  check(batch);
  SCOPED_TRACE("without value gradients");
  batch = drawBatch(model_, batchFor(model_) / 4 + 2, case_.inputType);
  batch.valueGradients.clear();
  check(batch);
  if (target_.usesHalves()) return;
  SCOPED_TRACE("with parameter directions");
  batch.parameterDirections = Random(3).floats(model_.parameters().size(), -0.1F, 0.1F);
  check(batch);
}

INSTANTIATE_TEST_SUITE_P(On, SecondOrderAgreement,
                         testing::Combine(testing::ValuesIn(secondOrderTargets()), testing::ValuesIn(modelCases())),
                         [](const auto& each) {
                           return std::get<0>(each.param).name() + "_" + std::get<1>(each.param).name;
                         });

class SecondOrderFp16Bounds : public testing::TestWithParam<ModelCase> {};

TEST_P(SecondOrderFp16Bounds, RejectADroppedSample) {
  const Model model = randomModel(GetParam().model);
  SecondOrderBatch batch = drawBatch(model, std::min<std::size_t>(batchFor(model), 17));
  const SecondOrderBounds bounds(model, batch, true);
  std::fill_n(batch.outputGradients.begin(), model.config().outputs, 0.0F);
  std::fill_n(batch.valueGradients.begin(), model.config().outputs, 0.0F);
  EXPECT_FALSE(within(resultsOf(Device("cpu"), model, batch).parameterGradients, bounds.parameterGradients));
}

INSTANTIATE_TEST_SUITE_P(Of, SecondOrderFp16Bounds, testing::ValuesIn(modelCases()), testing::PrintToStringParamName());

class SecondOrder : public TargetTest {
 protected:
  const Model model_ = randomModel(modelCase("Distance").model);
};

// A mean over a large batch makes the directions tiny, while the output gradients stay 1.
TEST_P(SecondOrder, HoldsForDirectionsOfAnySize) {
  for (const float factor : {0x1p-40F, 0x1p30F}) {
    SecondOrderBatch batch = drawBatch(model_, 20);
    for (float& value : batch.inputDirections) value *= factor;
    for (float& value : batch.valueGradients) value *= factor;
    expectWithin(resultsOf(device(), model_, batch), {model_, batch, GetParam().usesHalves()});
  }
}

TEST_P(SecondOrder, WithoutDirectionsIsTheBackwardPassOfTheValueGradients) {
  SecondOrderBatch batch = drawBatch(model_, 20);
  for (float& value : batch.valueGradients) value *= 0x1p-30F;
  batch.inputDirections.clear();
  const Expected expected = ErrorModel(model_.config(), model_.parameters(), GetParam().usesHalves())
                                .expect({batch.inputs, batch.valueGradients, 20});
  const Results results = resultsOf(device(), model_, batch);
  EXPECT_TRUE(within(results.inputGradients, expected.inputGradients));
  EXPECT_THAT(results.outputDirections, testing::Each(0));
  expectWithin(results, {model_, batch, GetParam().usesHalves()});
}

TEST_P(SecondOrder, GivesTheSameBytesAgainAndEachResultAlone) {
  const SecondOrderBatch batch = drawBatch(model_, GetParam().device == "reference" ? 10 : 600);
  const Results all = resultsOf(device(), model_, batch);
  if (GetParam().device == "cpu") {
    EXPECT_TRUE(all == resultsOf(Device("cpu", {.threads = 3, .path = GetParam().path}), model_, batch));
  }
  Network network(device(), model_);
  for (const auto& [wanted, expected] : {std::pair{&DoubleBackward::parameterGradients, all.parameterGradients},
                                         {&DoubleBackward::inputGradients, all.inputGradients},
                                         {&DoubleBackward::outputDirections, all.outputDirections}}) {
    Floats alone(expected.size(), NAN);
    DoubleBackward arrays{batch.inputs, batch.outputGradients, batch.inputDirections, {}, batch.valueGradients};
    arrays.*wanted = alone;
    network.doubleBackward(arrays);
    EXPECT_TRUE(alone == expected);
  }
}

TEST_P(SecondOrder, TakesAnEmptyBatchAndNamesAnArrayOfTheWrongSize) {
  EXPECT_THAT(resultsOf(device(), model_, {}).parameterGradients, testing::Each(0));
  for (const auto& [array, name] : {std::pair{&SecondOrderBatch::inputDirections, "the input directions have"},
                                    {&SecondOrderBatch::valueGradients, "the value gradients have"},
                                    {&SecondOrderBatch::parameterDirections, "the parameter directions have"}}) {
    SecondOrderBatch batch = drawBatch(model_, 2);
    (batch.*array).push_back(0);
    EXPECT_THROWS_WITH(resultsOf(device(), model_, batch), ArgumentError, name);
  }
}

RUN_ON_TARGETS(SecondOrder, secondOrderTargets());

TEST(SecondOrderOnOtherDevices, IsRefused) {
  const Model model = randomModel(modelCase("Small").model);
  SecondOrderBatch batch = drawBatch(model, 2);
  batch.parameterDirections.resize(model.parameters().size());
  for (const Target& target : allTargets()) {
    if (!target.usesHalves() || !target.whyNot("Small").empty()) continue;
    EXPECT_THROWS_WITH(resultsOf(target.open(), model, batch), DeviceError, "use cpu");
  }
}

}  // namespace
}  // namespace minidxnn::test
