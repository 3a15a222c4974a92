#include "backends/shader/device_model.hpp"

#include <algorithm>

#include "backends/shader/slots.hpp"
#include "support/rounding.hpp"

namespace minidxnn::shader {
namespace {

constexpr std::size_t kGroupsThatTakeTurns = 32768;

}  // namespace

DeviceModel::DeviceModel(Context& context, const ModelLayout& layout)
    : context_(context),
      plan_(context, layout),
      slots_(context.bufferOf(weightSlots(plan_))),
      packed_(context.createBuffer(plan_.packedBytes())),
      optimal_(plan_.optimalWeights.empty() ? nullptr : context.zeroedBuffer(plan_.optimalWeights.bytes)),
      conversions_(conversionsBetween(plan_.weights, plan_.optimalWeights)) {
  context.device()->upload(std::vector<std::byte>(plan_.tableOffset()), *packed_, 0);  // For the padding.
}

void DeviceModel::pack(const float* parameters) {
  runOverParameters(context_.kernel("pack.hlsl"), parameters, {}, {});
  convertWeights();
}

void DeviceModel::convertWeights() {
  if (optimal_) context_.device()->convert(*packed_, *optimal_, conversions_);
}

DeviceModel::Kernel DeviceModel::kernelFor(Pass pass, const Batch& batch) {
  const ArrayFormat inputs(batch.inputs.type, plan_.layout.config.inputs, context_.locate(batch.inputs));
  const ArrayFormat outputs(batch.outputs.type, plan_.layout.config.outputs, context_.locate(batch.outputs));
  if (const auto found = kernels_.find({pass, inputs, outputs}); found != kernels_.end()) return found->second;
  Kernel kernel;
  context_.onFirstWorkingPath(plan_.pathOf(pass), [&](compute::MatrixPath path) {
    if (path != plan_.pathOf(pass)) {
      std::erase_if(kernels_, [&](const auto& each) { return std::get<Pass>(each.first) == pass; });
      if (pass == Pass::Backward) plan_.trainOn(path);
      if (pass == Pass::Inference) plan_.inferencePath = path;
    }
    const compute::Shader shader = passShader(context_, plan_, pass, inputs, outputs);
    kernel = {&context_.pipeline(shader),
              std::size_t{shader.threadsPerGroup} * samplesPerThread(context_.features(), plan_, pass)};
  });
  return kernels_[{pass, inputs, outputs}] = kernel;
}

std::size_t DeviceModel::run(Pass pass, const Batch& batch, PassArguments arguments, compute::Dispatch buffers) {
  const ModelConfig& config = plan_.layout.config;
  const bool backward = pass == Pass::Backward;
  const Location inputs = context_.locate(batch.inputs);
  const Location outputs = context_.locate(batch.outputs);
  const bool wantsInputGradients = batch.inputGradients.data != nullptr;
  const Location inputGradients = wantsInputGradients ? context_.locate(batch.inputGradients) : inputs;
  const Kernel kernel = kernelFor(pass, batch);

  const bool optimal = plan_.readsOptimalWeights(pass);
  buffers.reads[0] = (optimal ? optimal_ : packed_).get();
  buffers.reads[1] = packed_.get();
  buffers.writes[0] = inputs.buffer;
  buffers.writes[1] = outputs.buffer;
  buffers.writes[2] = backward ? inputGradients.buffer : nullptr;
  arguments.inputGradientBytes = wantsInputGradients ? static_cast<unsigned>(sizeOf(batch.inputGradients.type)) : 0;

  std::size_t mostGroups = takesTurns(plan_, pass) ? kGroupsThatTakeTurns : kMaxGroups;
  if (backward && plan_.groupsOwnReplicas()) mostGroups = plan_.replicaCount();
  // The other paths are far faster, and their replicas must get even shares of a batch.
  const std::size_t grain = plan_.pathOf(pass) == compute::MatrixPath::Plain ? Pace::kFineGrain : Pace::kGrain;
  std::size_t largest = 0;
  for (std::size_t first = 0, samples = 0; first < batch.size; first += samples) {
    const auto offsetOf = [&](Location array, int width, DataType type) {
      return static_cast<unsigned>(array.offset + first * width * sizeOf(type));
    };
    samples =
        std::min(context_.mostGroups(*kernel.pipeline, kMaxGroups, grain) * kernel.samplesPerGroup, batch.size - first);
    arguments.samples = static_cast<unsigned>(samples);
    arguments.inputOffset = offsetOf(inputs, config.inputs, batch.inputs.type);
    arguments.outputOffset = offsetOf(outputs, config.outputs, batch.outputs.type);
    arguments.inputGradientOffset = offsetOf(inputGradients, config.inputs, batch.inputGradients.type);
    const std::size_t groups = std::min(divideUp(samples, kernel.samplesPerGroup), mostGroups);
    arguments.samplesPerTurn = static_cast<unsigned>(groups * kernel.samplesPerGroup);
    context_.dispatch(*kernel.pipeline, groups, arguments, buffers, divideUp(samples, arguments.samplesPerTurn));
    largest = std::max(largest, groups);
  }
  return largest;
}

void DeviceModel::runOverParameters(compute::Pipeline& kernel, const float* array, ParameterArguments arguments,
                                    compute::Dispatch buffers) {
  const std::size_t count = plan_.layout.parameterCount();
  const std::size_t groups = std::min<std::size_t>(divideUp(count, kThreads), kMaxGroups);
  const Location location =
      array != nullptr ? context_.locate({array, count, DataType::Float32, Memory::Device}) : Location{packed_.get()};
  arguments.count = static_cast<unsigned>(count);
  arguments.layerParameters = static_cast<unsigned>(plan_.layout.layerParameterCount);
  arguments.arrayOffset = location.offset;
  arguments.sumHeadroom = plan_.sumHeadroom();
  arguments.wanted = array != nullptr;
  arguments.packedTableOffset = plan_.tableOffset();
  arguments.gradientTableOffset = plan_.tableGradientOffset();
  buffers.reads[0] = slots_.get();
  buffers.writes[0] = location.buffer;
  buffers.writes[1] = packed_.get();
  context_.dispatch(kernel, groups, arguments, buffers);
}

}  // namespace minidxnn::shader
