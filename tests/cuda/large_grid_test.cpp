// Inference through a large grid sorts a large batch. That must give the very bits of small batches, which the
// engine's suite compares with the reference.

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backends/cuda/sample_sort.hpp"
#include "cuda/sample_models.hpp"
#include "minidxnn/minidxnn.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

bool repaysSorting(const ModelConfig& config, std::size_t batch) {
  return cuda::repaysSorting(ModelLayout(config).encoding.grids[0], batch);
}

TEST(LargeGridPlan, SortsOnlyLargeBatchesThroughManyLargeLevels) {
  EXPECT_TRUE(planFor(nerfModel(), cuda::Purpose::Infer).sortsSamples);
  EXPECT_FALSE(planFor(hashGridModel(), cuda::Purpose::Infer, kHopper).sortsSamples);
  EXPECT_FALSE(planFor(hashGridModel(), cuda::Purpose::Infer, kGeForce).sortsSamples);
  EXPECT_FALSE(planFor({3, DenseGridEncoding{128, 2}, {16}, 1}, cuda::Purpose::Infer).sortsSamples);
  EXPECT_TRUE(repaysSorting(nerfModel(), 1 << 18));
  EXPECT_FALSE(repaysSorting(nerfModel(), 1 << 17));
}

class LargeGrid : public testing::Test {
 protected:
  void SetUp() override {
    const DeviceInfo info = listDevices().front();
    if (!info.available) GTEST_SKIP() << info.description;
  }

  /// Small batches are never sorted.
  static void expectTheBitsOfSmallBatches(const std::vector<float>& inputs, int hiddenLayers = 1) {
    const ModelConfig config{3, StaggeredGridEncoding{6, 2, 18, 40, 1.1F}, std::vector(hiddenLayers, 16), 3};
    const std::size_t batch = inputs.size() / 3;
    constexpr std::size_t kSmall = 200000;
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
