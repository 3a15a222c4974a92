// The edges of the calls: empty batches, optional results, and arguments that break a rule.

#include <cmath>

#include "engine/model_cases.hpp"

namespace minidxnn::test {
namespace {

class Arguments : public TargetTest {
 protected:
  const Model model_ = randomModel(modelCase("Small").model);
  Network network_{device(), model_};
  Random random_{10};
  const Floats inputs_ = random_.floats(std::size_t{4} * 5, -1, 1);
  Floats outputs_ = random_.floats(std::size_t{4} * 3, -1, 1);
  Floats gradients_ = Floats(model_.parameters().size(), NAN);
};

TEST_P(Arguments, AnEmptyBatchHasZeroGradientsAndIsNoStep) {
  network_.infer({}, {});
  network_.backward({}, {}, gradients_, {});
  EXPECT_THAT(gradients_, testing::Each(0));

  Trainer trainer(device(), model_);
  trainer.step(Floats{}, Floats{});
  EXPECT_EQ(trainer.status().steps, 0);
  EXPECT_TRUE(trainer.model() == model_);
}

TEST_P(Arguments, EitherGradientAloneIsAsWhenBothAreWanted) {
  Floats inputGradients(inputs_.size());
  network_.backward(inputs_, outputs_, gradients_, inputGradients);
  Floats alone(gradients_.size());
  network_.backward(inputs_, outputs_, alone, {});
  EXPECT_EQ(alone, gradients_);
  alone.resize(inputs_.size());
  network_.backward(inputs_, outputs_, {}, alone);
  EXPECT_EQ(alone, inputGradients);
}

TEST_P(Arguments, ANetworkTakesATrainersLiveParameters) {
  Trainer trainer(device(), model_, {.optimizer = {.learningRate = 0.1F}});
  trainer.step(inputs_, outputs_);
  network_.setParameters(trainer.parameters());
  network_.infer(inputs_, outputs_);
  EXPECT_EQ(outputs_, infer(device(), trainer.model(), inputs_));
  EXPECT_NE(outputs_, infer(device(), model_, inputs_));
}

TEST_P(Arguments, ParametersMayBeBorrowedInTwoPieces) {
  const ModelConfig config{.inputs = 5, .outputs = 3};
  const ModelConfig grid{.inputs = 2, .encoding = DenseGridEncoding{.resolution = 3, .features = 3}, .outputs = 3};
  for (const ModelConfig& each : {config, grid}) {
    const Model model(each, 1);
    const Floats inputs(inputs_.begin(), inputs_.begin() + std::ptrdiff_t{2} * each.inputs);
    const Floats table(model.encodingParameters().begin(), model.encodingParameters().end());
    const auto layers = model.parameters().first(model.parameters().size() - table.size());
    for (const ConstArray piece : {ConstArray(table), ConstArray(model.encodingParameters())}) {
      Network network(device(), Model(each, 2));
      Floats outputs(6);
      network.borrowParameters(layers, piece);
      network.infer(inputs, outputs);
      EXPECT_EQ(outputs, infer(device(), model, inputs));
      EXPECT_THROWS_WITH(network.borrowParameters(layers, layers), ArgumentError, "but the layers have");
    }
  }
}

TEST_P(Arguments, ArraysOfTheWrongSizeAreRefused) {
  Floats seven(7);
  EXPECT_THROWS_WITH(network_.infer(seven, outputs_), ArgumentError, "not a multiple of the model's 5 inputs");
  EXPECT_THROWS_WITH(network_.infer(inputs_, seven), ArgumentError, "the outputs have 7 numbers");
  EXPECT_THROWS_WITH(network_.backward(inputs_, seven, gradients_, {}), ArgumentError, "the output gradients have 7");
  EXPECT_THROWS_WITH(network_.backward(inputs_, outputs_, seven, {}), ArgumentError, "the model has 219 parameters");
  EXPECT_THROWS_WITH(network_.backward(inputs_, outputs_, {}, seven), ArgumentError, "the input gradients have 7");
  EXPECT_THROWS_WITH(network_.setParameters(seven), ArgumentError, "the model has 219 parameters");
  EXPECT_THROWS_WITH(device().copy(inputs_, seven), ArgumentError, "the destination 7");

  Trainer trainer(device(), model_);
  EXPECT_THROWS_WITH(trainer.step(inputs_, seven), ArgumentError, "the targets have 7 numbers");
  EXPECT_EQ(trainer.status().steps, 0);
}

TEST_P(Arguments, UnusableArraysAreRefused) {
  const ConstArray null(nullptr, 20, DataType::Float32, Memory::Host);
  const ConstArray misaligned(reinterpret_cast<const char*>(gradients_.data()) + 1, 20, DataType::Float32,
                              Memory::Host);
  const Array halves(gradients_.data(), gradients_.size(), DataType::Float16, Memory::Host);
  EXPECT_THROWS_WITH(network_.infer(null, outputs_), ArgumentError, "null pointer");
  EXPECT_THROWS_WITH(network_.infer(misaligned, outputs_), ArgumentError, "not a multiple of the 4 bytes");
  EXPECT_THROWS_WITH(network_.backward(inputs_, outputs_, halves, {}), ArgumentError, "must be fp32");
  EXPECT_THROWS_WITH(device().copy(halves, gradients_), ArgumentError, "cannot convert");
}

TEST_P(Arguments, ImpossibleTrainingIsRefused) {
  const auto train = [&](const TrainingConfig& config) { return Trainer(device(), model_, config); };
  EXPECT_THROWS_WITH(train({.loss = {.weights = {1, 1}}}), ArgumentError, "the loss has 2 weights");
  EXPECT_THROWS_WITH(train({.optimizer = {.learningRate = NAN}}), ArgumentError, "the learning rate is nan");
  EXPECT_THROWS_WITH(train({.optimizer = {.beta2 = 1}}), ArgumentError, "beta2 is 1");
  EXPECT_THROWS_WITH(train({.schedule = {.kind = ScheduleKind::Cosine}}), ArgumentError, "total of steps is 0");
  EXPECT_THROWS_WITH(train({.quantization = {1, 5, 4}}), ArgumentError, "settling starts is 5");
}

RUN_ON_TARGETS(Arguments, targetsOf("Small"));

TEST(OpeningADevice, NamesTheChoicesWhenTheNameOrPathIsUnknown) {
  EXPECT_THROWS_WITH(Device("tpu"), DeviceError, "cpu, reference");
  EXPECT_THROWS_WITH(Device("reference", {.path = "avx2"}), DeviceError, "it has float64");
  EXPECT_THROWS_WITH(Device("cpu", {.threads = -1}), ArgumentError, "the number of threads is -1");
}

}  // namespace
}  // namespace minidxnn::test
