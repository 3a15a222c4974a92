#include <thread>

#include "agreement.hpp"
#include "backends/reference/reference_network.hpp"
#include "minidxnn/cpp/hlsl_compat.hpp"
#include "minidxnn/packing.hpp"

// After hlsl_compat.hpp.
#include "hlsl/interface.hlsl"

namespace minidxnn::test {
namespace {

std::vector<double> referenceOutput(const Model& model, const std::vector<double>& input) {
  return reference::forward(ModelLayout(model.config()), widened(model.parameters()), input).output();
}

TEST(ShaderInterface, OldSpellingsMapByMeaning) {
  EXPECT_EQ(dx::linalg::DATA_TYPE_SINT8, dx::linalg::ComponentType::I8);
  EXPECT_EQ(dx::linalg::DATA_TYPE_UINT8, dx::linalg::ComponentType::U8);
  EXPECT_EQ(dx::linalg::MATRIX_LAYOUT_OUTER_PRODUCT_OPTIMAL, 4);
}

TEST(ShaderInterface, TheTextureNetworkRunsWithItsDocumentedSizes) {
  const Model model = livelyModel({.inputs = 2,
                                   .hidden = {64, 64, 64, 64},
                                   .outputs = 2,
                                   .hiddenActivation = Activation::LeakyRelu,
                                   .outputActivation = Activation::Sigmoid});
  const PackedModel packed = pack(model);
  const vector<float, 2> output(user::inferTexture({0.25F, 0.75F}, packed.weights, packed.biases));
  EXPECT_TRUE(agrees(output.data, referenceOutput(model, {0.25, 0.75}), 0.005));
}

TEST(ShaderInterface, AUsersActivationKeepsStateAndSeesTheWholeVector) {
  Model model =
      livelyModel({.inputs = 2, .hidden = {6}, .outputs = 3, .hiddenActivation = Activation::Tanh, .bias = false});
  PackedModel packed = pack(model, {.layout = MatrixLayout::ColumnMajor});
  const vector<float, 3> output = user::classify({0.5F, -1.0F}, packed.weights, {});

  for (float& weight : model.weights(1)) weight *= 2;  // The activation's gain.
  std::vector<double> expected = referenceOutput(model, {0.5, -1});
  const double total = std::exp(expected[0]) + std::exp(expected[1]) + std::exp(expected[2]);
  for (double& value : expected) value = std::exp(value) / total;
  EXPECT_TRUE(agrees(output.data, expected, 1e-6));
}

TEST(ShaderInterface, AUsersActivationSeesTheWholeOfAWideLayer) {
  const Model model = livelyModel({.inputs = 2, .hidden = {144}, .outputs = 1, .bias = false});
  double weighted = 0;
  double total = 0;
  for (std::size_t row = 0; row < 144; ++row) {
    const double share = std::exp(0.5 * model.weights(0)[2 * row] - model.weights(0)[2 * row + 1]);
    weighted += share * model.weights(1)[row];
    total += share;
  }
  EXPECT_NEAR(user::blend({0.5F, -1.0F}, pack(model).weights)[0], weighted / total, 1e-5);
}

TEST(ShaderInterface, ReluPassesTheGradientAtZeroAndGradientsAreAddedTo) {
  const std::vector<half> weights{1, 1, -1, 0, 0, 0, 0, 0};
  std::vector<half> samples{1, 2, 3, 9, 9, 9, 0, 0};
  std::vector<half> gradients(8, 10);
  std::vector<half> logits(8, 9);
  user::trainOneLayer(samples, weights, gradients, logits);
  const auto floats = [](const std::vector<half>& values) { return std::vector<float>(values.begin(), values.end()); };
  // An odd number of halves is stored with a zero after it. The last two halves are the float 1.
  EXPECT_THAT(floats(samples), testing::ElementsAre(2, 2, -2, 0, 9, 10, 0, 1.875F));
  EXPECT_THAT(floats(logits), testing::ElementsAre(0, 0, 9, 9, 9, 9, 9, 9));
  EXPECT_THAT(floats(gradients), testing::ElementsAre(12, 14, 16, 10, 10, 10, 10, 10));
}

TEST(ShaderInterface, OnlyTheCompatibleRectifiersHaveSlopeOneAtZero) {
  const auto slopes = [](auto activation) {
    vector<float, 3> slope;
    activation.backward(slope, vector<float, 3>(-1.0F, 0.0F, 1.0F));
    return slope.data;
  };
  EXPECT_THAT(slopes(mininn::ReluActivation{}), testing::ElementsAre(0, 1, 1));
  EXPECT_THAT(slopes(mininn::LeakyReluActivation{}), testing::ElementsAre(0.01F, 1, 1));
  EXPECT_THAT(slopes(mininn::activations::Relu{}), testing::ElementsAre(0, 0, 1));
}

TEST(ShaderInterface, AtomicAdditionLosesNothingBetweenThreads) {
  std::vector<float> words(2);
  const RWByteAddressBuffer buffer(words);
  const auto add = [&] {
    for (int i = 0; i < 100000; ++i) mininn::impl::atomicFetchAdd<float>(buffer, 0, 1);
    for (int i = 0; i < 1000; ++i) mininn::impl::atomicFetchAdd<half>(buffer, 4 + 2 * (i % 2), 1);
  };
  std::thread other(add);
  add();
  other.join();
  EXPECT_EQ(words[0], 200000);
  EXPECT_EQ(static_cast<float>(buffer.Load<half>(4)), 1000);
  EXPECT_EQ(static_cast<float>(mininn::impl::atomicFetchAdd<half>(buffer, 6, 1)), 1000);
}

TEST(ShaderInterface, AShortWeightBufferIsReportedWithOffsetAndSize) {
  const std::vector<std::byte> bytes(640);
  EXPECT_THROWS_WITH(user::inferTexture({}, bytes, bytes), std::exception,
                     "at offset 640 passes the end of a 640-byte buffer");
}

}  // namespace
}  // namespace minidxnn::test
