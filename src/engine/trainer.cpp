#include "minidxnn/trainer.hpp"

#include <algorithm>
#include <cmath>

#include "engine/access.hpp"
#include "engine/staging.hpp"
#include "model/training_plan.hpp"
#include "support/require.hpp"

namespace minidxnn {
namespace {

void requireValid(const TexelData& texels) {
  requireImageShape(texels.width, texels.height, texels.mips);
  requireRange("the number of channels", texels.channels, 1, kMaxWidth);
  const std::size_t needed = texelCount(texels.width, texels.height, texels.mips) * texels.channels;
  require(texels.codes.size() == needed, "the image has {} codes, but its size, mips and channels need {}",
          texels.codes.size(), needed);
  require(std::ssize(texels.scale) == texels.channels && std::ssize(texels.offset) == texels.channels,
          "the image has {} scales and {} offsets, but {} channels", texels.scale.size(), texels.offset.size(),
          texels.channels);
}

TrainerState trainableState(const Model& model) {
  const std::span<const float> all = model.parameters();
  const auto large = std::ranges::find_if(all, [](float value) { return std::abs(value) > 65504; });
  if (large != all.end()) {
    throw ArgumentError(
        fmt::format("parameter {} of the model is {}, but a trainer keeps parameters within +-65504; "
                    "scale the inputs and targets to be nearer 1",
                    large - all.begin(), *large));
  }
  return initialState(model);
}

}  // namespace

struct TrainingImage::State {
  std::shared_ptr<detail::Backend> backend;
  int width;
  int height;
  int mips;
  int channels;
  std::unique_ptr<detail::BackendImage> image;
};

TrainingImage::TrainingImage(const Device& device, TexelData texels) {
  requireValid(texels);
  State state{detail::Access::backend(device), texels.width, texels.height, texels.mips, texels.channels, nullptr};
  state.image = state.backend->makeImage(std::move(texels));
  state_ = std::make_shared<const State>(std::move(state));
}

struct Trainer::State {
  State(const Device& device, Checkpoint start)
      : backend(detail::Access::backend(device)),
        layout(std::move(start.model)),
        config(std::move(start.training)),
        steps(start.state.status.steps) {
    requireValid(config, layout.config.outputs);
    trainer = backend->makeTrainer(layout, config, std::move(start.state));
  }

  void step(ConstArray stagedInputs, ConstArray stagedTargets, std::size_t batch, Stream stream) {
    trainer->step(stagedInputs, stagedTargets, batch, steps, stream);
    ++steps;
  }

  std::shared_ptr<detail::Backend> backend;
  ModelLayout layout;
  TrainingConfig config;
  std::int64_t steps;
  std::unique_ptr<detail::BackendTrainer> trainer;
  Staging inputs{*backend};
  Staging targets{*backend};
};

Trainer::Trainer(std::unique_ptr<State> state) : state_(std::move(state)) {}

Trainer::Trainer(const Device& device, const Model& model, const TrainingConfig& config)
    : Trainer(std::make_unique<State>(device, Checkpoint{model.config(), config, trainableState(model)})) {}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

Trainer Trainer::resume(const Device& device, const std::filesystem::path& checkpoint) {
  return Trainer(std::make_unique<State>(device, readCheckpoint(checkpoint)));
}

void Trainer::step(ConstArray inputs, ConstArray targets, Stream stream) {
  const std::size_t batch = batchOf(inputs, state_->layout.config.inputs);
  requireBatch(targets, "the targets", batch, state_->layout.config.outputs);
  if (batch == 0) return;
  state_->step(state_->inputs.input(inputs, stream), state_->targets.input(targets, stream), batch, stream);
}

void Trainer::step(const TrainingImage& image, std::size_t batch, Stream stream) {
  const TrainingImage::State& source = *image.state_;
  const ModelConfig& model = state_->layout.config;
  const int inputCount = source.mips > 1 ? 3 : 2;
  require(source.backend == state_->backend, "the image and the trainer must be made from one Device");
  require(model.inputs == inputCount && model.outputs == source.channels,
          "the model has {} inputs and {} outputs, but this image needs {} and {}", model.inputs, model.outputs,
          inputCount, source.channels);
  requireRange("the batch's size", batch, 0, detail::kMaxBatch);
  if (batch == 0) return;

  const Array inputs = state_->inputs.reserve(batch * model.inputs, DataType::Float32);
  const Array targets = state_->targets.reserve(batch * model.outputs, DataType::Float32);
  source.image->draw(texelDrawAt(state_->config, source.width, source.height, source.mips, batch, state_->steps),
                     static_cast<float*>(inputs.data), static_cast<float*>(targets.data), batch, stream);
  state_->step(inputs, targets, batch, stream);
}

ConstArray Trainer::parameters() const {
  return {state_->trainer->parameters(), state_->layout.parameterCount(), DataType::Float32, Memory::Device};
}

TrainingStatus Trainer::status(Stream stream) const { return state_->trainer->status(stream); }

Model Trainer::model(Stream stream) const {
  std::vector<float> values(state_->layout.parameterCount());
  state_->backend->copy(parameters(), values, stream);
  return {state_->layout.config, std::move(values)};
}

void Trainer::saveCheckpoint(const std::filesystem::path& path, Stream stream, const OutputOptions& output) const {
  writeCheckpoint(path, {state_->layout.config, state_->config, state_->trainer->state(stream)}, output);
}

}  // namespace minidxnn
