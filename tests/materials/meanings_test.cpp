#include "materials/sample_maps.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

/// As `compress` prints it, with a question mark for a guess.
std::string takenFor(const std::vector<SourceMap>& maps) {
  const Interpretation map = interpret(maps).front();
  return describe(map) + (map.roleIsGuess || map.alphaIsGuess ? "?" : "");
}

std::string takenFor(const std::string& name, const Image& image) { return takenFor({SourceMap{name, image}}); }

TEST(Meanings, FollowTheUsualNames) {
  const Image flat = paint(4, 4, 3, SampleType::Uint8, [](int, int, int c) { return c == 2 ? 1 : 0.5; });
  for (const char* name : {"normal", "T_Wall_N", "wall NRM", "WALLNORMAL", "wallNormalMap", "rock_normal_final"}) {
    EXPECT_EQ(takenFor(name, flat), "normal") << name;
  }
  for (const char* name : {"Bricks104_1K-PNG_NormalGL", "rock_nor_gl_4k", "wall_Normal_OpenGL.1001"}) {
    EXPECT_EQ(takenFor(name, flat), "normal, OpenGL") << name;
  }
  EXPECT_EQ(takenFor("Wall_Normal_DirectX", bumps()), "normal, DirectX");
  for (const auto& [name, meaning] : {std::pair("orm", "occlusion, roughness and metalness"),
                                      {"rock_arm_2k", "occlusion, roughness and metalness"},
                                      {"T_Rock_ORD", "occlusion, roughness and height"},
                                      {"rock_MRAO", "metalness, roughness and occlusion"},
                                      {"helmet_metallicRoughness", "data, roughness and metalness"}}) {
    EXPECT_EQ(takenFor(name, packedData()), meaning) << name;
  }
  for (const auto& [name, meaning] : {std::pair("Wall_AmbientOcclusion", "occlusion"),
                                      {"wall-AO", "occlusion"},
                                      {"rock_disp_4k", "height"},
                                      {"rusty_metal_rough_2k", "roughness"},
                                      {"Tiles_GLOSS_2K_SPECULAR", "smoothness"},
                                      {"Wall_BaseColor_2K", "base colour"},
                                      {"Tiles_COL_VAR1_2K", "base colour"},
                                      {"lamp_Emissive", "emissive"}}) {
    EXPECT_EQ(takenFor(name, waves(8, 8, 1)), meaning) << name;
  }
}

TEST(Meanings, FollowTheContentWhereTheNameFails) {
  for (const char* name : {"9930417", "normal_brick", "metal", "wall_d", "wall_bump"}) {
    EXPECT_EQ(takenFor(name, bumps()), "normal, OpenGL") << name;
  }
  for (const char* name : {"4172093", "rusty_metal", "robot_arm", "normal_day", "farm", "n", "caf\xC3\xA9"}) {
    EXPECT_EQ(takenFor(name, picture()), "base colour") << name;
  }
  EXPECT_EQ(takenFor("normal", paint(32, 32, 3, SampleType::Uint8, [](int x, int y, int) { return heights(x, y); })),
            "height?");
  EXPECT_EQ(takenFor("scan", waves(8, 8, 1)), "data?");
  EXPECT_EQ(takenFor({{"7", packedData()}, {"albedo", picture()}}), "occlusion, roughness and metalness?");
}

TEST(Meanings, ANormalMapShowsItsConventionAndWhetherItHasZ) {
  EXPECT_EQ(takenFor("normal", bumps(32, -1)), "normal, DirectX");
  EXPECT_EQ(takenFor("normal", bumps(32, -1, -1, SampleType::Float32)), "normal, DirectX");
  const Image full = bumps();
  const auto shortened = [&](int x, int y, int c) {
    return 0.5 + (0.75 + 0.05 * (x % 5)) * (full.row(y)[3 * x + c] - 0.5);
  };
  EXPECT_EQ(takenFor("normal", paint(32, 32, 3, SampleType::Uint8, shortened)), "normal, OpenGL");
  EXPECT_EQ(takenFor("123", bumps(32, 1, 0)), "normal and data, without Z, OpenGL");
  EXPECT_EQ(takenFor({{.name = "nor_gl", .image = bumps(), .normals = NormalConvention::DirectX}}), "normal, DirectX");
}

TEST(Meanings, AlphaIsOpacityOrDataByNameAndContent) {
  const auto glow = [](int x, int y) { return std::max(0.0, 1 - std::hypot(x - 16, y - 16) / 11); };
  EXPECT_EQ(takenFor("albedo", picture(blades)), "base colour and opacity, cut off at 0.5");
  EXPECT_EQ(takenFor("albedo", picture(glow)), "base colour and opacity");
  EXPECT_EQ(takenFor("123", paint(32, 32, 2, SampleType::Uint8, [](int x, int y, int c) { return c * heights(x, y); })),
            "base colour and opacity");
  EXPECT_EQ(takenFor("glass_albedo", picture(heights)), "base colour and opacity");
  EXPECT_EQ(takenFor("albedo", picture(heights)), "base colour and data?");
  EXPECT_EQ(takenFor("rock_alb_ht", picture(heights)), "base colour and height");
  EXPECT_EQ(takenFor("rock_AlbedoSmoothness", picture(blades)), "base colour and smoothness");
  EXPECT_EQ(takenFor("rock_AlbedoTransparency", picture(heights)), "base colour and opacity");
}

TEST(Meanings, APictureIsNoOtherMapForItsNameAlone) {
  EXPECT_EQ(takenFor("button_normal", picture()), "base colour?");
  const auto decal = [](int x, int y, int c) { return c == 3 ? blades(x, y) : c == 2 ? 1 : 1 - blades(x, y) / 2; };
  EXPECT_EQ(interpret({{{"bolt_normal", paint(32, 32, 4, SampleType::Uint8, decal)}}}).front().role, MapRole::Normal);
  for (const char* name : {"sign_e", "sunset_glow", "remote_control"}) {
    EXPECT_EQ(takenFor(name, picture()), "base colour") << name;
  }
  EXPECT_EQ(takenFor({{"sign_e", picture()}, {"sign_albedo", picture()}}), "emissive");
  const Image splat = paint(32, 32, 4, SampleType::Uint8, [](int x, int y, int c) { return c < 3 ? 1 : blades(x, y); });
  EXPECT_EQ(takenFor("blood_splat", splat), "base colour and opacity, cut off at 0.5");
  EXPECT_EQ(takenFor("Coat_Color", picture()), "base colour");
  EXPECT_EQ(takenFor("grass_albedo", picture(heights)), "base colour and data?");
}

TEST(Meanings, WeightsAndVectorsAreData) {
  const Image weights = paint(32, 32, 4, SampleType::Uint8, [](int x, int y, int c) {
    return (c % 2 == 0 ? x / 31.0 : 1 - x / 31.0) * (c < 2 ? blades(x, y) : 1 - blades(x, y));
  });
  EXPECT_EQ(takenFor("7", weights), "data");
  EXPECT_EQ(takenFor("river_flow", packedData()), "data");
  const auto vectors = [](int x, int y, int c) { return 0.3 * std::sin(0.3 * x + 0.2 * c * y); };
  EXPECT_EQ(takenFor("7", paint(32, 32, 3, SampleType::Float32, vectors)), "data");
}

TEST(Meanings, ANameMaySpellOutItsChannels) {
  for (const auto& [name, meaning] : {std::pair("m_RoughnessMetallicAO", "roughness, metalness and occlusion"),
                                      {"m_ao_rough_metal", "occlusion, roughness and metalness"},
                                      {"m_AO_Roughness_Metallic", "occlusion, roughness and metalness"},
                                      {"m_Metallic-m_Roughness", "data, roughness and metalness?"},
                                      {"m_metal_rough", "data, roughness and metalness?"}}) {
    EXPECT_EQ(takenFor({{name, packedData()}, {"m_albedo", picture()}}), meaning) << name;
  }
  EXPECT_EQ(takenFor({{"m_Gloss_OcclusionRoughnessMetallic", packedData()}, {"m_Gloss_BaseColor", picture()}}),
            "occlusion, roughness and metalness");
  EXPECT_EQ(takenFor("m_Normal_Roughness", bumps(32, 1, 0.3)), "normal and roughness, without Z, OpenGL");
}

TEST(Meanings, OnlyTheSurfaceHasOpacity) {
  const Image mask = paint(32, 32, 1, SampleType::Uint8, [](int x, int y, int) { return blades(x, y); });
  EXPECT_EQ(takenFor({{"ivy_albedo", picture([](int, int) { return 1; })}, {"opacity", mask}}), "base colour and data");
  EXPECT_EQ(takenFor({{"m_emissive", picture(blades)}, {"m_albedo", picture()}}), "emissive and data");
  const Image leaves = paint(32, 32, 3, SampleType::Uint8, [](int x, int y, int) { return 0.6 * blades(x, y); });
  EXPECT_EQ(takenFor({{"ivy_orm", picture(blades)}, {"ivy_albedo", leaves}}),
            "occlusion, roughness, metalness and opacity, cut off at 0.5?");
  EXPECT_EQ(takenFor({{"panel_orm", picture(blades)}, {"panel_albedo", leaves}}),
            "occlusion, roughness, metalness and data");
}

TEST(Meanings, OptionsOverrideThem) {
  const auto with = [](const Image& image, const char* option, const char* value) {
    std::vector<SourceMap> maps{{"albedo", image}, {"normal", bumps()}};
    std::string_view(option) == "meaning" ? setMapOption(maps[0], option, value)
                                          : setMaterialOption(maps, option, value);
    return takenFor(maps);
  };
  EXPECT_EQ(with(picture(blades), "alpha", "data"), "base colour and data");
  EXPECT_EQ(with(picture(blades), "alpha", "Blend"), "base colour and opacity");
  EXPECT_EQ(with(picture(heights), "cutoff", "0.25"), "base colour and opacity, cut off at 0.25");
  EXPECT_EQ(with(picture(), "meaning", "mask, height,roughness"), "mask, height and roughness");
  EXPECT_THROWS_WITH(with(picture(), "meaning", "mask"), ArgumentError, "has 3 channels, but 1 meanings");
  EXPECT_THROWS_WITH(with(picture(), "alpha", "cutout"), ArgumentError, "no map has opacity");
  EXPECT_THROWS_WITH(with(picture(), "role", "data"), ArgumentError, "say which the role is for");
  EXPECT_THROWS_WITH(with(picture(blades), "cutoff", "128"), ArgumentError, "is not a number from 0.001 to 1");
}

}  // namespace
}  // namespace minidxnn::test
