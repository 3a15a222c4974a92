#pragma once

// The system's Vulkan loader, found at run time, and the one instance that this library makes.

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "backends/shader/vulkan/extensions.hpp"

namespace minidxnn::vulkan {

// A function of an extension that is absent is null.
#define MINIDXNN_VULKAN_INSTANCE_FUNCTIONS(X)        \
  X(CreateDevice)                                    \
  X(EnumerateDeviceExtensionProperties)              \
  X(EnumeratePhysicalDevices)                        \
  X(GetDeviceProcAddr)                               \
  X(GetPhysicalDeviceCooperativeMatrixPropertiesKHR) \
  X(GetPhysicalDeviceCooperativeVectorPropertiesNV)  \
  X(GetPhysicalDeviceFeatures2)                      \
  X(GetPhysicalDeviceMemoryProperties)               \
  X(GetPhysicalDeviceProperties)                     \
  X(GetPhysicalDeviceProperties2)                    \
  X(GetPhysicalDeviceQueueFamilyProperties)

#define MINIDXNN_VULKAN_DECLARE(name) PFN_vk##name vk##name = nullptr;

struct Instance {
  VkInstance handle = VK_NULL_HANDLE;
  MINIDXNN_VULKAN_INSTANCE_FUNCTIONS(MINIDXNN_VULKAN_DECLARE)
};

/// Made on the first call, and never destroyed: drivers do not survive that. Throws DeviceError.
const Instance& instance();

/// Throws DeviceError, with the remedy, if `result` is an error. `action` completes "Vulkan could not".
void check(VkResult result, std::string_view action);

/// The list that `function(owners..., &count, items)` gives, when asked first for its length.
template <typename Item, typename Function, typename... Owners>
std::vector<Item> enumerate(const Item& blank, Function function, Owners... owners) {
  std::uint32_t count = 0;
  function(owners..., &count, nullptr);
  std::vector<Item> items(count, blank);
  if (count > 0) function(owners..., &count, items.data());
  items.resize(count);
  return items;
}

bool offers(std::span<const VkExtensionProperties> extensions, std::string_view name);

/// Puts `extension` in the chain of structures that starts at `head`.
template <typename Head, typename Extension>
void chain(Head& head, Extension& extension) {
  extension.pNext = const_cast<void*>(static_cast<const void*>(head.pNext));
  head.pNext = &extension;
}

}  // namespace minidxnn::vulkan
