#include "backends/shader/d3d12/d3d12_api.hpp"
#include "backends/shader/emulated/emulated_api.hpp"
#include "backends/shader/vulkan/vulkan_api.hpp"

namespace minidxnn::compute {

std::span<const NamedApi> apis() {
  static const NamedApi kApis[]{
      {"vulkan", vulkanApi()},
      {"d3d12", d3d12Api()},
      {"emulated", emulatedApi()},
  };
  return kApis;
}

}  // namespace minidxnn::compute
