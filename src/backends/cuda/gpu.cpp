#include "backends/cuda/gpu.hpp"

#include "support/require.hpp"

namespace minidxnn::cuda {

GpuProperties propertiesOf(int ordinal) {
  GpuProperties properties;
  check(driver().getDevice(&properties.handle, ordinal), "find the GPU");
  std::array<char, 256> name{};
  check(driver().getDeviceName(name.data(), static_cast<int>(name.size()) - 1, properties.handle), "name the GPU");
  properties.name = name.data();
  const auto read = [&](int& value, DeviceAttribute attribute) {
    check(driver().getDeviceAttribute(&value, attribute, properties.handle), "describe the GPU");
  };
  read(properties.major, DeviceAttribute::Major);
  read(properties.minor, DeviceAttribute::Minor);
  read(properties.multiprocessors, DeviceAttribute::Multiprocessors);
  read(properties.sharedBytesPerBlock, DeviceAttribute::SharedBytesPerBlock);
  read(properties.sharedBytesPerMultiprocessor, DeviceAttribute::SharedBytesPerMultiprocessor);
  return properties;
}

Gpu::Scope::Scope(const Gpu& gpu) { check(driver().pushContext(gpu.context_), "use the GPU"); }

Gpu::Scope::~Scope() {
  Context ignored = nullptr;
  driver().popContext(&ignored);
}

Gpu::Gpu(GpuProperties properties, bool wgmma)
    : properties_(std::move(properties)),
      limits_{wgmma, properties_.sharedBytesPerBlock, properties_.sharedBytesPerMultiprocessor},
      compiler_(driver().majorVersion, 10 * properties_.major + properties_.minor) {
  // It is never released: starting a context takes a large part of a second, and a program may open a device often.
  check(driver().retainPrimaryContext(&context_, properties_.handle), "start the GPU");
}

Gpu::~Gpu() {
  if (driver().pushContext(context_) != 0) return;  // The process is ending, and the driver has gone first.
  driver().synchronizeContext();
  for (const auto& [source, module] : modules_) driver().unloadModule(module);
  driver().popContext(&context_);
}

std::shared_ptr<void> Gpu::allocate(std::size_t bytes) const {
  const Scope scope(*this);
  void* memory = nullptr;
  const Status status = driver().allocate(&memory, bytes);
  if (status == kOutOfMemory) {
    throw DeviceError(fmt::format("{} has no room for another {} MiB; use a smaller batch or model, or the cpu device",
                                  properties_.name, (bytes >> 20) + 1));
  }
  check(status, "allocate memory");
  return {memory, [context = context_](void* allocated) mutable {
            if (driver().pushContext(context) != 0) return;
            driver().synchronizeContext();
            driver().release(allocated);
            driver().popContext(&context);
          }};
}

std::shared_ptr<void> Gpu::allocatePinned(std::size_t bytes) const {
  void* memory = nullptr;
  check(driver().allocatePinned(&memory, bytes), "allocate host memory");
  return {memory, [context = context_](void* allocated) mutable {
            if (driver().pushContext(context) != 0) return;
            driver().synchronizeContext();
            driver().releasePinned(allocated);
            driver().popContext(&context);
          }};
}

void Gpu::copy(void* to, const void* from, std::size_t bytes, Stream stream) const {
  check(driver().copy(to, from, bytes, stream.handle), "copy memory");
}

void Gpu::clear(void* memory, std::size_t bytes, Stream stream) const {
  check(driver().fill(memory, 0, bytes, stream.handle), "clear memory");
}

void Gpu::synchronize(Stream stream) const { check(driver().synchronizeStream(stream.handle), "finish its work"); }

void Gpu::requireReachable(const void* address, std::string_view what) const {
  void* onDevice = nullptr;
  require(address == nullptr || driver().getPointerAttribute(&onDevice, PointerAttribute::DevicePointer, address) == 0,
          "{} are marked Memory::Device, but are not in the memory of {}", what, properties_.name);
}

ModuleHandle Gpu::loadModule(const KernelSource& source) const {
  const std::string architecture =
      fmt::format("sm_{}{}{}", properties_.major, properties_.minor, limits_.wgmma ? "a" : "");
  const std::string key = compilationKey(source, architecture);
  ModuleHandle module = nullptr;
  // A sound entry can still be refused, after a change to an older driver.
  if (const auto cached = cache_.find(key); cached && driver().loadModule(&module, cached->data()) == 0) return module;

  const std::string cubin = compiler_.compile(source, architecture).cubin;
  check(driver().loadModule(&module, cubin.data()), "load a kernel");
  cache_.store(key, cubin);
  return module;
}

Kernel Gpu::kernel(const KernelSource& source, const char* name, int threads, int sharedBytes) {
  const std::scoped_lock lock(modulesMutex_);
  auto loaded = modules_.find(source);
  if (loaded == modules_.end()) loaded = modules_.emplace(source, loadModule(source)).first;
  Kernel result{nullptr, threads, sharedBytes};
  check(driver().getFunction(&result.function, loaded->second, name), "find a kernel");
  check(driver().setFunctionAttribute(result.function, FunctionAttribute::MaxDynamicSharedBytes, sharedBytes),
        "reserve shared memory");
  return result;
}

int Gpu::residentBlocks(const Kernel& kernel) const {
  int blocks = 0;
  check(driver().getOccupancy(&blocks, kernel.function, kernel.threads, kernel.sharedBytes), "fit a kernel");
  return std::max(blocks, 1) * properties_.multiprocessors;
}

void Gpu::launchWith(const Kernel& kernel, std::array<std::size_t, 2> grid, Stream stream, void** arguments) const {
  // Safe because every kernel starts with awaitEarlierKernels.
  LaunchAttribute overlap{LaunchAttribute::kOverlapEarlierKernel, {1}};
  const LaunchConfig config{{static_cast<unsigned>(grid[0]), static_cast<unsigned>(grid[1]), 1},
                            {static_cast<unsigned>(kernel.threads), 1, 1},
                            static_cast<unsigned>(kernel.sharedBytes),
                            stream.handle,
                            &overlap,
                            properties_.major >= 9 ? 1U : 0U};
  check(driver().launch(&config, kernel.function, arguments, nullptr), "launch a kernel");
}

}  // namespace minidxnn::cuda
