#include "texture/filtering.hpp"

#include "minidxnn/compress.hpp"
#include "support/test_images.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

Image checkerboard(int channels, SampleType type = SampleType::Uint8) {
  return paint(8, 8, channels, type, [](int x, int y, int) { return (x + y) % 2; });
}

TEST(Mips, ACheckerboardIs188AsColourAnd128AsDataOrAlpha) {
  const Image board = checkerboard(4);
  EXPECT_THAT(MipChain(board, MapRole::Color, 4)[3].row(0),
              ElementsAre(188 / 255.0F, 188 / 255.0F, 188 / 255.0F, 128 / 255.0F));
  EXPECT_THAT(MipChain(board, MapRole::Data, 4)[1].row(0), testing::Each(128 / 255.0F));
}

TEST(Mips, FloatColourIsAlreadyLinear) {
  const Image board = checkerboard(3, SampleType::Float32);
  EXPECT_THAT(MipChain(board, MapRole::Color, 2)[1].row(0), testing::Each(0.5F));
}

TEST(Mips, NormalsHaveUnitLengthWhetherStoredSignedOrNot) {
  const auto tilted = [](int x, int, int c) { return std::array{x == 0 ? -0.8 : 0.0, 0.0, x == 0 ? 0.6 : 1.0}[c]; };
  const Image signedMap = paint(2, 1, 3, SampleType::Float32, tilted);
  const Image unsignedMap =
      paint(2, 1, 3, SampleType::Uint16, [&](int x, int y, int c) { return 0.5 + 0.5 * tilted(x, y, c); });
  EXPECT_THAT(MipChain(signedMap, MapRole::Normal, 2)[1].row(0),
              Pointwise(FloatNear(1e-4F), {-0.4472F, 0.0F, 0.8944F}));
  EXPECT_THAT(MipChain(unsignedMap, MapRole::Normal, 2)[1].row(0),
              Pointwise(FloatNear(1e-4F), {0.2764F, 0.5F, 0.9472F}));
}

TEST(Mips, EveryTexelCountsAlikeWhenASideIsOdd) {
  const Image ramp = paint(5, 1, 1, SampleType::Float32, [](int x, int, int) { return 10 * x; });
  const MipChain chain(ramp, MapRole::Data, 3);
  EXPECT_THAT(chain[1].row(0), Pointwise(FloatNear(1e-4F), {8.0F, 32.0F}));
  EXPECT_THAT(chain[2].row(0), ElementsAre(FloatNear(20, 1e-4F)));
}

TEST(Resample, BlendsAcrossTheEdgeOnlyWhenWrapping) {
  const SourceMap map{"ramp", paint(2, 1, 1, SampleType::Float32, [](int x, int, int) { return 4 * x; }),
                      MapRole::Data};
  EXPECT_THAT(resample(map, 4, 1, Edge::Clamp).row(0), ElementsAre(0, 1, 3, 4));
  EXPECT_THAT(resample(map, 4, 1, Edge::Wrap).row(0), ElementsAre(1, 1, 3, 3));
}

TEST(GuessRole, KnowsTheUsualNameEndings) {
  for (const char* name : {"normal", "Bricks104_1K-PNG_NormalGL", "rock_nor_gl_4k", "T_Wall_N", "wall NRM",
                           "WALLNORMAL", "Wall_Normal_DirectX", "wall_Normal_OpenGL.1001", "wallNormalMap"}) {
    EXPECT_EQ(guessRole(name, 3), MapRole::Normal) << name;
  }
  for (const char* name :
       {"orm", "rock_arm_2k", "Wall_AmbientOcclusion", "helmet_metallicRoughness", "wall-AO", "rock_disp_4k"}) {
    EXPECT_EQ(guessRole(name, 3), MapRole::Data) << name;
  }
  for (const char* name : {"basecolor", "Wall_BaseColor_2K", "rock_diff_4k", "wall_albedo", "lamp_Emissive"}) {
    EXPECT_EQ(guessRole(name, 1), MapRole::Color) << name;
  }
}

TEST(GuessRole, GoesByTheChannelsWhenTheNameEndsInNoKnownWord) {
  for (const char* name : {"kodim23", "metal_plate", "farm", "storm", "n", "normal_day", "", "caf\xC3\xA9"}) {
    EXPECT_EQ(guessRole(name, 3), MapRole::Color) << name;
    EXPECT_EQ(guessRole(name, 1), MapRole::Data) << name;
  }
}

TEST(GuessEdge, WrapsOnlyWhatTilesBothWays) {
  const auto edgeOf = [](double xPeriods, double yPeriods) {
    const auto wave = [&](int x, int y, int) {
      return 0.5 + 0.2 * (std::sin(xPeriods * x / 10.186) + std::sin(yPeriods * y / 10.186));
    };
    return guessEdge(std::vector<SourceMap>{{"wave", paint(64, 64, 1, SampleType::Uint8, wave)}});
  };
  EXPECT_EQ(edgeOf(1, 2), Edge::Wrap);
  EXPECT_EQ(edgeOf(1.25, 2), Edge::Clamp);
  EXPECT_EQ(edgeOf(1, 2.25), Edge::Clamp);
}

}  // namespace
}  // namespace minidxnn::test
