#pragma once

#include "backends/shader/compute.hpp"

namespace minidxnn::compute {

/// Vulkan 1.3, through the system's loader.
Api vulkanApi();

}  // namespace minidxnn::compute
