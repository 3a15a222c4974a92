#include "backends/cuda/driver.hpp"

#include <fmt/core.h>

#include <array>

#include "minidxnn/error.hpp"
#include "support/shared_library.hpp"

namespace minidxnn::cuda {
namespace {

static_assert(sizeof(void*) == 8 && sizeof(LaunchAttribute) == 72, "the driver's structs are those of 64-bit systems");

constexpr int kOldestMajorVersion = 12;
constexpr Status kStubLibrary = 34;
constexpr Status kNoDevice = 100;

std::string describe(const Driver& api, Status status) {
  const char* text = nullptr;
  api.getErrorString(status, &text);
  return fmt::format("{} (error {})", text != nullptr ? text : "unknown error", status);
}

Driver loadDriver() {
  const SharedLibrary library(std::array<std::string, 2>{"libcuda.so.1", "nvcuda.dll"});
  if (!library) throw DeviceError("no NVIDIA driver is installed; with an NVIDIA GPU, install version 525 or later");

  Driver api{};
  library.bind(api.init, "cuInit");
  library.bind(api.getVersion, "cuDriverGetVersion");
  library.bind(api.getErrorString, "cuGetErrorString");
  const Status started = api.init(0);
  if (started == kNoDevice || started == kStubLibrary) {
    throw DeviceError("the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  }
  if (started != 0) throw DeviceError("the NVIDIA driver did not start: " + describe(api, started));
  int version = 0;
  api.getVersion(&version);
  api.majorVersion = version / 1000;
  if (api.majorVersion < kOldestMajorVersion) {
    throw DeviceError(fmt::format("the NVIDIA driver is for CUDA {}; install version 525 or later", api.majorVersion));
  }

  library.bind(api.getDeviceCount, "cuDeviceGetCount");
  library.bind(api.getDevice, "cuDeviceGet");
  library.bind(api.getDeviceName, "cuDeviceGetName");
  library.bind(api.getDeviceAttribute, "cuDeviceGetAttribute");
  library.bind(api.retainPrimaryContext, "cuDevicePrimaryCtxRetain");
  library.bind(api.pushContext, "cuCtxPushCurrent_v2");
  library.bind(api.popContext, "cuCtxPopCurrent_v2");
  library.bind(api.synchronizeContext, "cuCtxSynchronize");
  library.bind(api.synchronizeStream, "cuStreamSynchronize");
  library.bind(api.getMemoryInfo, "cuMemGetInfo_v2");
  library.bind(api.allocatePinned, "cuMemAllocHost_v2");
  library.bind(api.releasePinned, "cuMemFreeHost");
  library.bind(api.allocate, "cuMemAlloc_v2");
  library.bind(api.release, "cuMemFree_v2");
  library.bind(api.copy, "cuMemcpyAsync");
  library.bind(api.fill, "cuMemsetD8Async");
  library.bind(api.getPointerAttribute, "cuPointerGetAttribute");
  library.bind(api.loadModule, "cuModuleLoadData");
  library.bind(api.unloadModule, "cuModuleUnload");
  library.bind(api.getFunction, "cuModuleGetFunction");
  library.bind(api.setFunctionAttribute, "cuFuncSetAttribute");
  library.bind(api.getOccupancy, "cuOccupancyMaxActiveBlocksPerMultiprocessor");
  library.bind(api.launch, "cuLaunchKernelEx");
  return api;
}

}  // namespace

const Driver& driver() {
  static const Driver api = loadDriver();
  return api;
}

void check(Status status, std::string_view action) {
  if (status != 0) throw DeviceError(fmt::format("CUDA could not {}: {}", action, describe(driver(), status)));
}

}  // namespace minidxnn::cuda
