#pragma once

#include <array>
#include <span>
#include <vector>

#include "backends/shader/compute.hpp"
#include "backends/shader/d3d12/conversion.hpp"

namespace minidxnn::d3d12 {

/// A buffer in the default heap, and the state in which the last command left it.
struct TrackedBuffer final : compute::Buffer {
  TrackedBuffer(ID3D12Device& device, std::size_t bytes);

  Ref<ID3D12Resource> resource;
  D3D12_RESOURCE_STATES state = D3D12_RESOURCE_STATE_COMMON;
  std::uint64_t batch = 0;  ///< Of that command. Buffers decay to COMMON when a batch has run.
};

/// Runs commands in order. It records them in batches, puts the barriers between them, and keeps what they use alive.
class WorkQueue {
 public:
  /// The most that one command moves between the host and the device.
  static constexpr std::size_t kStagingBytes = std::size_t{4} << 20;

  struct Use {
    TrackedBuffer* buffer;
    D3D12_RESOURCE_STATES state;
  };

  explicit WorkQueue(ID3D12Device& device);
  WorkQueue(const WorkQueue&) = delete;
  WorkQueue& operator=(const WorkQueue&) = delete;
  /// Waits for the batches that were submitted, and drops the open one.
  ~WorkQueue();

  /// The one list, on which each batch is recorded in turn.
  ID3D12GraphicsCommandList& list() { return *list_; }
  /// Readies the list for one command that uses these buffers so. Bindings do not last from command to command.
  void beginCommand(std::span<const Use> uses);
  /// Keeps an object that the current command uses until it has run.
  void keep(std::shared_ptr<void> object);

  void upload(std::span<const std::byte> from, TrackedBuffer& to, std::size_t offset);
  void download(TrackedBuffer& from, std::size_t offset, std::span<std::byte> to);
  /// Between two buffers.
  void copy(TrackedBuffer& from, std::size_t fromOffset, TrackedBuffer& to, std::size_t toOffset, std::size_t bytes);
  /// Likewise. `conversions` are those of `list()`.
  void convert(const Conversions& conversions, TrackedBuffer& from, TrackedBuffer& to,
               std::span<const compute::MatrixConversion> matrices);
  void submit();
  void finish();

 private:
  struct Batch {
    std::uint64_t number = 0;  ///< What the fence reaches when it has run.
    Ref<ID3D12CommandAllocator> allocator;
    Ref<ID3D12Resource> staging;
    std::byte* staged = nullptr;
    std::size_t stagedBytes = 0;
    int commands = 0;
    std::vector<std::shared_ptr<void>> kept;
  };

  void open();
  void waitFor(std::uint64_t number);

  ID3D12Device& device_;
  Ref<ID3D12CommandQueue> queue_;
  Ref<ID3D12Fence> fence_;
  Ref<ID3D12Resource> readback_;
  std::array<Batch, 3> batches_;  ///< One is recorded while two are in flight.
  Ref<ID3D12GraphicsCommandList> list_;
  Batch* open_ = nullptr;
  std::uint64_t opened_ = 0;     ///< The number of the last batch that was opened,
  std::uint64_t submitted_ = 0;  ///< and of the last that the fence will reach.
};

}  // namespace minidxnn::d3d12
