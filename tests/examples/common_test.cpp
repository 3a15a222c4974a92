#include <numeric>

#include "common/gfx_utility.hpp"
#include "common/shader_path.hpp"
#include "common/training.hpp"
#include "minidxnn/cpp/language/half.hpp"
#include "support/test_support.hpp"

namespace ex {
namespace {

using Half = minidxnn::cpp::Half;

TEST(CompiledKernels, AreNotTakenForAModelThatTheyWouldComputeWrongly) {
  using namespace minidxnn;
  const ModelConfig plain{2, {}, {8, 8}, 2, Activation::LeakyRelu, Activation::Sigmoid};
  EXPECT_TRUE(hasKernelsFor(Model(plain)));
  std::vector others(4, plain);
  others[0].skipLayer = 1;
  others[1].hiddenParameter = 0.2F;
  others[2].encoding = PositionalEncoding{2, WaveOrder::ByInput};
  others[3].encoding = DenseGridEncoding{4, 4, Edge::Clamp, Interpolation::Smoothstep};
  for (const ModelConfig& config : others) EXPECT_FALSE(hasKernelsFor(Model(config)));
}

TEST(Patterns, HaveTheirDocumentedValues) {
  const auto at = [](const char* pattern, int x, int y) { return patternTexture(pattern, 800, 600).colourAt(x, y)[0]; };
  EXPECT_NEAR(at("perlin", 0, 0), 0.687043, 1e-6);
  EXPECT_NEAR(at("perlin", 1, 0), 0.799358, 1e-6);
  EXPECT_NEAR(at("perlin", 0, 1), 0.199890, 1e-6);
  EXPECT_EQ(at("checkerboard", 299, 0) + at("checkerboard", 300, 300), 0);
  EXPECT_EQ(at("checkerboard", 300, 299), 1);
  EXPECT_NEAR(at("stripes", 7, 40), 1, 1e-6);
  EXPECT_NEAR(at("gradient", 500, 300), 0.8, 1e-6);
  EXPECT_NEAR(at("circle", 400, 350), 1, 1e-6);
}

TEST(Samples, FollowTheWeightsInTheRandomSequenceAndAreShuffledOnce) {
  // Two weights take the first four draws.
  minidxnn::Model model({.inputs = 2, .encoding = minidxnn::DenseGridEncoding{2, 1}, .outputs = 2});
  const Texture texture{11, 101, [](int x, int y) { return std::array{static_cast<float>(1000 * x + y), 0.0F, 0.0F}; }};
  const Samples one = prepare(model, texture, {.samples = 1});
  EXPECT_THAT(one.inputs, testing::ElementsAre(testing::FloatEq(0.08937895F), testing::FloatEq(0.77939487F)));
  EXPECT_THAT(one.targets, testing::ElementsAre(77, 0));

  const Samples ordered = prepare(model, texture, {.samples = 20, .shuffle = false});
  const Samples shuffled = prepare(model, texture, {.samples = 20});
  EXPECT_NE(shuffled.targets, ordered.targets);
  EXPECT_THAT(shuffled.targets, testing::UnorderedElementsAreArray(ordered.targets));
}

TEST(ShaderPath, KnowsWhichModelsItsKernelsHold) {
  using minidxnn::Model;
  EXPECT_TRUE(hasKernelsFor(Model({.inputs = 2, .hidden = std::vector(8, 256), .outputs = 4})));
  EXPECT_FALSE(hasKernelsFor(Model({.inputs = 2, .hidden = std::vector(9, 8), .outputs = 4})));
  EXPECT_FALSE(hasKernelsFor(Model({.inputs = 2, .hidden = {8}, .outputs = 5})));
  EXPECT_FALSE(hasKernelsFor(Model({.inputs = 2, .outputs = 2})));
}

class HostHelpers : public testing::Test {
 protected:
  HostHelpers() {
    std::iota(model_.parameters().begin(), model_.parameters().end(), 1.0F);
    for (int index = 0; index < model_.layerCount(); ++index) layers_.emplace_back(model_, index);
    for (const MlpLayer<Half>& layer : layers_) {
      matrices_.push_back({layer.weightData(), layer.outputDimension(), layer.inputDimension()});
      vectors_.push_back({layer.biasData()});
    }
  }

  minidxnn::Model model_{{.inputs = 2, .hidden = {17, 17}, .outputs = 3}};
  std::vector<MlpLayer<Half>> layers_;
  std::vector<D3D12MatrixInfo<Half>> matrices_;
  std::vector<D3D12VectorInfo<Half>> vectors_;
};

TEST_F(HostHelpers, PackTheSameBytesAsThePublicPackerAndReadThemBack) {
  for (const MatrixLayout layout : {MatrixLayout::ROW_MAJOR, MatrixLayout::COLUMN_MAJOR, MatrixLayout::MUL_OPTIMAL,
                                    MatrixLayout::OUTER_PRODUCT_OPTIMAL}) {
    const minidxnn::PackedModel expected = minidxnn::pack(
        model_, {.layout = static_cast<minidxnn::MatrixLayout>(layout), .converter = GfxContext().converter});
    matrices_[0].m_layout = layout;
    const std::shared_ptr<GfxBuffer> buffer = packAsD3D12MatrixBuffer<Half>({}, matrices_);
    EXPECT_TRUE(*buffer == expected.weights);
    EXPECT_TRUE(*packAsD3D12VectorBuffer<Half>({}, vectors_) == expected.biases);
    EXPECT_EQ(matrices_[1].m_dataSize, expected.layout.matrixSize[1]);
    EXPECT_EQ(static_cast<float>(unpackD3D12MatrixBuffer<Half>({}, *buffer, matrices_).back()),
              model_.weights(2).back());
  }
}

TEST_F(HostHelpers, TakeAnOptimalLayoutForRowMajorWhenNothingConverts) {
  matrices_[0].m_layout = MatrixLayout::MUL_OPTIMAL;
  EXPECT_EQ(getD3D12MatrixInfo(matrices_[0]), MatrixLayout::ROW_MAJOR);
  EXPECT_THAT((std::array{matrices_[0].m_stride, matrices_[0].m_dataSize, matrices_[0].m_alignment}),
              testing::ElementsAre(16, 384, 128));
  EXPECT_EQ(matrices_[0].m_dataType, 7U);
  const std::vector<Half> packed = packAsD3D12Matrix<Half>(matrices_);
  EXPECT_EQ(static_cast<float>(packed[8]), 3);
  EXPECT_EQ(static_cast<float>(convertToRowMatrix(matrices_[0], packed)[33]), 34);

  EXPECT_EQ(packAsD3D12MatrixBuffer<Half>({nullptr}, matrices_), nullptr);
  EXPECT_TRUE(*packAsD3D12MatrixBuffer<Half>({nullptr}, matrices_, true) == minidxnn::pack(model_).weights);
  EXPECT_EQ(matrices_[0].m_layout, MatrixLayout::ROW_MAJOR);
  EXPECT_EQ(toHlslMatrixLayout(MatrixLayout::OUTER_PRODUCT_OPTIMAL), 4U);
}

}  // namespace
}  // namespace ex
