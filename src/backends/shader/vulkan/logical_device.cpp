#include "backends/shader/vulkan/logical_device.hpp"

#include <fmt/core.h>

#include "minidxnn/error.hpp"

namespace minidxnn::vulkan {
namespace {

/// Drivers list the types fastest first.
std::uint32_t memoryTypeOf(VkPhysicalDevice device, std::uint32_t allowedTypes, VkMemoryPropertyFlags needed,
                           VkMemoryPropertyFlags preferred) {
  VkPhysicalDeviceMemoryProperties memory;
  instance().vkGetPhysicalDeviceMemoryProperties(device, &memory);
  for (const VkMemoryPropertyFlags wanted : {needed | preferred, needed}) {
    for (std::uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
      if ((allowedTypes >> type & 1U) != 0 && (memory.memoryTypes[type].propertyFlags & wanted) == wanted) return type;
    }
  }
  throw DeviceError("the Vulkan driver has no type of memory for a buffer");
}

}  // namespace

LogicalDevice::LogicalDevice(Adapter opened) : adapter(std::move(opened)), handle(createDevice(adapter)) {
#define MINIDXNN_VULKAN_LOAD(name) \
  vk##name = reinterpret_cast<PFN_vk##name>(instance().vkGetDeviceProcAddr(handle, "vk" #name));
  MINIDXNN_VULKAN_DEVICE_FUNCTIONS(MINIDXNN_VULKAN_LOAD)
#undef MINIDXNN_VULKAN_LOAD
}

Allocation LogicalDevice::allocate(std::size_t bytes, VkBufferUsageFlags usage, VkMemoryPropertyFlags needed,
                                   VkMemoryPropertyFlags preferred) const {
  const std::string action = fmt::format("allocate {} bytes", bytes);
  Allocation made;
  made.buffer = make(vkCreateBuffer, vkDestroyBuffer,
                     {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                      .size = bytes,
                      .usage = usage | VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT},
                     action);
  VkMemoryRequirements requirements;
  vkGetBufferMemoryRequirements(handle, made.buffer.get(), &requirements);
  const VkMemoryAllocateFlagsInfo addressable{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                              .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  made.memory = make(vkAllocateMemory, vkFreeMemory,
                     {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                      .pNext = (usage & VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT) != 0 ? &addressable : nullptr,
                      .allocationSize = requirements.size,
                      .memoryTypeIndex = memoryTypeOf(adapter.handle, requirements.memoryTypeBits, needed, preferred)},
                     action);
  check(vkBindBufferMemory(handle, made.buffer.get(), made.memory.get(), 0), action);
  return made;
}

Allocation LogicalDevice::allocateForShaders(std::size_t bytes) const {
  Allocation made = allocate(bytes, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT, 0,
                             VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                       .buffer = made.buffer.get()};
  made.address = vkGetBufferDeviceAddress(handle, &info);
  return made;
}

Allocation LogicalDevice::allocateForStaging(std::size_t bytes) const {
  Allocation made = allocate(bytes, 0, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
                             VK_MEMORY_PROPERTY_HOST_CACHED_BIT);
  void* mapped = nullptr;
  check(vkMapMemory(handle, made.memory.get(), 0, VK_WHOLE_SIZE, 0, &mapped), "map a staging buffer");
  made.mapped = static_cast<std::byte*>(mapped);
  return made;
}

}  // namespace minidxnn::vulkan
