#pragma once

// What a physical device offers, and which of that to turn on.

#include <vector>

#include "backends/shader/compute.hpp"
#include "backends/shader/vulkan/loader.hpp"

namespace minidxnn::vulkan {

struct Adapter : compute::Adapter {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  VkPhysicalDeviceType type = VK_PHYSICAL_DEVICE_TYPE_OTHER;
  std::uint32_t queueFamily = 0;
};

/// Usable ones first, and among them discrete GPUs. Throws DeviceError if there are none at all.
std::vector<Adapter> findAdapters();

/// Opens it with every feature that a shader of the library may use. The caller destroys the result.
VkDevice createDevice(const Adapter& adapter);

}  // namespace minidxnn::vulkan
