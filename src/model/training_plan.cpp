#include "model/training_plan.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/require.hpp"

namespace minidxnn {
namespace {

constexpr float kLarge = 1e9F;
constexpr std::int64_t kMaxSteps = std::int64_t{1} << 53;

void requireValid(const Loss& loss, int outputs) {
  requireRange("the kind of loss", formulas::kindOf(loss.kind), 0, formulas::kHuber);
  requireRange("the loss's epsilon", loss.epsilon, 1e-20F, kLarge);
  requireRange("the loss's delta", loss.delta, 1e-20F, kLarge);
  require(loss.weights.empty() || std::ssize(loss.weights) == outputs,
          "the loss has {} weights, but the model has {} outputs", loss.weights.size(), outputs);
  for (const float weight : loss.weights) requireRange("a loss weight", weight, 0, kLarge);
}

void requireValid(const Optimizer& optimizer) {
  requireRange("the kind of optimizer", formulas::kindOf(optimizer.kind), 0, formulas::kLion);
  requireRange("the learning rate", optimizer.learningRate, 0, kLarge);
  requireRange("beta1", optimizer.beta1, 0, 0.9999999F);
  requireRange("beta2", optimizer.beta2, 0, 0.9999999F);
  requireRange("the optimizer's epsilon", optimizer.epsilon, optimizer.kind == OptimizerKind::Adam ? 1e-30F : 0,
               kLarge);
  requireRange("the weight decay", optimizer.weightDecay, 0, kLarge);
  requireRange("the encoding's rate factor", optimizer.encodingRateFactor, 0, kLarge);
}

void requireValid(const Schedule& schedule) {
  requireEnum("the kind of schedule", schedule.kind, ScheduleKind::Exponential);
  requireRange("the number of warm-up steps", schedule.warmupSteps, 0, kMaxSteps);
  if (schedule.kind == ScheduleKind::Constant) return;
  requireRange("the schedule's total of steps", schedule.totalSteps, schedule.warmupSteps + 1, kMaxSteps);
  requireRange("the schedule's final factor", schedule.finalFactor,
               schedule.kind == ScheduleKind::Exponential ? 1e-30F : 0, 1);
}

/// How far `step` has come from `start` to `end`: 0 to 1.
double progress(std::int64_t step, std::int64_t start, std::int64_t end) {
  if (step >= end) return 1;
  return step <= start ? 0 : static_cast<double>(step - start) / static_cast<double>(end - start);
}

}  // namespace

void requireValid(const TrainingConfig& config, int outputs) {
  requireValid(config.loss, outputs);
  requireValid(config.optimizer);
  requireValid(config.schedule);
  requireRange("the quantisation noise", config.quantization.noise, 0, 16);
  requireRange("the step at which settling ends", config.quantization.settleEnd, 0, kMaxSteps);
  requireRange("the step at which settling starts", config.quantization.settleStart, 0, config.quantization.settleEnd);
}

std::uint32_t randomKey(std::uint64_t seed, RandomUse use, std::int64_t index) {
  auto key = static_cast<std::uint32_t>(use);
  for (const std::uint64_t word : {seed, static_cast<std::uint64_t>(index)}) {
    key = formulas::randomBits(key + 1, static_cast<std::uint32_t>(word));
    key = formulas::randomBits(key + 1, static_cast<std::uint32_t>(word >> 32));
  }
  return key;
}

float lossConstant(const Loss& loss) { return loss.kind == LossKind::Huber ? loss.delta : loss.epsilon; }

std::vector<float> lossWeights(const Loss& loss, int outputs) {
  return loss.weights.empty() ? std::vector<float>(outputs, 1.0F) : loss.weights;
}

double scheduleFactor(const Schedule& schedule, std::int64_t step) {
  if (step < schedule.warmupSteps) return progress(step + 1, 0, schedule.warmupSteps);
  const double done = progress(step, schedule.warmupSteps, schedule.totalSteps);
  const double last = schedule.finalFactor;
  switch (schedule.kind) {
    case ScheduleKind::Linear: return std::lerp(1.0, last, done);
    case ScheduleKind::Cosine: return std::lerp(last, 1.0, 0.5 + 0.5 * std::cos(std::numbers::pi * done));
    case ScheduleKind::Exponential: return std::pow(last, done);
    case ScheduleKind::Constant: break;
  }
  return 1;
}

StepRates ratesAt(const TrainingConfig& config, const ModelLayout& layout, std::int64_t step) {
  const Optimizer& optimizer = config.optimizer;
  const auto correction = [&](double beta) {
    return static_cast<float>(1 / (1 - std::pow(beta, static_cast<double>(step + 1))));
  };
  StepRates rates{};
  rates.layers = {.learningRate = static_cast<float>(optimizer.learningRate * scheduleFactor(config.schedule, step)),
                  .beta1 = optimizer.beta1,
                  .beta2 = optimizer.beta2,
                  .epsilon = optimizer.epsilon,
                  .weightDecay = optimizer.weightDecay,
                  .correction1 = correction(optimizer.beta1),
                  .correction2 = correction(optimizer.beta2)};
  rates.encoding = rates.layers;
  rates.encoding.learningRate *= optimizer.encodingRateFactor;
  if (layout.encoding.latents) rates.encoding.weightDecay = 0;
  return rates;
}

LatentPhase latentPhaseAt(const TrainingConfig& config, std::int64_t step) {
  const auto& [noise, start, end] = config.quantization;
  float reach = -1;
  if (end > 0 && step >= start) reach = step >= end ? 1 : static_cast<float>(0.5 * progress(step, start, end));
  return {randomKey(config.seed, RandomUse::LatentNoise, step), noise, reach};
}

formulas::TexelDraw texelDrawAt(const TrainingConfig& config, int width, int height, int mips, std::size_t batch,
                                std::int64_t step) {
  const std::uint64_t texels = texelCount(width, height, mips);
  return {(texels << 32) / batch, randomKey(config.seed, RandomUse::Texels, step), width, height};
}

}  // namespace minidxnn
