#include <algorithm>
#include <numeric>
#include <random>

#include "backends/cuda/segmented_pass.hpp"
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
  config.hidden.resize(random() % 8 == 0 ? 24 + random() % 4 : random() % 6);
  if (config.hidden.size() > 1) config.skipLayer = static_cast<int>(random() % config.hidden.size());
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
      for (const cuda::Purpose purpose : {cuda::Purpose::Infer, cuda::Purpose::Train, cuda::Purpose::DoubleBackward}) {
        const cuda::KernelPlan plan = planOf(config, purpose, limits);
        ASSERT_LE(std::max({plan.sharedBytes, plan.levelGatherBytes, plan.levelScatterBytes}),
                  limits.sharedBytesPerBlock);
        ASSERT_LE(plan.blockWarps, 32);
        ASSERT_EQ(plan.blockWarps % plan.teamWarps, 0);
        ASSERT_EQ(plan.teamWarps % 4, 0);
        if (!plan.stream) continue;
        ASSERT_GE(plan.stream->weightRing.stages, 2);
        for (const cuda::StreamedProduct& product : plan.stream->products) {
          ASSERT_LE(2 * product.chunkRows, cuda::kChunkBiasBytes);
          ASSERT_LE(cuda::kChunkBiasBytes + 2 * product.chunkRows * product.depth, plan.stream->weightRing.stageBytes);
        }
        if (purpose == cuda::Purpose::Infer) continue;
        ASSERT_GE(plan.stream->recordRing.stages, 2);
        ASSERT_LE(plan.stream->recordRing.bytes(), limits.sharedBytesPerBlock);
      }
    }
  }
}

TEST(KernelPlan, GivesEachGradientOfAStreamedModelToOneJob) {
  std::mt19937 random(3);
  int streamed = 0;
  for (int round = 0; round < 50; ++round) {
    const ModelLayout model(randomShape(random));
    const cuda::PackedLayout packed(model);
    const cuda::KernelPlan plan = planKernel(model, packed, {.purpose = cuda::Purpose::Train}, kGeForce);
    if (!plan.stream) continue;
    ++streamed;
    std::vector<int> jobs(packed.slots);
    for (const cuda::GradientJob& job : plan.stream->jobs) {
      const cuda::GradientTile& tile = plan.stream->tiles.at(job.tile);
      for (int row = 0; row < tile.rows; ++row) {
        if (job.biases >= 0) ++jobs.at(job.biases + row);
        for (int column = 0; column < tile.columns; ++column) {
          ++jobs.at(job.weights + cuda::coreIndex(row, column, job.layerColumns));
        }
      }
    }
    const std::vector<int> parameters = packed.parameterOfSlot(model);
    for (int slot = 0; slot < packed.slots; ++slot) {
      if (parameters[slot] >= 0) {
        ASSERT_EQ(jobs[slot], 1) << slot;
      }
    }
  }
  EXPECT_GT(streamed, 20);
}

TEST(KernelPlan, FusesTheUsualModelsAndStreamsTheHugeOnes) {
  for (const cuda::GpuLimits& limits : {kHopper, kGeForce}) {
    for (const cuda::Purpose purpose : {cuda::Purpose::Infer, cuda::Purpose::Train}) {
      for (const ModelConfig& config : {threeLayersOf(32), threeLayersOf(64, true), hashGridModel(), codecModel()}) {
        EXPECT_FALSE(planOf(config, purpose, limits).stream);
      }
      EXPECT_TRUE(planOf(threeLayersOf(256), purpose, limits).stream);
    }
  }
  EXPECT_FALSE(planOf(threeLayersOf(128, true), cuda::Purpose::Train, kHopper).stream);
}

TEST(Segments, CoverADeepModelsLayersAndServeNoOther) {
  const auto firstLayers = [](const ModelConfig& config, const cuda::GpuLimits& limits) {
    const ModelLayout model(config);
    std::vector<int> firsts;
    int end = 0;
    for (const auto& segment :
         planSegments(model, cuda::PackedLayout(model), {.purpose = cuda::Purpose::Train}, limits)) {
      EXPECT_EQ(firsts.emplace_back(segment.packed.firstLayer), end);
      end += static_cast<int>(segment.packed.layers.size());
      EXPECT_EQ(segment.packed.endsInside, end < std::ssize(model.layers));
      EXPECT_LE(segment.training.sharedBytes, limits.sharedBytesPerBlock);
    }
    return firsts;
  };
  EXPECT_EQ(firstLayers({32, {}, std::vector(8, 128), 16}, kHopper), (std::vector{0, 2, 4, 6}));
  EXPECT_EQ(firstLayers({32, {}, std::vector(8, 64), 16}, kGeForce), (std::vector{0, 4}));
  EXPECT_THAT(firstLayers(threeLayersOf(64), kGeForce), testing::IsEmpty());
  EXPECT_THAT(firstLayers(threeLayersOf(256), kHopper), testing::IsEmpty());
}

}  // namespace
}  // namespace minidxnn::test
