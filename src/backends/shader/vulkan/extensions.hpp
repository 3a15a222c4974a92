#pragma once

// The extensions that are newer than Debian 12's headers, 1.3.239, as the Vulkan registry lays them out. With newer
// headers, tests/compute/vulkan_test.cpp checks them against Khronos's own.

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <cstddef>
#include <cstdint>

namespace minidxnn::vulkan {

inline constexpr const char* kMatrixExtension = "VK_KHR_cooperative_matrix";
inline constexpr const char* kMatrix2Extension = "VK_NV_cooperative_matrix2";
inline constexpr const char* kVectorExtension = "VK_NV_cooperative_vector";
inline constexpr const char* kCompositesExtension = "VK_EXT_shader_replicated_composites";
inline constexpr const char* kPortabilityExtension = "VK_KHR_portability_subset";

enum class Component : std::uint32_t { Float16 = 0, Float32 = 1 };
inline constexpr std::uint32_t kSubgroupScope = 3;
inline constexpr VkPipelineStageFlags2 kConversionStage = std::uint64_t{1} << 44;

/// What each structure of a chain starts with is its type, and then `pNext`.
using StructureType = std::uint32_t;

struct CompositeFeatures {
  StructureType sType = 1000564000;
  void* pNext = nullptr;
  VkBool32 replicated = VK_FALSE;
};

struct MatrixFeatures {
  StructureType sType = 1000506000;
  void* pNext = nullptr;
  VkBool32 matrices = VK_FALSE;
  VkBool32 robustAccess = VK_FALSE;
};

struct Matrix2Features {
  StructureType sType = 1000593000;
  void* pNext = nullptr;
  VkBool32 unusedBefore[3]{};
  VkBool32 conversions = VK_FALSE;
  VkBool32 unusedAfter[3]{};
};

/// A product that the device has: M x K times K x N.
struct MatrixProduct {
  StructureType sType = 1000506001;
  void* pNext = nullptr;
  std::uint32_t m = 0, n = 0, k = 0;
  Component left{}, right{}, addend{}, result{};
  VkBool32 saturates = VK_FALSE;
  std::uint32_t scope = kSubgroupScope;
};

struct VectorFeatures {
  StructureType sType = 1000491000;
  void* pNext = nullptr;
  VkBool32 vectors = VK_FALSE;
  VkBool32 training = VK_FALSE;
};

struct VectorLimits {
  StructureType sType = 1000491001;
  void* pNext = nullptr;
  VkShaderStageFlags stages = 0;
  VkBool32 halfGradients = VK_FALSE;
  VkBool32 floatGradients = VK_FALSE;
  std::uint32_t mostComponents = 0;
};

struct VectorProduct {
  StructureType sType = 1000491002;
  void* pNext = nullptr;
  Component input{}, interpretation{}, matrix{}, bias{}, result{};
  VkBool32 transposes = VK_FALSE;
};

/// The layouts are numbered as minidxnn::MatrixLayout's are.
struct Conversion {
  StructureType sType = 1000491004;
  const void* pNext = nullptr;
  std::size_t fromSize = 0;
  VkDeviceAddress from = 0;
  std::size_t* toSize = nullptr;
  VkDeviceAddress to = 0;
  Component fromType{}, toType{};
  std::uint32_t rows = 0, columns = 0;
  std::uint32_t fromLayout = 0;
  std::size_t fromStride = 0;
  std::uint32_t toLayout = 0;
  std::size_t toStride = 0;
};

// These hide Khronos's declarations, where the headers have them.
using PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR = VkResult(VKAPI_PTR*)(VkPhysicalDevice, std::uint32_t*,
                                                                                   MatrixProduct*);
using PFN_vkGetPhysicalDeviceCooperativeVectorPropertiesNV = VkResult(VKAPI_PTR*)(VkPhysicalDevice, std::uint32_t*,
                                                                                  VectorProduct*);
using PFN_vkConvertCooperativeVectorMatrixNV = VkResult(VKAPI_PTR*)(VkDevice, const Conversion*);
using PFN_vkCmdConvertCooperativeVectorMatrixNV = void(VKAPI_PTR*)(VkCommandBuffer, std::uint32_t, const Conversion*);

}  // namespace minidxnn::vulkan
