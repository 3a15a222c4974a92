#pragma once

#include <string>
#include <vector>

#include "backends/shader/compute.hpp"
#include "backends/shader/d3d12/com.hpp"

namespace minidxnn::d3d12 {

struct Gpu {
  Ref<IUnknown> adapter;  ///< Null stands for the runtime's default.
  std::string description;
  bool software = false;
};

/// All that the back end takes from outside, so that the tests can put a recording device there.
struct Runtime {
  HRESULT(WINAPI* enableExperimentalFeatures)(UINT, const IID*, void*, UINT*) = nullptr;
  HRESULT(WINAPI* createDevice)(IUnknown*, D3D_FEATURE_LEVEL, REFIID, void**) = nullptr;
  HRESULT(WINAPI* serializeRootSignature)
  (const D3D12_ROOT_SIGNATURE_DESC*, D3D_ROOT_SIGNATURE_VERSION, ID3DBlob**, ID3DBlob**) = nullptr;

  /// What the program exports as D3D12SDKVersion; 0 if nothing.
  std::uint32_t sdkVersion = 0;
  /// Fastest first.
  std::vector<Gpu> (*gpus)() = nullptr;
  std::string (*whyNoCompiler)() = nullptr;
  void (*keepCompilablePaths)(compute::Features&) = [](compute::Features&) {};
  std::string (*compile)(const compute::Shader&, const compute::Features&) = nullptr;
};

/// This program's own D3D12SDKVersion; 0 if it has none.
std::uint32_t exportedSdkVersion();

/// Windows' d3d12.dll; elsewhere, a native vkd3d-proton. MINIDXNN_D3D12 names another. Throws DeviceError.
Runtime loadRuntime();

}  // namespace minidxnn::d3d12
