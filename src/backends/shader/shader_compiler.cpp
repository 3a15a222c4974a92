#include "backends/shader/shader_compiler.hpp"

#include <fmt/core.h>

#include <cstring>

#include "backends/shader/compilation.hpp"
#include "minidxnn/error.hpp"
#include "minidxnn/spirv.hpp"
#include "support/process.hpp"

namespace minidxnn::compute {
namespace {

std::string withExtensions(const std::string& spirV) {
  std::vector<std::uint32_t> words(spirV.size() / sizeof(std::uint32_t));
  std::memcpy(words.data(), spirV.data(), words.size() * sizeof(std::uint32_t));
  declareSpirvExtensions(words);
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::uint32_t)};
}

}  // namespace

std::string whyNoCompiler() {
  try {
    if (versionOf({dxcProgram()})) return {};
  } catch (const DeviceError& error) {
    return error.what();
  }
  return fmt::format("its shaders need DXC, but {}; install it, or set the DXC variable to its path",
                     whyDxcDidNotStart());
}

std::vector<std::string> pathOptions(MatrixPath path, Target target, const Features& features) {
  const bool spirV = target == Target::SpirV;
  std::vector<std::string> options{fmt::format("-DMINIDXNN_USE_SOFTWARE_LINALG_IMPL={:d}", path == MatrixPath::Plain)};
  if (path == MatrixPath::Thread && spirV) options.emplace_back("-DMINIDXNN_USE_COOPERATIVE_VECTOR=1");
  if (path == MatrixPath::Wave) {
    options.push_back(fmt::format("-DMINIDXNN_WAVE_SIZE={}", features.wave.lanes));
    options.push_back(fmt::format("-DMINIDXNN_WAVE_TILE_SIZE={}", features.wave.tile));
    if (spirV && features.wave.conversions) options.emplace_back("-DMINIDXNN_USE_MATRIX_CONVERSIONS=1");
  }
  return options;
}

std::string compile(const Shader& shader, Target target, const Features& features) {
  if (const std::string reason = whyNoCompiler(); !reason.empty()) throw DeviceError(reason);
  const bool usesMatrices = shader.path != MatrixPath::Plain;
  std::vector<std::string> options = pathOptions(shader.path, target, features);
  options.insert(options.end(), {"-HV", "2021", "-enable-16bit-types", "-E", "main", "-T",
                                 target == Target::Dxil && usesMatrices ? "cs_6_10" : "cs_6_2"});
  if (target == Target::Dxil && usesMatrices) {
    for (const std::string& option : dxcHeaderOptions()) options.push_back(option);
  }
  if (target == Target::SpirV) {
    options.insert(options.end(),
                   {"-spirv", "-fspv-target-env=vulkan1.3", "-fvk-u-shift", std::to_string(kMaxBuffers), "0"});
    if (usesMatrices) options.emplace_back("-fspv-use-vulkan-memory-model");
  }
  const bool lacksExtensions =
      target == Target::SpirV && usesMatrices && (shader.path == MatrixPath::Thread || features.wave.conversions);
  if (lacksExtensions) options.emplace_back("-Vd");
  std::string code = Compilation{{dxcProgram()}, std::move(options), "-Fo", shader.source, "main.hlsl"}.run();
  if (lacksExtensions) code = withExtensions(code);
  return code;
}

}  // namespace minidxnn::compute
