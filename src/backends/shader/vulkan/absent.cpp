// Takes the place of this folder in a build without Vulkan's headers.

#include "backends/shader/vulkan/vulkan_api.hpp"

namespace minidxnn::compute {

Api vulkanApi() {
  return {[] {
    return std::vector<Adapter>{
        {.whyUnusable = "it was left out of this build; build again with MINIDXNN_BUILD_VULKAN on, and with VULKAN_SDK "
                        "naming Vulkan's headers, 1.3.216 or later"}};
  }};
}

}  // namespace minidxnn::compute
