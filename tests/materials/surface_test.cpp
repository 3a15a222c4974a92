#include "texture/surface.hpp"

#include "materials/sample_maps.hpp"
#include "support/test_support.hpp"
#include "texture/material.hpp"

namespace minidxnn::test {
namespace {

Image greyBlades() {
  return paint(32, 32, 1, SampleType::Uint8, [](int x, int y, int) { return blades(x, y); });
}

/// The map from which a shader's getter reads a meaning.
std::string supplierOf(const std::vector<SourceMap>& sources, Meaning meaning) {
  for (const TextureMap& map : surfaceMaps(Material(sources, {.mips = false}).maps())) {
    if (std::ranges::count(map.channels, meaning, &TextureChannel::meaning) > 0) return map.name;
  }
  return {};
}

TEST(Surface, TakesTheMainMapsAndNotThoseOfOtherLayers) {
  const Image grey = waves(32, 32, 1);
  const std::vector<SourceMap> car{
      {"Car_BaseColor", picture()}, {"Car_Bent_Normal", bumps()},      {"Car_Bump", grey},
      {"Car_CoatNormal", bumps()},  {"Car_CoatOpacity", greyBlades()}, {"Car_CoatRoughness", grey},
      {"Car_Displacement", grey},   {"Car_Normal", bumps()},           {"Car_Roughness", grey}};
  EXPECT_EQ(supplierOf(car, Meaning::NormalX), "Car_Normal");
  EXPECT_EQ(supplierOf(car, Meaning::Roughness), "Car_Roughness");
  EXPECT_EQ(supplierOf(car, Meaning::Height), "Car_Displacement");
  EXPECT_EQ(supplierOf(car, Meaning::Opacity), "");
  EXPECT_EQ(supplierOf({{"coat_albedo", picture()}, {"coat_normal", bumps()}}, Meaning::NormalX), "coat_normal");
  EXPECT_EQ(supplierOf({{"albedo", picture()}, {"logo", picture(blades)}}, Meaning::Opacity), "");
  EXPECT_EQ(supplierOf({{"albedo", picture()}, {"cutout", picture(blades)}}, Meaning::Opacity), "cutout");
  const char* const shared = "normal_clearcoatNormal";
  EXPECT_EQ(supplierOf({{"baseColor", picture()}, {shared, bumps()}}, Meaning::NormalX), shared);
}

TEST(Surface, ItsOpacityWeightsItsMapsWhateverTheyAreCalled) {
  const Image leaves = paint(32, 32, 3, SampleType::Uint8, [](int x, int y, int) { return 0.6 * blades(x, y); });
  const std::vector<SourceMap> ivy{
      {"ivy_diffuse_01", leaves}, {"metallicRoughness", leaves}, {"ivy_opacity", greyBlades()}};
  const Material material(ivy, {});
  EXPECT_EQ(levelAt(material.image(0, 5), 0, 0, 1), 153);
  EXPECT_EQ(levelAt(material.image(1, 5), 0, 0, 1), 153);
}

TEST(Surface, FloatNormalsAreSignedOnlyIfTheyLieAroundZero) {
  const auto isSigned = [](float lowestX, float highestX, float lowestY, float highestY) {
    return hasSignedNormals({.type = SampleType::Float32,
                             .channels = {{.lowest = lowestX, .highest = highestX, .meaning = Meaning::NormalX},
                                          {.lowest = lowestY, .highest = highestY, .meaning = Meaning::NormalY}}});
  };
  EXPECT_FALSE(isSigned(-3e-5F, 0.8F, -0.03F, 0.7F));  // Black between islands, after a lossy codec.
  EXPECT_FALSE(isSigned(0.5F, 0.5F, 0.5F, 0.5F));
  EXPECT_TRUE(isSigned(-0.03F, 0.7F, -0.03F, 0.03F));  // A bevel on one side.
  EXPECT_TRUE(isSigned(-0.6F, 0.6F, -0.6F, 0.6F));
  EXPECT_TRUE(isSigned(0, 0, 0, 0));
}

}  // namespace
}  // namespace minidxnn::test
