// Faults that users of similar libraries have reported. Odd batches and widths are in agreement_test.cpp, and thread
// counts in reproducibility_test.cpp.

#include <cmath>
#include <numeric>

#include "engine/error_model.hpp"
#include "engine/model_cases.hpp"

namespace minidxnn::test {
namespace {

// torch.nn.Sequential(Linear(5, 24), ReLU(), Linear(24, 3)), and its outputs for four samples.
const std::vector<float> kTorchWeights0{
    0.065F,  0.048F,  0.435F,  0.097F,  -0.237F, -0.045F, 0.156F,  0.222F,  0.054F,  -0.298F, -0.149F, -0.032F,
    0.119F,  0.241F,  -0.255F, 0.252F,  0.326F,  0.094F,  -0.121F, -0.220F, -0.300F, -0.194F, -0.102F, 0.299F,
    0.105F,  -0.096F, -0.279F, 0.302F,  -0.259F, -0.064F, -0.002F, -0.417F, 0.343F,  -0.363F, 0.250F,  0.176F,
    -0.157F, -0.232F, 0.342F,  -0.183F, 0.398F,  0.001F,  0.421F,  0.311F,  -0.129F, -0.075F, 0.018F,  0.284F,
    0.034F,  -0.194F, -0.018F, -0.050F, 0.407F,  0.196F,  -0.306F, -0.304F, -0.238F, 0.250F,  0.035F,  -0.133F,
    0.110F,  0.288F,  0.015F,  0.176F,  -0.056F, 0.115F,  0.318F,  -0.086F, -0.138F, -0.139F, 0.123F,  -0.229F,
    0.413F,  0.237F,  -0.391F, -0.151F, 0.385F,  -0.160F, -0.418F, 0.283F,  -0.352F, -0.104F, -0.123F, -0.237F,
    0.415F,  0.243F,  -0.196F, -0.025F, -0.154F, -0.111F, 0.174F,  -0.054F, 0.148F,  -0.070F, -0.349F, 0.442F,
    0.432F,  -0.222F, -0.138F, -0.260F, 0.247F,  0.221F,  0.150F,  -0.139F, 0.020F,  0.290F,  0.125F,  0.423F,
    0.188F,  -0.326F, -0.365F, 0.270F,  -0.079F, -0.174F, 0.235F,  -0.108F, -0.338F, -0.185F, -0.048F, -0.135F};
const std::vector<float> kTorchBiases0{0.114F,  -0.121F, 0.445F, 0.168F,  -0.225F, -0.249F, -0.187F, 0.272F,
                                       -0.167F, 0.019F,  0.343F, -0.129F, -0.032F, -0.232F, 0.378F,  0.153F,
                                       -0.055F, -0.201F, 0.364F, 0.240F,  0.137F,  0.234F,  0.379F,  0.165F};
const std::vector<float> kTorchWeights1{
    -0.179F, -0.073F, -0.073F, 0.203F,  0.101F,  -0.115F, 0.084F,  -0.098F, 0.189F,  -0.058F, 0.068F,  0.136F,
    0.144F,  -0.048F, 0.182F,  0.032F,  -0.035F, -0.193F, 0.038F,  0.018F,  -0.027F, -0.063F, 0.185F,  -0.060F,
    -0.076F, -0.067F, -0.052F, -0.120F, 0.189F,  0.191F,  -0.133F, -0.127F, 0.037F,  0.058F,  -0.071F, -0.190F,
    0.188F,  -0.048F, 0.153F,  -0.093F, -0.058F, 0.094F,  0.014F,  -0.037F, -0.052F, 0.130F,  0.099F,  0.025F,
    0.178F,  0.025F,  0.191F,  -0.023F, 0.187F,  0.040F,  -0.138F, -0.092F, -0.201F, 0.086F,  0.100F,  0.197F,
    -0.135F, -0.032F, -0.175F, 0.134F,  -0.025F, -0.118F, -0.037F, 0.069F,  0.175F,  -0.083F, 0.006F,  -0.144F};
const std::vector<float> kTorchBiases1{0.060F, 0.030F, 0.077F};
const std::vector<float> kTorchInputs{1.18F, 0.75F,  0.27F,  -1.83F, -0.23F, -1.09F, 0.12F,  -1.13F, -0.02F, -1.56F,
                                      1.32F, -1.02F, -1.06F, 1.76F,  0.41F,  -1.53F, -1.20F, -0.05F, -1.90F, 1.24F};
const std::vector<float> kTorchOutputs{0.3054369F, -0.1825188F, 0.3149217F,  0.1540380F, -0.0542855F, 0.1271349F,
                                       0.0858200F, 0.0198788F,  -0.1727620F, 0.3197259F, -0.1399051F, 0.0194351F};

bool allFinite(const Floats& values) {
  return std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); });
}

class UserReports : public TargetTest {
 protected:
  const Model small_ = randomModel(modelCase("Small").model);
  Random random_{11};
};

TEST_P(UserReports, APyTorchNetworkWithBiasesImportsAndAgrees) {
  Model model({.inputs = 5, .hidden = {24}, .outputs = 3});
  std::copy(kTorchWeights0.begin(), kTorchWeights0.end(), model.weights(0).begin());
  std::copy(kTorchBiases0.begin(), kTorchBiases0.end(), model.biases(0).begin());
  std::copy(kTorchWeights1.begin(), kTorchWeights1.end(), model.weights(1).begin());
  std::copy(kTorchBiases1.begin(), kTorchBiases1.end(), model.biases(1).begin());
  EXPECT_THAT(infer(device(), model, kTorchInputs),
              testing::Pointwise(testing::FloatNear(GetParam().usesHalves() ? 2e-3F : 1e-5F), kTorchOutputs));
}

TEST_P(UserReports, HugeTargetsLeaveTheWeightsFiniteAndLearning) {
  Trainer trainer(device(), small_, {.optimizer = {.learningRate = 0.3F}});
  const Floats inputs = random_.floats(std::size_t{64} * 5, -1, 1);
  const Floats targets = random_.floats(std::size_t{64} * 3, 5e4F, 6e4F);
  for (int step = 0; step < 200; ++step) trainer.step(inputs, targets);
  EXPECT_TRUE(allFinite(parametersOf(trainer)));
  EXPECT_LT(trainer.status().loss, 0.5 * 5e4 * 5e4);
  EXPECT_LE(trainer.status().skippedSteps, 20);
}

TEST_P(UserReports, ABatchWithAnInfinityOrNanIsSkippedAndCounted) {
  for (const char* name : {"Small", "Hash2dClamp", "Hash2dWrap"}) {
    if (!GetParam().whyNot(name).empty()) continue;
    const ModelCase& trained = modelCase(name);
    Trainer trainer(device(), randomModel(trained.model), trained.training);
    const Floats inputs = random_.floats(std::size_t{100} * trained.model.inputs, 0, 1);
    const Floats targets = random_.floats(std::size_t{100} * trained.model.outputs, 0, 1);
    trainer.step(inputs, targets);
    const TrainerState before = stateOf(trainer);

    std::int64_t spoiled = 0;
    for (const float bad : {INFINITY, NAN}) {
      const auto spoil = [&](Floats values) {
        values[values.size() - 2] = bad;
        ++spoiled;
        return values;
      };
      trainer.step(inputs, spoil(targets));
      // A clamped grid takes infinity.
      if (std::isnan(bad) || name != std::string("Hash2dClamp")) trainer.step(spoil(inputs), targets);
    }
    const TrainerState after = stateOf(trainer);
    EXPECT_EQ(after.status.steps, 1 + spoiled) << name;
    EXPECT_EQ(after.status.skippedSteps, spoiled) << name;
    EXPECT_TRUE(after.parameters == before.parameters && after.moment1 == before.moment1 &&
                after.moment2 == before.moment2)
        << name;

    trainer.step(inputs, targets);
    EXPECT_EQ(trainer.status().skippedSteps, spoiled) << name;
    EXPECT_TRUE(allFinite(parametersOf(trainer)) && parametersOf(trainer) != before.parameters) << name;
  }
}

TEST_P(UserReports, AnyCoordinateStaysInBounds) {
  SKIP_UNLESS_IT_RUNS("Hash2dWrap");
  for (const char* name :
       {"Dense1dWrap", "Hash1dClamp", "Hash2dWrap", "Hash2dClamp", "Hash3dWrap", "LatentsOfAPhoto", "LatentMipsWrap"}) {
    if (!GetParam().whyNot(name).empty()) continue;
    const ModelCase& tested = modelCase(name);
    const Model model = randomModel(tested.model);
    Floats wild{-1, -1e-6F, 1, 2, -3e38F, 1e9F, -77, 3e38F, -1e-30F, 0, 0.5F};
    // Latents are read as a texture is. Other grids make NaN of these, which encoding_test.cpp checks.
    if (ModelLayout(tested.model).encoding.latents) wild.insert(wild.end(), {NAN, INFINITY});
    // Their number is a prime, so each of them comes up on each axis.
    const Floats inputs = repeated(wild, wild.size() * tested.model.inputs);
    EXPECT_THAT(infer(device(), model, inputs),
                testing::Pointwise(testing::FloatNear(GetParam().usesHalves() ? 2e-2F : 1e-4F),
                                   infer(Device("reference"), model, inputs)))
        << name;

    Trainer trainer(device(), model, tested.training);
    trainer.step(inputs, Floats(wild.size() * tested.model.outputs));
    EXPECT_EQ(trainer.status().skippedSteps, 0) << name;
    EXPECT_TRUE(allFinite(parametersOf(trainer))) << name;
  }
}

TEST_P(UserReports, AWrappingGridRepeatsExactly) {
  SKIP_UNLESS_IT_RUNS("Hash2dWrap");
  for (const char* name : {"Dense1dWrap", "Hash2dWrap", "Hash3dWrap", "LatentMipsWrap"}) {
    if (!GetParam().whyNot(name).empty()) continue;
    const Model model = randomModel(modelCase(name).model);
    const int width = model.config().inputs;
    Floats inputs = random_.floats(std::size_t{50} * width, 0, 1024);
    for (float& input : inputs) input = std::floor(input) / 1024;
    inputs[0] = 0;
    const Floats expected = infer(device(), model, inputs);
    const bool hasMip = std::holds_alternative<QuantizedGridEncoding>(model.config().encoding);
    for (const float shift : {1.0F, -3.0F}) {
      for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] += hasMip && i % width == 2 ? 0 : shift;
      EXPECT_EQ(infer(device(), model, inputs), expected) << name;
    }
  }
}

TEST_P(UserReports, AModelTrainsSavesAndRunsOnTheCpuAfterwards) {
  Trainer trainer(device(), small_, {.optimizer = {.learningRate = 0.01F}});
  const Floats inputs = random_.floats(std::size_t{64} * 5, -1, 1);
  Floats targets;
  for (std::size_t i = 0; i < inputs.size(); i += 5) {
    targets.insert(targets.end(), {inputs[i] - inputs[i + 1], std::abs(inputs[i + 2]), 0.5F});
  }
  for (int step = 0; step < 500; ++step) trainer.step(inputs, targets);
  const ScratchFolder folder;
  trainer.model().save(folder / "model.mdxn");
  EXPECT_THAT(infer(Device("cpu"), Model::load(folder / "model.mdxn"), inputs),
              testing::Pointwise(testing::FloatNear(0.1F), targets));
}

RUN_ON_TARGETS(UserReports, targetsOf("Small"));

class UntunedScale : public TargetTest {};

TEST_P(UntunedScale, KeepsTheGradientsDirectionAtAnyBatchSizeAndLossWeight) {
  const Model model = randomModel(modelCase("Small").model);
  Random random(12);
  const Floats inputs = random.floats(std::size_t{256} * 5, -1, 1);
  // With no memory, Adam's first moment is the gradient.
  const auto gradientOn = [&](const Device& each, std::size_t batch, const Floats& targets, float weight) {
    Trainer trainer(each, model, {.loss = {.weights = Floats(3, weight)}, .optimizer = {.beta1 = 0}});
    trainer.step(repeated(inputs, batch * 5), repeated(targets, batch * 3));
    const Floats gradient = stateOf(trainer).moment1;
    return std::vector<double>(gradient.begin(), gradient.end());
  };
  const auto dot = [](const auto& a, const auto& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); };

  const Floats targets = random.floats(std::size_t{256} * 3, -1, 1);
  for (const auto& [batch, weight] :
       {std::pair{1 << 8, 1.0F}, {GetParam().software ? 1 << 14 : 1 << 20, 1.0F}, {1 << 8, 1e-3F}, {1 << 8, 100.0F}}) {
    const std::vector<double> expected = gradientOn(Device("reference"), 256, targets, weight);
    const std::vector<double> actual = gradientOn(device(), batch, targets, weight);
    EXPECT_GT(dot(actual, expected) / std::sqrt(dot(actual, actual) * dot(expected, expected)), 0.99)
        << "a batch of " << batch << " with weight " << weight;
  }
}

RUN_ON_TARGETS(UntunedScale, fastTargets());

}  // namespace
}  // namespace minidxnn::test
