#pragma once

// An open VkDevice, and owners for what is made from it.

#include <cstddef>
#include <utility>

#include "backends/shader/vulkan/adapter.hpp"

namespace minidxnn::vulkan {

#define MINIDXNN_VULKAN_DEVICE_FUNCTIONS(X) \
  X(AllocateCommandBuffers)                 \
  X(AllocateMemory)                         \
  X(BeginCommandBuffer)                     \
  X(BindBufferMemory)                       \
  X(CmdBindPipeline)                        \
  X(CmdConvertCooperativeVectorMatrixNV)    \
  X(CmdCopyBuffer)                          \
  X(CmdDispatch)                            \
  X(CmdPipelineBarrier2)                    \
  X(CmdPushConstants)                       \
  X(CmdPushDescriptorSetKHR)                \
  X(ConvertCooperativeVectorMatrixNV)       \
  X(CreateBuffer)                           \
  X(CreateCommandPool)                      \
  X(CreateComputePipelines)                 \
  X(CreateDescriptorSetLayout)              \
  X(CreateFence)                            \
  X(CreatePipelineLayout)                   \
  X(CreateShaderModule)                     \
  X(DestroyBuffer)                          \
  X(DestroyCommandPool)                     \
  X(DestroyDescriptorSetLayout)             \
  X(DestroyDevice)                          \
  X(DestroyFence)                           \
  X(DestroyPipeline)                        \
  X(DestroyPipelineLayout)                  \
  X(DestroyShaderModule)                    \
  X(DeviceWaitIdle)                         \
  X(EndCommandBuffer)                       \
  X(FreeMemory)                             \
  X(GetBufferDeviceAddress)                 \
  X(GetBufferMemoryRequirements)            \
  X(GetDeviceQueue)                         \
  X(MapMemory)                              \
  X(QueueSubmit)                            \
  X(ResetCommandPool)                       \
  X(ResetFences)                            \
  X(WaitForFences)

/// A handle, destroyed at the end of the scope.
template <typename Handle>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, Handle, const VkAllocationCallbacks*);

  Owned() = default;
  Owned(VkDevice device, Handle handle, Destroy destroy) : device_(device), handle_(handle), destroy_(destroy) {}
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Owned() {
    if (destroy_ != nullptr) destroy_(device_, handle_, nullptr);
  }

  const Handle& get() const { return handle_; }

 private:
  VkDevice device_ = VK_NULL_HANDLE;
  Handle handle_ = VK_NULL_HANDLE;
  Destroy destroy_ = nullptr;
};

/// A buffer with memory of its own.
struct Allocation {
  Owned<VkDeviceMemory> memory;
  Owned<VkBuffer> buffer;
  VkDeviceAddress address = 0;  ///< Of a shader's buffer.
  std::byte* mapped = nullptr;  ///< Of a staging buffer.
};

class LogicalDevice {
 public:
  explicit LogicalDevice(Adapter opened);
  LogicalDevice(const LogicalDevice&) = delete;
  LogicalDevice& operator=(const LogicalDevice&) = delete;
  ~LogicalDevice() { vkDestroyDevice(handle, nullptr); }

  /// Calls one of the vkCreate functions. `action` is for check().
  template <typename Info, typename Handle>
  Owned<Handle> make(VkResult(VKAPI_PTR* create)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                     typename Owned<Handle>::Destroy destroy, const Info& info, std::string_view action) const {
    Handle made = VK_NULL_HANDLE;
    check(create(handle, &info, nullptr, &made), action);
    return {handle, made, destroy};
  }

  Allocation allocateForShaders(std::size_t bytes) const;
  /// Coherent, so the host need not flush it.
  Allocation allocateForStaging(std::size_t bytes) const;

  Adapter adapter;
  VkDevice handle;
  MINIDXNN_VULKAN_DEVICE_FUNCTIONS(MINIDXNN_VULKAN_DECLARE)

 private:
  Allocation allocate(std::size_t bytes, VkBufferUsageFlags usage, VkMemoryPropertyFlags needed,
                      VkMemoryPropertyFlags preferred) const;
};

}  // namespace minidxnn::vulkan
