// A grid too large for shared memory has kernels of its own. They must give the very bits of the plain ones, which the
// engine's suite compares with the reference.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "backends/cuda/sample_sort.hpp"
#include "cuda/sample_models.hpp"
#include "minidxnn/minidxnn.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

std::vector<float> valuesBetween(std::size_t count, float low, float high) {
  std::minstd_rand random(count);
  std::vector<float> values(count);
  for (float& value : values) value = low + (high - low) * static_cast<float>(random() >> 7) * 0x1p-24F;
  return values;
}

cuda::KernelPlan planFor(const ModelConfig& config, cuda::Purpose purpose, const cuda::GpuLimits& limits = kHopper) {
  const ModelLayout model(config);
  return planKernel(model, cuda::PackedLayout(model), {.purpose = purpose}, limits);
}

bool repaysSorting(const ModelConfig& config, std::size_t batch) {
  return cuda::repaysSorting(ModelLayout(config).encoding.grids[0], batch);
}

TEST(LargeGridPlan, ScattersByLevelWhereSomeLevelsOutgrowSharedMemory) {
  EXPECT_TRUE(planFor(nerfModel(), cuda::Purpose::Train).scattersLargeGrid);
  EXPECT_FALSE(planFor(nerfModel(), cuda::Purpose::DoubleBackward).scattersLargeGrid);
  EXPECT_FALSE(planFor(hashGridModel(), cuda::Purpose::Train, kHopper).scattersLargeGrid);
  EXPECT_TRUE(planFor(hashGridModel(), cuda::Purpose::Train, kGeForce).scattersLargeGrid);
}

TEST(LargeGridPlan, SortsOnlyLargeBatchesThroughManyLargeLevels) {
  EXPECT_TRUE(planFor(nerfModel(), cuda::Purpose::Infer).sortsSamples);
  EXPECT_FALSE(planFor(hashGridModel(), cuda::Purpose::Infer, kHopper).sortsSamples);
  EXPECT_FALSE(planFor(hashGridModel(), cuda::Purpose::Infer, kGeForce).sortsSamples);
  EXPECT_FALSE(planFor({3, DenseGridEncoding{128, 2}, {16}, 1}, cuda::Purpose::Infer).sortsSamples);
  EXPECT_TRUE(repaysSorting(nerfModel(), 1 << 19));
  EXPECT_FALSE(repaysSorting(nerfModel(), 1 << 18));
}

class LargeGrid : public testing::Test {
 protected:
  void SetUp() override {
    const DeviceInfo info = listDevices().front();
    if (!info.available) GTEST_SKIP() << info.description;
  }

  /// Those of the first grid of a model with one output and no hidden layer, whose weights take turns at `weights`.
  static std::vector<float> gridGradients(const ModelConfig& config, const std::vector<float>& weights,
                                          const std::vector<float>& inputs, const std::vector<float>& given) {
    Model model(config);
    for (std::size_t i = 0; i < model.weights(0).size(); ++i) model.weights(0)[i] = weights[i % weights.size()];
    std::vector<float> all(model.parameters().size());
    Network(Device("cuda"), model).backward(inputs, given, all, {});
    const std::span ofTables = std::span(all).last(model.encodingParameters().size());
    const std::span ofGrid = ofTables.first(ModelLayout(config).encoding.grids[0].parameterCount());
    return {ofGrid.begin(), ofGrid.end()};
  }

  /// Beside a second grid, a grid is scattered by the pass itself.
  template <typename Grid>
  static void expectThePlainGradients(const Grid& grid, int axes, const std::vector<float>& weights,
                                      const std::vector<float>& inputs, const std::vector<float>& given) {
    // A formula comes first, so that the grid starts at an odd column.
    CompositeEncoding parts{{{OneBlobEncoding{1}, 0, 1}, {grid, 0, axes}}};
    const ModelConfig alone{axes, parts, {}, 1};
    parts.parts.push_back({DenseGridEncoding{2, 1}, 0, 1});
    const ModelConfig beside{axes, parts, {}, 1};
    ASSERT_TRUE(planFor(alone, cuda::Purpose::Backward).scattersLargeGrid);
    ASSERT_EQ(planFor(beside, cuda::Purpose::Backward).levelScatterBytes, 0);

    const std::vector<float> expected = gridGradients(beside, weights, inputs, given);
    ASSERT_GT(std::ranges::count_if(expected, [](float value) { return std::abs(value) > 0; }), 50);
    EXPECT_TRUE(gridGradients(alone, weights, inputs, given) == expected);
  }

  /// Small batches are never sorted.
  static void expectTheBitsOfSmallBatches(const std::vector<float>& inputs, int hiddenLayers = 1) {
    const ModelConfig config{3, StaggeredGridEncoding{6, 2, 18, 40, 1.1F}, std::vector(hiddenLayers, 16), 3};
    const std::size_t batch = inputs.size() / 3;
    constexpr std::size_t kSmall = 300000;
    ASSERT_TRUE(planFor(config, cuda::Purpose::Infer).sortsSamples && repaysSorting(config, 1 << 19));
    ASSERT_FALSE(repaysSorting(config, kSmall));
    Model model(config);
    std::ranges::copy(valuesBetween(model.encodingParameters().size(), -1, 1), model.encodingParameters().begin());
    const Device device("cuda");
    Network network(device, model);

    // The engine would cut up a batch in host memory.
    std::vector<float> whole(3 * batch, 7);
    const Buffer outputs(device, whole);
    network.infer(Buffer(device, inputs), outputs);
    device.copy(outputs, whole);
    std::vector<float> inParts(whole.size());
    for (std::size_t first = 0; first < batch; first += kSmall) {
      const std::size_t count = std::min(kSmall, batch - first);
      network.infer(std::span(inputs).subspan(3 * first, 3 * count), std::span(inParts).subspan(3 * first, 3 * count));
    }
    ASSERT_NE(whole[0], whole[3]) << "a layer is dead";
    EXPECT_EQ(std::memcmp(whole.data(), inParts.data(), whole.size() * sizeof(float)), 0);
  }
};

constexpr std::size_t kTrainingBatch = 20011;
constexpr HashGridEncoding kVolume{
    .levels = 4, .features = 2, .log2Entries = 16, .baseResolution = 5, .levelScale = 2.5};

TEST_F(LargeGrid, HasTheGradientsOfThePlainScatter) {
  const std::vector<float> weights{0.7F, -1.3F, 0.01F, 2.1F, -0.4F};
  const std::vector<float> given = valuesBetween(kTrainingBatch, -1, 1);
  expectThePlainGradients(kVolume, 3, weights, valuesBetween(3 * kTrainingBatch, -0.1F, 1.1F), given);
  expectThePlainGradients(StaggeredGridEncoding{4, 3, 16, 6, 4}, 2, weights, valuesBetween(2 * kTrainingBatch, -1, 2),
                          given);
}

// Scaled, a gradient is about 12 times its weight, and a sum in shared memory holds 2048.
TEST_F(LargeGrid, LosesNoBitOfSumsThatOverflowSharedMemory) {
  expectThePlainGradients(kVolume, 3, {3000, -3000, 20, -20, 0.001F}, valuesBetween(3 * kTrainingBatch, 0.24F, 0.27F),
                          valuesBetween(kTrainingBatch, 0.5F, 0.99F));
}

TEST_F(LargeGrid, SortsABatchWithPaddingAndStraysAndChangesNoBit) {
  std::vector<float> inputs = valuesBetween(std::size_t{3} * ((1 << 19) + 77), -0.2F, 1.2F);
  std::fill(inputs.end() - 30000, inputs.end(), 0);
  std::ranges::copy(std::vector{NAN, 0.5F, 0.5F, 1e30F, -INFINITY, -1e-30F, 1.0F, 1.0F, -1e-30F}, inputs.begin() + 300);
  expectTheBitsOfSmallBatches(inputs);
}

TEST_F(LargeGrid, SortsTheBatchOfAStreamedModel) {
  expectTheBitsOfSmallBatches(valuesBetween(std::size_t{3} * ((1 << 19) + 77), 0, 1), cuda::kMaxUnrolledLayers);
}

TEST_F(LargeGrid, SortsAHugeBatchInPartsOfWhichOneIsInOrderAlready) {
  std::vector<float> inputs = valuesBetween(3 * (cuda::kMostToSort + 77), 0, 1);
  for (std::size_t i = inputs.size() / 2; i < inputs.size(); ++i) inputs[i] = static_cast<float>(i % 3000) / 3000;
  expectTheBitsOfSmallBatches(inputs);
}

}  // namespace
}  // namespace minidxnn::test
