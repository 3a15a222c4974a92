#include "backends/shader/vulkan/adapter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "backends/shader/vulkan/selection.hpp"
#include "minidxnn/error.hpp"

namespace minidxnn::vulkan {
namespace {

/// A Vulkan 1.3 device's features and properties. Those of an extension that it lacks stay zero. The features are
/// chained as vkCreateDevice takes them.
struct Capabilities {
  explicit Capabilities(VkPhysicalDevice device) {
    const auto offered = enumerate(VkExtensionProperties{}, instance().vkEnumerateDeviceExtensionProperties, device,
                                   static_cast<const char*>(nullptr));
    const auto use = [&](const char* name) {
      const bool found = offers(offered, name);
      if (found) extensions.push_back(name);
      return found;
    };

    const char* const portable = std::getenv("MINIDXNN_VULKAN_PORTABLE");
    const bool vendors = portable == nullptr || std::string_view(portable) != "1";

    chain(features, features11);
    chain(features, features12);
    chain(features, features13);
    chain(properties, properties11);
    chain(properties, properties12);
    chain(properties, properties13);
    use(kPortabilityExtension);  // A device that offers it, as MoltenVK does, must be opened with it.
    pushDescriptors = use(VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME);
    if (use(kCompositesExtension)) chain(features, composites);
    if (use(kMatrixExtension)) {
      chain(features, matrices);
      if (vendors && use(kMatrix2Extension)) chain(features, matrices2);
    }
    if (vendors && use(kVectorExtension)) {
      chain(features, vectors);
      chain(properties, vectorLimits);
    }
    instance().vkGetPhysicalDeviceFeatures2(device, &features);
    instance().vkGetPhysicalDeviceProperties2(device, &properties);
  }
  Capabilities(const Capabilities&) = delete;
  Capabilities& operator=(const Capabilities&) = delete;

  /// Clears the features that no shader needs, some of which (bounds checks, capture and replay) cost time.
  void keepWhatIsUsed() {
    const VkPhysicalDeviceFeatures core = features.features;
    features.features = {.shaderInt64 = core.shaderInt64, .shaderInt16 = core.shaderInt16};
    features11 = {.sType = features11.sType,
                  .pNext = features11.pNext,
                  .storageBuffer16BitAccess = features11.storageBuffer16BitAccess,
                  .uniformAndStorageBuffer16BitAccess = features11.uniformAndStorageBuffer16BitAccess,
                  .variablePointersStorageBuffer = features11.variablePointersStorageBuffer,
                  .variablePointers = features11.variablePointers};
    features12 = {.sType = features12.sType,
                  .pNext = features12.pNext,
                  .shaderFloat16 = features12.shaderFloat16,
                  .scalarBlockLayout = features12.scalarBlockLayout,
                  .shaderSubgroupExtendedTypes = features12.shaderSubgroupExtendedTypes,
                  .bufferDeviceAddress = features12.bufferDeviceAddress,
                  .vulkanMemoryModel = features12.vulkanMemoryModel,
                  .vulkanMemoryModelDeviceScope = features12.vulkanMemoryModelDeviceScope};
    features13 = {.sType = features13.sType,
                  .pNext = features13.pNext,
                  .subgroupSizeControl = features13.subgroupSizeControl,
                  .computeFullSubgroups = features13.computeFullSubgroups,
                  .synchronization2 = features13.synchronization2,
                  .shaderIntegerDotProduct = features13.shaderIntegerDotProduct,
                  .maintenance4 = features13.maintenance4};
    matrices.robustAccess = VK_FALSE;
  }

  std::vector<const char*> extensions;
  bool pushDescriptors = false;

  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features features11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features features12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan13Features features13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  CompositeFeatures composites;
  MatrixFeatures matrices;
  Matrix2Features matrices2;
  VectorFeatures vectors;

  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceVulkan11Properties properties11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  VkPhysicalDeviceVulkan12Properties properties12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceVulkan13Properties properties13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  VectorLimits vectorLimits;
};

Basics basicsOf(const Capabilities& has) {
  return {.features = has.features.features,
          .features12 = has.features12,
          .features13 = has.features13,
          .limits = has.properties.properties.limits,
          .subgroupOperations = has.properties11.subgroupSupportedOperations,
          .pushDescriptors = has.pushDescriptors};
}

compute::Features::Thread threadFeatures(VkPhysicalDevice device, const Capabilities& has) {
  std::vector<VectorProduct> products;
  if (has.vectors.vectors) {
    if (!has.composites.replicated) return {.whyNot = fmt::format("the driver lacks {}", kCompositesExtension)};
    products = enumerate(VectorProduct{}, instance().vkGetPhysicalDeviceCooperativeVectorPropertiesNV, device);
  }
  return chooseThreadPath(has.vectors, has.vectorLimits, products);
}

compute::Features::Wave waveFeatures(VkPhysicalDevice device, const Capabilities& has) {
  if (!has.matrices.matrices) return {.whyNot = "the driver lacks VK_KHR_cooperative_matrix"};
  if ((has.properties13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) == 0) {
    return {.whyNot = "the driver cannot fix the size of a compute shader's subgroups"};
  }
  compute::Features::Wave wave =
      chooseWavePath(enumerate(MatrixProduct{}, instance().vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR, device),
                     has.properties13.minSubgroupSize, has.properties13.maxSubgroupSize,
                     has.properties.properties.limits.maxComputeSharedMemorySize, has.matrices2.conversions != 0);
  constexpr std::uint32_t kNvidia = 0x10DE;
  wave.denseTiles = has.properties.properties.vendorID == kNvidia;
  return wave;
}

Adapter describe(VkPhysicalDevice device) {
  VkPhysicalDeviceProperties basics;
  instance().vkGetPhysicalDeviceProperties(device, &basics);
  Adapter adapter;
  adapter.handle = device;
  adapter.type = basics.deviceType;
  const auto lacking = [&](const char* what) {
    adapter.whyUnusable = fmt::format("{} lacks {}; a newer driver may have it", +basics.deviceName, what);
    return adapter;
  };
  if (basics.apiVersion < VK_API_VERSION_1_3) return lacking("Vulkan 1.3");
  const Capabilities has(device);
  if (const char* missing = missingBasic(basicsOf(has))) return lacking(missing);

  const auto families =
      enumerate(VkQueueFamilyProperties{}, instance().vkGetPhysicalDeviceQueueFamilyProperties, device);
  const auto family = std::ranges::find_if(
      families, [](const VkQueueFamilyProperties& each) { return (each.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0; });
  if (family == families.end()) return lacking("a compute queue");
  adapter.queueFamily = static_cast<std::uint32_t>(family - families.begin());

  adapter.features = {.description = fmt::format("{}, {} {}", +basics.deviceName, +has.properties12.driverName,
                                                 +has.properties12.driverInfo),
                      .software = basics.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU,
                      .integrated = basics.deviceType == VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
                      .thread = threadFeatures(device, has),
                      .wave = waveFeatures(device, has),
                      .groupsharedBytes = basics.limits.maxComputeSharedMemorySize,
                      .maxBufferBytes = std::min<std::uint64_t>(basics.limits.maxStorageBufferRange,
                                                                has.properties11.maxMemoryAllocationSize) /
                                        16 * 16};
  return adapter;
}

int rankOf(const Adapter& adapter) {
  if (!adapter.whyUnusable.empty()) return 3;
  if (adapter.type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return 0;
  return adapter.features.software ? 2 : 1;
}

}  // namespace

std::vector<Adapter> findAdapters() {
  std::vector<Adapter> adapters;
  for (VkPhysicalDevice device :
       enumerate(VkPhysicalDevice{}, instance().vkEnumeratePhysicalDevices, instance().handle)) {
    adapters.push_back(describe(device));
  }
  if (adapters.empty()) throw DeviceError("Vulkan has no device; install or update your GPU's driver");
  std::ranges::stable_sort(adapters, {}, rankOf);
  return adapters;
}

VkDevice createDevice(const Adapter& adapter) {
  Capabilities has(adapter.handle);
  has.keepWhatIsUsed();
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = adapter.queueFamily,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &has.features,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<std::uint32_t>(has.extensions.size()),
                                .ppEnabledExtensionNames = has.extensions.data()};
  VkDevice device = VK_NULL_HANDLE;
  check(instance().vkCreateDevice(adapter.handle, &info, nullptr, &device), "open " + adapter.features.description);
  return device;
}

}  // namespace minidxnn::vulkan
