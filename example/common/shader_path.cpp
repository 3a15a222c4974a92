#include "common/shader_path.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <functional>
#include <future>
#include <numeric>
#include <thread>

#include "minidxnn/cpp/hlsl_compat.hpp"

// After hlsl_compat.hpp.
#define MINIDXNN_NUM_TASKS tasks
#include "kernel/common.hlsli"

namespace ex {
namespace {

using minidxnn::Model;

struct OptimizerKernels {
  uint tasks;
#include "kernel/optimizer.hlsl"
};

constexpr int kMaxFrequencies = 16;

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

const CompiledKernels* kernelsFor(const Model& model, bool plain) {
  const std::vector<int>& hidden = model.config().hidden;
  for (const CompiledKernels& each : plain ? plainKernels() : linalgKernels()) {
    if (each.hiddenLayers == std::ssize(hidden) && each.hiddenWidth >= std::ranges::max(hidden) &&
        each.inputs >= model.layerShape(0).columns) {
      return &each;
    }
  }
  return nullptr;
}

/// Calls `visit` with each parameter of `own`'s layers, and the one in its place in `padded`.
template <typename Visit>
void eachParameter(Model& own, Model& padded, const Visit& visit) {
  for (int layer = 0; layer < own.layerCount(); ++layer) {
    const std::size_t columns = own.layerShape(layer).columns;
    const std::size_t stride = padded.layerShape(layer).columns;
    const std::span<float> weights = padded.weights(layer);
    for (std::size_t i = 0; float& weight : own.weights(layer)) {
      visit(weight, weights[i / columns * stride + i % columns]);
      ++i;
    }
    for (std::size_t i = 0; float& bias : own.biases(layer)) visit(bias, padded.biases(layer)[i++]);
  }
}

/// Calls `visit(feature, index, weight)` for each feature of the four vertices around a point.
template <typename Visit>
void eachGridTap(const minidxnn::DenseGridEncoding& grid, std::span<const float> uv, const Visit& visit) {
  const float2 position = saturate(float2(uv[0], uv[1])) * static_cast<float>(grid.resolution - 1);
  const int2 first = min(int2(position), grid.resolution - 2);
  for (int corner = 0; corner < 4; ++corner) {
    const int2 vertex = first + int2(corner & 1, corner >> 1);
    const float2 weights = 1.0F - abs(position - float2(vertex));
    for (int feature = 0; feature < grid.features; ++feature) {
      visit(feature, (vertex.y * grid.resolution + vertex.x) * grid.features + feature, weights.x * weights.y);
    }
  }
}

}  // namespace

bool hasKernelsFor(const Model& model) {
  const minidxnn::ModelConfig& config = model.config();
  const auto* grid = std::get_if<minidxnn::DenseGridEncoding>(&config.encoding);
  const auto* waves = std::get_if<minidxnn::PositionalEncoding>(&config.encoding);
  const bool encodable = std::holds_alternative<minidxnn::NoEncoding>(config.encoding) ||
                         (waves != nullptr && *waves == minidxnn::PositionalEncoding{waves->frequencies}) ||
                         (grid != nullptr && *grid == minidxnn::DenseGridEncoding{grid->resolution, grid->features});
  const bool plainLayers = std::max(config.hiddenActivation, config.outputActivation) <= minidxnn::Activation::Tanh &&
                           !config.hiddenParameter && !config.outputParameter && config.skipLayer == 0;
  return encodable && plainLayers && config.inputs == 2 && config.outputs <= kKernelOutputs &&
         kernelsFor(model, false) != nullptr;
}

ShaderNetwork::ShaderNetwork(const Options& options, Model model)
    : model_(std::move(model)),
      kernels_(*kernelsFor(model_, options.softwareLinalg)),
      padded_({.inputs = kernels_.inputs,
               .hidden = std::vector(kernels_.hiddenLayers, kernels_.hiddenWidth),
               .outputs = kKernelOutputs}),
      packing_{.weightType = minidxnn::DataType::Float32,
               .biasType = minidxnn::DataType::Float32,
               .layout = kernels_.layout,
               .converter = &minidxnn::MatrixConverter::emulated()},
      packed_{minidxnn::BufferLayout(padded_.config(), packing_)} {
  std::ranges::fill(padded_.parameters(), 0.0F);
  upload();
}

void ShaderNetwork::upload() {
  eachParameter(model_, padded_, [](float own, float& padded) { padded = own; });
  packed_ = minidxnn::pack(padded_, packing_);
}

std::vector<float> ShaderNetwork::encode(std::span<const float> coordinates) const {
  const std::span<const float> table = model_.encodingParameters();
  std::vector<float> inputs(coordinates.size() / 2 * kernels_.inputs);
  for (std::size_t sample = 0; sample < coordinates.size() / 2; ++sample) {
    const std::span<const float> uv = coordinates.subspan(2 * sample, 2);
    float* const values = &inputs[sample * kernels_.inputs];
    if (const auto* grid = std::get_if<minidxnn::DenseGridEncoding>(&config().encoding)) {
      eachGridTap(*grid, uv, [&](int feature, int index, float weight) { values[feature] += weight * table[index]; });
    } else if (const auto* positional = std::get_if<minidxnn::PositionalEncoding>(&config().encoding)) {
      const auto waves = mininn::encodings::Positional<2, kMaxFrequencies>().forward(float2(uv[0], uv[1]));
      std::copy_n(waves.m_elements, 4 * positional->frequencies, values);
    } else {
      std::ranges::copy(uv, values);
    }
  }
  return inputs;
}

void ShaderNetwork::infer(std::span<const float> inputs, std::span<float> outputs) const {
  const std::size_t width = config().outputs;
  inParallel(sliceCount(inputs), [&](std::size_t slice) {
    const std::size_t count = sliceOf(inputs, slice).size() / 2;
    std::vector<float> results(count * kKernelOutputs);
    kernels_.infer({config(), packed_, encode(sliceOf(inputs, slice)), results});
    for (std::size_t i = 0; i < count; ++i) {
      std::copy_n(&results[i * kKernelOutputs], width, &outputs[(slice * kSliceSize + i) * width]);
    }
  });
}

ShaderTrainer::ShaderTrainer(const Options& options, Model model, minidxnn::TrainingConfig config)
    : network_(options, std::move(model)),
      config_(std::move(config)),
      moments_(2 * network_.model_.parameters().size()) {}

void ShaderTrainer::step(std::span<const float> inputs, std::span<const float> targets) {
  const minidxnn::ModelConfig& shape = network_.config();
  const minidxnn::PackedModel& packed = network_.packed_;
  const std::size_t outputs = shape.outputs;
  const float lossWeight = config_.loss.weights.empty() ? 1 : config_.loss.weights[0];
  // An output that is padding has no weights. With this as its target, it is never wrong.
  const float padding = shape.outputActivation == minidxnn::Activation::Sigmoid ? 0.5F : 0;

  struct Slice {
    std::optional<Model> gradients;
    std::vector<float> inputGradients;
    std::vector<float> losses;
  };
  std::vector<Slice> slices(sliceCount(inputs));
  inParallel(slices.size(), [&](std::size_t index) {
    const std::size_t count = sliceOf(inputs, index).size() / 2;
    std::vector<float> wanted(count * kKernelOutputs, padding);
    for (std::size_t i = 0; i < count; ++i) {
      std::copy_n(&targets[(index * kSliceSize + i) * outputs], outputs, &wanted[i * kKernelOutputs]);
    }
    Slice& slice = slices[index];
    slice.inputGradients.resize(count * network_.kernels_.inputs);
    slice.losses.resize(count);
    std::vector<std::byte> weightGradients(packed.weights.size());
    std::vector<std::byte> biasGradients(packed.biases.size());
    std::vector<std::byte> logits(count * packed.layout.vectorBytes);
    network_.kernels_.train({shape,
                             packed,
                             network_.encode(sliceOf(inputs, index)),
                             {},
                             wanted,
                             weightGradients,
                             biasGradients,
                             logits,
                             slice.inputGradients,
                             slice.losses,
                             lossWeight / static_cast<float>(targets.size())});
    slice.gradients =
        minidxnn::unpackGradients(network_.padded_.config(), network_.packing_, weightGradients, biasGradients);
  });

  status_.loss = 0;
  Model gradients(shape, std::vector<float>(network_.model_.parameters().size()));
  const std::span<float> table = gradients.encodingParameters();
  const auto* grid = std::get_if<minidxnn::DenseGridEncoding>(&shape.encoding);
  for (std::size_t sample = 0; Slice & slice : slices) {
    status_.loss = std::accumulate(slice.losses.begin(), slice.losses.end(), status_.loss);
    eachParameter(gradients, *slice.gradients, [](float& sum, float more) { sum += more; });
    for (std::size_t i = 0; grid != nullptr && i < slice.losses.size(); ++i) {
      eachGridTap(*grid, inputs.subspan(2 * sample++, 2), [&](int feature, int index, float weight) {
        table[index] += weight * slice.inputGradients[i * network_.kernels_.inputs + feature];
      });
    }
  }
  update(gradients);
}

void ShaderTrainer::update(Model& gradients) {
  ++status_.steps;
  if (!std::ranges::all_of(gradients.parameters(), [](float gradient) { return std::isfinite(gradient); })) {
    ++status_.skippedSteps;
    return;
  }
  const minidxnn::Optimizer& rule = config_.optimizer;
  const std::span<float> parameters = network_.model_.parameters();
  OptimizerKernels kernels{
      static_cast<uint>(parameters.size()),
      {rule.learningRate, rule.beta1, rule.beta2, rule.epsilon, rule.weightDecay, 1, static_cast<uint>(status_.steps)},
      parameters,
      gradients.parameters(),
      moments_};
  const std::size_t firstFeature = parameters.size() - gradients.encodingParameters().size();
  for (uint task = 0; task < kernels.tasks; ++task) {
    kernels.g_optimizer.sparse = rule.sparseEncoding && task >= firstFeature;
    if (rule.kind == minidxnn::OptimizerKind::Sgd) kernels.sgdStepF32Kernel(task);
    if (rule.kind == minidxnn::OptimizerKind::Adam) kernels.adamStepF32Kernel(task);
    if (rule.kind == minidxnn::OptimizerKind::Lion) kernels.lionStepF32Kernel(task);
  }
  network_.upload();
}

}  // namespace ex
