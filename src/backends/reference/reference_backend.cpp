#include "backends/reference/reference_backend.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/host_backend.hpp"
#include "backends/reference/reference_network.hpp"
#include "model/training_plan.hpp"

namespace minidxnn::reference {
namespace {

using namespace formulas;

/// Zeros, if there is no such array.
std::vector<double> sampleOf(ConstArray batch, std::size_t sample, std::size_t width) {
  if (batch.data == nullptr) return std::vector<double>(width);
  const float* first = static_cast<const float*>(batch.data) + sample * width;
  return {first, first + width};
}

void store(std::span<const double> values, float* destination) {
  for (const double value : values) *destination++ = static_cast<float>(value);
}

void storeSample(std::span<const double> values, Array batch, std::size_t sample) {
  store(values, static_cast<float*>(batch.data) + sample * values.size());
}

class Network final : public detail::BackendNetwork {
 public:
  explicit Network(ModelLayout layout) : layout_(std::move(layout)) {}

  void setParameters(const float* parameters, Stream /*stream*/) override {
    parameters_.assign(parameters, parameters + layout_.parameterCount());
  }

  void infer(ConstArray inputs, Array outputs, std::size_t batch, Stream /*stream*/) override {
    for (std::size_t sample = 0; sample < batch; ++sample)
      storeSample(traceOf(inputs, sample).output(), outputs, sample);
  }

  void backward(ConstArray inputs, ConstArray outputGradients, float* parameterGradients, Array inputGradients,
                std::size_t batch, Stream /*stream*/) override {
    std::vector<double> sums(parameters_.size());
    for (std::size_t sample = 0; sample < batch; ++sample) {
      const std::vector<double> inputGradient =
          reference::backward(layout_, parameters_, traceOf(inputs, sample),
                              sampleOf(outputGradients, sample, layout_.config.outputs), sums);
      if (inputGradients.data != nullptr) storeSample(inputGradient, inputGradients, sample);
    }
    if (parameterGradients != nullptr) store(sums, parameterGradients);
  }

  void doubleBackward(const DoubleBackward& arrays, std::size_t batch, Stream /*stream*/) override {
    const ModelConfig& config = layout_.config;
    const std::vector<double> parameterDirections =
        sampleOf(arrays.parameterDirections, 0, arrays.parameterDirections.size);
    std::vector<double> sums(parameters_.size());
    for (std::size_t sample = 0; sample < batch; ++sample) {
      const SecondOrder result =
          reference::doubleBackward(layout_, parameters_, traceOf(arrays.inputs, sample),
                                    {sampleOf(arrays.inputDirections, sample, config.inputs), parameterDirections},
                                    sampleOf(arrays.outputGradients, sample, config.outputs),
                                    sampleOf(arrays.valueGradients, sample, config.outputs), sums);
      if (arrays.inputGradients.data != nullptr) storeSample(result.inputGradient, arrays.inputGradients, sample);
      if (arrays.outputDirections.data != nullptr) storeSample(result.outputDirection, arrays.outputDirections, sample);
    }
    if (arrays.parameterGradients.data != nullptr) store(sums, static_cast<float*>(arrays.parameterGradients.data));
  }

 private:
  Trace traceOf(ConstArray inputs, std::size_t sample) const {
    return forward(layout_, parameters_, sampleOf(inputs, sample, layout_.config.inputs));
  }

  ModelLayout layout_;
  std::vector<double> parameters_;
};

/// Computes each step in float64, and keeps its state in fp32, which is what a checkpoint holds.
class Trainer final : public detail::BackendTrainer {
 public:
  Trainer(ModelLayout layout, TrainingConfig config, TrainerState state)
      : layout_(std::move(layout)), config_(std::move(config)), state_(std::move(state)) {}

  void step(ConstArray inputs, ConstArray targets, std::size_t batch, std::int64_t index, Stream /*stream*/) override {
    std::vector<double> gradients(layout_.parameterCount());
    state_.status.loss = lossAndGradients(parametersSeenIn(index), inputs, targets, batch, gradients);
    state_.status.steps = index + 1;
    const auto fitsFloat = [](double value) { return std::abs(value) <= std::numeric_limits<float>::max(); };
    if (fitsFloat(state_.status.loss) && std::all_of(gradients.begin(), gradients.end(), fitsFloat)) {
      update(gradients, index);
    } else {
      ++state_.status.skippedSteps;
    }
  }

  const float* parameters() const override { return state_.parameters.data(); }
  TrainingStatus status(Stream /*stream*/) const override { return state_.status; }
  TrainerState state(Stream /*stream*/) const override { return state_; }

 private:
  std::vector<double> parametersSeenIn(std::int64_t step) const {
    std::vector<double> seen(state_.parameters.begin(), state_.parameters.end());
    const LatentPhase phase = latentPhaseAt(config_, step);
    for (const LatentGridLayout& grid : layout_.encoding.latentGrids()) {
      for (std::size_t latent = grid.offset; latent < grid.offset + grid.count; ++latent) {
        const double noise = phase.noise * centredUniform(randomBits(phase.key, static_cast<unsigned>(latent)));
        double& value = seen[layout_.layerParameterCount + latent];
        value = latentInTraining<double>(value, grid.topCode(), phase.reach, noise);
      }
    }
    return seen;
  }

  double lossAndGradients(std::span<const double> parameters, ConstArray inputs, ConstArray targets, std::size_t batch,
                          std::span<double> gradients) const {
    const int outputs = layout_.config.outputs;
    const int kind = kindOf(config_.loss.kind);
    const double constant = lossConstant(config_.loss);
    const std::vector<float> weights = lossWeights(config_.loss, outputs);
    double loss = 0;
    for (std::size_t sample = 0; sample < batch; ++sample) {
      const Trace trace = forward(layout_, parameters, sampleOf(inputs, sample, layout_.config.inputs));
      const std::vector<double> target = sampleOf(targets, sample, outputs);
      std::vector<double> outputGradient(outputs);
      for (int i = 0; i < outputs; ++i) {
        const double share = weights[i] / static_cast<double>(batch * outputs);
        loss += share * lossValue(kind, trace.output()[i], target[i], constant);
        outputGradient[i] = share * lossSlope(kind, trace.output()[i], target[i], constant);
      }
      backward(layout_, parameters, trace, outputGradient, gradients);
    }
    return loss;
  }

  void update(std::span<const double> gradients, std::int64_t step) {
    const StepRates rates = ratesAt(config_, layout_, step);
    const std::vector<float> before = state_.parameters;
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      const bool inEncoding = i >= layout_.layerParameterCount;
      if (inEncoding && config_.optimizer.sparseEncoding && gradients[i] == 0) continue;
      const OptimizerRates<float>& r = inEncoding ? rates.encoding : rates.layers;
      const ParameterState<double> next =
          optimize<double>(kindOf(config_.optimizer.kind),
                           {r.learningRate, r.beta1, r.beta2, r.epsilon, r.weightDecay, r.correction1, r.correction2},
                           {state_.parameters[i], state_.moment1[i], state_.moment2[i]}, gradients[i]);
      state_.parameters[i] = static_cast<float>(next.value);
      state_.moment1[i] = static_cast<float>(next.moment1);
      state_.moment2[i] = static_cast<float>(next.moment2);
    }

    const double reach = latentPhaseAt(config_, step).reach;
    for (const LatentGridLayout& grid : layout_.encoding.latentGrids()) {
      const std::size_t first = layout_.layerParameterCount + grid.offset;
      for (std::size_t i = first; i < first + grid.count; ++i) {
        state_.parameters[i] =
            static_cast<float>(latentAfterStep<double>(before[i], state_.parameters[i], grid.topCode(), reach));
      }
    }
  }

  ModelLayout layout_;
  TrainingConfig config_;
  TrainerState state_;
};

class Image final : public detail::BackendImage {
 public:
  explicit Image(TexelData texels) : texels_(std::move(texels)) {}

  void draw(const TexelDraw& draw, float* inputs, float* targets, std::size_t batch, Stream /*stream*/) const override {
    detail::drawTexels(texels_, draw, inputs, targets, 0, batch);
  }

 private:
  TexelData texels_;
};

class Backend final : public detail::HostBackend {
 public:
  explicit Backend(DeviceInfo info) : info_(std::move(info)) {}

  const DeviceInfo& info() const override { return info_; }
  Ceilings measureCeilings() override {
    throw DeviceError("the reference device checks results and is not meant for timing; use cpu or cuda");
  }

  std::unique_ptr<detail::BackendNetwork> makeNetwork(const ModelLayout& layout) override {
    return std::make_unique<Network>(layout);
  }
  std::unique_ptr<detail::BackendTrainer> makeTrainer(const ModelLayout& layout, const TrainingConfig& config,
                                                      TrainerState state) override {
    return std::make_unique<Trainer>(layout, config, std::move(state));
  }
  std::unique_ptr<detail::BackendImage> makeImage(TexelData texels) override {
    return std::make_unique<Image>(std::move(texels));
  }

 private:
  DeviceInfo info_;
};

}  // namespace

std::vector<DeviceInfo> listDevices() {
  return {{.name = "reference",
           .available = true,
           .description = "plain float64 on one core, for checking results",
           .paths = {"float64"}}};
}

std::shared_ptr<detail::Backend> open(const DeviceInfo& info, const DeviceOptions& /*options*/) {
  return std::make_shared<Backend>(info);
}

}  // namespace minidxnn::reference
