#include "backends/shader/shader_trainer.hpp"

#include "backends/shader/gradients.hpp"
#include "model/training_plan.hpp"
#include "support/rounding.hpp"

namespace minidxnn::shader {
namespace {

Location locateFloats(Context& context, const void* first, std::size_t count) {
  return context.locate({first, count, DataType::Float32, Memory::Device});
}

/// A step is a pass, the sum of its replicas and an update. The loss scale and the count of skipped steps live on the
/// device, so the host never waits for one step before it queues the next.
class ShaderTrainer final : public detail::BackendTrainer {
 public:
  ShaderTrainer(Context& context, const ModelLayout& layout, const TrainingConfig& config, const TrainerState& state)
      : context_(context),
        model_(context, layout),
        gradients_(context, model_, lossWeights(config.loss, layout.config.outputs)),
        config_(config),
        atStart_(state.status),
        steps_(state.status.steps),
        calibrated_(state.scaling.peakGradient > 0),
        parameters_(context.allocate(sizeof(float) * state.parameters.size())),
        moment1_(context.bufferOf(state.moment1)),
        moment2_(context.bufferOf(state.moment2)),
        update_(context.kernel("update.hlsl")) {
    compute::Buffer& values = parameterBuffer();
    context.device()->upload(std::as_bytes(std::span(state.parameters)), values, 0);
    const LossScale scale{state.scaling.peakGradient, state.scaling.backOff};
    context.device()->upload(std::as_bytes(std::span(&scale, 1)), gradients_.scales(), scaleOffset(steps_));
    model_.pack(parameters());
  }

  void step(ConstArray inputs, ConstArray targets, std::size_t batch, std::int64_t index, Stream /*stream*/) override {
    const Batch arrays{batch, inputs, targets};
    const PassArguments pass{.scaleOffset = scaleOffset(index),
                             .lossKind = formulas::kindOf(config_.loss.kind),
                             .lossConstant = lossConstant(config_.loss)};
    if (!calibrated_) gradients_.calibrate(arrays, pass);
    calibrated_ = true;
    gradients_.sum(arrays, pass);

    const auto [layers, table] = ratesAt(config_, model_.plan().layout, index);
    const ParameterArguments update{.scaleOffset = scaleOffset(index),
                                    .nextScaleOffset = scaleOffset(index + 1),
                                    .lossOffset = model_.plan().lossOffset(),
                                    .mean = 1 / static_cast<float>(targets.size),
                                    .optimizer = formulas::kindOf(config_.optimizer.kind),
                                    .sparse = config_.optimizer.sparseEncoding,
                                    .learningRate = layers.learningRate,
                                    .tableLearningRate = table.learningRate,
                                    .beta1 = layers.beta1,
                                    .beta2 = layers.beta2,
                                    .epsilon = layers.epsilon,
                                    .weightDecay = layers.weightDecay,
                                    .correction1 = layers.correction1,
                                    .correction2 = layers.correction2};
    compute::Dispatch buffers = gradients_.registers();
    buffers.writes[4] = moment1_.get();
    buffers.writes[5] = moment2_.get();
    model_.runOverParameters(update_, parameters(), update, buffers);
    model_.convertWeights();
    steps_ = index + 1;
  }

  const float* parameters() const override { return static_cast<const float*>(parameters_.get()); }

  TrainingStatus status(Stream /*stream*/) const override {
    if (steps_ == atStart_.steps) return atStart_;
    const LossScale scale = presentScale();
    return {steps_, atStart_.skippedSteps + scale.skippedSteps, scale.lastLoss};
  }

  TrainerState state(Stream stream) const override {
    const LossScale scale = presentScale();
    return {download(parameterBuffer()),
            download(*moment1_),
            download(*moment2_),
            status(stream),
            {scale.peakGradient, scale.backOff}};
  }

 private:
  static unsigned scaleOffset(std::int64_t step) { return static_cast<unsigned>(step % 2 * sizeof(LossScale)); }

  compute::Buffer& parameterBuffer() const { return *locateFloats(context_, parameters(), 1).buffer; }

  LossScale presentScale() const {
    LossScale scale{};
    context_.device()->download(gradients_.scales(), scaleOffset(steps_), std::as_writable_bytes(std::span(&scale, 1)));
    return scale;
  }

  std::vector<float> download(compute::Buffer& buffer) const {
    std::vector<float> values(model_.plan().layout.parameterCount());
    context_.device()->download(buffer, 0, std::as_writable_bytes(std::span(values)));
    return values;
  }

  Context& context_;
  DeviceModel model_;
  Gradients gradients_;
  TrainingConfig config_;
  TrainingStatus atStart_;
  std::int64_t steps_;
  bool calibrated_;
  std::shared_ptr<void> parameters_;
  SharedBuffer moment1_;
  SharedBuffer moment2_;
  compute::Pipeline& update_;
};

class ShaderImage final : public detail::BackendImage {
 public:
  ShaderImage(Context& context, const TexelData& texels)
      : context_(context),
        inputCount_(texels.mips > 1 ? 3 : 2),
        channels_(texels.channels),
        codes_(context.bufferOf(texels.codes)),
        scales_(context.bufferOf(texels.scale)),
        offsets_(context.bufferOf(texels.offset)) {}

  void draw(const formulas::TexelDraw& draw, float* inputs, float* targets, std::size_t batch,
            Stream /*stream*/) const override {
    compute::Pipeline& kernel = context_.kernel("draw_texels.hlsl");
    const Location inputsAt = locateFloats(context_, inputs, batch * inputCount_);
    const Location targetsAt = locateFloats(context_, targets, batch * channels_);
    DrawArguments arguments{.endSample = static_cast<unsigned>(batch),
                            .runLengthLow = static_cast<unsigned>(draw.runLength),
                            .runLengthHigh = static_cast<unsigned>(draw.runLength >> 32),
                            .key = draw.key,
                            .width = draw.width,
                            .height = draw.height,
                            .channels = channels_,
                            .inputCount = inputCount_,
                            .inputOffset = inputsAt.offset,
                            .targetOffset = targetsAt.offset};
    for (; arguments.firstSample < arguments.endSample; arguments.firstSample += kMaxGroups * kThreads) {
      context_.dispatch(
          kernel, std::min(divideUp(arguments.endSample - arguments.firstSample, kThreads), kMaxGroups), arguments,
          {.reads = {codes_.get(), scales_.get(), offsets_.get()}, .writes = {inputsAt.buffer, targetsAt.buffer}});
    }
  }

 private:
  Context& context_;
  unsigned inputCount_;
  unsigned channels_;
  SharedBuffer codes_;
  SharedBuffer scales_;
  SharedBuffer offsets_;
};

}  // namespace

std::unique_ptr<detail::BackendTrainer> makeTrainer(Context& context, const ModelLayout& layout,
                                                    const TrainingConfig& config, const TrainerState& state) {
  return std::make_unique<ShaderTrainer>(context, layout, config, state);
}

std::unique_ptr<detail::BackendImage> makeImage(Context& context, const TexelData& texels) {
  return std::make_unique<ShaderImage>(context, texels);
}

}  // namespace minidxnn::shader
