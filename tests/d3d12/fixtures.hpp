#pragma once

#include "backends/shader/d3d12/session.hpp"
#include "minidxnn/d3d12.hpp"
#include "recorder.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {

using Strings = std::vector<std::string>;

/// Says whether a text contains a part. A matcher would do the same, but takes far longer to compile.
inline testing::AssertionResult says(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << '"' << text << "\" lacks \"" << part << '"';
}

/// The message of the Exception that `action` throws.
template <typename Exception = DeviceError, typename Action>
std::string errorOf(Action action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  return "no error";
}

/// What an engine has: a device, and an open list that it runs itself.
class Engine {
 public:
  explicit Engine(const d3d12::Runtime& runtime, D3D12_COMMAND_LIST_TYPE type = D3D12_COMMAND_LIST_TYPE_DIRECT) {
    using d3d12::Into;
    const d3d12::Session session(runtime);
    runtime.createDevice(runtime.gpus().at(0).adapter.get(), D3D_FEATURE_LEVEL_11_0, __uuidof(ID3D12Device),
                         Into(device));
    if (!device) return;
    const D3D12_COMMAND_QUEUE_DESC description{.Type = type};
    device->CreateCommandQueue(&description, __uuidof(ID3D12CommandQueue), Into(queue_));
    device->CreateFence(0, D3D12_FENCE_FLAG_NONE, __uuidof(ID3D12Fence), Into(fence_));
    device->CreateCommandAllocator(type, __uuidof(ID3D12CommandAllocator), Into(allocator_));
    device->CreateCommandList(0, type, allocator_.get(), nullptr, __uuidof(ID3D12GraphicsCommandList), Into(list));
  }

  /// Once only.
  void run() {
    list->Close();
    ID3D12CommandList* const closed = list.get();
    queue_->ExecuteCommandLists(1, &closed);
    queue_->Signal(fence_.get(), 1);
    fence_->SetEventOnCompletion(1, nullptr);
  }

  d3d12::Ref<ID3D12Device> device;
  d3d12::Ref<ID3D12GraphicsCommandList> list;

 private:
  d3d12::Ref<ID3D12CommandQueue> queue_;
  d3d12::Ref<ID3D12Fence> fence_;
  d3d12::Ref<ID3D12CommandAllocator> allocator_;
};

/// Its weights and biases all differ, and are exact in fp16.
inline Model countingModel(const ModelConfig& config) {
  Model model(config);
  int count = 0;
  for (float& parameter : model.parameters()) parameter = static_cast<float>(count++ % 2039 - 1000) / 64;
  return model;
}

inline bool startsWith(std::span<const std::byte> buffer, std::span<const std::byte> bytes) {
  return buffer.size() >= bytes.size() && std::equal(bytes.begin(), bytes.end(), buffer.begin());
}

}  // namespace minidxnn::test
