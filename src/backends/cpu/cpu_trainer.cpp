#include "backends/cpu/cpu_trainer.hpp"

#include "backends/cpu/batch_runner.hpp"

namespace minidxnn::cpu {
namespace {

/// With at most this many latents for each sample, one pass that adds noise to all of them is quicker than adding it
/// each time that one is read.
constexpr std::size_t kLatentsPerSampleForOnePass = 48;

class Trainer final : public detail::BackendTrainer {
 public:
  Trainer(ThreadPool& pool, const Kernels& kernels, const ModelLayout& layout, TrainingConfig config,
          TrainerState state)
      : pool_(pool),
        kernels_(kernels),
        runner_(pool, kernels, layout),
        config_(std::move(config)),
        state_(std::move(state)),
        lossWeights_(lossWeights(config_.loss, layout.config.outputs)),
        lossShares_(layout.config.outputs),
        layerGradients_(layout.layerParameterCount) {
    state_.parameters.reserve(layout.parameterCount() + kLine);
    state_.parameters.resize(layout.parameterCount() + kLine);
    runner_.loadLayers(state_.parameters.data());
  }

  void step(ConstArray inputs, ConstArray targets, std::size_t size, std::int64_t index, Stream /*stream*/) override {
    const Batch batch{static_cast<const float*>(inputs.data), size, layout().config.inputs};
    const LatentPhase phase = latentPhaseAt(config_, index);
    const LossTerms loss = lossTerms(size);
    const BackwardResult result = runner_.backward({.batch = batch,
                                                    .tables = tablesInTraining(phase, size),
                                                    .given = static_cast<const float*>(targets.data),
                                                    .loss = &loss,
                                                    .layerGradients = layerGradients_.data()});
    state_.status.loss = result.loss;
    state_.status.steps = index + 1;
    if (result.finite) {
      update(batch, ratesAt(config_, layout(), index), phase);
    } else {
      ++state_.status.skippedSteps;
    }
  }

  const float* parameters() const override { return state_.parameters.data(); }
  TrainingStatus status(Stream /*stream*/) const override { return state_.status; }
  TrainerState state(Stream /*stream*/) const override {
    TrainerState state = state_;
    state.parameters.resize(layout().parameterCount());
    return state;
  }

 private:
  const ModelLayout& layout() const { return runner_.layout(); }

  LossTerms lossTerms(std::size_t batch) {
    const auto terms = static_cast<double>(batch * lossWeights_.size());
    for (std::size_t i = 0; i < lossWeights_.size(); ++i) {
      lossShares_.data()[i] = static_cast<float>(lossWeights_[i] / terms);
    }
    return {config_.loss.kind, lossConstant(config_.loss), lossShares_.data()};
  }

  Tables tablesInTraining(const LatentPhase& phase, std::size_t batch) {
    const EncodingLayout& encoding = layout().encoding;
    const float* tables = state_.parameters.data() + layout().layerParameterCount;
    if (encoding.kind != EncodingKind::Latent) return {tables};
    if (encoding.parameterCount > kLatentsPerSampleForOnePass * batch) return {tables, &phase};

    noisyLatents_.reserve(encoding.parameterCount);
    pool_.forEach(runner_.segments().size(), [&](std::size_t segment, int /*thread*/) {
      kernels_.perturbLatents(encoding, runner_.segments()[segment], tables, phase, noisyLatents_.data());
    });
    return {noisyLatents_.data()};
  }

  /// A segment is updated as soon as its gradients are summed, so those of the whole tables never exist at once.
  void update(const Batch& batch, const StepRates& rates, const LatentPhase& phase) {
    const std::vector<TableSegment>& segments = runner_.segments();
    const std::vector<Strip>& strips = runner_.layers().strips();
    pool_.forEach(segments.size() + strips.size(), [&](std::size_t task, int thread) {
      if (task < segments.size()) {
        updateSegment(segments[task], runner_.tableGradients(batch, segments[task], thread), rates, phase);
      } else {
        updateStrip(strips[task - segments.size()], rates);
      }
    });
  }

  void updateStrip(const Strip& strip, const StepRates& rates) {
    for (const ParameterRun& run : {strip.weights, strip.biases}) {
      kernels_.update(updateOf(run, layerGradients_.data() + run.first, rates.layers));
    }
    runner_.layers().load(strip, state_.parameters.data());
  }

  void updateSegment(const TableSegment& segment, const float* gradients, const StepRates& rates,
                     const LatentPhase& phase) {
    Update update = updateOf({layout().layerParameterCount + segment.first, segment.count}, gradients, rates.encoding);
    update.sparse = config_.optimizer.sparseEncoding;
    if (layout().encoding.kind == EncodingKind::Latent) {
      update.topCode = layout().encoding.grids[segment.part].topCode();
      update.reach = phase.reach;
    }
    kernels_.update(update);
  }

  Update updateOf(ParameterRun run, const float* gradients, const formulas::OptimizerRates<float>& rates) {
    return {.kind = config_.optimizer.kind,
            .rates = rates,
            .count = run.count,
            .gradients = gradients,
            .values = state_.parameters.data() + run.first,
            .moment1 = state_.moment1.data() + run.first,
            .moment2 = state_.moment2.data() + run.first};
  }

  ThreadPool& pool_;
  const Kernels& kernels_;
  BatchRunner runner_;
  TrainingConfig config_;
  TrainerState state_;  ///< Its parameters have a line to spare at the end.
  std::vector<float> lossWeights_;
  PaddedFloats lossShares_;
  PaddedFloats layerGradients_;
  PaddedFloats noisyLatents_;
};

}  // namespace

std::unique_ptr<detail::BackendTrainer> makeTrainer(ThreadPool& pool, const Kernels& kernels, const ModelLayout& layout,
                                                    const TrainingConfig& config, TrainerState state) {
  return std::make_unique<Trainer>(pool, kernels, layout, config, std::move(state));
}

}  // namespace minidxnn::cpu
