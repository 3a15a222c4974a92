#include "backends/cpu/cpu_backend.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "backends/cpu/batch_runner.hpp"
#include "backends/cpu/ceilings.hpp"
#include "backends/cpu/cpu_trainer.hpp"
#include "backends/cpu/processor.hpp"
#include "backends/cpu/tiled_trainer.hpp"
#include "backends/host_backend.hpp"

namespace minidxnn::cpu {
namespace {

class Network final : public detail::BackendNetwork {
 public:
  Network(ThreadPool& pool, const Kernels& kernels, const ModelLayout& layout)
      : pool_(pool), kernels_(kernels), runner_(pool, kernels, layout) {}

  void setParameters(const float* parameters, Stream /*stream*/) override {
    runner_.loadLayers(parameters);
    copiedTables_.reserve(runner_.layout().encoding.parameterCount);
    std::copy_n(parameters + runner_.layout().layerParameterCount, copiedTables_.size(), copiedTables_.data());
    tables_ = copiedTables_.data();
  }

  bool borrowParameters(const float* layers, const float* tables) override {
    // The kernels of latents read a little past their table.
    if (std::holds_alternative<QuantizedGridEncoding>(runner_.layout().config.encoding)) return false;
    runner_.loadLayers(layers);
    copiedTables_ = {};
    tables_ = tables;
    return true;
  }

  void infer(ConstArray inputs, Array outputs, std::size_t batch, Stream /*stream*/) override {
    runner_.infer(batchOf(inputs, batch), {tables_}, static_cast<float*>(outputs.data));
  }

  void backward(ConstArray inputs, ConstArray outputGradients, float* parameterGradients, Array inputGradients,
                std::size_t size, Stream /*stream*/) override {
    run({.batch = batchOf(inputs, size),
         .given = static_cast<const float*>(outputGradients.data),
         .layerGradients = parameterGradients,
         .inputGradients = static_cast<float*>(inputGradients.data)});
  }

  void doubleBackward(const DoubleBackward& arrays, std::size_t size, Stream /*stream*/) override {
    BackwardPass pass{.batch = batchOf(arrays.inputs, size),
                      .given = static_cast<const float*>(arrays.outputGradients.data),
                      .layerGradients = static_cast<float*>(arrays.parameterGradients.data),
                      .inputGradients = static_cast<float*>(arrays.inputGradients.data),
                      .secondOrder = {.valueGradients = static_cast<const float*>(arrays.valueGradients.data),
                                      .outputDirections = static_cast<float*>(arrays.outputDirections.data)}};
    pass.batch.directions = static_cast<const float*>(arrays.inputDirections.data);
    const auto* const given = static_cast<const float*>(arrays.parameterDirections.data);
    if (given == nullptr) return run(pass);

    const ModelLayout& layout = runner_.layout();
    Layers layers(kernels_, layout);
    for (const Strip& strip : layers.strips()) layers.load(strip, given);
    const PaddedFloats zeros(layout.encoding.parameterCount);
    const PaddedFloats tables(zeros.size());
    std::copy_n(given + layout.layerParameterCount, tables.size(), tables.data());
    const ParameterDirections directions{&layers, {tables.data()}, {zeros.data()}};
    pass.secondOrder.parameterDirections = &directions;
    run(pass);
  }

 private:
  void run(BackwardPass pass) {
    pass.tables = {tables_};
    runner_.backward(pass);
    if (pass.layerGradients == nullptr) return;
    pool_.forEach(runner_.segments().size(), [&](std::size_t index, int thread) {
      const TableSegment& segment = runner_.segments()[index];
      std::copy_n(runner_.tableGradients(pass.batch, segment, thread), segment.count,
                  pass.layerGradients + runner_.layout().layerParameterCount + segment.first);
    });
  }

  Batch batchOf(ConstArray inputs, std::size_t size) const {
    return {static_cast<const float*>(inputs.data), size, runner_.layout().config.inputs};
  }

  ThreadPool& pool_;
  const Kernels& kernels_;
  BatchRunner runner_;
  PaddedFloats copiedTables_;
  const float* tables_ = nullptr;
};

class Image final : public detail::BackendImage {
 public:
  Image(ThreadPool& pool, TexelData texels) : pool_(pool), texels_(std::move(texels)) {}

  void draw(const formulas::TexelDraw& draw, float* inputs, float* targets, std::size_t batch,
            Stream /*stream*/) const override {
    constexpr std::size_t kSamplesPerTask = 256;
    pool_.forEach(divideUp(batch, kSamplesPerTask), [&](std::size_t task, int /*thread*/) {
      const std::size_t first = task * kSamplesPerTask;
      detail::drawTexels(texels_, draw, inputs, targets, first, std::min(first + kSamplesPerTask, batch));
    });
  }

 private:
  ThreadPool& pool_;
  TexelData texels_;
};

std::string describe(int threads) {
  return fmt::format("{}, {} thread{}", processorName(), threads, threads == 1 ? "" : "s");
}

class Backend final : public detail::HostBackend {
 public:
  Backend(DeviceInfo info, const Kernels& kernels, int threads)
      : info_(std::move(info)), kernels_(kernels), pool_(threads) {
    info_.description = describe(threads);
  }

  const DeviceInfo& info() const override { return info_; }
  Ceilings measureCeilings() override { return cpu::measureCeilings(pool_, kernels_); }

  void forEach(std::size_t count, const std::function<void(std::size_t)>& task) override {
    pool_.forEach(count, [&](std::size_t index, int /*thread*/) { task(index); });
  }

  std::unique_ptr<detail::BackendNetwork> makeNetwork(const ModelLayout& layout) override {
    return std::make_unique<Network>(pool_, kernels_, layout);
  }
  std::unique_ptr<detail::BackendTrainer> makeTrainer(const ModelLayout& layout, const TrainingConfig& config,
                                                      TrainerState state) override {
    return cpu::makeTrainer(pool_, kernels_, layout, config, std::move(state));
  }
  std::unique_ptr<detail::BackendImage> makeImage(TexelData texels) override {
    return std::make_unique<Image>(pool_, std::move(texels));
  }
  int hostThreads() const override { return pool_.threads(); }
  std::unique_ptr<tiled::Trainer> makeTiledTrainer(tiled::Problem problem) override {
    return cpu::makeTiledTrainer(pool_.threads(), {info_.paths.front(), &kernels_}, std::move(problem));
  }

 private:
  DeviceInfo info_;
  const Kernels& kernels_;
  ThreadPool pool_;
};

}  // namespace

std::vector<DeviceInfo> listDevices() {
  DeviceInfo info{.name = "cpu", .available = true, .description = describe(usableCores())};
  for (const Path& path : supportedPaths()) info.paths.emplace_back(path.name);
  return {info};
}

std::shared_ptr<detail::Backend> open(const DeviceInfo& info, const DeviceOptions& options) {
  const std::vector<Path> paths = supportedPaths();
  const auto path =
      std::find_if(paths.begin(), paths.end(), [&](const Path& each) { return each.name == info.paths.front(); });
  return std::make_shared<Backend>(info, *path->kernels, options.threads > 0 ? options.threads : usableCores());
}

}  // namespace minidxnn::cpu
