#include "backends/shader/gradients.hpp"

#include <algorithm>

#include "support/rounding.hpp"

namespace minidxnn::shader {

Gradients::Gradients(Context& context, DeviceModel& model, const std::vector<float>& lossWeights)
    : context_(context),
      model_(model),
      lossWeights_(context.bufferOf(lossWeights)),
      scales_(context.zeroedBuffer(2 * sizeof(LossScale))),
      replicas_(context.zeroedBuffer(std::size_t{model.plan().replicaCount()} * model.plan().replicaBytes())),
      sums_(context.zeroedBuffer(model.plan().gradientBytes())),
      matrixSums_(model.plan().optimalGradients.empty() ? sums_
                                                        : context.createBuffer(model.plan().optimalGradients.bytes)),
      conversions_(conversionsBetween(model.plan().optimalGradients, model.plan().weightGradients)),
      gather_(context.kernel("gather.hlsl")) {}

std::size_t Gradients::runPass(const Batch& batch, const PassArguments& arguments) {
  return model_.run(Pass::Backward, batch, arguments,
                    {.reads = {nullptr, nullptr, lossWeights_.get()},
                     .writes = {nullptr, nullptr, nullptr, replicas_.get(), sums_.get(), scales_.get()}});
}

void Gradients::calibrate(const Batch& batch, PassArguments arguments) {
  constexpr std::array<std::byte, offsetof(LossScale, lastLoss)> kCleared{};
  context_.device()->upload(kCleared, *scales_, arguments.scaleOffset);
  arguments.trial = 1;
  runPass(batch, arguments);
}

void Gradients::sum(const Batch& batch, const PassArguments& arguments) {
  const ModelPlan& plan = model_.plan();
  const auto groups = static_cast<std::uint32_t>(runPass(batch, arguments));
  const GatherArguments gather{.replicas = std::min(groups, plan.replicaCount()),
                               .replicaBytes = plan.replicaBytes(),
                               .matrixBytes = plan.replicaMatrices().bytes,
                               .vectorOffset = plan.weightGradients.bytes,
                               .scaleOffset = arguments.scaleOffset};
  context_.dispatch(gather_, std::min(divideUp(plan.replicaBytes() / 4, kThreads), kMaxGroups), gather,
                    {.writes = {replicas_.get(), matrixSums_.get(), sums_.get(), scales_.get()}});
  if (!conversions_.empty()) context_.device()->convert(*matrixSums_, *sums_, conversions_);
}

}  // namespace minidxnn::shader
