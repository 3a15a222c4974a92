#include "backends/shader/emulated/emulated_api.hpp"
#include "backends/shader/vulkan/vulkan_api.hpp"

namespace minidxnn::compute {

std::span<const NamedApi> apis() {
  static const NamedApi kApis[]{
      {"vulkan", vulkanApi()},
      {"emulated", emulatedApi()},
  };
  return kApis;
}

}  // namespace minidxnn::compute
