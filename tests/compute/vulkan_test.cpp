// Which paths a Vulkan device gets from what its driver reports.

#include "backends/shader/paths.hpp"
#include "backends/shader/shader_compiler.hpp"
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

// VkComponentTypeKHR's other values.
constexpr Component kInt8{3}, kInt32{5}, kUint8{7}, kUint32{9}, kBrainFloat{1000141000}, kFloat8{1000491002};

/// What a driver reports. Only the shapes and types of the two Arc series have a source, which is Mesa's ANV driver.
/// All else is assumed from the vendors' descriptions of their matrix units: none of these cards has been run.
struct Card {
  const char* name;
  std::vector<Shape> halfShapes;
  bool halfSums;
  Shape byteShape;
  std::vector<Component> otherFloats;
  std::uint32_t fewestLanes, mostLanes;
  bool nvidia;  ///< It has cooperative vectors, conversions, and matrices that a whole group shares.

  /// What is of no use comes first.
  std::vector<MatrixProduct> products() const {
    std::vector<MatrixProduct> all;
    const auto add = [&](Shape shape, Component operands, Component sums) -> MatrixProduct& {
      const auto [m, n, k] = shape;
      return all.emplace_back(
          MatrixProduct{.m = m, .n = n, .k = k, .left = operands, .right = operands, .addend = sums, .result = sums});
    };
    add(byteShape, kInt8, kInt32);
    add(byteShape, kInt8, kInt32).saturates = VK_TRUE;
    add(byteShape, kUint8, kUint32);
    for (const Component type : otherFloats) add({16, 16, 16}, type, Component::Float32);
    if (nvidia) add({32, 32, 16}, Component::Float16, Component::Float32).scope = 2;
    for (const MatrixProduct& product : productsOf(halfShapes, halfSums)) all.push_back(product);
    return all;
  }

  compute::Features features() const {
    const VectorFeatures vectors{.vectors = nvidia, .training = nvidia};
    const VectorLimits limits{.stages = VK_SHADER_STAGE_ALL, .halfGradients = VK_TRUE, .mostComponents = 1024};
    const VectorProduct types[] = {{.interpretation = kFloat8, .matrix = kFloat8},
                                   {.input = kInt8, .interpretation = kInt8, .matrix = kInt8, .result = kInt32},
                                   {.transposes = VK_TRUE}};
    return {.thread = chooseThreadPath(vectors, limits, types),
            .wave = chooseWavePath(products(), fewestLanes, mostLanes, 32 << 10, nvidia)};
  }
};

TEST(VulkanSelection, EachCardGetsItsFastestPathAndTheMacrosForItsMatrices) {
  using enum compute::MatrixPath;
  const std::vector<Shape> geForce{{16, 8, 8}, {16, 16, 16}, {16, 8, 16}};
  const struct {
    Card card;
    compute::MatrixPath training;
    Shape chosen;
    const char* macro;
  } cases[] = {
      {{"RDNA 3", {{16, 16, 16}}, true, {16, 16, 16}, {kBrainFloat}, 32, 64, false}, Wave, {16, 16, 16}, "K=16"},
      {{"RDNA 4", {{16, 16, 16}}, true, {16, 16, 16}, {kBrainFloat, kFloat8}, 32, 64, false},
       Wave,
       {16, 16, 16},
       "K=16"},
      {{"Arc A", {{8, 8, 16}}, false, {8, 8, 32}, {}, 8, 32, false}, Wave, {8, 8, 16}, "FLOAT_SUMS_ONLY=1"},
      {{"Arc B", {{8, 16, 16}}, true, {8, 16, 32}, {}, 16, 32, false}, Wave, {8, 16, 16}, "K=16"},
      {{"RTX 20", geForce, true, {8, 8, 32}, {}, 32, 32, true}, Thread, {16, 16, 16}, "CONVERSIONS=1"},
      {{"RTX 50", geForce, true, {16, 16, 32}, {kBrainFloat, kFloat8}, 32, 32, true},
       Thread,
       {16, 16, 16},
       "CONVERSIONS=1"}};
  for (const auto& [card, training, chosen, macro] : cases) {
    SCOPED_TRACE(card.name);
    const compute::Features features = card.features();
    EXPECT_EQ(shader::hasPath(features, Thread), card.nvidia);
    EXPECT_EQ(shader::trainingPath(features, Thread), training);
    EXPECT_EQ(std::tuple(features.wave.lanes, features.wave.tile, features.wave.matrix), std::tuple(32U, 16U, chosen));
    EXPECT_THAT(compute::pathOptions(Wave, compute::Target::SpirV, features).back(), testing::EndsWith(macro));
  }
}

TEST(VulkanSelection, UnusableMatricesAndShortVectorsAreRefusedWithTheReason) {
  EXPECT_THAT(chooseWavePath(productsOf({{64, 64, 16}, {12, 8, 8}}, true), 32, 64, 48 << 10, false).whyNot,
              testing::HasSubstr("up to 32 x 32"));
  const std::vector<MatrixProduct> large = productsOf({{32, 32, 16}}, true);
  EXPECT_EQ(chooseWavePath(large, 32, 64, 48 << 10, false).tile, 32);
  EXPECT_THAT(chooseWavePath(large, 32, 64, 32 << 10, false).whyNot, testing::HasSubstr("up to 16 x 16"));
  const VectorProduct halves{.transposes = VK_TRUE};
  VectorLimits limits{.stages = VK_SHADER_STAGE_COMPUTE_BIT, .halfGradients = VK_TRUE, .mostComponents = 1024};
  const VectorFeatures features{.vectors = VK_TRUE, .training = VK_TRUE};
  EXPECT_TRUE(chooseThreadPath(features, limits, {&halves, 1}).training);
  limits.mostComponents = 128;
  EXPECT_THAT(chooseThreadPath(features, limits, {&halves, 1}).whyNot, testing::HasSubstr("hold 128 numbers"));
}

TEST(VulkanSelection, ADeviceThatLacksWhatAKernelDeclaresIsRefusedByName) {
  const Basics enough{.features = {.shaderInt64 = VK_TRUE, .shaderInt16 = VK_TRUE},
                      .features12 = {.shaderFloat16 = VK_TRUE, .bufferDeviceAddress = VK_TRUE},
                      .features13 = {.shaderIntegerDotProduct = VK_TRUE},
                      .limits = {.maxPerStageDescriptorStorageBuffers = 16, .maxComputeSharedMemorySize = 32 << 10},
                      .subgroupOperations = 0xFF,
                      .pushDescriptors = true};
  EXPECT_STREQ(missingBasic(enough), nullptr);
  for (const auto& [operations, name] : {std::pair{VK_SUBGROUP_FEATURE_ARITHMETIC_BIT, "subgroup arithmetic"},
                                         std::pair{VK_SUBGROUP_FEATURE_BALLOT_BIT, "subgroup ballots"},
                                         std::pair{VK_SUBGROUP_FEATURE_SHUFFLE_BIT, "subgroup shuffles"},
                                         std::pair{VK_SUBGROUP_FEATURE_VOTE_BIT, "subgroup votes"}}) {
    Basics less = enough;
    less.subgroupOperations ^= operations;
    EXPECT_STREQ(missingBasic(less), name);
  }
  Basics less = enough;
  less.limits.maxComputeSharedMemorySize = 16 << 10;
  EXPECT_STREQ(missingBasic(less), "32 KB of shared memory");
  less.features12.bufferDeviceAddress = VK_FALSE;
  EXPECT_STREQ(missingBasic(less), "bufferDeviceAddress");
}

}  // namespace
}  // namespace minidxnn::vulkan
