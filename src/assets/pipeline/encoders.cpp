#include "assets/pipeline/encoders.hpp"

#include <deque>

#include "assets/pipeline/gate.hpp"
#include "backends/cpu/processor.hpp"
#include "backends/cuda/cuda_backend.hpp"
#include "minidxnn/compression_device.hpp"

namespace minidxnn::pipeline {
namespace {

/// One material leaves a GPU idle while its maps are prepared and its file is packed, and between small kernels.
constexpr int kJobsOnGpu = 4;
constexpr int kMaxJobs = 1024;

/// A core does more as a job of its own than as one thread of many. But a job takes more if it would otherwise last
/// longer than a quarter of the build, or if memory holds too few such jobs to fill the cores.
int coresDeserved(int cores, JobShare share) {
  const double fraction = std::min(1.0, std::max(4 * share.ofWork, share.ofMemory));
  return std::max(1, static_cast<int>(cores * fraction));
}

class CoreEncoders : public Encoders {
 public:
  CoreEncoders(std::string device, int cores) : device_(std::move(device)), cores_(cores), gate_(cores) {}

  Preset preset() const override { return kCpuPreset; }
  int jobs() const override { return cores_ + 1; }

  Parcel run(Parcel job, JobShare share, const ProgressCallback& progress) override {
    LoadedJob loaded(std::move(job));
    const int threads = coresDeserved(cores_, share);
    const Gate::Pass pass(gate_, threads);
    return loaded.run(Device(device_, {.threads = threads}), progress);
  }

 private:
  std::string device_;
  int cores_;
  Gate gate_;
};

class GpuEncoders : public Encoders {
 public:
  GpuEncoders(const std::vector<Device>& gpus, int lanes, int cores)
      : preset_(defaultPreset(gpus.front())), gate_(lanes) {
    // About half of the lanes wait for the GPU at any time.
    const DeviceOptions options{.threads = std::clamp(2 * cores / lanes, 1, cores)};
    for (int lane = 0; lane < lanes; ++lane) free_.emplace_back(gpus[lane % gpus.size()].info().name, options);
  }

  Preset preset() const override { return preset_; }
  int jobs() const override { return 2 * static_cast<int>(gate_.capacity()); }

  Parcel run(Parcel job, JobShare /*share*/, const ProgressCallback& progress) override {
    LoadedJob loaded(std::move(job));
    const Texture texture = [&] {
      try {
        return compressOnLanes(1, loaded, progress);
      } catch (const DeviceError&) {
        if (gate_.capacity() == 1) throw;
        return compressOnLanes(gate_.capacity(), loaded, progress);  // Alone, in case others had taken the memory.
      }
    }();
    return loaded.resultOf(Device("cpu", {.threads = 1}), texture);
  }

 private:
  Texture compressOnLanes(std::uint64_t lanes, LoadedJob& job, const ProgressCallback& progress) {
    const Gate::Pass pass(gate_, lanes);
    std::unique_lock lock(mutex_);
    const Device device = std::move(free_.front());
    free_.pop_front();
    lock.unlock();
    const auto giveBack = [this](const Device* used) {
      const std::lock_guard again(mutex_);
      free_.push_back(*used);
    };
    const std::unique_ptr<const Device, decltype(giveBack)> lease(&device, giveBack);
    return job.compress(*lease, progress);
  }

  Preset preset_;
  Gate gate_;
  std::mutex mutex_;
  std::deque<Device> free_;
};

class ClusterEncoders : public Encoders {
 public:
  explicit ClusterEncoders(BuildCluster cluster) : cluster_(std::move(cluster)) {
    require(cluster_.slots >= 1 && cluster_.run, "a cluster needs a slot, and a function that runs a job");
  }

  Preset preset() const override { return cluster_.gpu ? kGpuPreset : kCpuPreset; }
  int jobs() const override { return 2 * std::min(cluster_.slots, kMaxJobs / 2); }

  Parcel run(Parcel job, JobShare share, const ProgressCallback& /*progress*/) override {
    const Bytes sealed = seal(job);
    job.contents.clear();
    std::optional<Parcel> result = unseal(cluster_.run(sealed, coresDeserved(cluster_.slots, {share.ofWork})));
    if (!result || result->contents.size() != 1) throw DeviceError("the cluster's result is damaged");
    return std::move(*result);
  }

 private:
  BuildCluster cluster_;
};

/// All of CUDA's, or else the first of another API: its others are mostly integrated, and would hold up the build.
std::vector<Device> everyGpu(const Note& note) {
  std::vector<Device> gpus;
  const Device first = compressionDevice("auto", {.threads = 1});
  if (!first.info().name.starts_with("cuda")) {
    note(fmt::format("falling back to {}: {}", first.info().name, first.fallbackReason()));
    if (first.info().gpu) gpus.push_back(first);
    return gpus;
  }
  for (const DeviceInfo& info : cuda::listDevices()) {
    try {
      gpus.emplace_back(info.name);
    } catch (const DeviceError& error) {
      note(error.what());
    }
  }
  return gpus;
}

}  // namespace

int coresFor(const BuildOptions& options) {
  requireRange("the number of threads", options.threads, 0, kMaxJobs);
  requireRange("the number of jobs", options.jobs, 0, kMaxJobs);
  return options.threads > 0 ? options.threads : cpu::usableCores();
}

std::unique_ptr<Encoders> Encoders::open(const BuildOptions& options, const Note& note) {
  if (options.cluster) return std::make_unique<ClusterEncoders>(*options.cluster);
  const bool automatic = options.devices.empty() || options.devices == std::vector<std::string>{"auto"};
  std::vector<Device> devices;
  if (automatic) devices = everyGpu(note);
  for (const std::string& name : automatic ? std::vector<std::string>() : options.devices) {
    const DeviceInfo& info = devices.emplace_back(name, DeviceOptions{.threads = 1}).info();
    require(info.gpu || options.devices.size() == 1, "{} is no GPU, so it must be the only device", info.name);
  }
  if (devices.empty() || !devices.front().info().gpu) {
    return std::make_unique<CoreEncoders>(devices.empty() ? "cpu" : devices.front().info().name, coresFor(options));
  }
  const int lanes = options.jobs > 0 ? options.jobs : kJobsOnGpu * static_cast<int>(devices.size());
  return std::make_unique<GpuEncoders>(devices, lanes, coresFor(options));
}

}  // namespace minidxnn::pipeline
