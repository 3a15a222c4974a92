// Which paths a Vulkan device gets from what its driver reports, and how work is cut.

#include "backends/shader/pace.hpp"
#include "backends/shader/vulkan/selection.hpp"
#include "support/test_support.hpp"

namespace minidxnn::vulkan {
namespace {

#ifdef VK_NV_cooperative_vector
// NOLINTBEGIN(bugprone-macro-parentheses): its arguments are names.
#define SAME_STRUCT(Ours, Theirs, type, ours, theirs)                                                 \
  static_assert(sizeof(Ours) == sizeof(Theirs) && offsetof(Ours, ours) == offsetof(Theirs, theirs) && \
                Ours{}.sType == VK_STRUCTURE_TYPE_##type)
// NOLINTEND(bugprone-macro-parentheses)
SAME_STRUCT(CompositeFeatures, VkPhysicalDeviceShaderReplicatedCompositesFeaturesEXT,
            PHYSICAL_DEVICE_SHADER_REPLICATED_COMPOSITES_FEATURES_EXT, replicated, shaderReplicatedComposites);
SAME_STRUCT(MatrixFeatures, VkPhysicalDeviceCooperativeMatrixFeaturesKHR,
            PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR, robustAccess, cooperativeMatrixRobustBufferAccess);
SAME_STRUCT(Matrix2Features, VkPhysicalDeviceCooperativeMatrix2FeaturesNV,
            PHYSICAL_DEVICE_COOPERATIVE_MATRIX_2_FEATURES_NV, conversions, cooperativeMatrixConversions);
SAME_STRUCT(MatrixProduct, VkCooperativeMatrixPropertiesKHR, COOPERATIVE_MATRIX_PROPERTIES_KHR, scope, scope);
SAME_STRUCT(VectorFeatures, VkPhysicalDeviceCooperativeVectorFeaturesNV, PHYSICAL_DEVICE_COOPERATIVE_VECTOR_FEATURES_NV,
            training, cooperativeVectorTraining);
SAME_STRUCT(VectorLimits, VkPhysicalDeviceCooperativeVectorPropertiesNV,
            PHYSICAL_DEVICE_COOPERATIVE_VECTOR_PROPERTIES_NV, mostComponents, maxCooperativeVectorComponents);
SAME_STRUCT(VectorProduct, VkCooperativeVectorPropertiesNV, COOPERATIVE_VECTOR_PROPERTIES_NV, transposes, transpose);
SAME_STRUCT(Conversion, VkConvertCooperativeVectorMatrixInfoNV, CONVERT_COOPERATIVE_VECTOR_MATRIX_INFO_NV, toLayout,
            dstLayout);
static_assert(kConversionStage == VK_PIPELINE_STAGE_2_CONVERT_COOPERATIVE_VECTOR_MATRIX_BIT_NV);
static_assert(static_cast<int>(MatrixLayout::MulOptimal) ==
                  VK_COOPERATIVE_VECTOR_MATRIX_LAYOUT_INFERENCING_OPTIMAL_NV &&
              static_cast<int>(MatrixLayout::OuterProductOptimal) ==
                  VK_COOPERATIVE_VECTOR_MATRIX_LAYOUT_TRAINING_OPTIMAL_NV);
#endif

using Shape = std::array<std::uint32_t, 3>;

std::vector<MatrixProduct> productsOf(const std::vector<Shape>& shapes, bool halfSums) {
  std::vector<MatrixProduct> products;
  for (const auto [m, n, k] : shapes) {
    if (halfSums) products.push_back({.m = m, .n = n, .k = k});
    products.push_back({.m = m, .n = n, .k = k, .addend = Component::Float32, .result = Component::Float32});
  }
  return products;
}

// Arc's shapes are those of Mesa's driver. The others are assumed: none of these cards has been seen.
TEST(VulkanSelection, EachVendorsMatricesGiveAWavePath) {
  const struct {
    const char* gpu;
    std::vector<Shape> shapes;
    bool halfSums;
    std::uint32_t fewestLanes, mostLanes;
    Shape chosen;
  } cases[] = {{"RDNA 3 and 4", {{16, 16, 16}}, true, 32, 64, {16, 16, 16}},
               {"Arc A", {{8, 8, 16}}, false, 8, 32, {8, 8, 16}},
               {"Arc B", {{8, 16, 16}}, true, 16, 32, {8, 16, 16}},
               {"RTX 20 and 50", {{16, 8, 8}, {16, 16, 16}, {16, 8, 16}}, true, 32, 32, {16, 16, 16}}};
  for (const auto& each : cases) {
    const auto wave = chooseWavePath(productsOf(each.shapes, each.halfSums), each.fewestLanes, each.mostLanes, true);
    EXPECT_EQ(std::tuple(wave.lanes, wave.tile, wave.matrix), std::tuple(32U, 16U, each.chosen)) << each.gpu;
    EXPECT_EQ(wave.floatSumsOnly, !each.halfSums) << each.gpu;
    EXPECT_EQ(wave.conversions, each.chosen == Shape({16, 16, 16})) << each.gpu;
  }
}

TEST(VulkanSelection, UnusableMatricesAndShortVectorsAreRefusedWithTheReason) {
  EXPECT_THAT(chooseWavePath(productsOf({{64, 64, 16}, {12, 8, 8}}, true), 32, 64, false).whyNot,
              testing::HasSubstr("up to 32 x 32"));
  const VectorProduct halves{.transposes = VK_TRUE};
  VectorLimits limits{.stages = VK_SHADER_STAGE_COMPUTE_BIT, .halfGradients = VK_TRUE, .mostComponents = 1024};
  const VectorFeatures features{.vectors = VK_TRUE, .training = VK_TRUE};
  EXPECT_TRUE(chooseThreadPath(features, limits, {&halves, 1}).training);
  limits.mostComponents = 128;
  EXPECT_THAT(chooseThreadPath(features, limits, {&halves, 1}).whyNot, testing::HasSubstr("hold 128 numbers"));
}

TEST(Pace, NoSubmissionNearsTheWatchdogAndAFastGpuSoonRunsUncut) {
  for (const double secondsPerGroup : {2e-8, 1e-6, 2e-4}) {
    shader::Pace pace;
    std::size_t groups = 0;
    for (int dispatch = 0; dispatch < 4; ++dispatch) {
      groups = pace.mostGroups(65535);
      const double seconds = secondsPerGroup * static_cast<double>(groups);
      EXPECT_LT(pace.needsTiming(groups) ? seconds : 32 * seconds, 0.35);
      // The driver compiles the kernel in the first.
      if (pace.needsTiming(groups)) pace.record(groups, seconds + (dispatch == 0 ? 1 : 5e-5));
    }
    EXPECT_EQ(groups == 65280, secondsPerGroup < 1e-4) << groups;
  }
}

}  // namespace
}  // namespace minidxnn::vulkan
