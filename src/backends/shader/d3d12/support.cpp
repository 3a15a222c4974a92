#include "backends/shader/d3d12/support.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include "minidxnn/d3d12.hpp"

namespace minidxnn::d3d12 {
namespace {

using preview::Operation;
using preview::OperationQuery;
using preview::Type;

constexpr std::string_view kInstallSdk =
    "the Direct3D 12 runtime in use has no LinAlg; the program must export D3D12SDKVersion = 721 and D3D12SDKPath, "
    "and ship the Agility SDK's 1.721 preview there";
constexpr std::string_view kInstallDriver = "install the GPU vendor's preview driver for Shader Model 6.10";

/// The answer, or zeros if the driver gives none.
template <typename Query>
Query ask(ID3D12Device& device, Operation operation, Query OperationQuery::*member, const Query& question) {
  OperationQuery query{operation};
  query.*member = question;
  return queryFeature(device, preview::kOperationFeature, query) ? query.*member : Query{};
}

bool hasThreadProduct(ID3D12Device& device, Type operands, Type bias, Type result, std::uint32_t moreFlags = 0) {
  const std::uint32_t needed = preview::kSupported | moreFlags;
  const preview::ThreadProductQuery answer =
      ask(device, Operation::ThreadProduct, &OperationQuery::threadProduct, {operands, operands, bias, result});
  return (answer.flags & needed) == needed;
}

bool hasOuterProduct(ID3D12Device& device, Type input, Type result) {
  return ask(device, Operation::OuterProduct, &OperationQuery::outerProduct, {input, result}).supported != 0;
}

bool hasAccumulation(ID3D12Device& device, Type type) {
  return ask(device, Operation::Accumulation, &OperationQuery::accumulation, {type}).inBuffers != 0;
}

/// The native shapes of wave products of fp16 matrices. A size of 0 stands for any.
std::vector<preview::Shape> waveShapes(ID3D12Device& device, std::uint32_t waveSize, Type accumulator) {
  preview::WaveProductQuery question{waveSize, Type::Float16, Type::Float16, accumulator};
  const preview::WaveProductQuery count = ask(device, Operation::WaveProduct, &OperationQuery::waveProduct, question);
  if ((count.flags & preview::kSupported) == 0) return {};

  std::vector<preview::Shape> shapes(count.shapeCount);
  question.shapeCount = count.shapeCount;
  question.shapes = shapes.data();
  ask(device, Operation::WaveProduct, &OperationQuery::waveProduct, question);
  return shapes;
}

bool divides(const preview::Shape& shape, std::uint32_t tile) {
  return std::ranges::all_of(std::array{shape.m, shape.k, shape.n},
                             [&](std::uint32_t side) { return side != 0 && tile % side == 0; });
}

bool hasWaveTile(ID3D12Device& device, std::uint32_t waveSize, std::uint32_t tile, Type accumulator) {
  // A product does not imply that its matrices can be loaded and stored.
  for (const Type type : {Type::Float16, accumulator}) {
    const preview::ConstructionQuery construction =
        ask(device, Operation::Construction, &OperationQuery::construction, {type, waveSize});
    if (!divides(construction.least, tile)) return false;
  }
  return std::ranges::any_of(waveShapes(device, waveSize, accumulator),
                             [&](const preview::Shape& shape) { return divides(shape, tile); });
}

void findThreadPath(ID3D12Device& device, Support& support) {
  constexpr Type kHalf = Type::Float16;
  support.inference =
      hasThreadProduct(device, kHalf, kHalf, kHalf) && hasThreadProduct(device, kHalf, Type::None, kHalf);
  if (!support.inference) {
    support.whyNoThreadPath = fmt::format("the driver cannot multiply fp16 vectors by matrices; {}", kInstallDriver);
    return;
  }

  // Tier 1 promises none of these.
  std::string missing;
  const auto need = [&](bool present, std::string_view what) {
    if (!present) missing += fmt::format("{}{}", missing.empty() ? "" : ", ", what);
  };
  need(hasThreadProduct(device, kHalf, Type::None, kHalf, preview::kTranspose), "transposed matrices");
  need(hasOuterProduct(device, kHalf, kHalf), "fp16 outer products");
  need(hasAccumulation(device, kHalf), "atomic fp16 sums in buffers");
  support.training = missing.empty();
  if (!support.training) {
    support.whyNoThreadPath =
        fmt::format("the driver lacks what training needs: {}; train on another path, or try a newer driver", missing);
    return;
  }
  support.floatGradients = hasOuterProduct(device, Type::Float32, Type::Float32) &&
                           hasAccumulation(device, Type::Float32) && multiplies(device, Type::Float32);
}

/// The sizes of a wave and of a tile with fp32 sums, and if asked fp16 ones too; zeros if there are none.
std::pair<std::uint32_t, std::uint32_t> findWaveSizes(ID3D12Device& device, bool halfSums) {
  D3D12_FEATURE_DATA_D3D12_OPTIONS1 waves{};
  queryFeature(device, D3D12_FEATURE_D3D12_OPTIONS1, waves);
  // What mlp.hlsl can take, the sizes that it is tuned for first.
  for (const std::uint32_t tile : {16U, 8U, 32U}) {
    for (const std::uint32_t size : {32U, 64U, 16U, 8U, 128U}) {
      if (size < waves.WaveLaneCountMin || size > waves.WaveLaneCountMax || size % tile != 0) continue;
      if (halfSums && !hasWaveTile(device, size, tile, Type::Float16)) continue;
      if (hasWaveTile(device, size, tile, Type::Float32)) return {size, tile};
    }
  }
  return {0, 0};
}

void findWavePath(ID3D12Device& device, Support& support) {
  std::tie(support.waveSize, support.waveTileSize) = findWaveSizes(device, true);
  std::tie(support.floatSumsWaveSize, support.floatSumsWaveTileSize) = findWaveSizes(device, false);
  if (support.waveSize != 0) return;
  support.whyNoWavePath =
      support.floatSumsWaveSize != 0
          ? "the driver's wave matrices have no fp16 sums; compile with MINIDXNN_WAVE_FLOAT_SUMS_ONLY=1"
          : "the driver has no square fp16 wave matrices with fp32 sums; use another path, or try a newer driver";
}

}  // namespace

std::uint32_t shaderModelUpTo(ID3D12Device& device, std::uint32_t wanted) {
  static_assert(sizeof(D3D12_FEATURE_DATA_SHADER_MODEL) == sizeof wanted, "the query is one number, in and out");
  return queryFeature(device, D3D12_FEATURE_SHADER_MODEL, wanted) ? wanted : 0;
}

std::string whyUnknownSdk(std::uint32_t sdkVersion) {
  // Draft 0.9 of the runtime's specification changes the structures under the same feature numbers.
  if (sdkVersion <= preview::kSdkVersion) return {};
  return fmt::format(
      "this build knows LinAlg as the Agility SDK's 1.721 preview has it, but the program asks for 1.{}; "
      "build it with that preview, or update minidxnn",
      sdkVersion);
}

std::string whyNoLinAlg(ID3D12Device& device, std::uint32_t sdkVersion) {
  requireAlive(device);
  if (std::string reason = whyUnknownSdk(sdkVersion); !reason.empty()) return reason;
  const std::uint32_t model = shaderModelUpTo(device, preview::kShaderModel610);
  std::uint32_t tier = 0;
  if (model == 0 || !queryFeature(device, preview::kTierFeature, tier)) return std::string(kInstallSdk);

  // Without the experimental shader models, a good driver can look like an old one.
  if (model < preview::kShaderModel610) {
    return fmt::format(
        "the device has Shader Model {}.{}, but LinAlg needs 6.10; {}, and enable experimental shader models, which "
        "needs Developer Mode, before creating the device",
        model >> 4, model & 15, kInstallDriver);
  }
  return tier >= preview::kTier1 ? "" : fmt::format("the driver reports no LinAlg tier; {}", kInstallDriver);
}

bool multiplies(ID3D12Device& device, Type type) {
  return hasThreadProduct(device, type, Type::None, type) ||
         hasThreadProduct(device, Type::Float16, Type::None, type) || !waveShapes(device, 0, type).empty();
}

Support querySupport(ID3D12Device& device) { return querySupport(device, exportedSdkVersion()); }

Support querySupport(ID3D12Device& device, std::uint32_t sdkVersion) {
  Support support;
  support.whyNoThreadPath = support.whyNoWavePath = whyNoLinAlg(device, sdkVersion);
  if (!support.whyNoThreadPath.empty()) return support;
  findThreadPath(device, support);
  findWavePath(device, support);
  return support;
}

}  // namespace minidxnn::d3d12
