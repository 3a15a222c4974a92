#include <algorithm>
#include <numeric>
#include <random>

#include "cuda/sample_models.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

cuda::KernelPlan planOf(const ModelConfig& config, cuda::Purpose purpose, const cuda::GpuLimits& limits) {
  const ModelLayout model(config);
  return planKernel(model, cuda::PackedLayout(model), {.purpose = purpose}, limits);
}

ModelConfig randomShape(std::mt19937& random) {
  const auto width = [&] { return static_cast<int>(1 + random() % (random() % 2 == 0 ? 70 : kMaxWidth)); };
  ModelConfig config{.inputs = width(), .outputs = width(), .bias = random() % 2 == 0};
  config.hidden.resize(random() % 6);
  std::generate(config.hidden.begin(), config.hidden.end(), width);
  if (random() % 2 == 0) config.hiddenActivation = Activation::Gelu;
  if (random() % 2 == 0) {
    config.inputs = 2;
    config.encoding = HashGridEncoding{.features = static_cast<int>(1 + random() % 16), .log2Entries = 13};
  }
  return config;
}

TEST(PackedLayout, HasOneSlotForEachParameter) {
  std::mt19937 random(1);
  for (int round = 0; round < 50; ++round) {
    const ModelLayout model(randomShape(random));
    std::vector<int> parameters = cuda::PackedLayout(model).parameterOfSlot(model);
    std::erase(parameters, -1);
    std::sort(parameters.begin(), parameters.end());
    std::vector<int> expected(model.layerParameterCount);
    std::iota(expected.begin(), expected.end(), 0);
    ASSERT_EQ(parameters, expected);
  }
}

TEST(KernelPlan, FitsTheGpuForAnyShape) {
  std::mt19937 random(2);
  for (int round = 0; round < 500; ++round) {
    const ModelConfig config = randomShape(random);
    for (const cuda::GpuLimits& limits : {kHopper, kGeForce}) {
      for (const cuda::Purpose purpose : {cuda::Purpose::Infer, cuda::Purpose::Train}) {
        const cuda::KernelPlan plan = planOf(config, purpose, limits);
        ASSERT_LE(std::max({plan.sharedBytes, plan.levelGatherBytes, plan.levelScatterBytes}),
                  limits.sharedBytesPerBlock);
        ASSERT_LE(plan.blockWarps, 32);
        ASSERT_EQ(plan.blockWarps % plan.teamWarps, 0);
        ASSERT_EQ(plan.teamWarps % 4, 0);
      }
    }
  }
}

TEST(KernelPlan, FusesTheUsualModelsAndNotTheHugeOnes) {
  for (const cuda::GpuLimits& limits : {kHopper, kGeForce}) {
    for (const cuda::Purpose purpose : {cuda::Purpose::Infer, cuda::Purpose::Train}) {
      for (const ModelConfig& config : {threeLayersOf(32), threeLayersOf(64, true), hashGridModel(), codecModel()}) {
        EXPECT_TRUE(planOf(config, purpose, limits).fused);
      }
      EXPECT_FALSE(planOf(threeLayersOf(256), purpose, limits).fused);
    }
  }
  EXPECT_TRUE(planOf(threeLayersOf(128, true), cuda::Purpose::Train, kHopper).fused);
}

}  // namespace
}  // namespace minidxnn::test
