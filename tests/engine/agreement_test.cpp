// Every device against the float64 reference, element by element, on every case.

#include <algorithm>
#include <cmath>
#include <tuple>

#include "engine/error_model.hpp"
#include "engine/model_cases.hpp"
#include "model/training_plan.hpp"

namespace minidxnn::test {
namespace {

/// The parameters as the forward pass of a training step reads them.
Floats seenInStep(const ModelLayout& layout, const LatentPhase& phase, Floats parameters) {
  for (const LatentGridLayout& grid : layout.encoding.latentGrids()) {
    for (std::size_t i = grid.offset; i < grid.offset + grid.count; ++i) {
      const float noise =
          phase.noise * formulas::centredUniform(formulas::randomBits(phase.key, static_cast<unsigned>(i)));
      float& latent = parameters[layout.layerParameterCount + i];
      latent = formulas::latentInTraining(latent, static_cast<float>(grid.topCode()), phase.reach, noise);
    }
  }
  return parameters;
}

/// The states that a step may leave: for each parameter, the range of those that the gradients within bounds give.
class StepBounds {
 public:
  StepBounds(const ModelLayout& layout, const TrainingConfig& config, const TrainerState& before,
             const std::vector<Bounded>& gradients)
      : layout_(layout),
        optimizer_(config.optimizer),
        rates_(ratesAt(config, layout, before.status.steps)),
        reach_(latentPhaseAt(config, before.status.steps).reach) {
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      const State start{before.parameters[i], before.moment1[i], before.moment2[i]};
      const auto [gradient, tolerance] = gradients[i];
      // Besides the ends of the range, try the gradient at which Adam's step peaks, and zero, where much changes.
      std::vector<State> ends;
      for (const double part : {-1.0, -0.5, 0.0, 0.5, 1.0}) ends.push_back(next(i, start, gradient + part * tolerance));
      if (start.moment1 != 0) {
        const double peak = (1 - optimizer_.beta1) * optimizer_.beta2 * start.moment2 /
                            ((1 - optimizer_.beta2) * optimizer_.beta1 * start.moment1);
        ends.push_back(next(i, start, std::clamp(peak, gradient - tolerance, gradient + tolerance)));
      }
      if (std::abs(gradient) < tolerance) {
        for (const double tiny : {-1e-30, 0.0, 1e-30}) ends.push_back(next(i, start, tiny));
      }
      if (const double turn = adamTurningPoint(start); std::abs(turn - gradient) < tolerance) {
        ends.push_back(next(i, start, turn));
      }
      // A latent's level is worked out as a distance from -1.
      const bool latent = i >= layout.layerParameterCount && layout.encoding.latents;
      values.push_back(rangeOf(ends, &State::value, latent ? 1 : std::abs(start.value) + optimizer_.learningRate));
      moment1.push_back(rangeOf(ends, &State::moment1, std::abs(start.moment1)));
      moment2.push_back(rangeOf(ends, &State::moment2, 0));
    }
  }

  std::vector<Bounded> values;
  std::vector<Bounded> moment1;
  std::vector<Bounded> moment2;

 private:
  using State = formulas::ParameterState<double>;

  /// The gradient that gives Adam's longest step.
  double adamTurningPoint(const State& start) const {
    const double beta1 = optimizer_.beta1;
    const double beta2 = optimizer_.beta2;
    return (1 - beta1) * beta2 * start.moment2 / ((1 - beta2) * beta1 * start.moment1);
  }

  State next(std::size_t index, const State& start, double gradient) const {
    const bool inTables = index >= layout_.layerParameterCount;
    const auto& r = inTables ? rates_.encoding : rates_.layers;
    State end = start;
    if (!inTables || !optimizer_.sparseEncoding || gradient != 0) {
      end = formulas::optimize<double>(
          formulas::kindOf(optimizer_.kind),
          {r.learningRate, r.beta1, r.beta2, r.epsilon, r.weightDecay, r.correction1, r.correction2}, start, gradient);
    }
    for (const LatentGridLayout& grid : layout_.encoding.latentGrids()) {
      if (!inTables || index - layout_.layerParameterCount - grid.offset >= grid.count) continue;
      end.value = formulas::latentAfterStep<double>(start.value, end.value, grid.topCode(), reach_);
    }
    return end;
  }

  /// Widened by a few fp32 roundings of the result, and of `operands`.
  static Bounded rangeOf(const std::vector<State>& states, double State::*field, double operands) {
    const auto [lowest, highest] = std::minmax_element(
        states.begin(), states.end(), [&](const State& a, const State& b) { return a.*field < b.*field; });
    const double middle = ((*lowest).*field + (*highest).*field) / 2;
    return {middle, 1.1 * ((*highest).*field - middle) + 0x1p-20 * (std::abs(middle) + operands) + 1e-37};
  }

  const ModelLayout& layout_;
  Optimizer optimizer_;
  StepRates rates_;
  float reach_;
};

class Agreement : public testing::TestWithParam<std::tuple<Target, ModelCase>> {
 protected:
  GuardedArray likeInputs(std::span<const float> values) const {
    return {device_, values, case_.inputType, case_.placement};
  }
  GuardedArray likeOutputs(std::span<const float> values) const {
    return {device_, values, case_.outputType, case_.placement};
  }
  static Floats unwritten(std::size_t size) { return Floats(size, NAN); }

  /// The largest comes first, so that what it leaves behind would show in the others.
  std::vector<std::size_t> batches() const { return {case_.batch, 1, 33, 31}; }

  const Target& target_ = std::get<0>(GetParam());
  const ModelCase& case_ = std::get<1>(GetParam());
  const Device& device_ = target_.open();
  const Model model_ = randomModel(case_.model);
  Random random_{5};
};

TEST_P(Agreement, OutputsAndGradientsAreWithinRounding) {
  ErrorModel errors(case_.model, model_.parameters(), target_.usesHalves());
  errors.allowHalfSums(target_.sumsInHalves());
  Network network(device_, model_);
  for (const std::size_t size : batches()) {
    SCOPED_TRACE(testing::Message() << "a batch of " << size);
    const TestBatch batch = errors.draw(random_, size, case_.inputType);
    const Expected expected = errors.expect(batch);
    const GuardedArray inputs = likeInputs(batch.inputs);

    const GuardedArray outputs = likeOutputs(unwritten(batch.given.size()));
    network.infer(inputs, outputs);
    EXPECT_TRUE(within(outputs.read(), storedAs(case_.outputType, expected.outputs)));

    const GuardedArray parameterGradients(device_, model_.parameters().size(), DataType::Float32, case_.placement);
    const GuardedArray inputGradients = likeInputs(unwritten(batch.inputs.size()));
    network.backward(inputs, likeOutputs(batch.given), parameterGradients, inputGradients);
    EXPECT_TRUE(within(parameterGradients.read(), expected.parameterGradients));
    EXPECT_TRUE(within(inputGradients.read(), storedAs(case_.inputType, expected.inputGradients)));
    EXPECT_EQ(inputs.read(), batch.inputs);
    if (HasFailure()) return;
  }
}

// Each step is judged from the state that the device itself had reached, so errors do not pile up.
TEST_P(Agreement, TrainingStepsAreWithinRounding) {
  const ModelLayout layout(case_.model);
  Trainer trainer(device_, model_, case_.training);
  TrainerState before = initialState(model_);
  for (const std::size_t size : {case_.batch, std::size_t{33}, std::size_t{5}}) {
    SCOPED_TRACE(testing::Message() << "step " << before.status.steps << ", a batch of " << size);
    const Floats seen = seenInStep(layout, latentPhaseAt(case_.training, before.status.steps), before.parameters);
    ErrorModel errors(case_.model, seen, target_.usesHalves(), case_.training.loss);
    errors.allowHalfSums(target_.sumsInHalves());
    const TestBatch batch = errors.draw(random_, size, case_.inputType);
    const Expected expected = errors.expect(batch);

    trainer.step(likeInputs(batch.inputs), likeOutputs(batch.given));
    TrainerState after = stateOf(trainer);
    ASSERT_EQ(after.status.steps, before.status.steps + 1);
    ASSERT_EQ(after.status.skippedSteps, 0);
    EXPECT_NEAR(after.status.loss, expected.loss.value, expected.loss.tolerance);
    const StepBounds bounds(layout, case_.training, before, expected.parameterGradients);
    EXPECT_TRUE(within(after.parameters, bounds.values));
    EXPECT_TRUE(within(after.moment1, bounds.moment1));
    EXPECT_TRUE(within(after.moment2, bounds.moment2));
    if (HasFailure()) return;
    before = std::move(after);
  }
}

std::vector<std::tuple<Target, ModelCase>> casesOnTheirTargets() {
  std::vector<std::tuple<Target, ModelCase>> pairs;
  for (const ModelCase& each : modelCases()) {
    for (const Target& target : targetsOf(each.name)) pairs.emplace_back(target, each);
  }
  return pairs;
}

INSTANTIATE_TEST_SUITE_P(On, Agreement, testing::ValuesIn(casesOnTheirTargets()), [](const auto& each) {
  return std::get<0>(each.param).name() + "_" + std::get<1>(each.param).name;
});

class Fp16Bounds : public testing::TestWithParam<ModelCase> {};

TEST_P(Fp16Bounds, RejectADroppedSampleAndShiftedOutputs) {
  const Model model = randomModel(GetParam().model);
  ErrorModel errors(model.config(), model.parameters(), true);
  errors.allowHalfSums(model.parameters().size() > 1);  // A lone sum may hide a small sample in its rounding.
  Random random(6);
  TestBatch batch = errors.draw(random, 33);
  const Expected expected = errors.expect(batch);

  Network network(Device("cpu"), model);
  Floats outputs(batch.given.size());
  Floats gradients(model.parameters().size());
  network.infer(batch.inputs, outputs);
  network.backward(batch.inputs, batch.given, gradients, {});
  ASSERT_TRUE(within(outputs, expected.outputs));
  ASSERT_TRUE(within(gradients, expected.parameterGradients));

  std::rotate(outputs.begin(), outputs.begin() + 1, outputs.end());
  EXPECT_FALSE(within(outputs, expected.outputs));
  std::fill(batch.given.end() - model.config().outputs, batch.given.end(), 0.0F);
  network.backward(batch.inputs, batch.given, gradients, {});
  EXPECT_FALSE(within(gradients, expected.parameterGradients));
}

INSTANTIATE_TEST_SUITE_P(Of, Fp16Bounds, testing::ValuesIn(modelCases()), testing::PrintToStringParamName());

}  // namespace
}  // namespace minidxnn::test
