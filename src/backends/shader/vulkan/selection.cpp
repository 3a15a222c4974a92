#include "backends/shader/vulkan/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <tuple>

namespace minidxnn::vulkan {
namespace {

constexpr Component kHalf = Component::Float16;
/// The widest layer that a model may have.
constexpr std::uint32_t kNeededComponents = 256;

bool multipliesHalvesInto(const MatrixProduct& product, Component sum) {
  return product.left == kHalf && product.right == kHalf && product.addend == sum && product.result == sum &&
         product.saturates == VK_FALSE && product.scope == kSubgroupScope;
}

/// Larger is better: fp16 sums as well, then a tile of 16, then the fewest matrices to a tile.
auto meritOf(const compute::Features::Wave& wave) {
  const auto [m, n, k] = wave.matrix;
  return std::tuple(!wave.floatSumsOnly, wave.tile == 16, m == n && n == k, wave.tile == 8, m * n * k);
}

}  // namespace

const char* missingBasic(const Basics& has) {
  const auto subgroups = [&](VkSubgroupFeatureFlags operations) { return (has.subgroupOperations & operations) != 0; };
  if (!has.features12.shaderFloat16) return "shaderFloat16";
  if (!has.features.shaderInt16) return "shaderInt16";
  if (!has.features13.shaderIntegerDotProduct) return "shaderIntegerDotProduct";
  if (!has.features.shaderInt64) return "shaderInt64";
  if (!has.features12.bufferDeviceAddress) return "bufferDeviceAddress";
  if (!subgroups(VK_SUBGROUP_FEATURE_ARITHMETIC_BIT)) return "subgroup arithmetic";
  if (!subgroups(VK_SUBGROUP_FEATURE_BALLOT_BIT)) return "subgroup ballots";
  if (!subgroups(VK_SUBGROUP_FEATURE_SHUFFLE_BIT)) return "subgroup shuffles";
  if (!subgroups(VK_SUBGROUP_FEATURE_VOTE_BIT)) return "subgroup votes";
  if (has.limits.maxComputeSharedMemorySize < compute::kLeastGroupsharedBytes) return "32 KB of shared memory";
  if (has.limits.maxPerStageDescriptorStorageBuffers < 2 * compute::kMaxBuffers) return "room for 16 storage buffers";
  return has.pushDescriptors ? nullptr : VK_KHR_PUSH_DESCRIPTOR_EXTENSION_NAME;
}

compute::Features::Thread chooseThreadPath(const VectorFeatures& features, const VectorLimits& limits,
                                           std::span<const VectorProduct> products) {
  if (!features.vectors || (limits.stages & VK_SHADER_STAGE_COMPUTE_BIT) == 0) {
    return {.whyNot = "the driver lacks VK_NV_cooperative_vector, which NVIDIA's has from version 572"};
  }
  if (limits.mostComponents < kNeededComponents) {
    return {.whyNot = fmt::format("the driver's cooperative vectors hold {} numbers, but a layer may have {}",
                                  limits.mostComponents, kNeededComponents)};
  }
  compute::Features::Thread thread;
  bool transposes = false;
  for (const VectorProduct& types : products) {
    if (types.input == kHalf && types.interpretation == kHalf && types.matrix == kHalf && types.bias == kHalf &&
        types.result == kHalf) {
      thread.inference = true;
      transposes = transposes || types.transposes;
    }
  }
  if (!thread.inference) return {.whyNot = "the driver's cooperative vectors do not multiply in fp16"};
  thread.training = transposes && features.training && limits.halfGradients;
  thread.floatGradients = thread.training && limits.floatGradients;
  if (!thread.training) thread.whyNot = "the driver lacks cooperativeVectorTraining, or transposed matrices";
  return thread;
}

compute::Features::Wave chooseWavePath(std::span<const MatrixProduct> products, std::uint32_t fewestLanes,
                                       std::uint32_t mostLanes, std::uint32_t groupsharedBytes, bool conversions) {
  // Where there is a choice, 32 lanes need half the groupshared memory of 64.
  const std::uint32_t lanes = std::clamp(32U, fewestLanes, mostLanes);
  // With tiles of 32, a group of 128 that decodes a texture takes over 32 KB.
  const std::uint32_t widest = groupsharedBytes >= 48 << 10 ? 32 : 16;
  std::optional<compute::Features::Wave> best;
  for (const MatrixProduct& product : products) {
    const std::array shape{product.m, product.n, product.k};
    const std::uint32_t tile = std::max({product.m, product.n, product.k, 8U});
    const bool fits =
        std::ranges::all_of(shape, std::has_single_bit<std::uint32_t>) && tile <= widest && lanes % tile == 0;
    if (!fits || !multipliesHalvesInto(product, Component::Float32)) continue;

    const bool halfSums = std::ranges::any_of(products, [&](const MatrixProduct& other) {
      return std::array{other.m, other.n, other.k} == shape && multipliesHalvesInto(other, kHalf);
    });
    const compute::Features::Wave wave{.lanes = lanes,
                                       .tile = tile,
                                       .conversions = conversions && halfSums && shape == std::array{tile, tile, tile},
                                       .matrix = shape,
                                       .floatSumsOnly = !halfSums};
    if (!best || meritOf(wave) > meritOf(*best)) best = wave;
  }
  if (best) return *best;
  return {.whyNot =
              fmt::format("the driver has no fp16 cooperative matrices of up to {0} x {0} with fp32 sums", widest)};
}

}  // namespace minidxnn::vulkan
