// texture.hlsl as C++, and its filters on the shader devices. decoder_test.cpp loads texels on those.

#include "backends/shader/shader_backend.hpp"
#include "engine/access.hpp"
#include "minidxnn/cpp/hlsl_compat.hpp"
#include "support/test_support.hpp"
#include "texture/random_texture.hpp"
#include "texture/shader_texture.hpp"

// Exported from frozen/: "random" in fp32, with the layout of any randomTexture that has mips; "trained" in fp16; and
// the same texture with no options as "deep".
#include "exported/deep.hlsl"
#include "exported/random.hlsl"
#include "exported/trained.hlsl"

namespace minidxnn::test {
namespace {

using testing::FloatNear;
using testing::HasSubstr;
using testing::Pointwise;

const PackingOptions kFloats{.weightType = DataType::Float32, .biasType = DataType::Float32};
const PackingOptions kHalves{.halvesForDeepMaps = true};

template <int N>
std::vector<float> channelsOf(const mininn::LongVector<float, N>& texel) {
  std::vector<float> values(N);
  for (int c = 0; c < N; ++c) values[c] = texel.get(c);
  return values;
}

struct Sampled {
  Sampled(int width, int height, Edge edge)
      : texture(randomTexture(width, height, edge)), bytes(pack(texture, kFloats)) {
    decoder.setData(bytes, 0, mininn::textures::kAsStored);
  }

  /// A sum of tents over every texel of every mip, with no choice of taps to get wrong.
  std::vector<float> filtered(float2 uv, float lod) const {
    const auto tent = [&](float u, int texel, int size) {
      const bool wrap = texture.encoding().edge == Edge::Wrap;
      const double position = wrap ? (u - std::floor(u)) * size - 0.5 : std::clamp(u * size - 0.5, 0.0, size - 1.0);
      double weight = 0;
      for (const int copy : {-size, 0, size}) weight += std::max(0.0, 1 - std::abs(position - texel - copy));
      return weight;
    };
    std::vector<float> sum(random_texture::Layout::CHANNELS);
    for (int mip = 0; mip < texture.mips(); ++mip) {
      const double share = 1 - std::abs(std::clamp<double>(lod, 0, texture.mips() - 1) - mip);
      const int width = texture.width(mip);
      for (int i = 0; i < width * texture.height(mip); ++i) {
        const double weight = share * tent(uv.x, i % width, width) * tent(uv.y, i / width, texture.height(mip));
        if (weight <= 0) continue;
        const std::vector<float> texel = texture.texel(i % width, i / width, mip);
        for (std::size_t c = 0; c < sum.size(); ++c) sum[c] += static_cast<float>(weight * texel[c]);
      }
    }
    return sum;
  }

  Texture texture;
  std::vector<std::byte> bytes;
  random_texture::Decoder decoder;
};

TEST(TextureShader, OneShaderLoadsEveryTexelOfTexturesOfAnySizeAndEdge) {
  for (const auto& [width, height] : {std::pair(2, 1), {1, 33}, {43, 10}}) {
    for (const Edge edge : {Edge::Clamp, Edge::Wrap}) {
      const Sampled sampled(width, height, edge);
      ASSERT_EQ(sampled.decoder.mips(), sampled.texture.mips());
      for (int mip = 0; mip < sampled.texture.mips(); ++mip) {
        const int2 size = sampled.decoder.size(mip);
        ASSERT_EQ(std::pair(size.x, size.y), std::pair(sampled.texture.width(mip), sampled.texture.height(mip)));
        for (int i = 0; i < size.x * size.y; ++i) {
          ASSERT_THAT(channelsOf(sampled.decoder.load({i % size.x, i / size.x}, mip)),
                      Pointwise(FloatNear(1e-5F), sampled.texture.texel(i % size.x, i / size.x, mip)))
              << width << " x " << height << ", mip " << mip << ", texel " << i;
        }
      }
    }
  }
}

TEST(TextureShader, FiltersExactlyWithinAndAcrossTheEdges) {
  for (const Edge edge : {Edge::Clamp, Edge::Wrap}) {
    const Sampled sampled(11, 6, edge);
    for (const float2 uv : {float2(0.3, 0.6), float2(0.01, 0.99), float2(1, 0), float2(-1.25, 2.02)}) {
      for (const float lod : {-1.0F, 0.0F, 0.3F, 1.0F, 2.75F, 9.0F}) {
        SCOPED_TRACE(testing::Message() << uv.x << ", " << uv.y << " at level " << lod);
        EXPECT_THAT(channelsOf(sampled.decoder.sampleTrilinear(uv, lod)),
                    Pointwise(FloatNear(1e-5F), sampled.filtered(uv, lod)));
        EXPECT_THAT(channelsOf(sampled.decoder.sampleBilinear(uv, static_cast<int>(lod))),
                    Pointwise(FloatNear(1e-5F), sampled.filtered(uv, std::trunc(lod))));
      }
    }
  }
}

TEST(TextureShader, StochasticSamplesAverageToTheTrilinearOne) {
  // Every weight here is a multiple of an eighth, so a lattice of eighths integrates exactly.
  const float2 uv(1.0 / 32, 15.0 / 16);
  for (const Edge edge : {Edge::Clamp, Edge::Wrap}) {
    const Sampled sampled(8, 4, edge);
    std::vector<float> mean(random_texture::Layout::CHANNELS);
    for (int i = 0; i < 512; ++i) {
      const float3 random = (float3(i & 7, i >> 3 & 7, i >> 6) + 0.5F) / 8.0F;
      const random_texture::Texel texel = sampled.decoder.sampleStochastic(uv, 0.375F, random);
      for (int c = 0; c < std::ssize(mean); ++c) mean[c] += texel.get(c) / 512;
    }
    EXPECT_THAT(mean, Pointwise(FloatNear(2e-5F), sampled.filtered(uv, 0.375F)));
  }
}

/// Each thread has its own coordinates and level, and so its own taps.
constexpr char kFilterKernel[] = R"(
#include "kernel.hlsli"
READ_BUFFER(g_texture, 0);
WRITE_BUFFER(g_texels, 0);
KERNEL(THREADS) {
  any_texture::Decoder decoder;
  decoder.setData(g_texture, 0, mininn::textures::kAsStored);
  const float step = (float)(group * THREADS + thread) / 64;
  mininn::storeVector(g_texels, 24 * (group * THREADS + thread),
                      decoder.sampleTrilinear(float2(3 * step - 1, 1 - step), 5 * step - 1));
})";

TEST(TextureShader, FiltersOnTheShaderDevices) {
  const Sampled sampled(11, 6, Edge::Wrap);
  int runs = 0;
  for (const DeviceInfo& info : listDevices()) {
    for (const std::string& path : info.available ? info.paths : std::vector<std::string>{}) {
      // Emulating takes a C++ compilation, and only the wave path has rules for control flow.
      if (info.name == "emulated" && path != "wave") continue;
      // lavapipe takes a minute over a kernel with matrices.
      if (info.software && info.name != "emulated" && path == "wave" && !std::getenv("MINIDXNN_TEST_ALL_SHADERS"))
        continue;
      const Device device(info.name, {.path = path});
      shader::Context* const context = detail::Access::backend(device)->shaderContext();
      if (context == nullptr) break;
      const std::uint32_t threads = path == "wave" ? context->features().wave.lanes : 32;
      const std::string source = "#define THREADS " + std::to_string(threads) + "\n" +
                                 textureShaderSource(sampled.texture, "any", kHalves) + kFilterKernel;
      std::vector<std::array<float, 6>> texels(128);
      const shader::SharedBuffer texture = context->bufferOf(pack(sampled.texture, kHalves));
      const shader::SharedBuffer results = context->bufferOf(texels);
      context->dispatch(context->pipeline({source, context->path(), threads}), texels.size() / threads, 0,
                        {.reads = {texture.get()}, .writes = {results.get()}});
      context->device()->download(*results, 0, std::as_writable_bytes(std::span(texels)));
      for (int i = 0; i < std::ssize(texels); ++i) {
        const float step = static_cast<float>(i) / 64;
        std::vector<float> expected = sampled.filtered({3 * step - 1, 1 - step}, 5 * step - 1);
        texels[i].back() /= std::exchange(expected.back(), 1);  // HDR, whose error is relative.
        ASSERT_THAT(texels[i], Pointwise(FloatNear(1.0F / 255), expected)) << info.name << " " << path << " " << i;
      }
      ++runs;
    }
  }
  if (runs == 0) GTEST_SKIP() << "no device runs shaders";
}

TEST(TextureShader, WildArgumentsReadTheNearestTexelOrStayInBounds) {
  for (const Edge edge : {Edge::Clamp, Edge::Wrap}) {
    const Sampled sampled(11, 6, edge);
    const random_texture::Decoder& decoder = sampled.decoder;
    EXPECT_EQ(channelsOf(decoder.load({-7, INT32_MAX}, -1)), channelsOf(decoder.load({0, 5}, 0)));
    EXPECT_EQ(channelsOf(decoder.load({5, 5}, 99)), channelsOf(decoder.load({0, 0}, 3)));
    for (const float wild : {NAN, INFINITY, -INFINITY, 1e30F, -1e-9F}) {
      EXPECT_NEAR(decoder.sampleTrilinear({wild, wild}, wild).get(3), 0.2F, 1e-6F) << wild;
      EXPECT_EQ(decoder.sampleStochastic({wild, wild}, wild, wild).get(3), 0.2F) << wild;
    }
  }
}

TEST(TextureShader, TheLevelOfDetailFollowsTheLongerStep) {
  const Sampled sampled(32, 8, Edge::Wrap);
  EXPECT_FLOAT_EQ(sampled.decoder.levelOfDetail({1.0 / 8, 0}, {0, 1.0 / 8}), 2);
  EXPECT_FLOAT_EQ(sampled.decoder.levelOfDetail({0, 0}, {3.0 / 32, 4.0 / 8}), std::log2(5.0F));
}

TEST(TextureShader, IntegerColourAloneBecomesLinearLightAndDoesSoBeforeFiltering) {
  const Sampled sampled(8, 4, Edge::Wrap);
  random_texture::Decoder decoder;
  decoder.setData(sampled.bytes);
  std::vector<float> mean(random_texture::Layout::CHANNELS);
  for (const int x : {3, 4}) {
    std::vector<float> texel = sampled.texture.texel(x, 1);
    for (int c = 0; c < 3; ++c) texel[c] = std::pow((texel[c] + 0.055F) / 1.055F, 2.4F);
    for (std::size_t c = 0; c < mean.size(); ++c) mean[c] += texel[c] / 2;
  }
  const random_texture::Texel texel = decoder.sampleBilinear({0.5, 0.375});
  EXPECT_THAT(channelsOf(texel), Pointwise(FloatNear(1e-5F), mean));
  EXPECT_EQ(random_texture::getColor(texel).w, texel.get(3));
  EXPECT_EQ(random_texture::getGlow(texel), texel.get(5));
}

TEST(TextureShader, TheExportedFileDecodesInHalvesFromAnOffset) {
  const Texture texture = Texture::load(MINIDXNN_FROZEN_TEXTURES "/v1-trained.mdxn");
  const std::string bytes = std::string(384, 'x') + readBytes(MINIDXNN_EXPORTED "/trained.texture");
  trained_texture::Decoder decoder;
  decoder.setData(bytes, 384, mininn::textures::kAsStored);
  for (int i = 0; i < texture.width() * texture.height(); ++i) {
    const int2 at(i % texture.width(), i / texture.width());
    std::vector<float> actual = channelsOf(decoder.load(at));
    std::vector<float> expected = texture.texel(at.x, at.y);
    const TextureChannel& glow = texture.maps().back().channels.back();
    for (float* value : {&actual.back(), &expected.back()}) {
      *value = onCurve(*value, glow.knee) / (onCurve(glow.highest, glow.knee) - onCurve(glow.lowest, glow.knee));
    }
    ASSERT_THAT(actual, Pointwise(FloatNear(1.0F / 255), expected)) << i;
  }
}

TEST(TextureShader, DeepMapsOfVersion1KeepTheirPrecisionWithNoOption) {
  const Texture texture = Texture::load(MINIDXNN_FROZEN_TEXTURES "/v1-trained.mdxn");
  const auto expectPrecise = [&](auto decoder, const auto& bytes) {
    decoder.setData(bytes, 0, mininn::textures::kAsStored);
    for (int i = 0; i < texture.width() * texture.height(); ++i) {
      const int2 at(i % texture.width(), i / texture.width());
      std::vector<float> actual = channelsOf(decoder.load(at));
      std::vector<float> expected = texture.texel(at.x, at.y);
      actual.back() /= std::exchange(expected.back(), 1);  // HDR, whose error is relative.
      ASSERT_THAT(actual, Pointwise(FloatNear(1.0F / 65535), expected)) << i;
    }
  };
  expectPrecise(deep_texture::Decoder(), readBytes(MINIDXNN_EXPORTED "/deep.texture"));
  expectPrecise(deep_texture::Decoder(), pack(texture));
  expectPrecise(deep_texture::DecoderFor<dx::linalg::MatrixLayout::MulOptimal>(),
                pack(texture, {.layout = MatrixLayout::MulOptimal, .converter = &MatrixConverter::emulated()}));
}

TEST(TextureShader, TheGettersOfVersion1GoByTheMapsNames) {
  const Sampled sampled(8, 4, Edge::Wrap);
  const random_texture::Texel texel = sampled.decoder.load({3, 1});
  EXPECT_EQ(sampled.decoder.getBaseColor(texel).y, texel.get(1));
  EXPECT_EQ(sampled.decoder.getOpacity(texel), texel.get(3));
  EXPECT_EQ(sampled.decoder.getHeight(texel), texel.get(4));
  EXPECT_EQ(sampled.decoder.getEmissive(texel).x, texel.get(5));
}

TEST(TextureShader, TheBufferOfAnotherLayoutGivesMagenta) {
  const std::vector<std::byte> bytes = pack(randomTexture(4, 4, Edge::Wrap), kHalves);
  random_texture::Decoder decoder;
  decoder.setData(bytes);
  EXPECT_FALSE(decoder.isValid());
  EXPECT_THAT(decoder.getBaseColor(decoder.load({0, 0})).data, testing::ElementsAre(1, 0, 1));
}

TEST(TextureShader, TheLargestMipsMayBeLeftOut) {
  const Sampled whole(43, 10, Edge::Wrap);
  const std::vector<std::byte> bytes = pack(whole.texture, kFloats, 3);
  random_texture::Decoder decoder;
  decoder.setData(bytes, 0, mininn::textures::kAsStored);
  EXPECT_LT(bytes.size(), whole.bytes.size());
  for (const float lod : {0.0F, 3.5F, 5.0F}) {
    EXPECT_EQ(channelsOf(decoder.sampleTrilinear({0.3, 0.6}, lod)),
              channelsOf(whole.decoder.sampleTrilinear({0.3, 0.6}, std::max(lod, 3.0F))));
  }
}

TEST(TextureShader, AnyMapNamesGiveDistinctIdentifiers) {
  const Texture texture = randomTexture(4, 4, Edge::Wrap);
  std::vector<TextureMap> maps = texture.maps();
  maps[0].name = "2k b\xC3\xA9ton-nrm";
  maps[1].name = "\xE7\x9F\xB3";
  maps[2].name = "*{}";
  const std::string source = textureShaderSource(packTexture(unpackTexture(texture), maps), "any", {});
  EXPECT_THAT(source, testing::AllOf(HasSubstr("float4 get2kBtonNrm("), HasSubstr("float getMap("),
                                     HasSubstr("float getMap_2(")));
}

}  // namespace
}  // namespace minidxnn::test
