#include "backends/shader/d3d12/work_queue.hpp"

#include <algorithm>
#include <utility>

#include "backends/shader/d3d12/resources.hpp"
#include "support/rounding.hpp"

namespace minidxnn::d3d12 {
namespace {

constexpr D3D12_COMMAND_LIST_TYPE kListType = D3D12_COMMAND_LIST_TYPE_DIRECT;
// The GPU starts on a batch while the next is recorded, and Windows removes a device whose batch takes two seconds.
constexpr int kCommandsPerBatch = 32;

}  // namespace

TrackedBuffer::TrackedBuffer(ID3D12Device& device, std::size_t bytes)
    : resource(createBuffer(device, D3D12_HEAP_TYPE_DEFAULT, bytes)) {}

WorkQueue::WorkQueue(ID3D12Device& device) : device_(device) {
  const D3D12_COMMAND_QUEUE_DESC description{.Type = kListType};
  check(device, device.CreateCommandQueue(&description, __uuidof(ID3D12CommandQueue), Into(queue_)), "create a queue");
  check(device, device.CreateFence(0, D3D12_FENCE_FLAG_NONE, __uuidof(ID3D12Fence), Into(fence_)), "create a fence");
  for (Batch& batch : batches_) {
    check(device, device.CreateCommandAllocator(kListType, __uuidof(ID3D12CommandAllocator), Into(batch.allocator)),
          "create a command allocator");
  }
  check(device,
        device.CreateCommandList(0, kListType, batches_[0].allocator.get(), nullptr,
                                 __uuidof(ID3D12GraphicsCommandList), Into(list_)),
        "create a command list");
  check(device, list_->Close(), "close a command list");
}

WorkQueue::~WorkQueue() { fence_->SetEventOnCompletion(submitted_, nullptr); }

void WorkQueue::open() {
  if (open_ != nullptr) return;
  Batch& batch = batches_[opened_ % batches_.size()];
  waitFor(std::min(batch.number, submitted_));
  check(device_, batch.allocator->Reset(), "reset a command allocator");
  check(device_, list_->Reset(batch.allocator.get(), nullptr), "reset a command list");
  batch.number = ++opened_;
  batch.stagedBytes = 0;
  batch.commands = 0;
  open_ = &batch;
}

void WorkQueue::submit() {
  const Batch* batch = std::exchange(open_, nullptr);
  if (batch == nullptr) return;
  check(device_, list_->Close(), "close a command list");
  ID3D12CommandList* const list = list_.get();
  queue_->ExecuteCommandLists(1, &list);
  check(device_, queue_->Signal(fence_.get(), batch->number), "submit work");
  submitted_ = batch->number;
}

void WorkQueue::waitFor(std::uint64_t number) {
  // Without an event the call blocks. A removal ends the wait as if the work were done.
  check(device_, fence_->SetEventOnCompletion(number, nullptr), "wait for the GPU");
  requireAlive(device_);
  for (Batch& batch : batches_) {
    if (batch.number <= number) batch.kept.clear();
  }
}

void WorkQueue::finish() {
  submit();
  waitFor(submitted_);
}

void WorkQueue::keep(std::shared_ptr<void> object) { open_->kept.push_back(std::move(object)); }

void WorkQueue::beginCommand(std::span<const Use> uses) {
  if (open_ != nullptr && open_->commands == kCommandsPerBatch) submit();
  open();
  ++open_->commands;

  std::vector<D3D12_RESOURCE_BARRIER> barriers;
  for (const auto& [buffer, state] : uses) {
    if (buffer->batch != open_->number) {
      buffer->batch = open_->number;
      buffer->state = D3D12_RESOURCE_STATE_COMMON;
      keep(buffer->resource);
    }
    // Batches are ordered without a barrier, and so are copies into one buffer.
    if (buffer->state != state) {
      barriers.push_back(transition(*buffer->resource, std::exchange(buffer->state, state), state));
    } else if (state == D3D12_RESOURCE_STATE_UNORDERED_ACCESS) {
      barriers.push_back(unorderedAccessBarrier(*buffer->resource));
    }
  }
  if (!barriers.empty()) list_->ResourceBarrier(static_cast<UINT>(barriers.size()), barriers.data());
}

void WorkQueue::upload(std::span<const std::byte> from, TrackedBuffer& to, std::size_t offset) {
  for (std::size_t done = 0; done < from.size(); done += kStagingBytes) {
    const std::size_t bytes = std::min(from.size() - done, kStagingBytes);
    if (open_ != nullptr && open_->stagedBytes + bytes > kStagingBytes) submit();
    beginCommand(std::array{Use{&to, D3D12_RESOURCE_STATE_COPY_DEST}});

    Batch& batch = *open_;
    if (batch.staged == nullptr) {
      batch.staging = createBuffer(device_, D3D12_HEAP_TYPE_UPLOAD, kStagingBytes);
      batch.staged = mapForWriting(device_, *batch.staging);
    }
    std::copy_n(&from[done], bytes, batch.staged + batch.stagedBytes);
    list_->CopyBufferRegion(to.resource.get(), offset + done, batch.staging.get(), batch.stagedBytes, bytes);
    batch.stagedBytes += roundUp(bytes, 16);
  }
}

void WorkQueue::download(TrackedBuffer& from, std::size_t offset, std::span<std::byte> to) {
  if (!readback_) readback_ = createBuffer(device_, D3D12_HEAP_TYPE_READBACK, kStagingBytes);
  for (std::size_t done = 0; done < to.size(); done += kStagingBytes) {
    const std::size_t bytes = std::min(to.size() - done, kStagingBytes);
    beginCommand(std::array{Use{&from, D3D12_RESOURCE_STATE_COPY_SOURCE}});
    list_->CopyBufferRegion(readback_.get(), 0, from.resource.get(), offset + done, bytes);
    finish();

    const D3D12_RANGE read{0, bytes};
    const D3D12_RANGE nothingWritten{};
    void* mapped = nullptr;
    check(device_, readback_->Map(0, &read, &mapped), "map a buffer");
    std::copy_n(static_cast<const std::byte*>(mapped), bytes, &to[done]);
    readback_->Unmap(0, &nothingWritten);
  }
}

void WorkQueue::copy(TrackedBuffer& from, std::size_t fromOffset, TrackedBuffer& to, std::size_t toOffset,
                     std::size_t bytes) {
  beginCommand(std::array{Use{&from, D3D12_RESOURCE_STATE_COPY_SOURCE}, Use{&to, D3D12_RESOURCE_STATE_COPY_DEST}});
  list_->CopyBufferRegion(to.resource.get(), toOffset, from.resource.get(), fromOffset, bytes);
}

void WorkQueue::convert(const Conversions& conversions, TrackedBuffer& from, TrackedBuffer& to,
                        std::span<const compute::MatrixConversion> matrices) {
  beginCommand(std::array{Use{&from, D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE},
                          Use{&to, D3D12_RESOURCE_STATE_UNORDERED_ACCESS}});
  conversions.record(*from.resource, *to.resource, matrices);
}

}  // namespace minidxnn::d3d12
