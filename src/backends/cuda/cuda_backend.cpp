#include "backends/cuda/cuda_backend.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "backends/cuda/cuda_network.hpp"
#include "backends/cuda/cuda_trainer.hpp"
#include "backends/cuda/tiled_trainer.hpp"

namespace minidxnn::cuda {
namespace {

/// The mma path within the shared memory of a GeForce card, so that a larger GPU can test and time what those run.
constexpr const char* kGeForcePath = "mma100k";
constexpr int kGeForceSharedBytesPerBlock = 99 << 10;
constexpr int kGeForceSharedBytesPerMultiprocessor = 100 << 10;

GpuProperties propertiesOnPath(int ordinal, const std::string& path) {
  GpuProperties gpu = propertiesOf(ordinal);
  if (path == kGeForcePath) {
    gpu.sharedBytesPerBlock = kGeForceSharedBytesPerBlock;
    gpu.sharedBytesPerMultiprocessor = kGeForceSharedBytesPerMultiprocessor;
  }
  return gpu;
}

/// The seconds that the quickest of several runs of `queueWork` takes.
template <typename QueueWork>
double bestSeconds(const Gpu& gpu, QueueWork queueWork) {
  double best = INFINITY;
  for (int run = 0; run < 6; ++run) {
    gpu.synchronize({});
    const auto start = std::chrono::steady_clock::now();
    for (int repeat = 0; repeat < 10; ++repeat) queueWork();
    gpu.synchronize({});
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / 10);
  }
  return best;
}

double measureFlops(Gpu& gpu) {
  constexpr int kRounds = 400;
  constexpr int kMatrixSize = kCeilingWidth * kCeilingWidth;
  const Kernel kernel =
      gpu.kernel(ceilingsSource(gpu.limits().wgmma), "multiplyRepeatedly", kCeilingThreads, 2 * kMatrixSize);
  const std::size_t blocks = gpu.residentBlocks(kernel);
  const DeviceArray<unsigned> sink(gpu, blocks * kCeilingThreads);
  const std::size_t samples = blocks * (kCeilingThreads / kWarpSize) * kCeilingStrips * kStripSamples;
  const double seconds = bestSeconds(gpu, [&] { gpu.launch(kernel, {blocks, 1}, {}, kRounds, sink.data()); });
  return 2.0 * kMatrixSize * static_cast<double>(samples) * kRounds / seconds;
}

double measureBandwidth(Gpu& gpu) {
  constexpr std::size_t kBytes = 512 << 20;
  const Kernel kernel = gpu.kernel(ceilingsSource(gpu.limits().wgmma), "copyWords", 256);
  const DeviceArray<std::byte> memory(gpu, 2 * kBytes);
  const double seconds = bestSeconds(gpu, [&] {
    gpu.launch(kernel, {kBytes / 16 / kernel.threads, 1}, {}, memory.data(), memory.data() + kBytes);
  });
  return 2 * kBytes / seconds;
}

class CudaBackend final : public detail::Backend {
 public:
  CudaBackend(DeviceInfo info, int ordinal, int threads)
      : info_(std::move(info)),
        threads_(threads),
        gpu_(propertiesOnPath(ordinal, info_.paths.front()), info_.paths.front() == "wgmma") {}

  const DeviceInfo& info() const override { return info_; }
  bool isHost() const override { return false; }
  int hostThreads() const override { return threads_ > 0 ? threads_ : Backend::hostThreads(); }
  Gpu* cudaGpu() override { return &gpu_; }

  std::shared_ptr<void> allocate(std::size_t bytes) override { return gpu_.allocate(bytes); }

  void copy(ConstArray from, Array to, Stream stream) override {
    const Gpu::Scope scope(gpu_);
    gpu_.copy(to.data, from.data, from.bytes(), stream);
    if (from.memory == Memory::Host || to.memory == Memory::Host) gpu_.synchronize(stream);
  }

  void synchronize(Stream stream) override {
    const Gpu::Scope scope(gpu_);
    gpu_.synchronize(stream);
  }

  Ceilings measureCeilings() override {
    const Gpu::Scope scope(gpu_);
    return {measureFlops(gpu_), measureBandwidth(gpu_)};
  }

  std::unique_ptr<detail::BackendNetwork> makeNetwork(const ModelLayout& layout) override {
    const Gpu::Scope scope(gpu_);
    return cuda::makeNetwork(gpu_, layout);
  }

  std::unique_ptr<detail::BackendTrainer> makeTrainer(const ModelLayout& layout, const TrainingConfig& config,
                                                      TrainerState state) override {
    const Gpu::Scope scope(gpu_);
    return cuda::makeTrainer(gpu_, layout, config, state);
  }

  std::unique_ptr<detail::BackendImage> makeImage(TexelData texels) override {
    const Gpu::Scope scope(gpu_);
    return cuda::makeImage(gpu_, texels);
  }

  std::optional<std::uint64_t> freeMemory() override {
    const Gpu::Scope scope(gpu_);
    std::size_t free = 0;
    std::size_t total = 0;
    check(driver().getMemoryInfo(&free, &total), "measure the free memory");
    return free;
  }

  std::unique_ptr<tiled::Trainer> makeTiledTrainer(tiled::Problem problem) override {
    return cuda::makeTiledTrainer(gpu_, std::move(problem));
  }

 private:
  DeviceInfo info_;
  int threads_;
  Gpu gpu_;
};

DeviceInfo describe(int ordinal) {
  const GpuProperties gpu = propertiesOf(ordinal);
  DeviceInfo info{.name = ordinal == 0 ? "cuda" : fmt::format("cuda:{}", ordinal)};
  if (gpu.major < 8) {
    info.description = fmt::format("{} has compute capability {}.{}, but 8.0 (GeForce RTX 30, A100) or later is needed",
                                   gpu.name, gpu.major, gpu.minor);
    return info;
  }
  try {
    const Compiler mustExist(driver().majorVersion, 10 * gpu.major + gpu.minor);
  } catch (const DeviceError& error) {
    info.description = error.what();
    return info;
  }
  info.available = true;
  info.gpu = true;
  info.description = fmt::format("{}, {} multiprocessors", gpu.name, gpu.multiprocessors);
  if (gpu.major == 9) info.paths.emplace_back("wgmma");
  info.paths.emplace_back("mma");
  if (gpu.sharedBytesPerBlock > kGeForceSharedBytesPerBlock) info.paths.emplace_back(kGeForcePath);
  return info;
}

}  // namespace

std::vector<DeviceInfo> listDevices() {
  try {
    int count = 0;
    check(driver().getDeviceCount(&count), "count the GPUs");
    std::vector<DeviceInfo> devices{describe(0)};
    for (int ordinal = 1; ordinal < count; ++ordinal) devices.push_back(describe(ordinal));
    return devices;
  } catch (const DeviceError& error) {
    return {{.name = "cuda", .description = error.what()}};
  }
}

std::shared_ptr<detail::Backend> open(const DeviceInfo& info, const DeviceOptions& options) {
  const std::size_t colon = info.name.find(':');
  return std::make_shared<CudaBackend>(info, colon == std::string::npos ? 0 : std::stoi(info.name.substr(colon + 1)),
                                       options.threads);
}

}  // namespace minidxnn::cuda
