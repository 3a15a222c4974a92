#include "materials/sample_maps.hpp"
#include "support/test_support.hpp"
#include "texture/coverage.hpp"
#include "texture/material.hpp"

namespace minidxnn::test {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

/// What an encoder is given to reproduce.
Image mipOf(const std::vector<SourceMap>& maps, int mip, std::size_t map = 0) {
  return Material(maps, {}).image(map, mip);
}

Image checkerboard(int channels, SampleType type = SampleType::Uint8) {
  return paint(8, 8, channels, type, [](int x, int y, int) { return (x + y) % 2; });
}

/// Green where it shows, and black elsewhere.
Image foliage(int channels = 4, double (*shape)(int, int) = blades) {
  return paint(64, 64, channels, SampleType::Uint8, [=](int x, int y, int c) {
    return shape(x, y) * std::array{0.2, 0.6, 0.2, 1.0}[c];
  });
}

TEST(Mips, ACheckerboardIs188AsColourAnd128AsDataOrPackedAlpha) {
  EXPECT_THAT(
      mipOf({{.name = "a", .image = checkerboard(4), .role = MapRole::Color, .alpha = AlphaMode::Data}}, 3).row(0),
      ElementsAre(188 / 255.0F, 188 / 255.0F, 188 / 255.0F, 128 / 255.0F));
  EXPECT_THAT(mipOf({{"a", checkerboard(4), MapRole::Data}}, 1).row(0), testing::Each(128 / 255.0F));
}

TEST(Mips, FloatColourIsAlreadyLinear) {
  EXPECT_THAT(mipOf({{"a", checkerboard(3, SampleType::Float32), MapRole::Color}}, 1).row(0), testing::Each(0.5F));
}

TEST(Mips, NormalsHaveUnitLengthWhetherStoredSignedOrNot) {
  const auto tilted = [](int x, int, int c) { return std::array{x == 0 ? -0.8 : 0.0, 0.0, x == 0 ? 0.6 : 1.0}[c]; };
  const Image signedMap = paint(2, 1, 3, SampleType::Float32, tilted);
  const Image unsignedMap =
      paint(2, 1, 3, SampleType::Uint16, [&](int x, int y, int c) { return 0.5 + 0.5 * tilted(x, y, c); });
  EXPECT_THAT(mipOf({{"normal", signedMap}}, 1).row(0), Pointwise(FloatNear(1e-4F), {-0.4472F, 0.0F, 0.8944F}));
  EXPECT_THAT(mipOf({{"normal", unsignedMap}}, 1).row(0), Pointwise(FloatNear(1e-4F), {0.2764F, 0.5F, 0.9472F}));
}

TEST(Mips, NormalsWithoutZHaveTheSlopesOfTheFullMapWhateverIsInBlue) {
  const Image full = mipOf({{"normal", bumps()}}, 1);
  for (const double blue : {0.0, 0.5, 1.0}) {
    const Image partial = mipOf({{"normal", bumps(32, 1, blue)}}, 1);
    for (int i = 0; i < 16 * 16 * 2; ++i) {
      ASSERT_NEAR(levelAt(partial, i / 32, i / 2 % 16, i % 2), levelAt(full, i / 32, i / 2 % 16, i % 2), 1) << blue;
    }
    EXPECT_EQ(levelAt(partial, 5, 5, 2), std::lround(255 * blue));
  }
}

TEST(Mips, BlackBetweenIslandsDoesNotTiltNormals) {
  const Image island = paint(8, 8, 3, SampleType::Uint8, [](int x, int, int c) {
    return x > 4 ? 0 : c == 2 ? 1 : 0.5;
  });
  EXPECT_EQ(mipOf({{"normal", island}}, 3).row(0),
            paint(1, 1, 3, SampleType::Uint8, [](int, int, int c) { return c == 2 ? 1 : 0.5; }).row(0));
}

TEST(Mips, EveryTexelCountsAlikeWhenASideIsOdd) {
  const Image ramp = paint(5, 1, 1, SampleType::Float32, [](int x, int, int) { return 10 * x; });
  EXPECT_THAT(mipOf({{"ramp", ramp}}, 1).row(0), Pointwise(FloatNear(1e-4F), {8.0F, 32.0F}));
  EXPECT_THAT(mipOf({{"ramp", ramp}}, 2).row(0), ElementsAre(FloatNear(20, 1e-4F)));
}

TEST(Mips, OpacityWeightsTheColourFromAlphaOrFromAMapOfItsOwn) {
  const Image opacity = paint(64, 64, 1, SampleType::Uint8, [](int x, int y, int) { return blades(x, y); });
  for (const Image& last :
       {mipOf({{"grass", foliage()}}, 6), mipOf({{"grass_albedo", foliage(3)}, {"grass_opacity", opacity}}, 6)}) {
    EXPECT_EQ(levelAt(last, 0, 0, 1), 153);
  }
  EXPECT_LT(levelAt(mipOf({{"wall_albedo", foliage(3)}, {"grass_opacity", opacity}}, 6), 0, 0, 1), 90);
}

TEST(Mips, ColourThatIsWhollyHiddenIsKept) {
  const Image image = picture([](int x, int) { return x < 16; });
  const Image weighted = mipOf({{"albedo", image}}, 2);
  const Image plain = mipOf({{"albedo", picture()}}, 2);
  EXPECT_EQ(levelAt(weighted, 6, 3, 3), 0);
  EXPECT_EQ(levelAt(weighted, 6, 3, 0), levelAt(plain, 6, 3, 0));
}

TEST(Mips, ACutOutKeepsItsCoverageAtAnyCutOffAndInARegularPattern) {
  const auto fence = [](int x, int y) { return x % 8 == 0 || y % 8 == 0 ? 1.0 : 0.0; };
  const auto holes = [](int x, int y) { return 1 - blades(x, y); };
  for (const auto shape : {blades, +fence, +holes}) {
    for (const float cutoff : {0.5F, 0.1F, 0.9F}) {
      const std::vector<SourceMap> maps{{.name = "albedo", .image = foliage(4, shape), .cutoff = cutoff}};
      const Material material(maps, {});
      const double coverage = coverageOf(maps[0].image, 3, cutoff);
      for (int mip = 1; mip <= 3; ++mip) {
        EXPECT_NEAR(coverageOf(material.image(0, mip), 3, cutoff), coverage, 0.03) << cutoff << " at mip " << mip;
      }
    }
  }
}

TEST(Mips, PackedAlphaNeitherWeightsTheColourNorIsRescaled) {
  const Image packed = mipOf({{"rock_albedo", picture(heights)}}, 3);
  const Image color = mipOf({{"rock_albedo", picture()}}, 3);
  const Image height =
      mipOf({{"height", paint(32, 32, 1, SampleType::Uint8, [](int x, int y, int) { return heights(x, y); })}}, 3);
  for (int i = 0; i < 16; ++i) {
    EXPECT_EQ(levelAt(packed, i % 4, i / 4, 0), levelAt(color, i % 4, i / 4, 0));
    EXPECT_EQ(levelAt(packed, i % 4, i / 4, 3), levelAt(height, i % 4, i / 4, 0));
  }
}

TEST(Mips, GivenOnesAreUsedAndTheRestFollowFromTheLast) {
  const Image white = paint(4, 4, 1, SampleType::Uint8, [](int, int, int) { return 1; });
  std::vector<SourceMap> maps{{.name = "a", .image = checkerboard(1), .mips = {white}}};
  EXPECT_EQ(mipOf(maps, 1), white);
  EXPECT_EQ(levelAt(mipOf(maps, 3), 0, 0, 0), 255);
  maps[0].mips.push_back(white);
  EXPECT_THROWS_WITH(mipOf(maps, 0), ArgumentError, "mip 2 of map \"a\" is 4 x 4, but must be 2 x 2");
}

TEST(Mips, ASmallerMapComesBackFromItsEnlargement) {
  for (const int side : {8, 16, 20}) {
    const std::vector<SourceMap> maps{{"albedo", picture()}, {"ao", waves(side, side, 1)}};
    const Material material(maps, {});
    ASSERT_EQ(material.image(1, 0).width(), 32);
    const Image back = atOwnSize(material.image(1, 0), material.maps()[1]);
    ASSERT_EQ(back.width(), side);
    for (int i = 0; i < side * side; ++i) {
      ASSERT_NEAR(levelAt(back, i % side, i / side, 0), levelAt(maps[1].image, i % side, i / side, 0), 1);
    }
  }
}

TEST(Mips, DoNotDependOnTheThreads) {
  const std::vector<SourceMap> maps{{"albedo", picture(blades, 601)}, {"normal", bumps(300)}};
  const Material one(maps, {}, 1);
  const Material many(maps, {}, 5);
  for (int mip = 0; mip < one.mips(); ++mip) {
    EXPECT_TRUE(one.image(0, mip) == many.image(0, mip) && one.image(1, mip) == many.image(1, mip)) << mip;
  }
}

TEST(Resample, BlendsAcrossTheEdgeOnlyWhenWrapping) {
  const SourceMap map{"ramp", paint(2, 1, 1, SampleType::Float32, [](int x, int, int) { return 4 * x; }),
                      MapRole::Data};
  EXPECT_THAT(resample(map, 4, 1, Edge::Clamp).row(0), ElementsAre(0, 1, 3, 4));
  EXPECT_THAT(resample(map, 4, 1, Edge::Wrap).row(0), ElementsAre(1, 1, 3, 3));
}

TEST(GuessEdge, WrapsWhatTilesEitherWay) {
  const auto edgeOf = [](double xPeriods, double yPeriods) {
    const auto wave = [&](int x, int y, int) {
      return 0.5 + 0.2 * (std::sin(xPeriods * x / 10.186) + std::sin(yPeriods * y / 10.186));
    };
    return guessEdge(std::vector<SourceMap>{{"wave", paint(64, 64, 1, SampleType::Uint8, wave)}});
  };
  EXPECT_EQ(edgeOf(1, 2), Edge::Wrap);
  EXPECT_EQ(edgeOf(1.25, 2), Edge::Wrap);
  EXPECT_EQ(edgeOf(1, 2.25), Edge::Wrap);
  EXPECT_EQ(edgeOf(1.25, 2.25), Edge::Clamp);
  const auto wall = [](int x, int y, int) { return x % 16 < 3 || y % 8 < 3 ? 0.8 : 0.3; };
  EXPECT_EQ(guessEdge(std::vector<SourceMap>{{"wall", paint(64, 64, 1, SampleType::Uint8, wall)}}), Edge::Wrap);
}

}  // namespace
}  // namespace minidxnn::test
