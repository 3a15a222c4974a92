#pragma once

// The kernels are real files in kernels/. What the host writes for them is constants, and one line of assembly for each
// size of wgmma in use, whose operand lists C++ cannot spell generically.

#include <map>
#include <string>
#include <tuple>

#include "backends/cuda/kernel_plan.hpp"

namespace minidxnn::cuda {

struct KernelSource {
  std::string file;                              ///< In kernels/.
  std::map<std::string, std::string> generated;  ///< Headers that it includes, by name.

  bool exactDivision = false;  ///< Otherwise it may be two units in the last place out.

  bool operator<(const KernelSource& other) const {
    return std::tie(file, generated, exactDivision) < std::tie(other.file, other.generated, other.exactDivision);
  }
};

KernelSource passSource(const ModelLayout& model, const PackedLayout& packed, const PassKind& kind,
                        const KernelPlan& plan);
KernelSource ceilingsSource(bool wgmma);
KernelSource tiledTrainingSource(bool wgmma);
inline KernelSource parametersSource() { return {"parameters.cu", {}}; }
inline KernelSource drawTexelsSource() { return {"draw_texels.cu", {}, true}; }
inline KernelSource decodeTiledSource(bool isInteger) {
  return {"decode_tiled.cu",
          {{"decoded_profile.cuh", std::string("constexpr bool kIsInteger = ") + (isInteger ? "true;" : "false;")}}};
}

}  // namespace minidxnn::cuda
