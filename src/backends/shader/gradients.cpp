#include "backends/shader/gradients.hpp"

#include <algorithm>

#include "backends/shader/slots.hpp"
#include "support/rounding.hpp"

namespace minidxnn::shader {

Gradients::Gradients(Context& context, DeviceModel& model, const std::vector<float>& lossWeights)
    : context_(context),
      model_(model),
      lossWeights_(context.bufferOf(lossWeights)),
      scales_(context.zeroedBuffer(2 * sizeof(LossScale))),
      gather_(context.kernel("gather.hlsl")) {}

void Gradients::prepare(const Batch& batch) {
  const std::size_t samplesPerGroup = model_.prepare(Pass::Backward, batch);
  const ModelPlan& plan = model_.plan();
  const std::size_t replicas = std::min<std::size_t>(plan.replicaCount(), divideUp(batch.size, samplesPerGroup));
  if (const std::size_t bytes = replicas * plan.replicaBytes(); bytes > replicasBytes_) {
    replicas_ = context_.zeroedBuffer(bytes);
    replicasBytes_ = bytes;
  }
  if (path_ == plan.backwardPath) return;
  sums_ = context_.zeroedBuffer(plan.gradientBytes());
  slots_ = context_.bufferOf(gradientSlots(context_, plan));
  path_ = plan.backwardPath;
}

std::size_t Gradients::runPass(const Batch& batch, std::size_t first, const PassArguments& arguments) {
  const std::size_t samples = std::min(batch.size - first, model_.plan().samplesPerPass());
  const auto partOf = [&](auto array) {
    const std::size_t width = array.size / batch.size;
    return array.slice(first * width, samples * width);
  };
  return model_.run(Pass::Backward,
                    {samples, partOf(batch.inputs), partOf(batch.outputs), partOf(batch.inputGradients)}, arguments,
                    {.reads = {nullptr, nullptr, lossWeights_.get()},
                     .writes = {nullptr, nullptr, nullptr, replicas_.get(), sums_.get(), scales_.get()}});
}

void Gradients::calibrate(const Batch& batch, PassArguments arguments) {
  prepare(batch);
  constexpr std::array<std::byte, offsetof(LossScale, lastLoss)> kCleared{};
  context_.device()->upload(kCleared, *scales_, arguments.scaleOffset);
  arguments.trial = 1;
  for (std::size_t first = 0; first < batch.size; first += model_.plan().samplesPerPass()) {
    runPass(batch, first, arguments);
  }
}

bool Gradients::backOffAfterOverflow() {
  // Inputs of up to 65504 need 2^10 more than the usual headroom, and hidden gradients may grow too.
  constexpr float kStep = 6;
  constexpr float kMost = 18;
  LossScale scale{};
  const auto bytes = std::as_writable_bytes(std::span(&scale, 1));
  context_.device()->download(*scales_, 0, bytes);
  if (scale.overflowed == 0 || scale.backOff >= kMost) return false;
  scale.overflowed = 0;
  scale.backOff += kStep;
  context_.device()->upload(bytes, *scales_, 0);
  return true;
}

void Gradients::sum(const Batch& batch, const PassArguments& arguments) {
  prepare(batch);
  const ModelPlan& plan = model_.plan();
  for (std::size_t first = 0; first < batch.size; first += plan.samplesPerPass()) {
    const auto groups = static_cast<std::uint32_t>(runPass(batch, first, arguments));
    const GatherArguments gather{.replicas = std::min(groups, plan.replicaCount()),
                                 .replicaBytes = plan.replicaBytes(),
                                 .replicaLossOffset = plan.replicaLossOffset,
                                 .lossOffset = plan.lossOffset(),
                                 .halves = plan.gradientType == DataType::Float16,
                                 .continues = first > 0,
                                 .scaleOffset = arguments.scaleOffset};
    context_.dispatch(gather_, std::min(plan.replicaBytes() / kGatheredBytes, kMaxGroups), gather,
                      {.writes = {replicas_.get(), sums_.get(), scales_.get()}});
  }
}

}  // namespace minidxnn::shader
