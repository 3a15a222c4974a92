#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "backends/cuda/compiler.hpp"
#include "backends/cuda/driver.hpp"
#include "minidxnn/device.hpp"
#include "support/kernel_cache.hpp"

namespace minidxnn::cuda {

struct GpuProperties {
  int handle = 0;
  std::string name;
  int major = 0;  ///< Of the compute capability.
  int minor = 0;
  int multiprocessors = 0;
  int sharedBytesPerBlock = 0;
  int sharedBytesPerMultiprocessor = 0;
};

GpuProperties propertiesOf(int ordinal);

/// A loaded kernel, with the size of its blocks.
struct Kernel {
  FunctionHandle function = nullptr;
  int threads = 0;
  int sharedBytes = 0;
};

/// One GPU: its memory, its compiled kernels and their launches. It works in the primary context, and so shares
/// pointers and streams with the CUDA runtime and PyTorch. It may be used from several threads.
class Gpu {
 public:
  /// Makes the GPU current on this thread, and then restores what was. The calls below, allocate() apart, need one.
  class Scope {
   public:
    explicit Scope(const Gpu& gpu);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();
  };

  Gpu(GpuProperties properties, bool wgmma);
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;
  ~Gpu();

  const GpuLimits& limits() const { return limits_; }
  int multiprocessors() const { return properties_.multiprocessors; }

  std::shared_ptr<void> allocate(std::size_t bytes) const;
  /// Host memory to and from which a copy neither waits nor holds up other threads.
  std::shared_ptr<void> allocatePinned(std::size_t bytes) const;
  /// Queues a copy. Either side may be in host memory.
  void copy(void* to, const void* from, std::size_t bytes, Stream stream) const;
  void clear(void* memory, std::size_t bytes, Stream stream) const;
  void synchronize(Stream stream) const;
  /// Throws ArgumentError for an address that the GPU cannot reach: a kernel that met it would ruin the context.
  void requireReachable(const void* address, std::string_view what) const;

  /// Compiles `source` unless it is loaded or on disk already.
  Kernel kernel(const KernelSource& source, const char* name, int threads, int sharedBytes = 0);
  /// How many of its blocks the GPU holds at once.
  int residentBlocks(const Kernel& kernel) const;

  template <typename... Arguments>
  void launch(const Kernel& kernel, std::array<std::size_t, 2> grid, Stream stream, Arguments... arguments) const {
    std::array<void*, sizeof...(Arguments)> pointers{&arguments...};
    launchWith(kernel, grid, stream, pointers.data());
  }

 private:
  ModuleHandle loadModule(const KernelSource& source) const;
  void launchWith(const Kernel& kernel, std::array<std::size_t, 2> grid, Stream stream, void** arguments) const;

  GpuProperties properties_;
  GpuLimits limits_;
  Context context_ = nullptr;
  Compiler compiler_;
  KernelCache cache_{KernelCache::defaultFolder()};
  std::mutex modulesMutex_;
  std::map<KernelSource, ModuleHandle> modules_;
};

/// An array in a GPU's memory.
template <typename T>
class DeviceArray {
 public:
  DeviceArray() = default;

  /// All zero. Like the next, it returns when any stream may use the array.
  DeviceArray(const Gpu& gpu, std::size_t size) {
    reserve(gpu, size);
    if (size > 0) gpu.clear(data(), size * sizeof(T), {});
    gpu.synchronize({});
  }

  DeviceArray(const Gpu& gpu, std::span<const T> values) {
    reserve(gpu, values.size());
    if (!values.empty()) gpu.copy(data(), values.data(), values.size_bytes(), {});
    gpu.synchronize({});
  }

  T* data() const { return static_cast<T*>(memory_.get()); }
  std::size_t size() const { return size_; }

  /// Grows to at least `size`, losing the contents if it must. A captured CUDA graph may hold the old address, so that
  /// memory is kept; each step is at least half as large again, which bounds it at twice the new.
  void reserve(const Gpu& gpu, std::size_t size) {
    if (size <= size_) return;
    size = std::max(size, size_ + size_ / 2);
    std::shared_ptr<void> larger = gpu.allocate(size * sizeof(T));
    if (memory_) outgrown_.push_back(std::move(memory_));
    memory_ = std::move(larger);
    size_ = size;
  }

  std::vector<T> download(const Gpu& gpu, Stream stream) const {
    std::vector<T> values(size_);
    gpu.copy(values.data(), data(), size_ * sizeof(T), stream);
    gpu.synchronize(stream);
    return values;
  }

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_ = 0;
  std::vector<std::shared_ptr<void>> outgrown_;
};

}  // namespace minidxnn::cuda
