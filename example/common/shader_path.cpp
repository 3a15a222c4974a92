#include "common/shader_path.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <future>
#include <thread>

#include "common/shader_layers.hpp"
#include "minidxnn/hlsl/mlp.hlsl"

namespace ex {
namespace {

/// The samples that one thread takes at a time. Each slice has gradient buffers of its own, and those are summed in
/// order, so the result does not depend on the number of threads.
constexpr std::size_t kSliceSize = 256;

std::size_t sliceCount(std::span<const float> inputs) { return (inputs.size() / 2 + kSliceSize - 1) / kSliceSize; }

std::span<const float> sliceOf(std::span<const float> inputs, std::size_t slice) {
  const std::span<const float> rest = inputs.subspan(2 * kSliceSize * slice);
  return rest.first(std::min(rest.size(), 2 * kSliceSize));
}

void inParallel(std::size_t count, const std::function<void(std::size_t)>& task) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < count; index = next++) task(index);
  };
  std::vector<std::future<void>> others;
  while (others.size() + 1 < std::min<std::size_t>(count, std::thread::hardware_concurrency())) {
    others.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& other : others) other.get();
}

mininn::optimizers::Step stepOf(const minidxnn::Optimizer& rule, uint number) {
  using namespace mininn::optimizers;
  if (rule.kind == minidxnn::OptimizerKind::Sgd) return sgd(rule.learningRate, rule.weightDecay);
  return rule.kind == minidxnn::OptimizerKind::Adam
             ? adam(number, rule.learningRate, rule.beta1, rule.beta2, rule.epsilon, rule.weightDecay)
             : lion(rule.learningRate, rule.beta1, rule.beta2, rule.epsilon, rule.weightDecay);
}

/// Returns the loss of a pass, and replaces its outputs with their gradients.
double takeLoss(ShaderLayers::Pass& pass, mininn::losses::Loss loss, std::span<const float> targets,
                std::size_t outputs) {
  double sum = 0;
  for (std::size_t sample = 0; sample < pass.count; ++sample) {
    const std::span<float> values = pass.output(sample);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const vector<float, 1> output(values[i]);
      const vector<float, 1> target(i < outputs ? targets[sample * outputs + i]
                                                : values[i]);  // Padding is never wrong.
      sum += loss.value(output, target);
      values[i] = loss.gradient(output, target)[0];
    }
  }
  return sum;
}

}  // namespace

ShaderNetwork::ShaderNetwork(const Options& options, const minidxnn::Model& model)
    : layers_(std::make_shared<ShaderLayers>(model, options.softwareLinalg)) {}

const minidxnn::ModelConfig& ShaderNetwork::config() const { return layers_->config(); }

void ShaderNetwork::infer(std::span<const float> inputs, std::span<float> outputs) const {
  const std::size_t width = config().outputs;
  inParallel(sliceCount(inputs), [&](std::size_t slice) {
    ShaderLayers::Pass pass = layers_->forward(sliceOf(inputs, slice));
    for (std::size_t sample = 0; sample < pass.count; ++sample) {
      std::ranges::copy(pass.output(sample).first(width), &outputs[(slice * kSliceSize + sample) * width]);
    }
  });
}

ShaderTrainer::ShaderTrainer(const Options& options, minidxnn::Model model, minidxnn::TrainingConfig config)
    : plain_(options.softwareLinalg),
      model_(std::move(model)),
      config_(std::move(config)),
      moments_(2 * model_.parameters().size()) {}

void ShaderTrainer::step(std::span<const float> inputs, std::span<const float> targets) {
  const ShaderLayers layers(model_, plain_);
  const std::size_t outputs = model_.config().outputs;
  const float weight = config_.loss.weights.empty() ? 1 : config_.loss.weights[0];
  const mininn::losses::Loss loss = mininn::losses::l2(weight / static_cast<float>(targets.size()));

  struct Slice {
    ShaderLayers::Pass pass;
    double loss = 0;
    std::vector<float> gradients;
  };
  std::vector<Slice> slices(sliceCount(inputs));
  inParallel(slices.size(), [&](std::size_t index) {
    Slice& slice = slices[index];
    slice.pass = layers.forward(sliceOf(inputs, index));
    slice.loss = takeLoss(slice.pass, loss, targets.subspan(index * kSliceSize * outputs), outputs);
    slice.gradients = layers.backward(slice.pass);
    slice.pass.logits.clear();
    slice.pass.values.resize(1);  // The encoding's gradient.
  });

  status_.loss = 0;
  std::vector<float> gradients(slices[0].gradients.size());
  std::vector<float> planes(model_.encodingParameters().size());
  for (std::size_t index = 0; index < slices.size(); ++index) {
    status_.loss += slices[index].loss;
    std::ranges::transform(gradients, slices[index].gradients, gradients.begin(), std::plus());
    layers.addGridGradients(slices[index].pass, sliceOf(inputs, index), planes);
  }
  if (!planes.empty()) {
    std::ranges::copy(transposed(planes, planes.size() / model_.layerShape(0).columns), std::back_inserter(gradients));
  }
  update(gradients);
}

void ShaderTrainer::update(std::span<const float> gradients) {
  const mininn::optimizers::Step step = stepOf(config_.optimizer, static_cast<uint>(++status_.steps));
  if (!std::ranges::all_of(gradients, [](float gradient) { return std::isfinite(gradient); })) {
    ++status_.skippedSteps;
    return;
  }
  const std::span<float> parameters = model_.parameters();
  const std::size_t firstFeature = parameters.size() - model_.encodingParameters().size();
  const RWByteAddressBuffer allMoments(moments_);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (config_.optimizer.sparseEncoding && i >= firstFeature && gradients[i] == 0) continue;
    auto moments = allMoments.Load<float2>(i * sizeof(float2));
    parameters[i] = step.update(parameters[i], gradients[i], moments);
    allMoments.Store(i * sizeof(float2), moments);
  }
}

}  // namespace ex
