#pragma once

// What a back end provides. The engine has checked every argument, and moved every array to the back end's memory and
// to a type that it takes, before a call arrives here. A batch has from 1 to kMaxBatch samples.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "minidxnn/device.hpp"
#include "minidxnn/network.hpp"
#include "minidxnn/trainer.hpp"
#include "model/checkpoint.hpp"
#include "model/formulas.hpp"
#include "model/layout.hpp"

namespace minidxnn::cuda {
class Gpu;
}

namespace minidxnn::shader {
class Context;
}

namespace minidxnn::tiled {
class Trainer;
struct Problem;
}  // namespace minidxnn::tiled

namespace minidxnn::detail {

inline constexpr std::size_t kMaxBatch = std::size_t{1} << 30;

class BackendNetwork {
 public:
  virtual ~BackendNetwork() = default;

  /// Called before any other.
  virtual void setParameters(const float* parameters, Stream stream) = 0;
  /// On the host, in place of setParameters, with `tables` read in place from now on. False if it has done nothing.
  virtual bool borrowParameters(const float* /*layers*/, const float* /*tables*/) { return false; }
  virtual void infer(ConstArray inputs, Array outputs, std::size_t batch, Stream stream) = 0;
  /// A gradient that is not wanted has null data.
  virtual void backward(ConstArray inputs, ConstArray outputGradients, float* parameterGradients, Array inputGradients,
                        std::size_t batch, Stream stream) = 0;
  /// An empty array has null data. There are always input directions, and at least one result is wanted.
  virtual void doubleBackward(const DoubleBackward& arrays, std::size_t batch, Stream stream) = 0;
};

class BackendTrainer {
 public:
  virtual ~BackendTrainer() = default;

  /// Step number `index`, one more than the last. If the loss or any gradient is not finite, it changes no parameter
  /// and no moment, and counts as skipped.
  virtual void step(ConstArray inputs, ConstArray targets, std::size_t batch, std::int64_t index, Stream stream) = 0;
  /// In the back end's memory.
  virtual const float* parameters() const = 0;
  virtual TrainingStatus status(Stream stream) const = 0;
  virtual TrainerState state(Stream stream) const = 0;
};

class BackendImage {
 public:
  virtual ~BackendImage() = default;

  /// Fills a batch with formulas::drawTexel: (u, v), and the mip if the image has several; then the texel's channels.
  virtual void draw(const formulas::TexelDraw& draw, float* inputs, float* targets, std::size_t batch,
                    Stream stream) const = 0;
};

/// An open device. It outlives whatever is made from it, and its own calls may come from several threads at once.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual const DeviceInfo& info() const = 0;
  /// Why some of its work takes a slower path than was asked for; empty if none does.
  virtual std::string fallbackReason() const { return {}; }

  /// True: its memory is the host's, its calls finish before they return, and its arrays are all fp32.
  /// False: it has memory of its own, and takes fp32 and fp16.
  virtual bool isHost() const = 0;

  /// Where the library runs shaders of its own. Null on a device of any other kind.
  virtual shader::Context* shaderContext() { return nullptr; }
  /// Where it runs CUDA kernels of its own, or null.
  virtual cuda::Gpu* cudaGpu() { return nullptr; }

  /// Calls task(index) on the host for each index below `count`, on as many threads as the device has there. A task
  /// must neither throw nor use the device.
  virtual void forEach(std::size_t count, const std::function<void(std::size_t)>& task) {
    for (std::size_t index = 0; index < count; ++index) task(index);
  }

  /// How many threads the host may use for work that goes with this device's.
  virtual int hostThreads() const;
  /// What is free of its own memory, if it has any and can tell.
  virtual std::optional<std::uint64_t> freeMemory() { return {}; }
  /// Without kernels of its own, a device trains on the host.
  virtual std::unique_ptr<tiled::Trainer> makeTiledTrainer(tiled::Problem problem);

  /// At least one byte, aligned for any vector access. Releasing it waits for the work that uses it.
  virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  /// Both arrays have one type and size. It returns once an array in host memory has been read or written.
  virtual void copy(ConstArray from, Array to, Stream stream) = 0;
  virtual void synchronize(Stream stream) = 0;
  virtual Ceilings measureCeilings() = 0;

  virtual std::unique_ptr<BackendNetwork> makeNetwork(const ModelLayout& layout) = 0;
  virtual std::unique_ptr<BackendTrainer> makeTrainer(const ModelLayout& layout, const TrainingConfig& config,
                                                      TrainerState state) = 0;
  virtual std::unique_ptr<BackendImage> makeImage(TexelData texels) = 0;
};

}  // namespace minidxnn::detail
