#include "backends/shader/d3d12/session.hpp"

#include <fmt/core.h>

#include <utility>

#include "backends/shader/d3d12/compute_device.hpp"
#include "backends/shader/d3d12/resources.hpp"
#include "backends/shader/d3d12/support.hpp"
#include "minidxnn/d3d12.hpp"

namespace minidxnn::d3d12 {
namespace {

std::string enableShaderModels(const Runtime& runtime) {
  // The call removes the process's devices, so it is not made where it could gain nothing.
  if (runtime.sdkVersion < preview::kSdkVersion) {
    return fmt::format(
        "LinAlg needs Windows and the Agility SDK's 1.721 preview, but this program asks for {}; build it with "
        "MINIDXNN_AGILITY_SDK, or export D3D12SDKVersion and D3D12SDKPath",
        runtime.sdkVersion == 0 ? "no SDK" : fmt::format("1.{}", runtime.sdkVersion));
  }
  if (std::string reason = whyUnknownSdk(runtime.sdkVersion); !reason.empty()) return reason;
  const HRESULT result = runtime.enableExperimentalFeatures(1, &preview::kExperimentalShaderModels, nullptr, nullptr);
  if (SUCCEEDED(result)) return {};
  if (result == E_NOINTERFACE) {
    return "LinAlg needs Developer Mode, which is off; turn it on in Windows' settings, and start the program again";
  }
  return fmt::format("Direct3D 12 could not enable experimental shader models: {}", describe(result));
}

compute::Features::Wave wavePathOf(const Support& support) {
  // Whatever can be constructed can be cast.
  if (support.waveSize != 0) return {.lanes = support.waveSize, .tile = support.waveTileSize, .conversions = true};
  if (support.floatSumsWaveSize == 0) return {.whyNot = support.whyNoWavePath};
  return {.lanes = support.floatSumsWaveSize, .tile = support.floatSumsWaveTileSize, .floatSumsOnly = true};
}

}  // namespace

Session::Session(const Runtime& runtime) : runtime_(runtime), whyNoPreview_(enableShaderModels(runtime)) {}

std::vector<Gpu> Session::gpus() const {
  std::vector<Gpu> found = runtime_.gpus();
  if (found.empty()) throw DeviceError("Direct3D 12 sees no GPU; install its driver");
  return found;
}

Ref<ID3D12Device> Session::createDevice(const Gpu& gpu) const {
  Ref<ID3D12Device> device;
  const HRESULT result =
      runtime_.createDevice(gpu.adapter.get(), D3D_FEATURE_LEVEL_11_0, __uuidof(ID3D12Device), Into(device));
  if (FAILED(result)) throw DeviceError(fmt::format("{} did not start: {}", gpu.description, describe(result)));
  requireAlive(*device);

  D3D12_FEATURE_DATA_D3D12_OPTIONS1 waves{};
  D3D12_FEATURE_DATA_D3D12_OPTIONS4 halves{};
  queryFeature(*device, D3D12_FEATURE_D3D12_OPTIONS1, waves);
  queryFeature(*device, D3D12_FEATURE_D3D12_OPTIONS4, halves);
  const auto need = [&](bool present, std::string_view what) {
    if (present) return;
    throw DeviceError(fmt::format("{} lacks {}; update its driver, or choose another device", gpu.description, what));
  };
  need(shaderModelUpTo(*device, preview::kShaderModel62) == preview::kShaderModel62, "Shader Model 6.2");
  need(halves.Native16BitShaderOpsSupported != 0, "16-bit arithmetic");
  need(waves.WaveOps != 0, "wave operations");
  need(waves.Int64ShaderOps != 0, "64-bit integers");

  if (const std::string reason = runtime_.whyNoCompiler(); !reason.empty()) throw DeviceError(reason);
  return device;
}

compute::Features Session::featuresOf(const Gpu& gpu, ID3D12Device& device) const {
  Support support = querySupport(device, runtime_.sdkVersion);
  // The device cannot tell a step of the set-up that failed from an old driver.
  if (!whyNoPreview_.empty() && !whyNoLinAlg(device, runtime_.sdkVersion).empty()) {
    support.whyNoThreadPath = support.whyNoWavePath = whyNoPreview_;
  }
  compute::Features features{
      .description = gpu.description,
      .software = gpu.software,
      .byteDotProducts = shaderModelUpTo(device, preview::kShaderModel64) == preview::kShaderModel64,
      .thread = {support.inference, support.training, support.floatGradients, support.whyNoThreadPath},
      .wave = wavePathOf(support),
      .maxBufferBytes = kMaxBufferBytes};
  runtime_.keepCompilablePaths(features);
  return features;
}

std::vector<compute::Adapter> Session::adapters() const {
  std::vector<compute::Adapter> result;
  for (const Gpu& gpu : gpus()) {
    try {
      result.push_back({featuresOf(gpu, *createDevice(gpu))});
    } catch (const DeviceError& error) {
      result.push_back({{.description = gpu.description, .software = gpu.software}, error.what()});
    }
  }
  return result;
}

std::unique_ptr<compute::Device> Session::open(std::size_t index) const {
  const std::vector<Gpu> found = gpus();
  if (index >= found.size()) {
    throw DeviceError(fmt::format("Direct3D 12 has no device {}: it sees {}", index, found.size()));
  }
  const Ref<ID3D12Device> device = createDevice(found[index]);
  return createComputeDevice(runtime_, device, featuresOf(found[index], *device));
}

}  // namespace minidxnn::d3d12
