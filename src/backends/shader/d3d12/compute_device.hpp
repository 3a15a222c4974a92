#pragma once

#include <memory>

#include "backends/shader/d3d12/runtime.hpp"

namespace minidxnn::d3d12 {

/// The compute interface on a device that has these features.
std::unique_ptr<compute::Device> createComputeDevice(const Runtime& runtime, Ref<ID3D12Device> device,
                                                     compute::Features features);

}  // namespace minidxnn::d3d12
