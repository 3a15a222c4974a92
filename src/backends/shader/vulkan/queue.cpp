#include "backends/shader/vulkan/queue.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "minidxnn/error.hpp"
#include "support/rounding.hpp"

namespace minidxnn::vulkan {
namespace {

/// Enough to share out the cost of a submission, and few enough that the GPU soon has work.
constexpr int kCommandsPerBatch = 32;
constexpr std::size_t kStagingBytes = 8 << 20;

}  // namespace

Queue::Queue(const LogicalDevice& device)
    : device_(device), stages_(VK_PIPELINE_STAGE_2_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_2_COPY_BIT) {
  if (device.adapter.features.thread.inference) stages_ |= kConversionStage;
  device.vkGetDeviceQueue(device.handle, device.adapter.queueFamily, 0, &queue_);
  for (Batch& batch : batches_) {
    batch.pool = device.make(device.vkCreateCommandPool, device.vkDestroyCommandPool,
                             {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                              .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                              .queueFamilyIndex = device.adapter.queueFamily},
                             "make a command pool");
    batch.fence =
        device.make(device.vkCreateFence, device.vkDestroyFence, {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, "make a fence");
    batch.staging = device.allocateForStaging(kStagingBytes);
    const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandPool = batch.pool.get(),
                                           .commandBufferCount = 1};
    check(device.vkAllocateCommandBuffers(device.handle, &info, &batch.commands), "make a command buffer");
  }
}

void Queue::require(VkResult result, std::string_view action) {
  if (failure_ == VK_SUCCESS && result < 0) failure_ = result;
  check(failure_, action);
}

Queue::Batch& Queue::batchWithRoom(std::size_t bytes) {
  check(failure_, "queue more work");
  const Batch& filled = batches_[current_];
  if (filled.commandCount == kCommandsPerBatch || filled.stagedBytes + bytes > kStagingBytes) submit();
  await(batches_[current_]);
  return batches_[current_];
}

void Queue::barrier(VkCommandBuffer commands, VkPipelineStageFlags2 laterStages) const {
  const VkMemoryBarrier2 memory{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER_2,
                                .srcStageMask = stages_,
                                .srcAccessMask = VK_ACCESS_2_MEMORY_WRITE_BIT,
                                .dstStageMask = laterStages,
                                .dstAccessMask = VK_ACCESS_2_MEMORY_READ_BIT | VK_ACCESS_2_MEMORY_WRITE_BIT};
  const VkDependencyInfo dependency{
      .sType = VK_STRUCTURE_TYPE_DEPENDENCY_INFO, .memoryBarrierCount = 1, .pMemoryBarriers = &memory};
  device_.vkCmdPipelineBarrier2(commands, &dependency);
}

VkCommandBuffer Queue::nextCommand() {
  Batch& batch = batchWithRoom(0);
  if (batch.commandCount == 0) {
    const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                        .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    require(device_.vkResetCommandPool(device_.handle, batch.pool.get(), 0), "record commands");
    require(device_.vkBeginCommandBuffer(batch.commands, &info), "record commands");
  }
  ++batch.commandCount;
  barrier(batch.commands, stages_);
  return batch.commands;
}

void Queue::submit() {
  check(failure_, "submit work");
  Batch& batch = batches_[current_];
  if (batch.commandCount == 0) return;
  require(device_.vkEndCommandBuffer(batch.commands), "record commands");
  const VkSubmitInfo info{
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &batch.commands};
  require(device_.vkQueueSubmit(queue_, 1, &info, batch.fence.get()), "submit work");
  batch.running = true;
  batch.commandCount = 0;
  batch.stagedBytes = 0;
  current_ = (current_ + 1) % batches_.size();
}

void Queue::await(Batch& batch) {
  if (!batch.running) return;
  require(device_.vkWaitForFences(device_.handle, 1, &batch.fence.get(), VK_TRUE, UINT64_MAX), "finish its work");
  require(device_.vkResetFences(device_.handle, 1, &batch.fence.get()), "finish its work");
  batch.running = false;
  if (const auto arrival = std::exchange(batch.arrival, nullptr)) {
    std::memcpy(arrival->data(), batch.staging.mapped + batch.arrivalAt, arrival->size());
  }
}

void Queue::finish() {
  check(failure_, "finish its work");
  submit();
  for (std::size_t age = 0; age < batches_.size(); ++age) await(batches_[(current_ + age) % batches_.size()]);
}

void Queue::finishQuietly() noexcept {
  try {
    finish();
  } catch (const DeviceError&) {
    device_.vkDeviceWaitIdle(device_.handle);
  }
}

void Queue::copy(VkBuffer from, std::size_t fromOffset, VkBuffer to, std::size_t toOffset, std::size_t bytes) {
  const VkBufferCopy region{fromOffset, toOffset, bytes};
  device_.vkCmdCopyBuffer(nextCommand(), from, to, 1, &region);
}

void Queue::upload(std::span<const std::byte> from, VkBuffer to, std::size_t offset) {
  for (std::size_t done = 0; done < from.size(); done += kStagingBytes) {
    const std::size_t bytes = std::min(kStagingBytes, from.size() - done);
    Batch& batch = batchWithRoom(bytes);
    std::memcpy(batch.staging.mapped + batch.stagedBytes, from.data() + done, bytes);
    copy(batch.staging.buffer.get(), batch.stagedBytes, to, offset + done, bytes);
    batch.stagedBytes += roundUp(bytes, 256);
  }
}

void Queue::download(VkBuffer from, std::size_t offset, std::span<std::byte> to) {
  for (std::size_t done = 0; done < to.size(); done += kStagingBytes) {
    const std::size_t bytes = std::min(kStagingBytes, to.size() - done);
    const Batch& batch = batchWithRoom(bytes);
    const std::size_t staged = batch.stagedBytes;
    copy(from, offset + done, batch.staging.buffer.get(), staged, bytes);
    barrier(batch.commands, VK_PIPELINE_STAGE_2_HOST_BIT);
    finish();
    std::memcpy(to.data() + done, batch.staging.mapped + staged, bytes);
  }
}

std::function<std::vector<std::byte>()> Queue::downloadLater(VkBuffer from, std::size_t bytes) {
  Batch& batch = batchWithRoom(bytes);
  const auto arrival = std::make_shared<std::vector<std::byte>>(bytes);
  batch.arrival = arrival;
  batch.arrivalAt = batch.stagedBytes;
  copy(from, 0, batch.staging.buffer.get(), batch.arrivalAt, bytes);
  barrier(batch.commands, VK_PIPELINE_STAGE_2_HOST_BIT);
  submit();
  return [this, &batch, arrival] {
    if (batch.arrival == arrival) await(batch);
    return std::move(*arrival);
  };
}

}  // namespace minidxnn::vulkan
