// Batches that take every block of a large GPU, and every thread of a CPU, round its loop several times. They repeat a
// prime number of samples, so that the reference stays quick and no tile is like its neighbours.

#include <array>
#include <cmath>

#include "backends/cuda/gpu.hpp"
#include "engine/error_model.hpp"
#include "engine/model_cases.hpp"

namespace minidxnn::test {
namespace {

class LargeBatch : public TargetTest {
 protected:
  /// A CPU needs less, and its plainest path would take long.
  std::size_t batchSize(std::size_t onCpu) const { return (GetParam().isGpu() ? 1 << 19 : onCpu) + 77; }

  /// With small whole numbers no device rounds, so a single sample lost among them all shows.
  void expectExactResults(const ModelConfig& config, std::size_t size, DataType inputType, DataType outputType) const;
  void expectWithinRounding(const ModelCase& modelCase) const { expectWithinRounding(modelCase, batchSize(1 << 14)); }
  void expectWithinRounding(const ModelCase& modelCase, std::size_t size) const;
};

/// -1, 0 or 1; not 0 with the given probability.
Floats ternary(Random& random, std::size_t count, float probability) {
  Floats values = random.floats(count, -1, 1);
  for (float& value : values) value = std::abs(value) < probability ? std::copysign(1.0F, value) : 0;
  return values;
}

std::vector<Bounded> exactly(const Floats& values, double relativeTolerance = 0) {
  std::vector<Bounded> bounds;
  for (const float value : values) bounds.push_back({value, relativeTolerance * std::abs(value)});
  return bounds;
}

constexpr std::size_t kPeriod = 101;

Model ternaryModel(Random& random, const ModelConfig& config) {
  Model model(config);
  for (int layer = 0; layer < model.layerCount(); ++layer) {
    const float density = 2.5F / static_cast<float>(model.layerShape(layer).columns);
    for (const std::span<float> values : {model.weights(layer), model.biases(layer)}) {
      const Floats drawn = ternary(random, values.size(), density);
      std::copy(drawn.begin(), drawn.end(), values.begin());
    }
  }
  return model;
}

void LargeBatch::expectExactResults(const ModelConfig& config, std::size_t size, DataType inputType,
                                    DataType outputType) const {
  Random random(7);
  const Model model = ternaryModel(random, config);
  const Floats inputs = ternary(random, kPeriod * config.inputs, 0.7F);
  const Floats given = ternary(random, kPeriod * config.outputs, 0.3F);

  Network reference(Device("reference"), model);
  Floats outputs(given.size());
  Floats inputGradients(inputs.size());
  Floats ofPeriod(model.parameters().size());
  Floats gradients(ofPeriod.size());
  reference.infer(inputs, outputs);
  reference.backward(inputs, given, ofPeriod, inputGradients);
  reference.backward(repeated(inputs, size % kPeriod * config.inputs), repeated(given, size % kPeriod * config.outputs),
                     gradients, {});
  const std::size_t periods = size / kPeriod;
  for (std::size_t i = 0; i < gradients.size(); ++i) gradients[i] += static_cast<float>(periods) * ofPeriod[i];
  ASSERT_THAT(gradients, testing::Each(testing::AllOf(testing::Gt(-0x1p22), testing::Lt(0x1p22))));
  ASSERT_NE(inputGradients, Floats(inputGradients.size())) << "a layer is dead";

  const Placement placement{Memory::Device};
  const GuardedArray allInputs(device(), repeated(inputs, size * config.inputs), inputType, placement);
  const GuardedArray allGiven(device(), repeated(given, size * config.outputs), outputType, placement);
  const GuardedArray actualOutputs(device(), size * config.outputs, outputType, placement);
  const GuardedArray actualInputGradients(device(), size * config.inputs, inputType, placement);
  Floats actualGradients(gradients.size());
  Network network(device(), model);
  network.infer(allInputs, actualOutputs);
  network.backward(allInputs, allGiven, actualGradients, actualInputGradients);
  EXPECT_TRUE(within(actualOutputs.read(), exactly(outputs)));
  EXPECT_TRUE(within(actualInputGradients.read(), exactly(inputGradients)));
  // An fp16 sum rounds once it passes 2048.
  EXPECT_TRUE(within(actualGradients, exactly(gradients, GetParam().sumsInHalves() ? 0x1p-7 : 0)));
}

void LargeBatch::expectWithinRounding(const ModelCase& modelCase, std::size_t size) const {
  SKIP_UNLESS_IT_RUNS(modelCase.name);
  const ModelConfig& config = modelCase.model;
  const Model model = randomModel(config);
  ErrorModel errors(config, model.parameters(), GetParam().usesHalves(), modelCase.training.loss);
  errors.allowHalfSums(GetParam().sumsInHalves());
  Random random(8);
  TestBatch batch = errors.draw(random, 509, modelCase.inputType);
  batch.size = size;
  const Expected expected = errors.expect(batch);
  const GuardedArray inputs(device(), repeated(batch.inputs, batch.size * config.inputs), modelCase.inputType,
                            modelCase.placement);
  const GuardedArray targets(device(), repeated(batch.given, batch.size * config.outputs), modelCase.outputType,
                             modelCase.placement);

  const GuardedArray outputs(device(), batch.size * config.outputs, modelCase.outputType, modelCase.placement);
  Network(device(), model).infer(inputs, outputs);
  EXPECT_TRUE(within(outputs.read(), storedAs(modelCase.outputType, expected.outputs)));

  // With no memory, Adam's first moment is the gradient.
  Trainer trainer(device(), model,
                  {.loss = modelCase.training.loss, .optimizer = {.beta1 = 0}, .quantization = {.noise = 0}});
  trainer.step(inputs, targets);
  const TrainerState state = stateOf(trainer);
  EXPECT_NEAR(state.status.loss, expected.loss.value, expected.loss.tolerance);
  EXPECT_TRUE(within(state.moment1, expected.parameterGradients));
}

TEST_P(LargeBatch, IsExactOnWholeNumbers) {
  const ModelCase& narrow = modelCase("Width32");
  expectExactResults(narrow.model, batchSize(1 << 16), narrow.inputType, narrow.outputType);
}

TEST_P(LargeBatch, IsExactOnWholeNumbersWhenTooWideToFuse) {
  SKIP_UNLESS_IT_RUNS("ThreeOf256");
  expectExactResults({6, {}, {256, 256, 256}, 5}, batchSize(1 << 12) / 4, DataType::Float32, DataType::Float32);
}

TEST_P(LargeBatch, IsWithinRoundingWithoutEncoding) { expectWithinRounding(modelCase("Width64")); }
TEST_P(LargeBatch, IsWithinRoundingWithAHashGrid) { expectWithinRounding(modelCase("Hash2dClamp")); }
TEST_P(LargeBatch, IsWithinRoundingWithLatents) { expectWithinRounding(modelCase("LatentMipsWrap")); }

RUN_ON_TARGETS(LargeBatch, fastTargets());

/// Models whose weights stream through shared memory on cuda, where a block's tile has at most 384 samples.
class Streamed : public LargeBatch {
 protected:
  /// So many samples for each multiprocessor, and a ragged end.
  static std::size_t batchOf(std::size_t each) { return each * cuda::propertiesOf(0).multiprocessors + 77; }

  void expectExact(const ModelConfig& config, std::size_t each) const {
    expectExactResults(config, batchOf(each), DataType::Float32, DataType::Float32);
  }
};

// Each size is a block of another number of warps. The records of the last are too large for one part.
TEST_P(Streamed, IsExactOnBlocksOfAnySizeAndOnABatchInParts) {
  for (const std::size_t each : {20, 80, 2100}) expectExact({32, {}, std::vector(4, 256), 16}, each);
}

TEST_P(Streamed, IsExactOnOddWidthsWithASkipConnection) {
  expectExact({.inputs = 45, .hidden = {250, 241, 97, 97, 97, 23}, .outputs = 9, .skipLayer = 1}, 800);
  expectExact({.inputs = 3, .hidden = {130, 177, 177, 177}, .outputs = 70, .bias = false, .skipLayer = 2}, 800);
}

TEST_P(Streamed, IsExactOnTheWidestModelThatOnlyHopperFuses) { expectExact({32, {}, {128, 128, 128}, 16}, 800); }

TEST_P(Streamed, IsExactOnMoreLayersThanAreUnrolled) {
  ModelConfig config{.inputs = 9, .outputs = 5, .skipLayer = 21};
  for (int layer = 0; layer < 26; ++layer) config.hidden.push_back(24 + layer * 11 % 37);
  expectExact(config, 800);
}

TEST_P(Streamed, IsWithinRoundingWithSmoothActivationsAndAGrid) {
  expectWithinRounding(modelCase("EightOf128"), batchOf(800));
  expectWithinRounding(modelCase("WideDistance"), batchOf(800));
}

// The first model's values and tangents fit in registers. The second's do not, and its records take two parts.
TEST_P(Streamed, IsExactInSecondDerivatives) {
  for (const int width : {120, 256}) {
    Random random(9);
    const Model model = ternaryModel(random, {5, {}, std::vector(4, width), 3});
    const Floats inputs = ternary(random, kPeriod * 5, 0.7F);
    const Floats directions = ternary(random, kPeriod * 5, 0.5F);
    const Floats given = ternary(random, kPeriod * 3, 0.3F);
    const Floats ofValues = ternary(random, kPeriod * 3, 0.3F);
    const auto resultsOf = [&](const Device& on, std::size_t size) {
      std::array results{Floats(model.parameters().size()), Floats(size * 5), Floats(size * 3)};
      Network(on, model).doubleBackward({repeated(inputs, size * 5),
                                         repeated(given, size * 3),
                                         repeated(directions, size * 5),
                                         {},
                                         repeated(ofValues, size * 3),
                                         results[0],
                                         results[1],
                                         results[2]});
      return results;
    };
    const std::size_t periods = batchOf(1100) / kPeriod;
    auto expected = resultsOf(Device("reference"), kPeriod);
    for (float& gradient : expected[0]) gradient *= static_cast<float>(periods);
    ASSERT_THAT(expected[0], testing::Each(testing::AllOf(testing::Gt(-0x1p22), testing::Lt(0x1p22))));
    ASSERT_NE(expected[1], Floats(expected[1].size())) << "a layer is dead";
    const auto actual = resultsOf(device(), periods * kPeriod);
    for (std::size_t i = 0; i < actual.size(); ++i) EXPECT_TRUE(within(actual[i], exactly(expected[i]))) << i;
  }
}

// The encoding has columns of padding, and the warp that meets the NaN takes further samples.
TEST_P(Streamed, AGradientThatIsNotFiniteSpoilsOnlyItsOwnSample) {
  const Model model = randomModel(modelCase("WideDistance").model);
  Random random(11);
  const Floats inputs = random.floats(batchOf(400) * 3, 0, 1);
  Floats given = random.floats(batchOf(400), -1, 1);
  given[0] = NAN;
  Floats gradients(inputs.size());
  Network(device(), model).backward(inputs, given, {}, gradients);
  EXPECT_TRUE(std::isnan(gradients[0]));
  EXPECT_TRUE(std::all_of(gradients.begin() + 3, gradients.end(), [](float each) { return std::isfinite(each); }));
}

TEST_P(Streamed, GivesTheSameBytesAgain) {
  const ModelConfig& config = modelCase("WideDistance").model;
  Random random(10);
  const Floats inputs = random.floats(batchOf(300) * config.inputs, 0, 1);
  const Floats targets = random.floats(batchOf(300) * config.outputs, 0, 1);
  const auto trained = [&] {
    Trainer trainer(device(), randomModel(config));
    for (int step = 0; step < 2; ++step) trainer.step(inputs, targets);
    EXPECT_EQ(trainer.status().skippedSteps, 0);
    return parametersOf(trainer);
  };
  EXPECT_TRUE(trained() == trained());
}

/// Deep, narrow models, which cuda trains in segments once the batch is large.
class Segmented : public Streamed {};

// The boundaries of the last are too large for one part.
TEST_P(Segmented, IsExactOnABatchInOnePartOrMore) {
  for (const std::size_t each : {300, 11500}) expectExact({16, {}, std::vector(8, 128), 16}, each);
}

TEST_P(Segmented, IsExactOnOddWidths) {
  expectExact({.inputs = 45, .hidden = {100, 37, 64, 80, 48, 64, 90, 64, 61, 64, 33}, .outputs = 19, .bias = false},
              800);
}

TEST_P(Segmented, IsWithinRoundingWithAFrequencyForEachLayer) {
  const ModelConfig sines{.inputs = 2,
                          .encoding = PositionalEncoding{3},
                          .hidden = std::vector(8, 64),
                          .outputs = 2,
                          .hiddenActivation = Activation::Sine,
                          .hiddenFrequencies = {2, 0.5F, 1, 0.4F, 0.8F, 0.6F, 1.2F, 0.7F}};
  expectWithinRounding({"DeepSines", sines}, batchOf(300));
}

std::vector<Target> cudaTargets() {
  std::vector<Target> targets = allTargets();
  std::erase_if(targets, [](const Target& target) { return target.device != "cuda"; });
  return targets;
}

RUN_ON_TARGETS(Streamed, cudaTargets());
RUN_ON_TARGETS(Segmented, cudaTargets());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Segmented);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Streamed);  // ListedDevice says why there is no such device.

}  // namespace
}  // namespace minidxnn::test
