// Runs the C++ code of the docs as it stands there.

#include <cmath>
#include <random>

#include "docs/docs_fixture.hpp"
#include "minidxnn/minidxnn.hpp"
#include "support/test_images.hpp"

namespace minidxnn::test {
namespace {

using testing::FloatNear;
using testing::Pointwise;

TEST_F(Docs, TheApiPageLearnsExclusiveOr) {
#include "api.inc"
  EXPECT_THAT(outputs, Pointwise(FloatNear(0.02F), targets));
  EXPECT_LT(loss, 1e-3);
  EXPECT_NEAR(parameterGradients.back(), 4, 0.01) << "the last bias takes each sample's gradient whole";
  EXPECT_EQ(resumed.status().steps, 301);
}

TEST_F(Docs, TheModelsPageJoinsEncodingsAndLearnsADistanceFromAnEikonalLoss) {
#include "models.inc"
  EXPECT_EQ(radiance.layerShape(0).columns, 8 * 2 + 4 * 4);
  EXPECT_EQ(start.layerShape(1).columns, 34);
  double onCircle = 0;
  double stretch = 0;
  for (std::size_t i = 0; i < kBatch / 2; ++i) {
    const std::size_t free = kBatch / 2 + i;
    onCircle += 2 * std::abs(distances[i]) / kBatch;
    stretch += 2 * std::abs(std::hypot(normals[2 * free], normals[2 * free + 1]) - 1) / kBatch;
  }
  EXPECT_LT(onCircle, 0.02);
  EXPECT_LT(stretch, 0.15) << "without the eikonal loss the field goes flat, and this is near 1";
}

TEST_F(Docs, TheTexturePagesCompressDecodeAndPack) {
  waves(96, 96, 3).save("basecolor.png");
  paint(96, 96, 3, SampleType::Uint8, [](int, int, int axis) { return axis == 2 ? 1 : 0.5; }).save("normal.png");
  {
#include "texture.inc"
    EXPECT_EQ(channels.size(), 6U);
    EXPECT_NEAR(tile.at(0).row(5).at(0), maps[0].image.row(64 + 5).at(3 * 64), 0.03);
  }
  // That part of the page is about textures of version 1.
  std::filesystem::copy_file(MINIDXNN_FROZEN_TEXTURES "/v1-small-8bit.mdxn", "old.mdxn");
  const MatrixConverter& converter = MatrixConverter::emulated();
  std::vector<std::byte> uploaded;
  const auto upload = [&](std::vector<std::byte> bytes) { uploaded = std::move(bytes); };
#include "texture-shader.inc"
  EXPECT_FALSE(uploaded.empty());
  EXPECT_TRUE(uploaded != pack(texture)) << "the optimal layout is not row-major";
}

}  // namespace
}  // namespace minidxnn::test
