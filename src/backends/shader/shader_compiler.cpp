#include "backends/shader/shader_compiler.hpp"

#include <fmt/core.h>

#include <cstring>

#include "backends/shader/built_in.hpp"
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

/// The first line of DXC's messages about a kernel of next to nothing; empty if it compiles.
std::string trialFault(MatrixPath path, Target target) {
  const bool linAlg = target == Target::Dxil && path != MatrixPath::Plain;
  const std::string source = linAlg ? "#include <dx/linalg.h>\n" : "";
  try {
    compile({source + "[numthreads(1, 1, 1)] void main() {}\n", path, 1}, target, {});
    return {};
  } catch (const DeviceError& error) {
    std::string_view log = error.what();
    log.remove_prefix(log.find('\n') + 1);
    return std::string(log.empty() ? error.what() : log.substr(0, log.find('\n')));
  }
}

}  // namespace

std::string whyNoKernels(Target target) { return hasBuiltInKernels(target) ? "" : whyNoCompiler(target); }

std::string whyNoCompiler(Target target) {
  if (std::string reason = whyNoCompiler(); !reason.empty()) return reason;
  const std::string fault = trialFault(MatrixPath::Plain, target);
  if (fault.empty()) return {};
  return fmt::format("'{}' cannot compile {} ({}); set the DXC variable to a DXC from its releases or the Vulkan SDK",
                     dxcProgram(), target == Target::SpirV ? "to SPIR-V" : "to DXIL", fault);
}

void keepCompilablePaths(Features& features, Target target) {
  features.whyNoCompiler = whyNoCompiler(target);
  if (!features.thread.inference && features.wave.lanes == 0) return;
  std::string reason = features.whyNoCompiler;
  if (reason.empty()) {
    const std::string fault = trialFault(MatrixPath::Wave, target);
    if (fault.empty()) return;
    reason = fmt::format("'{}' is too old for it ({}); set the DXC variable to {}", dxcProgram(), fault,
                         target == Target::SpirV ? "a newer one" : "the 1.10 preview or later");
  }
  if (features.thread.inference) features.thread = {.whyNot = reason};
  if (features.wave.lanes > 0 && builtInKernel("tiled_network", MatrixPath::Wave, target, features).empty()) {
    features.wave = {.whyNot = reason};
  }
}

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
    if (const auto [m, n, k] = features.wave.matrix; m != 0) {
      options.push_back(fmt::format("-DMINIDXNN_WAVE_MATRIX_M={}", m));
      options.push_back(fmt::format("-DMINIDXNN_WAVE_MATRIX_N={}", n));
      options.push_back(fmt::format("-DMINIDXNN_WAVE_MATRIX_K={}", k));
    }
    if (features.wave.floatSumsOnly) options.emplace_back("-DMINIDXNN_WAVE_FLOAT_SUMS_ONLY=1");
    if (spirV && features.wave.conversions) options.emplace_back("-DMINIDXNN_USE_MATRIX_CONVERSIONS=1");
  }
  return options;
}

std::string compile(const Shader& shader, Target target, const Features& features) {
  if (const std::string_view code = builtInKernel(shader.name, shader.path, target, features); !code.empty()) {
    return std::string(code);
  }
  if (const std::string reason = whyNoCompiler(); !reason.empty()) throw DeviceError(reason);
  const bool usesMatrices = shader.path != MatrixPath::Plain;
  std::vector<std::string> options = pathOptions(shader.path, target, features);
  const char* const retail = features.byteDotProducts ? "cs_6_4" : "cs_6_2";
  options.insert(options.end(), {"-HV", "2021", "-enable-16bit-types", "-E", "main", "-T",
                                 target == Target::Dxil && usesMatrices ? "cs_6_10" : retail});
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
