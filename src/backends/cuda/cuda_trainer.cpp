#include "backends/cuda/cuda_trainer.hpp"

#include "backends/cuda/device_model.hpp"
#include "model/training_plan.hpp"
#include "support/rounding.hpp"

namespace minidxnn::cuda {
namespace {

/// A step is a pass and an update. The loss scale and the count of skipped steps live on the GPU, so the host never
/// waits for one step before it queues the next.
class CudaTrainer final : public detail::BackendTrainer {
 public:
  CudaTrainer(Gpu& gpu, const ModelLayout& layout, const TrainingConfig& config, const TrainerState& state)
      : gpu_(gpu),
        model_(gpu, layout),
        config_(config),
        steps_(state.status.steps),
        calibrated_(state.scaling.peakGradient > 0),
        parameters_(gpu, state.parameters),
        moment1_(gpu, state.moment1),
        moment2_(gpu, state.moment2),
        lossWeights_(gpu, model_.packed().inRowOrder(lossWeights(config.loss, layout.config.outputs))),
        scales_(gpu, std::vector<LossScale>(2, {state.scaling.peakGradient, state.scaling.backOff, 0})),
        totals_(gpu, std::array{TrainingTotals{state.status.loss, state.status.skippedSteps}}),
        tableGradients_(model_.tableGradients()) {
    model_.pack(parameters_.data(), latentView(steps_), {});
    gpu.synchronize({});
  }

  void step(ConstArray inputs, ConstArray targets, std::size_t batch, std::int64_t index, Stream stream) override {
    const Gpu::Scope scope(gpu_);
    const Batch arrays{batch, inputs, targets, {}};
    const PassArguments arguments{.lossWeights = lossWeights_.data(),
                                  .lossConstant = lossConstant(config_.loss),
                                  .scale = scaleOf(index),
                                  .tableGradients = tableGradients_,
                                  .sparseBatch = config_.optimizer.sparseEncoding ? static_cast<unsigned>(batch) : 0};
    if (!calibrated_) model_.calibrateByTrial(Purpose::Train, config_.loss.kind, arrays, arguments, stream);
    calibrated_ = true;
    const GradientArguments gradients = model_.run(Purpose::Train, config_.loss.kind, arrays, arguments, stream);

    const StepRates rates = ratesAt(config_, model_.layout(), index);
    const OptimizerArguments optimizer{.kind = formulas::kindOf(config_.optimizer.kind),
                                       .sparse = config_.optimizer.sparseEncoding,
                                       .layerRates = rates.layers,
                                       .tableRates = rates.encoding,
                                       .reach = latentPhaseAt(config_, index).reach,
                                       .mean = 1 / static_cast<float>(targets.size),
                                       .moment1 = moment1_.data(),
                                       .moment2 = moment2_.data(),
                                       .nextScale = scaleOf(index + 1),
                                       .totals = totals_.data()};
    model_.update(model_.parameterArguments(parameters_.data(), latentView(index + 1)), gradients, optimizer, stream);
    steps_ = index + 1;
  }

  const float* parameters() const override { return parameters_.data(); }

  TrainingStatus status(Stream stream) const override {
    const Gpu::Scope scope(gpu_);
    const TrainingTotals totals = totals_.download(gpu_, stream).front();
    return {steps_, totals.skippedSteps, totals.loss};
  }

  TrainerState state(Stream stream) const override {
    const Gpu::Scope scope(gpu_);
    const LossScale scale = scales_.download(gpu_, stream).at(steps_ % 2);
    return {parameters_.download(gpu_, stream),
            moment1_.download(gpu_, stream),
            moment2_.download(gpu_, stream),
            status(stream),
            {scale.peakGradient, scale.backOff}};
  }

 private:
  /// Steps alternate between two, so that an update can write the next while all its blocks read the present one.
  LossScale* scaleOf(std::int64_t step) const { return scales_.data() + step % 2; }

  LatentView latentView(std::int64_t step) const {
    const LatentPhase phase = latentPhaseAt(config_, step);
    LatentView view{.key = phase.key, .noise = phase.noise, .reach = phase.reach};
    for (const LatentGridLayout& latents : model_.layout().encoding.latentGrids()) {
      view.ends[view.grids] = static_cast<unsigned>(latents.offset + latents.count);
      view.topCodes[view.grids++] = static_cast<float>(latents.topCode());
    }
    return view;
  }

  Gpu& gpu_;
  DeviceModel model_;
  TrainingConfig config_;
  std::int64_t steps_;
  bool calibrated_;
  DeviceArray<float> parameters_;
  DeviceArray<float> moment1_;
  DeviceArray<float> moment2_;
  DeviceArray<float> lossWeights_;
  DeviceArray<LossScale> scales_;
  DeviceArray<TrainingTotals> totals_;
  long long* tableGradients_;
};

class CudaImage final : public detail::BackendImage {
 public:
  CudaImage(Gpu& gpu, const TexelData& texels)
      : gpu_(gpu),
        inputCount_(texels.mips > 1 ? 3 : 2),
        codes_(gpu, texels.codes),
        scale_(gpu, texels.scale),
        offset_(gpu, texels.offset),
        draw_(gpu.kernel(drawTexelsSource(), "drawTexels", 256)) {}

  void draw(const formulas::TexelDraw& draw, float* inputs, float* targets, std::size_t batch,
            Stream stream) const override {
    const Gpu::Scope scope(gpu_);
    gpu_.launch(draw_, {divideUp(batch, draw_.threads), 1}, stream,
                DrawArguments{draw, codes_.data(), scale_.data(), offset_.data(), static_cast<int>(scale_.size()),
                              inputCount_, inputs, targets, static_cast<unsigned>(batch)});
  }

 private:
  const Gpu& gpu_;
  int inputCount_;
  DeviceArray<std::uint16_t> codes_;
  DeviceArray<float> scale_;
  DeviceArray<float> offset_;
  Kernel draw_;
};

}  // namespace

std::unique_ptr<detail::BackendTrainer> makeTrainer(Gpu& gpu, const ModelLayout& layout, const TrainingConfig& config,
                                                    const TrainerState& state) {
  return std::make_unique<CudaTrainer>(gpu, layout, config, state);
}

std::unique_ptr<detail::BackendImage> makeImage(Gpu& gpu, const TexelData& texels) {
  return std::make_unique<CudaImage>(gpu, texels);
}

}  // namespace minidxnn::cuda
