#include "backends/shader/vulkan/adapter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "minidxnn/error.hpp"

namespace minidxnn::vulkan {
namespace {

constexpr VkComponentTypeKHR kHalf = VK_COMPONENT_TYPE_FLOAT16_KHR;
constexpr VkComponentTypeKHR kFloat = VK_COMPONENT_TYPE_FLOAT32_KHR;

/// A Vulkan 1.3 device's features and properties. Those of an extension that it lacks stay zero. The features are
/// chained as vkCreateDevice takes them.
struct Capabilities {
  explicit Capabilities(VkPhysicalDevice device) {
    const auto offered = enumerate(VkExtensionProperties{}, instance().vkEnumerateDeviceExtensionProperties, device,
                                   static_cast<const char*>(nullptr));
    const auto use = [&](const char* name) {
      const bool found = std::ranges::any_of(
          offered, [&](const VkExtensionProperties& each) { return std::string_view(each.extensionName) == name; });
      if (found) extensions.push_back(name);
      return found;
    };

    chain(features, features11);
    chain(features, features12);
    chain(features, features13);
    chain(properties, properties11);
    chain(properties, properties12);
    chain(properties, properties13);
    pushDescriptors = use(VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME);
    if (use(VK_EXT_SHADER_REPLICATED_COMPOSITES_EXTENSION_NAME)) chain(features, composites);
    if (use(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME)) {
      chain(features, matrices);
      if (use(VK_NV_COOPERATIVE_MATRIX_2_EXTENSION_NAME)) chain(features, matrices2);
    }
    if (use(VK_NV_COOPERATIVE_VECTOR_EXTENSION_NAME)) {
      chain(features, vectors);
      chain(properties, vectorProperties);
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
                  .maintenance4 = features13.maintenance4};
    matrices.cooperativeMatrixRobustBufferAccess = VK_FALSE;
  }

  std::vector<const char*> extensions;
  bool pushDescriptors = false;

  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features features11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features features12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceVulkan13Features features13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceShaderReplicatedCompositesFeaturesEXT composites{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_REPLICATED_COMPOSITES_FEATURES_EXT};
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrices{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
  VkPhysicalDeviceCooperativeMatrix2FeaturesNV matrices2{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV};
  VkPhysicalDeviceCooperativeVectorFeaturesNV vectors{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_VECTOR_FEATURES_NV};

  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceVulkan11Properties properties11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES};
  VkPhysicalDeviceVulkan12Properties properties12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceVulkan13Properties properties13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  VkPhysicalDeviceCooperativeVectorPropertiesNV vectorProperties{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_VECTOR_PROPERTIES_NV};
};

/// The first thing that every path needs and the device lacks; null if there is none.
const char* missingBasic(const Capabilities& has) {
  if (!has.features12.shaderFloat16) return "shaderFloat16";
  if (!has.features.features.shaderInt16) return "shaderInt16";
  if (!has.features.features.shaderInt64) return "shaderInt64";
  if ((has.properties11.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT) == 0) {
    return "subgroup arithmetic";
  }
  if (has.properties.properties.limits.maxPerStageDescriptorStorageBuffers < 2 * compute::kMaxBuffers) {
    return "room for 16 storage buffers";
  }
  return has.pushDescriptors ? nullptr : VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME;
}

compute::Features::Thread threadFeatures(VkPhysicalDevice device, const Capabilities& has) {
  const VkPhysicalDeviceCooperativeVectorPropertiesNV& limits = has.vectorProperties;
  if (!has.vectors.cooperativeVector || (limits.cooperativeVectorSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) == 0) {
    return {.whyNot = "the driver lacks VK_NV_cooperative_vector, which NVIDIA's has from version 572"};
  }
  compute::Features::Thread thread;
  bool transposes = false;
  for (const auto& types :
       enumerate(VkCooperativeVectorPropertiesNV{VK_STRUCTURE_TYPE_COOPERATIVE_VECTOR_PROPERTIES_NV},
                 instance().vkGetPhysicalDeviceCooperativeVectorPropertiesNV, device)) {
    if (types.inputType == kHalf && types.inputInterpretation == kHalf && types.matrixInterpretation == kHalf &&
        types.biasInterpretation == kHalf && types.resultType == kHalf) {
      thread.inference = true;
      transposes = transposes || types.transpose;
    }
  }
  if (!thread.inference) return {.whyNot = "the driver's cooperative vectors do not multiply in fp16"};
  thread.training =
      transposes && has.vectors.cooperativeVectorTraining && limits.cooperativeVectorTrainingFloat16Accumulation;
  thread.floatGradients = thread.training && limits.cooperativeVectorTrainingFloat32Accumulation;
  if (!thread.training) thread.whyNot = "the driver lacks cooperativeVectorTraining, or transposed matrices";
  return thread;
}

compute::Features::Wave waveFeatures(VkPhysicalDevice device, const Capabilities& has) {
  if (!has.matrices.cooperativeMatrix) return {.whyNot = "the driver lacks VK_KHR_cooperative_matrix"};
  if ((has.properties13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) == 0) {
    return {.whyNot = "the driver cannot fix the size of a compute shader's subgroups"};
  }
  const auto shapes = enumerate(VkCooperativeMatrixPropertiesKHR{VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR},
                                instance().vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR, device);
  const auto multiplies = [&](std::uint32_t side, VkComponentTypeKHR sum) {
    return std::ranges::any_of(shapes, [&](const VkCooperativeMatrixPropertiesKHR& each) {
      return each.MSize == side && each.NSize == side && each.KSize == side && each.AType == kHalf &&
             each.BType == kHalf && each.CType == sum && each.ResultType == sum && !each.saturatingAccumulation &&
             each.scope == VK_SCOPE_SUBGROUP_KHR;
    });
  };
  // Where there is a choice, 32 lanes need half the groupshared memory of 64.
  const std::uint32_t lanes = std::clamp(32U, has.properties13.minSubgroupSize, has.properties13.maxSubgroupSize);
  for (const std::uint32_t tile : {16U, 8U, 32U}) {
    if (lanes % tile == 0 && multiplies(tile, kHalf) && multiplies(tile, kFloat)) {
      return {.lanes = lanes, .tile = tile, .conversions = has.matrices2.cooperativeMatrixConversions != 0};
    }
  }
  return {.whyNot = "the driver has no square fp16 cooperative matrices with both fp16 and fp32 sums"};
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
  if (const char* missing = missingBasic(has)) return lacking(missing);

  const auto families =
      enumerate(VkQueueFamilyProperties{}, instance().vkGetPhysicalDeviceQueueFamilyProperties, device);
  const auto family = std::ranges::find_if(
      families, [](const VkQueueFamilyProperties& each) { return (each.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0; });
  if (family == families.end()) return lacking("a compute queue");
  adapter.queueFamily = static_cast<std::uint32_t>(family - families.begin());

  adapter.features = {.description = fmt::format("{}, {} {}", +basics.deviceName, +has.properties12.driverName,
                                                 +has.properties12.driverInfo),
                      .software = basics.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU,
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
