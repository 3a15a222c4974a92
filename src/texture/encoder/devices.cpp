#include "texture/encoder/devices.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "backends/cuda/cuda_backend.hpp"
#include "backends/shader/filtered_trainer.hpp"
#include "backends/shader/paths.hpp"
#include "backends/shader/shader_backend.hpp"
#include "backends/shader/tiled_trainer.hpp"
#include "engine/access.hpp"
#include "texture/encoder/trial.hpp"

namespace minidxnn::encoder {
namespace {

using compute::MatrixPath;

void startKernels(const Device& device, DecoderSize decoder) {
  shader::Context* const context = detail::Access::backend(device)->shaderContext();
  if (context == nullptr) return;
  try {
    if (decoder == DecoderSize::Filtered) return shader::loadFilteredKernels(*context);
    provenPath(*context);
  } catch (const DeviceError& error) {
    throw DeviceError(
        fmt::format("{} cannot start its kernels: {}", device.info().name, shader::summaryOf(error.what())));
  }
}

std::optional<Device> firstOf(std::span<const DeviceInfo> gpus, const DeviceOptions& options, DecoderSize decoder,
                              std::string& reasons) {
  for (const DeviceInfo& info : gpus) {
    try {
      if (!info.available) throw DeviceError(fmt::format("{} cannot be used: {}", info.name, info.description));
      if (!info.gpu) continue;
      const Device device(info.name, options);
      startKernels(device, decoder);
      return device;
    } catch (const DeviceError& error) {
      reasons += fmt::format("{}{}", reasons.empty() ? "" : "; ", error.what());
    }
  }
  return {};
}

MatrixPath firstAgreeingPath(shader::Context& context) {
  // Rounding to fp16 causes about 1%.
  constexpr double kTolerance = 0.1;
  const Trial trial(trialLayout(43, 21, 1, 5, tiled::kDefaultShape));
  const MatrixPath first = shader::trainingPath(context.features(), context.path(), false);
  MatrixPath proven = first;
  context.onFirstWorkingPath(first, [&](MatrixPath path) {
    const Trial::Disagreement by = trial.compareWithCpu(
        [&](tiled::Problem problem) { return shader::makeTiledTrainer(context, path, std::move(problem)); });
    for (const double error : {by.weightGradients, by.gainGradients, by.errors, by.bits, by.latents, by.groups}) {
      if (error < kTolerance) continue;
      throw DeviceError(fmt::format("a trial step of training is {:.0f}% off on the {} path; update the GPU's driver",
                                    100 * error, shader::nameOf(path)));
    }
    proven = path;
  });
  return proven;
}

}  // namespace

MatrixPath provenPath(shader::Context& context) {
  return context.provenPath([&] { return firstAgreeingPath(context); });
}

bool trainsOnHost(const Device& device) { return device.info().name == "cpu" || device.info().name == "reference"; }

std::unique_ptr<tiled::Trainer> makeTrainer(detail::Backend& backend, tiled::Problem problem) {
  shader::Context* const context = backend.shaderContext();
  if (context == nullptr) return backend.makeTiledTrainer(std::move(problem));
  return shader::makeTiledTrainer(*context, provenPath(*context), std::move(problem));
}

Device firstThatCompresses(std::span<const DeviceList> lists, const DeviceOptions& options, DecoderSize decoder) {
  std::string reasons;
  std::optional<Device> device;
  for (const DeviceList& list : lists) {
    if (!device) device = firstOf(list(), options, decoder, reasons);
  }
  if (!device) device.emplace("cpu", options);
  detail::Access::fallbackReason(*device) = reasons;
  return *device;
}

}  // namespace minidxnn::encoder

namespace minidxnn {

Preset defaultPreset(const Device& device) {
  // An integrated GPU may have a hundredth of a card's speed.
  const shader::Context* const context = detail::Access::backend(device)->shaderContext();
  return device.info().gpu && (context == nullptr || !context->features().integrated) ? Preset::Balanced : Preset::Fast;
}

Device judgeFor(const Device& device) {
  detail::Backend& backend = *detail::Access::backend(device);
  return backend.shaderContext() != nullptr ? Device("cpu", {.threads = backend.hostThreads()}) : device;
}

Device compressionDevice(std::string_view name, const DeviceOptions& options, DecoderSize decoder) {
  if (name != "auto") {
    Device device(name, options);
    // Training has no use for the thread path, so its lack is no news.
    if (std::ranges::count(device.info().paths, "wave") > 0) detail::Access::fallbackReason(device).clear();
    return device;
  }
  // Vulkan has wave matrices on retail drivers, and Direct3D 12 only on previews.
  const std::vector<encoder::DeviceList> lists{
      cuda::listDevices,
      [] { return shader::listDevices("vulkan"); },
#ifdef _WIN32
      [] { return shader::listDevices("d3d12"); },
#endif
  };
  return encoder::firstThatCompresses(lists, options, decoder);
}

}  // namespace minidxnn
