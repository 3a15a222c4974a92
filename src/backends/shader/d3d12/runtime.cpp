#include "backends/shader/d3d12/runtime.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdlib>

#ifdef _WIN32
#include <dxgi1_6.h>

#include <filesystem>

#include "support/files.hpp"
#endif

#include "backends/shader/shader_compiler.hpp"
#include "minidxnn/error.hpp"
#include "support/shared_library.hpp"

namespace minidxnn::d3d12 {
namespace {

#ifdef _WIN32

constexpr const char* kLibrary = "d3d12.dll";
constexpr const char* kNoLibrary = "d3d12.dll is missing; Direct3D 12 needs Windows 10 or later";

Gpu describeGpu(const Ref<IDXGIAdapter1>& adapter) {
  DXGI_ADAPTER_DESC1 description{};
  adapter->GetDesc1(&description);
  Gpu gpu{adapter, displayName(description.Description), (description.Flags & DXGI_ADAPTER_FLAG_SOFTWARE) != 0};
  if (LARGE_INTEGER version{}; SUCCEEDED(adapter->CheckInterfaceSupport(__uuidof(IDXGIDevice), &version))) {
    gpu.description += fmt::format(", driver {}.{}.{}.{}", HIWORD(version.HighPart), LOWORD(version.HighPart),
                                   HIWORD(version.LowPart), LOWORD(version.LowPart));
  }
  return gpu;
}

std::vector<Gpu> listGpus() {
  const SharedLibrary library(std::array<std::string, 1>{"dxgi.dll"});
  if (!library) throw DeviceError("dxgi.dll is missing; Direct3D 12 needs Windows 10 or later");
  HRESULT(WINAPI * createFactory)(REFIID, void**) = nullptr;
  library.bind(createFactory, "CreateDXGIFactory1");
  Ref<IDXGIFactory6> factory;
  const HRESULT result = createFactory(__uuidof(IDXGIFactory6), Into(factory));
  if (result == E_NOINTERFACE) throw DeviceError("DXGI is older than 1.6; update Windows 10 to version 1803 or later");
  if (FAILED(result)) throw DeviceError("DXGI could not list the GPUs: " + describe(result));

  std::vector<Gpu> gpus;
  for (UINT index = 0;; ++index) {
    Ref<IDXGIAdapter1> adapter;
    factory->EnumAdapterByGpuPreference(index, DXGI_GPU_PREFERENCE_HIGH_PERFORMANCE, __uuidof(IDXGIAdapter1),
                                        Into(adapter));
    if (!adapter) return gpus;
    gpus.push_back(describeGpu(adapter));
  }
}

#else

constexpr const char* kLibrary = "libvkd3d-proton-d3d12.so";
constexpr const char* kNoLibrary =
    "Direct3D 12 needs Windows, or a native vkd3d-proton; set MINIDXNN_D3D12 to its libvkd3d-proton-d3d12.so";

// There is no DXGI, so the library chooses the GPU and does not name it.
std::vector<Gpu> listGpus() { return {{.description = "Direct3D 12 over Vulkan"}}; }

#endif

}  // namespace

std::uint32_t exportedSdkVersion() {
#ifdef _WIN32
  const void* version = reinterpret_cast<const void*>(GetProcAddress(GetModuleHandleW(nullptr), "D3D12SDKVersion"));
  if (version != nullptr) return *static_cast<const std::uint32_t*>(version);
#endif
  return 0;
}

Runtime loadRuntime() {
  const char* chosen = std::getenv("MINIDXNN_D3D12");
  const bool isChosen = chosen != nullptr && *chosen != '\0';
  const SharedLibrary library(std::array<std::string, 1>{isChosen ? chosen : kLibrary});
  if (!library) {
    throw DeviceError(isChosen ? fmt::format("MINIDXNN_D3D12 names {}, which cannot be loaded", chosen) : kNoLibrary);
  }

  Runtime runtime{.sdkVersion = exportedSdkVersion(), .gpus = listGpus};
  runtime.whyNoCompiler = [] { return compute::whyNoKernels(compute::Target::Dxil); };
  runtime.keepCompilablePaths = [](compute::Features& features) {
    compute::keepCompilablePaths(features, compute::Target::Dxil);
  };
  runtime.compile = [](const compute::Shader& shader, const compute::Features& features) {
    return compute::compile(shader, compute::Target::Dxil, features);
  };
  library.bind(runtime.createDevice, "D3D12CreateDevice");
  library.bind(runtime.enableExperimentalFeatures, "D3D12EnableExperimentalFeatures");
  library.bind(runtime.serializeRootSignature, "D3D12SerializeRootSignature");
  return runtime;
}

}  // namespace minidxnn::d3d12
