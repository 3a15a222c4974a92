#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "backends/shader/vulkan/logical_device.hpp"

namespace minidxnn::vulkan {

/// Commands that run in order. They are submitted in batches, and the host fills one batch while others run.
class Queue {
 public:
  explicit Queue(const LogicalDevice& device);
  ~Queue() { device_.vkDeviceWaitIdle(device_.handle); }

  /// Where to record one command, which will see all that the earlier ones wrote.
  VkCommandBuffer nextCommand();

  void copy(VkBuffer from, std::size_t fromOffset, VkBuffer to, std::size_t toOffset, std::size_t bytes);
  void upload(std::span<const std::byte> from, VkBuffer to, std::size_t offset);
  void download(VkBuffer from, std::size_t offset, std::span<std::byte> to);
  std::function<std::vector<std::byte>()> downloadLater(VkBuffer from, std::size_t bytes);

  void submit();
  void finish();
  /// For destructors. A failure lasts, so the next call reports it.
  void finishQuietly() noexcept;

 private:
  struct Batch {
    Owned<VkCommandPool> pool;
    Owned<VkFence> fence;
    Allocation staging;
    VkCommandBuffer commands = VK_NULL_HANDLE;
    int commandCount = 0;
    std::size_t stagedBytes = 0;
    bool running = false;
    std::shared_ptr<std::vector<std::byte>> arrival;  ///< Gets the staging from `arrivalAt` on, once it has run.
    std::size_t arrivalAt = 0;
  };

  /// The batch being filled, with room for one more command and for this much staging.
  Batch& batchWithRoom(std::size_t bytes);
  void barrier(VkCommandBuffer commands, VkPipelineStageFlags2 laterStages) const;
  void await(Batch& batch);
  void require(VkResult result, std::string_view action);

  const LogicalDevice& device_;
  VkQueue queue_ = VK_NULL_HANDLE;
  VkPipelineStageFlags2 stages_;  ///< Of every command that may be recorded.
  std::array<Batch, 3> batches_;
  std::size_t current_ = 0;
  VkResult failure_ = VK_SUCCESS;
};

}  // namespace minidxnn::vulkan
