#include "backends/shader/vulkan/loader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>

#include "minidxnn/error.hpp"
#include "support/shared_library.hpp"

namespace minidxnn::vulkan {
namespace {

Instance createInstance() {
  const SharedLibrary loader(std::array<std::string, 3>{"libvulkan.so.1", "vulkan-1.dll", "libvulkan.1.dylib"});
  if (!loader)
    throw DeviceError("the Vulkan loader was not found; install your GPU's driver (and libvulkan1 on Linux)");
  PFN_vkGetInstanceProcAddr addressOf = nullptr;
  loader.bind(addressOf, "vkGetInstanceProcAddr");

  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "minidxnn", .apiVersion = VK_API_VERSION_1_3};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  // Without this the loader hides drivers such as MoltenVK.
  const char* const portability = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
  const auto listExtensions = reinterpret_cast<PFN_vkEnumerateInstanceExtensionProperties>(
      addressOf(VK_NULL_HANDLE, "vkEnumerateInstanceExtensionProperties"));
  if (offers(enumerate(VkExtensionProperties{}, listExtensions, static_cast<const char*>(nullptr)), portability)) {
    info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    info.enabledExtensionCount = 1;
    info.ppEnabledExtensionNames = &portability;
  }
  Instance made;
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(addressOf(VK_NULL_HANDLE, "vkCreateInstance"));
  check(create(&info, nullptr, &made.handle), "start");
#define MINIDXNN_VULKAN_LOAD(name) made.vk##name = reinterpret_cast<PFN_vk##name>(addressOf(made.handle, "vk" #name));
  MINIDXNN_VULKAN_INSTANCE_FUNCTIONS(MINIDXNN_VULKAN_LOAD)
#undef MINIDXNN_VULKAN_LOAD
  return made;
}

std::string explain(VkResult result) {
  switch (result) {
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
      return "the GPU is out of memory; use a smaller batch or model, or close other programs";
    case VK_ERROR_OUT_OF_HOST_MEMORY: return "the host is out of memory";
    case VK_ERROR_DEVICE_LOST:
      return "the device was lost, as happens when work outlasts the system's time limit or the driver fails; open it "
             "again, and try a smaller batch or a newer driver";
    case VK_ERROR_INCOMPATIBLE_DRIVER: return "no driver for Vulkan 1.3 was found; install or update your GPU's driver";
    default: return fmt::format("the driver returned VkResult {}", static_cast<int>(result));
  }
}

}  // namespace

const Instance& instance() {
  static const Instance kInstance = createInstance();
  return kInstance;
}

bool offers(std::span<const VkExtensionProperties> extensions, std::string_view name) {
  return std::ranges::any_of(extensions, [&](const VkExtensionProperties& each) { return each.extensionName == name; });
}

void check(VkResult result, std::string_view action) {
  if (result < 0) throw DeviceError(fmt::format("Vulkan could not {}: {}", action, explain(result)));
}

}  // namespace minidxnn::vulkan
