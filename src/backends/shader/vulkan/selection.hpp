#pragma once

// From what a driver reports to the matrix paths that it gets. It calls no driver, so tests can report for any GPU.

#include <span>

#include "backends/shader/compute.hpp"
#include "backends/shader/vulkan/extensions.hpp"

namespace minidxnn::vulkan {

compute::Features::Thread chooseThreadPath(const VectorFeatures& features, const VectorLimits& limits,
                                           std::span<const VectorProduct> products);

/// A subgroup may be given from `fewestLanes` to `mostLanes`. `conversions` are those of VK_NV_cooperative_matrix2.
compute::Features::Wave chooseWavePath(std::span<const MatrixProduct> products, std::uint32_t fewestLanes,
                                       std::uint32_t mostLanes, bool conversions);

}  // namespace minidxnn::vulkan
