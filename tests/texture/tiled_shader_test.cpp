// The tiled profiles in texture.hlsl, against the C decoder: as C++ on the plain path, and on the shader devices.

#include <fmt/core.h>

#include <cstdlib>

#include "backends/shader/shader_backend.hpp"
#include "decoder/tiled_cases.hpp"
#include "engine/access.hpp"
#include "minidxnn/cpp/hlsl_compat.hpp"
#include "support/test_support.hpp"
#include "texture/shader_texture.hpp"

// After hlsl_compat.hpp.
#include "../../example/pixel-shader/many_materials.hlsl"

namespace minidxnn::test {
namespace {

namespace textures = mininn::textures;
using testing::Each;
using testing::ElementsAre;
using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;
using Material = textures::Decoder<textures::Default>;

static_assert(textures::kNormalX == static_cast<int>(Meaning::NormalX) &&
                  textures::kEmissiveR == static_cast<int>(Meaning::EmissiveR) &&
                  textures::kColor == static_cast<int>(Meaning::Color) && textures::kColor + 1 == MDXN_MEANING_COUNT,
              "the shader numbers the meanings as the files do");

template <int N>
std::vector<float> valuesOf(const mininn::LongVector<float, N>& texel, int count = N) {
  return {texel.m_elements, texel.m_elements + count};
}

template <int N>
std::vector<float> valuesOf(const vector<float, N>& values) {
  return {values.data.begin(), values.data.end()};
}

template <typename Decoder = Material>
struct Packed {
  explicit Packed(const TiledData& data, int firstMip = 0) : Packed(makeTiledTexture(data), firstMip) {}
  explicit Packed(Texture source, int firstMip = 0) : texture(std::move(source)), bytes(pack(texture, {}, firstMip)) {
    decoder.setData(bytes, 0, textures::kAsStored);
  }

  std::vector<float> load(int x, int y, int mip) const {
    return valuesOf(decoder.load({x, y}, mip), decoder.channels());
  }

  /// An integer profile's tolerance is far below one 16-bit level, so its samples are the same.
  void expectEveryTexel(float tolerance = 2e-7F) const {
    ASSERT_TRUE(decoder.isValid());
    ASSERT_EQ(decoder.mips(), texture.mips());
    for (int mip = decoder.firstMip(); mip < texture.mips(); ++mip) {
      const int width = texture.width(mip);
      ASSERT_THAT(decoder.size(mip).data, ElementsAre(width, texture.height(mip)));
      for (int i = 0; i < width * texture.height(mip); ++i) {
        ASSERT_THAT(load(i % width, i / width, mip),
                    Pointwise(FloatNear(tolerance), texture.texel(i % width, i / width, mip)))
            << "mip " << mip << " at " << i % width << ", " << i / width;
      }
    }
  }

  Texture texture;
  std::vector<std::byte> bytes;
  Decoder decoder;
};

TEST(TiledShader, OneDecoderGivesTheSamplesOfEveryTextureOfItsProfile) {
  using namespace textures;
  for (int number = 0; const TiledData& data : tiledCases()) {
    SCOPED_TRACE(number++);
    if (data.integer) {
      data.small ? Packed<Decoder<Small>>(data).expectEveryTexel()
                 : Packed<Decoder<Default, 64>>(data).expectEveryTexel();
    } else {
      data.small ? Packed<Decoder<SmallFloat>>(data).expectEveryTexel(0.5F / 65535)
                 : Packed<Decoder<DefaultFloat, 64>>(data).expectEveryTexel(0.5F / 65535);
    }
  }
  Packed(extremeTiled()).expectEveryTexel();
  Packed(RandomTiled{.width = 20, .height = 9, .mips = 3, .patches = 200}.make()).expectEveryTexel();
  Packed<Decoder<DefaultFloat, 16, half>>(mixedTiled(false)).expectEveryTexel(1.0F / 255);
}

TEST(TiledShader, AQuadIsFourLoads) {
  const auto expectQuads = [](const auto& packed) {
    for (int mip = 0; mip < packed.texture.mips(); ++mip) {
      const int width = packed.texture.width(mip);
      for (int i = 0; i < width * packed.texture.height(mip); ++i) {
        const int2 at(i % width, i / width);
        ASSERT_EQ(valuesOf(packed.decoder.loadQuad(at, mip).get(at.y % 2 * 2 + at.x % 2)),
                  valuesOf(packed.decoder.load(at, mip)));
      }
    }
  };
  expectQuads(Packed(extremeTiled()));
  expectQuads(Packed(RandomTiled{.width = 21, .height = 18, .mips = 4, .codedMips = 3}.make(), /*firstMip=*/2));
  expectQuads(Packed(mixedTiled(true)));
  expectQuads(Packed<textures::Decoder<textures::SmallFloat>>(
      RandomTiled{.width = 19, .height = 9, .mips = 3, .small = true, .integer = false}.make()));
}

TEST(TiledShader, ChannelsMayBeManySharedConstantAndOfMixedDepths) {
  TiledData data = RandomTiled{.width = 11, .height = 9, .mips = 1, .codedMips = 1, .outputs = 36}.make();
  // Now no part lines up with sixteen channels.
  data.maps.insert(data.maps.begin(), data.maps.back());
  data.maps.front().name = "first";
  data.maps[2].channels.push_back(data.maps[2].channels[1]);
  data.maps[7].type = SampleType::Uint16;
  for (TextureChannel& channel : data.maps[7].channels) channel.scale = 1.0F / 65535;
  const Packed<textures::Decoder<textures::Default, 64>> packed(data);
  packed.expectEveryTexel();
  EXPECT_THAT(valuesOf(packed.decoder.load({0, 0})).back(), 0);
}

TEST(TiledShader, TheLargestMipsMayBeLeftOut) {
  const TiledData data = RandomTiled{.width = 90, .height = 61, .mips = 7, .codedMips = 3}.make();
  std::size_t larger = Packed(data).bytes.size();
  for (const int first : {1, 3, 99}) {
    const Packed packed(data, first);
    const int held = std::min(first, 6);
    EXPECT_EQ(packed.decoder.firstMip(), held);
    EXPECT_LT(packed.bytes.size(), std::exchange(larger, packed.bytes.size()));
    packed.expectEveryTexel();
    EXPECT_EQ(packed.decoder.size().x, 90);
    EXPECT_EQ(packed.load(50, 40, 0), packed.load(50 >> held, 40 >> held, held));
    EXPECT_EQ(valuesOf(packed.decoder.sampleTrilinear({0.3, 0.8}, 0.5F)),
              valuesOf(packed.decoder.sampleBilinear({0.3, 0.8}, held)));
    const std::span<const std::byte> file = packed.texture.bytes();
    EXPECT_EQ(pack(Texture::fromBytes({file.begin(), file.end()}, first)), packed.bytes);
  }
  EXPECT_THROWS_WITH(pack(makeTiledTexture(data), {}, -1), ArgumentError, "mips count from 0");
}

TEST(TiledShader, AWrongBufferGivesMagenta) {
  const std::vector<std::byte> good = pack(makeTiledTexture(RandomTiled{}.make()));
  std::vector<std::vector<std::byte>> wrong{{},
                                            std::vector<std::byte>(good.size()),
                                            {good.begin(), good.end() - 128},
                                            pack(makeTiledTexture(RandomTiled{.small = true}.make())),
                                            pack(makeTiledTexture(RandomTiled{.integer = false}.make())),
                                            pack(makeTiledTexture(RandomTiled{.outputs = 18}.make())),
                                            pack(Texture::load(MINIDXNN_FROZEN_TEXTURES "/v1-trained.mdxn"))};
  wrong.emplace_back(good)[4] = std::byte{2};        // A later version.
  wrong.emplace_back(wrong[2]).resize(good.size());  // Not all uploaded.
  const auto expectMagenta = [](ByteAddressBuffer buffer, uint offset) {
    Material material;
    material.setData(buffer, offset);
    const Material::Texel texel = material.sampleGrad({0.4, 0.3}, {0.1, 0}, {0, 0.02}, 4);
    EXPECT_FALSE(material.isValid());
    EXPECT_THAT(valuesOf(texel, 3), Pointwise(FloatNear(1e-6F), {1, 0, 1}));
    EXPECT_THAT(valuesOf(material.getBaseColor(texel)), ElementsAre(1, 0, 1));
    EXPECT_THAT(valuesOf(material.getEmissive(texel)), ElementsAre(1, 0, 1));
    EXPECT_EQ(material.getOpacity(texel), 1);
  };
  for (const std::vector<std::byte>& bytes : wrong) expectMagenta(bytes, 0);
  for (const uint offset : {4U, 128U, 0xFFFFFF80U}) expectMagenta(good, offset);
}

TEST(TiledShader, GettersByNameRefuseATextureWithOtherMaps) {
  TiledData data = RandomTiled{.width = 8, .height = 8, .mips = 1, .codedMips = 1, .outputs = 1}.make();
  data.maps[0].channels[0].meaning = Meaning::Roughness;
  data.maps[1].name = "a";
  // FNV-1a of one channel of roughness, and one with no meaning, which therefore has its name.
  constexpr uint kSignature = [] {
    uint hash = 2166136261U;
    for (const uint byte : {1, 9, 1, 0, int{'a'}, 0}) hash = (hash ^ byte) * 16777619;
    return hash | 1;
  }();
  using Named = textures::Decoder<textures::Default, 16, float, kSignature>;
  EXPECT_TRUE(Packed<Named>(data).decoder.isValid());
  const Texture texture = makeTiledTexture(data);
  EXPECT_THAT(textureShaderSource(texture, "any", {}), HasSubstr(fmt::format("{:#x}u>", kSignature)));

  data.maps[0].name = "another roughness";
  EXPECT_TRUE(Packed<Named>(data).decoder.isValid());
  data.maps[1].name = "b";
  EXPECT_FALSE(Packed<Named>(data).decoder.isValid());
  data.maps[1].name = "a";
  data.maps[0].channels[0].meaning = Meaning::Height;
  EXPECT_FALSE(Packed<Named>(data).decoder.isValid());
  EXPECT_EQ(profileShaderSource(makeTiledTexture(RandomTiled{}.make()), "any"), profileShaderSource(texture, "any"));
}

TextureMap mapOf(const char* name, MapRole role, std::initializer_list<std::pair<Meaning, int>> samples) {
  TextureMap map{name, role};
  for (const auto& [meaning, sample] : samples) {
    const float value = static_cast<float>(sample) / 255;
    map.channels.push_back({.offset = value, .lowest = value, .highest = value, .meaning = meaning});
  }
  return map;
}

TiledData flatMaterial(std::vector<TextureMap> maps) {
  return {.width = 4, .height = 4, .maps = std::move(maps), .plain = {{}}};
}

TEST(TiledShader, GettersGoByMeaningAndGiveNeutralValuesForWhatIsMissing) {
  using enum Meaning;
  TiledData data = flatMaterial({mapOf("gloss", MapRole::Data, {{Smoothness, 51}, {Metalness, 102}}),
                                 mapOf("bumps", MapRole::Normal, {{NormalX, 204}, {NormalY, 153}}),
                                 mapOf("paint", MapRole::Color, {{BaseColorGrey, 188}, {Opacity, 153}})});
  data.maps[1].normals = NormalConvention::DirectX;
  data.maps[2].cutoff = 0.25F;
  const std::vector<std::byte> bytes = pack(makeTiledTexture(data));
  Material material;
  material.setData(bytes);
  const Material::Texel texel = material.load({1, 2});
  EXPECT_THAT(valuesOf(material.getBaseColor(texel)), Each(FloatNear(0.5029F, 1e-4F)));
  EXPECT_THAT(valuesOf(material.getNormal(texel)), Pointwise(FloatNear(1e-5F), {0.6F, -0.2F, std::sqrt(0.6F)}));
  EXPECT_THAT((std::array{material.getOpacity(texel), material.getRoughness(texel), material.getMetalness(texel),
                          material.getOcclusion(texel), material.getHeight(texel), material.alphaCutoff()}),
              Pointwise(FloatNear(1e-6F), {0.6F, 0.8F, 0.4F, 1.0F, 0.0F, 0.25F}));
  EXPECT_THAT(valuesOf(material.getEmissive(texel)), Each(0));
  EXPECT_EQ(material.channelOf(textures::kOpacity), 5);
  EXPECT_EQ(material.channelOf(textures::kHeight), -1);
}

TEST(TiledShader, ThePixelShaderExampleFindsEachMaterialInOneBuffer) {
  using enum Meaning;
  const TextureMap red = mapOf("albedo", MapRole::Color, {{BaseColorR, 255}, {BaseColorG, 0}, {BaseColorB, 0}});
  const TextureMap blue = mapOf("glow", MapRole::Color, {{EmissiveR, 0}, {EmissiveG, 0}, {EmissiveB, 255}});
  std::vector<std::byte> scene = pack(makeTiledTexture(flatMaterial({red})));
  const auto second = static_cast<uint>(scene.size());
  std::ranges::copy(pack(makeTiledTexture(flatMaterial({blue, red}))), std::back_inserter(scene));
  const auto shaded = [&](uint offset) {
    return valuesOf(many_materials::shade(scene, {.material = offset, .toLight = {0, 0, 2}}, 0.5F));
  };
  EXPECT_THAT(shaded(0), Pointwise(FloatNear(1e-5F), {1.1F, 0.0F, 0.0F, 1.0F}));
  EXPECT_THAT(shaded(second), Pointwise(FloatNear(1e-5F), {1.1F, 0.0F, 1.0F, 1.0F}));
}

/// The texel that an unbounded index stands for, as Direct3D defines each mode.
int addressed(int index, int size, textures::Addressing mode) {
  if (mode == textures::kClamp) return std::clamp(index, 0, size - 1);
  const int period = mode == textures::kWrap ? size : 2 * size;
  const int within = (index % period + period) % period;
  return within < size ? within : period - 1 - within;
}

TEST(TiledShader, EachAxisWrapsClampsOrMirrorsAsTheSamplerSays) {
  TiledData data = RandomTiled{.width = 5, .height = 3, .mips = 1, .codedMips = 0}.make();
  const auto expectFiltering = [](const Packed<>& packed, textures::Addressing alongU, textures::Addressing alongV) {
    for (const float2 uv : {float2(0.03, 0.98), float2(1.04, -0.1), float2(-1.37, 2.6), float2(3.99, -3.02)}) {
      const float2 position = uv * float2(5, 3) - 0.5F;
      float expected = 0;
      for (int tap = 0; tap < 4; ++tap) {
        const int2 at = int2(floor(position)) + int2(tap & 1, tap >> 1);
        const float2 weights = 1.0F - abs(position - float2(at));
        expected += weights.x * weights.y * packed.load(addressed(at.x, 5, alongU), addressed(at.y, 3, alongV), 0)[0];
      }
      EXPECT_NEAR(packed.decoder.sampleBilinear(uv).get(0), expected, 1e-5F) << alongU << alongV << " " << uv.x;
    }
  };
  expectFiltering(Packed(data), textures::kWrap, textures::kWrap);
  data.edge = Edge::Clamp;
  Packed packed(data);
  expectFiltering(packed, textures::kClamp, textures::kClamp);
  for (const textures::Addressing u : {textures::kWrap, textures::kClamp, textures::kMirror}) {
    for (const textures::Addressing v : {textures::kWrap, textures::kClamp, textures::kMirror}) {
      packed.decoder.setAddressing(u, v);
      expectFiltering(packed, u, v);
      for (const float wild : {NAN, INFINITY, -1e30F}) {
        EXPECT_NEAR(packed.decoder.sampleGrad({wild, wild}, {wild, 0}, {0, 1}, 16).get(9), 0.2F, 1e-5F);
        EXPECT_NEAR(packed.decoder.sampleGradStochastic({wild, wild}, {wild, 0}, {0, 1}, wild).get(9), 0.2F, 1e-5F);
      }
    }
  }
}

TEST(TiledShader, SampleGradSpreadsProbesAlongTheLongerStep) {
  const Packed packed(RandomTiled{.width = 32, .height = 16, .mips = 5, .codedMips = 0}.make());
  const Material& material = packed.decoder;
  const float2 uv(0.3125, 0.5625);
  const float2 perX(2.0 / 32, 0);
  const float2 perY(0, 8.0 / 16);
  EXPECT_NEAR(material.sampleGrad(uv, perX, perY).get(0), material.sampleBilinear(uv, 3).get(0), 1e-6F);

  float probes = 0;
  for (const float step : {-0.375F, -0.125F, 0.125F, 0.375F})
    probes += material.sampleBilinear(uv + step * perY, 1).get(0) / 4;
  EXPECT_NEAR(material.sampleGrad(uv, perX, perY, 16).get(0), probes, 1e-6F);
  EXPECT_NEAR(material.sampleGrad(uv, perY, perX, 4).get(0), probes, 1e-6F);

  // Every weight is a multiple of a quarter, so a lattice of quarters integrates exactly.
  float mean = 0;
  for (int i = 0; i < 64; ++i) {
    const float4 random = (float4(i & 3, i >> 2 & 3, 0, i >> 4) + 0.5F) / 4.0F;
    mean += material.sampleGradStochastic(uv, perX, perY, random).get(0) / 64;
  }
  EXPECT_NEAR(mean, probes, 1e-6F);
}

TEST(TiledShader, SampleGradTakesTheMipOfTheShorterStep) {
  const Packed packed(RandomTiled{.width = 32, .height = 32, .mips = 6, .codedMips = 0}.make());
  const Material& material = packed.decoder;
  const float2 uv(0.3, 0.55);
  const float2 perX(4.0 / 32, 0);
  const float2 perY(0, 4.0 / 32);
  EXPECT_NEAR(material.sampleGrad(uv, perX, perY * 1.0001F, 16).get(0), material.sampleBilinear(uv, 2).get(0), 1e-3F);

  // Two and a half times as long: the mip is still that of the shorter step, and the probes reach the ends.
  float probes = 0;
  for (const float step : {-0.75F, 0.0F, 0.75F}) probes += material.sampleBilinear(uv + step * perY, 2).get(0) / 3;
  EXPECT_NEAR(material.sampleGrad(uv, perX, perY * 2.5F, 16).get(0), probes, 1e-5F);
}

TEST(TiledShader, TheBufferIsAStableFormat) {
  const std::vector<std::byte> frozen = readFile(MINIDXNN_FROZEN_TEXTURES "/buffer-1.texture", 1 << 20);
  Packed<textures::Decoder<textures::Small>> packed(Texture::load(MINIDXNN_FROZEN_TEXTURES "/buffer-1.mdxn"));
  EXPECT_EQ(packed.bytes, frozen);
  packed.decoder.setData(frozen, 0, textures::kAsStored);
  packed.expectEveryTexel();
}

/// Each kernel is a compilation of many seconds, so by default a path in software takes one of the first two cases.
template <typename Check>
void onShaderDevices(int count, const Check& check) {
  const bool everything = std::getenv("MINIDXNN_TEST_ALL_SHADERS") != nullptr;
  int turn = 0;
  for (const DeviceInfo& info : listDevices()) {
    if (!info.available || !info.runsShaders) continue;
    for (const std::string& path : info.paths) {
      // lavapipe takes a minute over a kernel with matrices.
      if (!everything && info.name != "emulated" && !info.gpu && path != "plain") continue;
      SCOPED_TRACE(info.name + " " + path);
      for (int which = 0; which < count; ++which) {
        if (everything || info.gpu || which == turn % std::min(count, 2))
          check(Device(info.name, {.path = path}), which);
      }
      ++turn;
    }
  }
  if (turn == 0) GTEST_SKIP() << "no device runs shaders";
}

TEST(TiledShader, EveryPathOfEveryShaderDeviceGivesTheBytesOfTheDecoderLibrary) {
  const std::array cases{extremeTiled(), RandomTiled{.width = 21, .height = 18, .mips = 4, .small = true}.make(),
                         mixedTiled(true), RandomTiled{.width = 9, .mips = 3, .outputs = 19}.make()};
  onShaderDevices(static_cast<int>(cases.size()), [&](const Device& device, int which) {
    const Texture texture = makeTiledTexture(cases[which]);
    TextureDecoder expected(Device("cpu"), texture);
    TextureDecoder actual(device, texture);
    for (int mip = 0; mip < texture.mips(); ++mip) {
      const std::vector<Image> images = actual.decode(mip);
      const std::vector<Image> exact = expected.decode(mip);
      for (std::size_t map = 0; map < images.size(); ++map) {
        EXPECT_TRUE(std::ranges::equal(images[map].bytes(), exact[map].bytes())) << which << ": mip " << mip;
      }
    }
  });
}

/// Each thread has its own coordinates and level, so a group has coded and plain mips at once.
constexpr char kTiledFilterKernel[] = R"(
#include <minidxnn/hlsl/texture.hlsl>
#include "kernel.hlsli"
READ_BUFFER(g_texture, 0);
WRITE_BUFFER(g_texels, 0);
KERNEL(THREADS) {
  mininn::textures::Decoder<mininn::textures::SmallFloat, 4, half> material;
  material.setData(g_texture, 0, mininn::textures::kAsStored);
  material.setAddressing(mininn::textures::kMirror, mininn::textures::kWrap);
  const float step = (float)(group * THREADS + thread) / 64;
  mininn::storeVector(g_texels, 16 * (group * THREADS + thread),
                      material.sampleGrad(float2(3 * step - 1, 1 - step), float2(step, 0), float2(0, 0.25f), 2));
})";

TEST(TiledShader, AFloatProfileFiltersInHalvesOnTheShaderDevices) {
  Packed<textures::Decoder<textures::SmallFloat>> packed(
      RandomTiled{.width = 20, .height = 12, .mips = 5, .outputs = 3, .small = true, .integer = false}.make());
  packed.decoder.setAddressing(textures::kMirror, textures::kWrap);
  onShaderDevices(1, [&](const Device& device, int /*which*/) {
    shader::Context& context = *detail::Access::backend(device)->shaderContext();
    const bool wave = context.path() == compute::MatrixPath::Wave;
    // Only the wave path has rules for control flow.
    if (!wave && !device.info().gpu && std::getenv("MINIDXNN_TEST_ALL_SHADERS") == nullptr) return;
    const std::uint32_t threads = wave ? context.features().wave.lanes : 32;
    std::vector<std::array<float, 4>> texels(64);
    const shader::SharedBuffer texture = context.bufferOf(packed.bytes);
    const shader::SharedBuffer results = context.bufferOf(texels);
    context.dispatch(
        context.pipeline({fmt::format("#define THREADS {}{}", threads, kTiledFilterKernel), context.path(), threads}),
        texels.size() / threads, 0, {.reads = {texture.get()}, .writes = {results.get()}});
    context.device()->download(*results, 0, std::as_writable_bytes(std::span(texels)));
    for (int i = 0; i < std::ssize(texels); ++i) {
      const float step = static_cast<float>(i) / 64;
      const auto expected = packed.decoder.sampleGrad({3 * step - 1, 1 - step}, {step, 0}, {0, 0.25}, 2);
      ASSERT_THAT(texels[i], Pointwise(FloatNear(1.0F / 255), valuesOf(expected, 4))) << i;
    }
  });
}

}  // namespace
}  // namespace minidxnn::test
