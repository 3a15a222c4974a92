// A grid's larger levels are summed slice by slice. These tests compare that with a pass's own scatter, which the
// engine's suite compares with the reference.

#include "backends/cuda/slice_scatter.hpp"

#include <algorithm>
#include <cmath>

#include "cuda/sample_models.hpp"
#include "minidxnn/minidxnn.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

TEST(SlicePlan, LeavesToThePassWhatSlicesCannotTakeOrWouldSlow) {
  const auto scattersByLevel = [](const ModelConfig& config, cuda::Purpose purpose = cuda::Purpose::Train) {
    return planFor(config, purpose, kGeForce).levelScatterBytes > 0;
  };
  EXPECT_TRUE(scattersByLevel(nerfModel()));
  EXPECT_FALSE(scattersByLevel({3, DenseGridEncoding{64, 8}, {16}, 1}));
  EXPECT_TRUE(scattersByLevel({3, DenseGridEncoding{128, 8}, {16}, 1}));
  EXPECT_TRUE(scattersByLevel({3, DenseGridEncoding{16, 12}, {16}, 1}));
  EXPECT_FALSE(scattersByLevel({3, DenseGridEncoding{64, 12}, {16}, 1}));
  EXPECT_FALSE(scattersByLevel({3, DenseGridEncoding{512, 1}, {16}, 1}));
  EXPECT_FALSE(scattersByLevel(nerfModel(), cuda::Purpose::DoubleBackward));
}

/// A model with one output and no hidden layer, whose weights take turns at `weights`. A formula comes first, so that
/// the grid starts at an odd column. Beside a second grid, a grid is scattered by the pass itself.
template <typename Grid>
Model linearModel(const Grid& grid, int axes, const std::vector<float>& weights, bool besideAnother = false) {
  CompositeEncoding parts{{{OneBlobEncoding{1}, 0, 1}, {grid, 0, axes}}};
  if (besideAnother) parts.parts.push_back({DenseGridEncoding{2, 1}, 0, 1});
  Model model(ModelConfig{axes, parts, {}, 1});
  for (std::size_t i = 0; i < model.weights(0).size(); ++i) model.weights(0)[i] = weights[i % weights.size()];
  EXPECT_EQ(planFor(model.config(), cuda::Purpose::Backward).levelScatterBytes == 0, besideAnother);
  return model;
}

class Slices : public testing::Test {
 protected:
  void SetUp() override {
    const DeviceInfo info = listDevices().front();
    if (!info.available) GTEST_SKIP() << info.description;
  }

  /// Those of the first grid. A second call must find nothing left over from the first, and give the same bits.
  static std::vector<float> gridGradients(const Model& model, const std::vector<float>& inputs,
                                          const std::vector<float>& given) {
    const Device device("cuda");
    Network network(device, model);
    std::vector<float> all(model.parameters().size());
    std::vector<float> again(all.size());
    for (std::vector<float>* each : {&all, &again}) {
      network.backward(Buffer(device, inputs), Buffer(device, given), *each, {});
    }
    EXPECT_TRUE(all == again);
    const std::span ofTables = std::span(all).last(model.encodingParameters().size());
    const std::span ofGrid = ofTables.first(ModelLayout(model.config()).encoding.grids[0].parameterCount());
    return {ofGrid.begin(), ofGrid.end()};
  }

  template <typename Grid>
  static void expectThePlainGradients(const Grid& grid, int axes, const std::vector<float>& inputs,
                                      const std::vector<float>& weights = {0.7F, -1.3F, 0.3F, 2.1F, -0.4F},
                                      float lowestGiven = -1) {
    std::vector<float> given = valuesBetween(inputs.size() / axes, lowestGiven, 0.99F);
    const Model plain = linearModel(grid, axes, weights, true);
    const std::vector<float> actual = gridGradients(linearModel(grid, axes, weights), inputs, given);
    const std::vector<float> expected = gridGradients(plain, inputs, given);
    for (float& value : given) value = std::abs(value);
    const std::vector<float> magnitudes = gridGradients(plain, inputs, given);

    // A note rounds each term twice more, by 2^-11. The rest is for some roundings to fixed point, at a scale of 16.
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      wrong += !(std::abs(actual[i] - expected[i]) <= 0x1p-10F * std::abs(magnitudes[i]) + 0x1p-20F);
    }
    EXPECT_GT(std::ranges::count_if(expected, [](float value) { return std::abs(value) > 1e-3F; }), 50);
    EXPECT_EQ(wrong, 0U);
  }

  static constexpr std::size_t kBatch = 5003;
  static constexpr HashGridEncoding kVolume{
      .levels = 3, .features = 2, .log2Entries = 16, .baseResolution = 20, .levelScale = 2};
};

TEST_F(Slices, HaveThePlainGradientsOfHashedAndDenseLevels) {
  expectThePlainGradients(kVolume, 3, valuesBetween(3 * kBatch, -0.1F, 1.1F));
}

TEST_F(Slices, HaveThePlainGradientsWhereNeighboursLieInDifferentSlices) {
  expectThePlainGradients(StaggeredGridEncoding{2, 3, 16, 40, 500}, 2, valuesBetween(2 * kBatch, -1, 2));
  expectThePlainGradients(HashGridEncoding{2, 8, 17, 20, 2.05, Edge::Wrap, Interpolation::Smoothstep}, 3,
                          valuesBetween(3 * kBatch, -1, 2));
}

TEST_F(Slices, HaveThePlainGradientsOfNearestVertices) {
  expectThePlainGradients(HashGridEncoding{2, 1, 17, 9, 1.8, Edge::Clamp, Interpolation::Nearest}, 4,
                          valuesBetween(4 * kBatch, 0, 1));
}

// Scaled, a gradient is about 12 times its weight, and a sum in shared memory holds 2048.
TEST_F(Slices, LoseNothingOfSumsThatOverflowSharedMemory) {
  expectThePlainGradients(kVolume, 3, valuesBetween(3 * kBatch, 0.24F, 0.27F), {1, 20, -3000, 3000, -20, 100, -100},
                          0.5F);
}

// A sample's notes take 32 bytes for each of the two larger levels, and a part has 8 MB for each multiprocessor.
TEST_F(Slices, AddUpTheNotesOfAllPartsOfALargeBatch) {
  const std::size_t batch = std::size_t{132000} * cuda::propertiesOf(0).multiprocessors;
  expectThePlainGradients(kVolume, 3, valuesBetween(3 * batch, 0, 1));
}

// Each entry has at most one sample, and the nearest vertex takes its whole gradient, so nothing is rounded apart. In a
// sparse run, the steps of 300 samples count as few, and those of 3000 do not.
TEST_F(Slices, TakeThePlainStepsOfEachOptimizer) {
  constexpr int kSide = 300;
  const HashGridEncoding grid{2, 2, 17, kSide, 1, Edge::Clamp, Interpolation::Nearest};
  const auto trained = [&](const Optimizer& optimizer, bool plain) {
    Model model = linearModel(grid, 2, {0, 0.5F, -2, 1, 4, 0}, plain);
    std::ranges::fill(model.encodingParameters(), 0.25F);
    if (plain) std::ranges::fill(model.encodingParameters().last(2), 0);
    Trainer trainer(Device("cuda"), model, {.optimizer = optimizer});
    for (const auto& [batch, stride] : {std::pair{300, 7}, {300, 5}, {3000, 5}, {3000, 2}, {300, 3}}) {
      std::vector<float> inputs;
      for (int entry = 0; entry < batch * stride; entry += stride) {
        for (const int along : {entry % kSide, entry / kSide}) {
          inputs.push_back(static_cast<float>(along) / (kSide - 1));
        }
      }
      std::vector<float> targets = valuesBetween(batch, 0, 1);
      if (stride == 5) targets[9] = NAN;
      trainer.step(inputs, targets);
    }
    EXPECT_EQ(trainer.status().skippedSteps, 2);
    const Model after = trainer.model();
    const std::span ofGrid = after.encodingParameters().first(std::size_t{4} * kSide * kSide);
    return std::vector(ofGrid.begin(), ofGrid.end());
  };
  for (const OptimizerKind kind : {OptimizerKind::Sgd, OptimizerKind::Adam, OptimizerKind::Lion}) {
    for (const bool sparse : {false, true}) {
      // The layer all but stands still, or the second grid would come to matter.
      const Optimizer optimizer{.kind = kind,
                                .learningRate = 1e-11F,
                                .weightDecay = 0.1F,
                                .encodingRateFactor = 1e9F,
                                .sparseEncoding = sparse};
      const std::vector<float> actual = trained(optimizer, false);
      EXPECT_THAT(actual, testing::Pointwise(testing::FloatEq(), trained(optimizer, true)));
      EXPECT_NE(actual[0], 0.25F);
      EXPECT_EQ(actual.back() == 0.25F, sparse);
    }
  }
}

TEST_F(Slices, UpdateOnceAnEntryThatSeveralOfFewSamplesShare) {
  const std::vector<float> inputs = valuesBetween(std::size_t{3} * 120, 0.3F, 0.35F);
  const std::vector<float> targets = valuesBetween(120, 1, 2);
  const auto change = [&](bool plain) {
    Model model = linearModel(kVolume, 3, {0, 1, 2, -1, 3, 1, -2, 0}, plain);
    std::ranges::fill(model.encodingParameters(), 0);
    Trainer trainer(Device("cuda"), model, {.optimizer = {.learningRate = 1, .epsilon = 1, .sparseEncoding = true}});
    trainer.step(inputs, targets);
    const Model after = trainer.model();
    const std::span ofGrid = after.encodingParameters().first(std::size_t{2} * (8000 + 64000 + 65536));
    return std::vector(ofGrid.begin(), ofGrid.end());
  };
  const std::vector<float> actual = change(false);
  EXPECT_GT(std::ranges::count_if(actual, [](float value) { return std::abs(value) > 1e-3F; }), 50);
  EXPECT_TRUE(actual == change(true));
}

}  // namespace
}  // namespace minidxnn::test
