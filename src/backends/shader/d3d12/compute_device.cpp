#include "backends/shader/d3d12/compute_device.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "backends/shader/d3d12/work_queue.hpp"
#include "minidxnn/error.hpp"

namespace minidxnn::d3d12 {
namespace {

// One root signature serves every shader: the constants, then t0 to t7, then u0 to u7, with no descriptor heap.
constexpr UINT kConstantWords = compute::kMaxConstantBytes / 4;
constexpr UINT kFirstRead = 1;
constexpr UINT kFirstWrite = kFirstRead + compute::kMaxBuffers;
static_assert(kConstantWords + 2 * 2 * compute::kMaxBuffers <= D3D12_MAX_ROOT_COST,
              "a root signature has 64 words, of which a buffer takes two");

Ref<ID3D12RootSignature> createRootSignature(const Runtime& runtime, ID3D12Device& device) {
  std::array<D3D12_ROOT_PARAMETER, kFirstWrite + compute::kMaxBuffers> parameters{};
  parameters[0].ParameterType = D3D12_ROOT_PARAMETER_TYPE_32BIT_CONSTANTS;
  parameters[0].Constants.Num32BitValues = kConstantWords;
  for (UINT i = 0; i < compute::kMaxBuffers; ++i) {
    parameters[kFirstRead + i].ParameterType = D3D12_ROOT_PARAMETER_TYPE_SRV;
    parameters[kFirstRead + i].Descriptor = {.ShaderRegister = i};
    parameters[kFirstWrite + i].ParameterType = D3D12_ROOT_PARAMETER_TYPE_UAV;
    parameters[kFirstWrite + i].Descriptor = {.ShaderRegister = i};
  }
  const D3D12_ROOT_SIGNATURE_DESC description{static_cast<UINT>(parameters.size()), parameters.data()};

  Ref<ID3DBlob> blob;
  check(device, runtime.serializeRootSignature(&description, D3D_ROOT_SIGNATURE_VERSION_1, Into(blob), nullptr),
        "serialise the root signature");
  Ref<ID3D12RootSignature> signature;
  check(device,
        device.CreateRootSignature(0, blob->GetBufferPointer(), blob->GetBufferSize(), __uuidof(ID3D12RootSignature),
                                   Into(signature)),
        "create the root signature");
  return signature;
}

struct ComputePipeline final : compute::Pipeline {
  Ref<ID3D12PipelineState> state;
};

TrackedBuffer& tracked(compute::Buffer& buffer) { return static_cast<TrackedBuffer&>(buffer); }

class ComputeDevice final : public compute::Device {
 public:
  ComputeDevice(const Runtime& runtime, Ref<ID3D12Device> device, compute::Features features)
      : compile_(runtime.compile),
        features_(std::move(features)),
        device_(std::move(device)),
        rootSignature_(createRootSignature(runtime, *device_)),
        queue_(*device_),
        conversions_(*device_, queue_.list()) {}

  const compute::Features& features() const override { return features_; }

  std::unique_ptr<compute::Buffer> createBuffer(std::size_t bytes) override {
    try {
      return std::make_unique<TrackedBuffer>(*device_, bytes);
    } catch (const DeviceError&) {
      queue_.finish();  // Queued work may be all that holds on to released buffers.
      return std::make_unique<TrackedBuffer>(*device_, bytes);
    }
  }

  void upload(std::span<const std::byte> from, compute::Buffer& to, std::size_t offset) override {
    queue_.upload(from, tracked(to), offset);
  }

  void download(compute::Buffer& from, std::size_t offset, std::span<std::byte> to) override {
    queue_.download(tracked(from), offset, to);
  }

  void copy(compute::Buffer& from, std::size_t fromOffset, compute::Buffer& to, std::size_t toOffset,
            std::size_t bytes) override {
    if (&from != &to) return queue_.copy(tracked(from), fromOffset, tracked(to), toOffset, bytes);
    // A buffer cannot be in the states of a source and a destination at once.
    const std::unique_ptr<compute::Buffer> between = createBuffer(bytes);
    queue_.copy(tracked(from), fromOffset, tracked(*between), 0, bytes);
    queue_.copy(tracked(*between), 0, tracked(to), toOffset, bytes);
  }

  std::unique_ptr<compute::Pipeline> createPipeline(const compute::Shader& shader) override {
    const std::string dxil = compile_(shader, features_);
    const D3D12_COMPUTE_PIPELINE_STATE_DESC description{rootSignature_.get(), {dxil.data(), dxil.size()}};
    auto pipeline = std::make_unique<ComputePipeline>();
    const HRESULT result =
        device_->CreateComputePipelineState(&description, __uuidof(ID3D12PipelineState), Into(pipeline->state));
    if (result == E_INVALIDARG) {
      requireAlive(*device_);
      throw DeviceError(shader.path == compute::MatrixPath::Plain
                            ? "Direct3D 12 refused a shader, as it does an unsigned one; use DXC 1.8.2502 or later"
                            : "Direct3D 12 refused a LinAlg shader; use the DXC and the driver that go with the "
                              "Agility SDK's 1.721 preview, or avoid LinAlg with --software-linalg");
    }
    check(*device_, result, "create a pipeline");
    return pipeline;
  }

  void dispatch(compute::Pipeline& pipeline, const compute::Dispatch& dispatch) override {
    std::vector<WorkQueue::Use> uses;
    for (compute::Buffer* buffer : dispatch.reads) {
      if (buffer != nullptr) uses.push_back({&tracked(*buffer), D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE});
    }
    for (compute::Buffer* buffer : dispatch.writes) {
      if (buffer != nullptr) uses.push_back({&tracked(*buffer), D3D12_RESOURCE_STATE_UNORDERED_ACCESS});
    }
    queue_.beginCommand(uses);
    const Ref<ID3D12PipelineState>& state = static_cast<ComputePipeline&>(pipeline).state;
    queue_.keep(state);

    ID3D12GraphicsCommandList& list = queue_.list();
    list.SetComputeRootSignature(rootSignature_.get());
    list.SetPipelineState(state.get());
    if (!dispatch.constants.empty()) {
      list.SetComputeRoot32BitConstants(0, static_cast<UINT>(dispatch.constants.size() / 4), dispatch.constants.data(),
                                        0);
    }
    const auto address = [](compute::Buffer* buffer) { return tracked(*buffer).resource->GetGPUVirtualAddress(); };
    for (UINT i = 0; i < compute::kMaxBuffers; ++i) {
      if (dispatch.reads[i]) list.SetComputeRootShaderResourceView(kFirstRead + i, address(dispatch.reads[i]));
      if (dispatch.writes[i]) list.SetComputeRootUnorderedAccessView(kFirstWrite + i, address(dispatch.writes[i]));
    }
    list.Dispatch(dispatch.groups, 1, 1);
  }

  std::size_t optimalSize(const PackedMatrix& matrix) override { return conversions_.optimalSize(matrix); }

  void convert(compute::Buffer& from, compute::Buffer& to,
               std::span<const compute::MatrixConversion> matrices) override {
    queue_.convert(conversions_, tracked(from), tracked(to), matrices);
  }

  void flush() override { queue_.submit(); }
  void finish() override { queue_.finish(); }

 private:
  decltype(Runtime::compile) compile_;
  compute::Features features_;
  Ref<ID3D12Device> device_;
  Ref<ID3D12RootSignature> rootSignature_;
  WorkQueue queue_;  // After what its work uses, so that it waits before that is released.
  Conversions conversions_;
};

}  // namespace

std::unique_ptr<compute::Device> createComputeDevice(const Runtime& runtime, Ref<ID3D12Device> device,
                                                     compute::Features features) {
  return std::make_unique<ComputeDevice>(runtime, std::move(device), std::move(features));
}

}  // namespace minidxnn::d3d12
