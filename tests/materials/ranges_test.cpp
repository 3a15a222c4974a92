#include "materials/sample_maps.hpp"
#include "support/test_support.hpp"
#include "texture/material.hpp"

namespace minidxnn::test {
namespace {

Image depthWith(const std::function<bool(int x, int y)>& isOutlier, double outlier) {
  return paint(64, 64, 1, SampleType::Float32,
               [&](int x, int y, int) { return isOutlier(x, y) ? outlier : 5 + heights(x, y); });
}

TEST(Ranges, AFewOutliersChangeNeitherTheRangeNorThePeak) {
  for (const double outlier : {1e10, -1e10, 3e38, 500.0}) {
    for (const char* name : {"depth", "emissive"}) {
      const std::vector<SourceMap> maps{{name, depthWith([](int x, int y) { return x == 9 && y < 3; }, outlier)}};
      const std::vector<SourceMap> clean{{name, depthWith([](int, int) { return false; }, 0)}};
      const Material material(maps, {});
      const TextureChannel& channel = material.maps()[0].channels[0];
      EXPECT_NEAR(channel.lowest, 5.2, 0.01) << outlier;
      EXPECT_NEAR(channel.highest, 5.8, 0.01) << outlier;
      EXPECT_NEAR(material.peak(0, 0) / Material(clean, {}).peak(0, 0), 1, 0.01) << outlier;
    }
  }
}

TEST(Ranges, ASkyOfHugeLightIsInTheRangeButNotInThePeak) {
  const std::vector<SourceMap> maps{{"emissive", depthWith([](int, int y) { return y < 20; }, 1e10)}};
  const Material material(maps, {});
  EXPECT_EQ(material.maps()[0].channels[0].highest, 1e10F);
  EXPECT_LT(material.peak(0, 0), 0.2);
}

TEST(Ranges, ASkyAmongDepthsIsInNeither) {
  const std::vector<SourceMap> maps{{"depth", depthWith([](int, int y) { return y < 20; }, 1e10)}};
  const Material material(maps, {});
  EXPECT_NEAR(material.maps()[0].channels[0].highest, 5.8, 0.01);
  EXPECT_NEAR(material.peak(0, 0), 0.6, 0.02);
}

TEST(Ranges, MasksAreAlphaMetalnessAndWhatIsMostlyBlackAndWhite) {
  const Image stencil = paint(32, 32, 1, SampleType::Uint8, [](int x, int y, int) { return blades(x, y); });
  const std::vector<SourceMap> maps{{"albedo", picture(blades)}, {"orm", packedData()}, {"stencil", stencil}};
  const Material material(maps, {});
  EXPECT_TRUE(material.isMask(0, 3) && material.isMask(1, 2) && material.isMask(2, 0));
  EXPECT_FALSE(material.isMask(0, 0) || material.isMask(1, 1));
}

TEST(Weights, OfAMapAndOfAChannelMultiply) {
  std::vector<SourceMap> maps{{"orm", packedData()}};
  setMapOption(maps[0], "weight", "2");
  setMapOption(maps[0], "weight", "1,4,0.5");
  const Material material(maps, {});
  EXPECT_THAT((std::array{material.weight(0, 0), material.weight(0, 1), material.weight(0, 2)}),
              testing::ElementsAre(2, 8, 1));
  setMapOption(maps[0], "weight", "1,4");
  EXPECT_THROWS_WITH(Material(maps, {}), ArgumentError, "has 3 channels, but 2 weights");
}

}  // namespace
}  // namespace minidxnn::test
