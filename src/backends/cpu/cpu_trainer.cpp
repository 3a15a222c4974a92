#include "backends/cpu/cpu_trainer.hpp"

#include "backends/cpu/batch_runner.hpp"

namespace minidxnn::cpu {
namespace {

/// With at most this many latents for each sample, one pass that adds noise to all of them is quicker than adding it
/// each time that one is read.
constexpr std::size_t kLatentsPerSampleForOnePass = 48;

/// Whether a table's parameter whose gradient is zero stays as it is, with its moments.
bool leavesUnreadEntries(const Optimizer& optimizer) {
  return optimizer.sparseEncoding || (optimizer.kind == OptimizerKind::Sgd && optimizer.weightDecay == 0);
}

/// A thread's copies of the entries that a batch read.
struct ReadEntries {
  SparseGradients sparse;
  std::array<std::vector<float>, 3> state;  ///< Their values and both moments.
};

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
        layerGradients_(layout.layerParameterCount),
        readEntries_(pool.threads()) {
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
    if (!encoding.latents) return {tables};
    if (encoding.parameterCount > kLatentsPerSampleForOnePass * batch) return {tables, &phase};

    noisyLatents_.reserve(encoding.parameterCount);
    pool_.forEach(runner_.segments().size(), [&](std::size_t segment, int /*thread*/) {
      kernels_.perturbLatents(*encoding.latents, runner_.segments()[segment], tables, phase, noisyLatents_.data());
    });
    return {noisyLatents_.data()};
  }

  /// A segment is updated as soon as its gradients are summed, so those of the whole tables never exist at once.
  void update(const Batch& batch, const StepRates& rates, const LatentPhase& phase) {
    const std::vector<TableSegment>& segments = runner_.segments();
    const std::vector<Strip>& strips = runner_.layers().strips();
    pool_.forEach(segments.size() + strips.size(), [&](std::size_t task, int thread) {
      if (task >= segments.size()) {
        updateStrip(strips[task - segments.size()], rates);
      } else if (leavesUnreadEntries(config_.optimizer) && runner_.encoder().readsLittle(batch, segments[task])) {
        updateReadEntries(batch, segments[task], rates, readEntries_[thread]);
      } else {
        updateSegment(segments[task], runner_.tableGradients(batch, segments[task], thread), rates, phase);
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
    if (layout().encoding.latents) {
      update.topCode = layout().encoding.latentGrids()[segment.part].topCode();
      update.reach = phase.reach;
    }
    kernels_.update(update);
  }

  /// Gives the same bits as updateSegment, without a pass over the segment.
  void updateReadEntries(const Batch& batch, const TableSegment& segment, const StepRates& rates, ReadEntries& read) {
    runner_.encoder().scatterSparsely(batch, segment, read.sparse);
    const std::vector<float>& gradients = read.sparse.gradients;
    Update update =
        updateOf({layout().layerParameterCount + segment.first, gradients.size()}, gradients.data(), rates.encoding);
    update.sparse = true;
    const std::array homes{update.values, update.moment1, update.moment2};
    const auto forEachNumber = [&, features = layout().encoding.grids[segment.part].features](auto visit) {
      for (std::size_t array = 0; array < homes.size(); ++array) {
        float* copy = read.state.at(array).data();
        float* const home = homes.at(array);
        for (const unsigned place : read.sparse.places) {
          for (int feature = 0; feature < features; ++feature) visit(home[place + feature], *copy++);
        }
      }
    };
    for (std::vector<float>& copies : read.state) copies.resize(gradients.size());
    forEachNumber([](const float& home, float& copy) { copy = home; });
    update.values = read.state[0].data();
    update.moment1 = read.state[1].data();
    update.moment2 = read.state[2].data();
    kernels_.update(update);
    forEachNumber([](float& home, const float& copy) { home = copy; });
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
  std::vector<ReadEntries> readEntries_;
};

}  // namespace

std::unique_ptr<detail::BackendTrainer> makeTrainer(ThreadPool& pool, const Kernels& kernels, const ModelLayout& layout,
                                                    const TrainingConfig& config, TrainerState state) {
  return std::make_unique<Trainer>(pool, kernels, layout, config, std::move(state));
}

}  // namespace minidxnn::cpu
