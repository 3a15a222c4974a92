#include "backends/shader/built_in.hpp"

#include <fmt/core.h>

#include <map>
#include <string>

namespace minidxnn::compute {

/// By the names of their files. The build writes this function.
const std::map<std::string, std::string_view>& builtInKernels();

std::string_view builtInKernel(std::string_view name, MatrixPath path, Target target, const Features& features) {
  if (path == MatrixPath::Thread) return {};
  const auto [m, n, k] = features.wave.matrix;
  const std::string shape =
      path == MatrixPath::Wave ? fmt::format("-{}-{}-{}-{}-{}", features.wave.lanes, features.wave.tile, m, n, k) : "";
  const auto found =
      builtInKernels().find(fmt::format("{}{}.{}", name, shape, target == Target::SpirV ? "spv" : "dxil"));
  return found == builtInKernels().end() ? std::string_view() : found->second;
}

bool hasBuiltInKernels(Target target) { return !builtInKernel("tiled_network", MatrixPath::Plain, target, {}).empty(); }

}  // namespace minidxnn::compute
