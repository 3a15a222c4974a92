#include "backends/shader/kernel_source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <numeric>

#include "model/hlsl_encoding.hpp"
#include "model/matrix_parts.hpp"
#include "model/shader_activations.hpp"
#include "model/shader_export.hpp"
#include "support/data_type.hpp"

namespace minidxnn::shader {
namespace {

/// A group of the wave path shares each load of the weights. One of this size fits in 48 KB of groupshared memory, and
/// one of half the size in 32 KB.
constexpr std::uint32_t kWaveGroupSize = 128;
constexpr std::uint32_t kMostWavesPerGroup = 4;
/// The tiles of a wider input or output would not fit in registers, and DXC would take many minutes to unroll its
/// products.
constexpr int kWidestInTiles = 128;
/// Plain arithmetic rounds an fp16 sum after every term, and a matrix unit after 16. Up to this many terms, its four
/// sums side by side are about as exact.
constexpr int kLongestPlainHalfSum = 64;

class Macros {
 public:
  template <typename Value>
  void define(std::string_view name, const Value& value) {
    text_ += fmt::format("#define {} {}\n", name, value);
  }
  std::string before(std::string_view file) const { return fmt::format("{}#include \"{}\"\n", text_, file); }

 private:
  std::string text_;
};

std::uint32_t wavesPerGroup(const compute::Features& features) {
  const std::uint32_t threads =
      features.groupsharedBytes >= 48 << 10 && features.wave.tile <= 16 ? kWaveGroupSize : kWaveGroupSize / 2;
  return std::clamp(threads / features.wave.lanes, 1U, kMostWavesPerGroup);
}

/// As on cuda, sums are fp16 under an activation that rounding hardly disturbs. The thread path has no others.
bool sumsInHalves(const ModelPlan& plan, Pass pass, compute::MatrixPath path) {
  if (path == compute::MatrixPath::Thread) return true;
  if (!isPiecewiseLinear(plan.layout.config.hiddenActivation)) return false;
  return path == compute::MatrixPath::Wave ||
         (pass == Pass::Inference &&
          std::max(plan.buffers.hiddenWidth, plan.layout.encoding.width) <= kLongestPlainHalfSum);
}

int widestLayer(const ModelPlan& plan) {
  return std::max({plan.buffers.hiddenWidth, plan.layout.encoding.width, plan.layout.config.outputs});
}

std::string sizesOf(const ModelPlan& plan, const Matrices& matrices) {
  const std::size_t second = secondLayersPart(plan.layout.config);
  return fmt::format("{}, {}", matrices.each[0].size, second < matrices.each.size() ? matrices.each[second].size : 0);
}

void defineArray(Macros& macros, const std::string& name, int count, ArrayFormat format) {
  macros.define(name + "_COUNT", count);
  macros.define(name + "_TYPE", byType(format.type, "float", "half"));
  macros.define(name + "_BYTES", sizeOf(format.type));
  macros.define(name + "_ALIGNMENT", format.alignment);
}

void defineModel(Macros& macros, const ModelPlan& plan) {
  const ModelConfig& config = plan.layout.config;
  macros.define("LAYER_COUNT", plan.layout.layers.size());
  macros.define("HIDDEN_WIDTH", plan.buffers.hiddenWidth);
  macros.define("BIASED", config.bias);
  macros.define("BIAS_OFFSET", plan.weights.bytes);
  macros.define("SKIP_TO_LAYER", config.skipLayer);
  const ShaderActivation hidden = hiddenShaderActivation(config);
  macros.define("HIDDEN_ACTIVATION", hidden.type);
  macros.define("SET_UP_HIDDEN_ACTIVATION", fmt::format("{}", fmt::join(hidden.statements, " ")));
  macros.define("OUTPUT_ACTIVATION", static_cast<int>(config.outputActivation));
  macros.define("OUTPUT_PARAMETER", fmt::format("{:.8e}f", plan.layout.layers.back().parameter));
}

void defineEncoding(Macros& macros, const ModelPlan& plan) {
  if (plan.layout.encoding.isIdentity()) return;
  const HlslEncoding encoding(plan.layout.encoding);
  const auto define = [&](std::string_view name, const std::vector<std::string>& statements) {
    macros.define(name, fmt::format("{}", fmt::join(statements, " ")));
  };
  macros.define("ENCODING", encoding.type);
  define("SET_UP_ENCODER", encoding.setUp);
  if (encoding.tables.empty()) return;
  define("SET_TABLES", encoding.forEachTable("setTable", "g_packed", plan.tableOffset()));
  define("SET_TABLE_GRADIENTS", encoding.forEachTable("setGradientCache", "g_gradients", plan.tableGradientOffset()));
}

void defineGradients(Macros& macros, const ModelPlan& plan) {
  macros.define("GRADIENT_TYPE", byType(plan.gradientType, "F32", "F16"));
  macros.define("SUM_HEADROOM", fmt::format("{:.8e}f", plan.sumHeadroom()));
  macros.define("GRADIENT_MATRIX_SIZES", sizesOf(plan, plan.gradients));
  macros.define("REPLICA_COUNT", plan.replicaCount());
  macros.define("REPLICA_BYTES", plan.replicaBytes());
  macros.define("REPLICA_BIAS_OFFSET", plan.gradients.bytes);
  macros.define("REPLICA_LOSS_OFFSET", plan.replicaLossOffset);
}

}  // namespace

ArrayFormat::ArrayFormat(DataType numbers, int width, Location location)
    : type(numbers),
      alignment(std::gcd(std::gcd(static_cast<std::uint32_t>(width * sizeOf(numbers)), location.offset), 16U)) {}

bool takesTurns(const ModelPlan& plan, Pass pass) {
  return pass == Pass::Inference && plan.inferencePath == compute::MatrixPath::Thread && plan.layout.config.inputs <= 4;
}

std::uint32_t samplesPerThread(const compute::Features& features, const ModelPlan& plan, Pass pass) {
  const compute::MatrixPath path = plan.pathOf(pass);
  const ModelConfig& config = plan.layout.config;
  // Each sample would have its own copy of an encoding's code, which is slow to compile. An integrated GPU may have
  // too few registers.
  const bool shares = pass == Pass::Inference && path != compute::MatrixPath::Thread && !config.hidden.empty() &&
                      config.skipLayer == 0 && plan.layout.encoding.isIdentity();
  if (!shares || features.integrated) return 1;

  // A layer's values may take 128 of a thread's registers. A tile holds both its inputs and its sums, and some devices
  // give each of those twice the room.
  constexpr std::uint32_t kBytes = 512;
  const bool wave = path == compute::MatrixPath::Wave;
  const bool halves = sumsInHalves(plan, pass, path) && !(wave && features.wave.floatSumsOnly);
  const std::uint32_t copies = !wave ? 1 : (features.wave.denseTiles ? 2 : 4);
  const std::uint32_t fit = kBytes / (widestLayer(plan) * (halves ? 2 : 4) * copies);
  return std::clamp(std::bit_floor(fit), 1U, wave ? 2U : 4U);
}

compute::Shader passShader(const Context& context, const ModelPlan& plan, Pass pass, ArrayFormat inputs,
                           ArrayFormat outputs) {
  const compute::Features& features = context.features();
  const bool backward = pass == Pass::Backward;
  const bool optimal = plan.readsOptimalWeights(pass);
  compute::Shader shader{.path = plan.pathOf(pass), .threadsPerGroup = kThreads};
  Macros macros;
  if (shader.path == compute::MatrixPath::Wave) {
    macros.define("MINIDXNN_WAVES_PER_GROUP", wavesPerGroup(features));
    if (std::max(plan.layout.encoding.width, plan.layout.config.outputs) > kWidestInTiles) {
      macros.define("MINIDXNN_WAVE_ROLLED_LOOPS", 1);
    }
    if (backward && plan.groupsOwnReplicas()) macros.define("MINIDXNN_WAVE_OWNS_GRADIENTS", 1);
    shader.threadsPerGroup = wavesPerGroup(features) * features.wave.lanes;
  }
  if (takesTurns(plan, pass)) macros.define("TAKES_TURNS", 1);
  macros.define("SAMPLES_PER_THREAD", samplesPerThread(features, plan, pass));
  macros.define("GROUP_SIZE", shader.threadsPerGroup);
  macros.define("WEIGHT_LAYOUT", optimal ? "MulOptimal" : "RowMajor");
  macros.define("MATRIX_SIZES", sizesOf(plan, optimal ? plan.optimalWeights : plan.weights));
  const char* const sums = sumsInHalves(plan, pass, shader.path) ? "F16" : "F32";
  macros.define("SUM_TYPE", sums);
  macros.define("VALUE_TYPE", sums);
  defineModel(macros, plan);
  defineEncoding(macros, plan);
  defineArray(macros, "INPUT", plan.layout.config.inputs, inputs);
  defineArray(macros, "OUTPUT", plan.layout.config.outputs, outputs);
  if (backward) defineGradients(macros, plan);
  shader.source = macros.before(backward ? "backward.hlsl" : "inference.hlsl");
  return shader;
}

}  // namespace minidxnn::shader
