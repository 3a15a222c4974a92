#pragma once

// From what a driver reports to whether it is usable, and the matrix paths that it gets. It calls no driver, so tests
// can report for any GPU.

#include <span>

#include "backends/shader/compute.hpp"
#include "backends/shader/vulkan/extensions.hpp"

namespace minidxnn::vulkan {

struct Basics {
  VkPhysicalDeviceFeatures features;
  VkPhysicalDeviceVulkan12Features features12;
  VkPhysicalDeviceVulkan13Features features13;
  VkPhysicalDeviceLimits limits;
  VkSubgroupFeatureFlags subgroupOperations;
  bool pushDescriptors;
};

/// The first thing that the kernels need and the device lacks; null if there is none. A driver need not refuse a kernel
/// that asks for too much, so this is the only guard.
const char* missingBasic(const Basics& has);

compute::Features::Thread chooseThreadPath(const VectorFeatures& features, const VectorLimits& limits,
                                           std::span<const VectorProduct> products);

/// A subgroup may be given from `fewestLanes` to `mostLanes`. `conversions` are those of VK_NV_cooperative_matrix2.
compute::Features::Wave chooseWavePath(std::span<const MatrixProduct> products, std::uint32_t fewestLanes,
                                       std::uint32_t mostLanes, std::uint32_t groupsharedBytes, bool conversions);

}  // namespace minidxnn::vulkan
