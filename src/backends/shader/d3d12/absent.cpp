// Takes the place of this folder in a build without Direct3D 12.

#include "backends/shader/d3d12/d3d12_api.hpp"

namespace minidxnn::compute {

Api d3d12Api() {
  return {[] {
    return std::vector<Adapter>{
        {.whyUnusable = "it was left out of this build; build again with MINIDXNN_BUILD_D3D12 on, and outside Windows "
                        "with DirectX-Headers installed"}};
  }};
}

}  // namespace minidxnn::compute
