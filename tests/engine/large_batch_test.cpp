// Batches that take every block of a large GPU, and every thread of a CPU, round its loop several times. They repeat a
// prime number of samples, so that the reference stays quick and no tile is like its neighbours.

#include <cmath>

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
  void expectWithinRounding(const ModelCase& modelCase) const;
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

void LargeBatch::expectExactResults(const ModelConfig& config, std::size_t size, DataType inputType,
                                    DataType outputType) const {
  constexpr std::size_t kPeriod = 101;
  Random random(7);
  Model model(config);
  for (int layer = 0; layer < model.layerCount(); ++layer) {
    const float density = 2.5F / static_cast<float>(model.layerShape(layer).columns);
    for (const std::span<float> values : {model.weights(layer), model.biases(layer)}) {
      const Floats drawn = ternary(random, values.size(), density);
      std::copy(drawn.begin(), drawn.end(), values.begin());
    }
  }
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
  ASSERT_NE(ofPeriod, Floats(ofPeriod.size()));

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

void LargeBatch::expectWithinRounding(const ModelCase& modelCase) const {
  SKIP_UNLESS_IT_RUNS(modelCase.name);
  const ModelConfig& config = modelCase.model;
  const Model model = randomModel(config);
  ErrorModel errors(config, model.parameters(), GetParam().usesHalves(), modelCase.training.loss);
  errors.allowHalfSums(GetParam().sumsInHalves());
  Random random(8);
  TestBatch batch = errors.draw(random, 509, modelCase.inputType);
  batch.size = batchSize(1 << 14);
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

}  // namespace
}  // namespace minidxnn::test
