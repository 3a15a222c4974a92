#include "minidxnn/compress.hpp"

#include <array>

#include "support/test_images.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

using Maps = std::vector<SourceMap>;

const Device& oneCore() {
  static const Device device("cpu", {.threads = 1});
  return device;
}

/// A texture much smaller than 64 x 48 is stored plainly, and shows nothing of the encoder.
Texture compressFast(const Maps& maps, CompressOptions options = {}, const Device& device = oneCore()) {
  options.preset = options.preset.value_or(Preset::Fast);
  return compress(device, maps, options);
}

std::vector<Image> decoded(const Texture& texture, int mip = 0) {
  return TextureDecoder(oneCore(), texture).decode(mip);
}
MipQuality topQuality(const Texture& texture, const Maps& maps) {
  return measureQuality(oneCore(), texture, maps).front();
}

int outputsOf(const Texture& texture) {
  int outputs = 0;
  for (const TextureMap& map : texture.maps()) {
    for (const TextureChannel& channel : map.channels) outputs = std::max(outputs, channel.output + 1);
  }
  return outputs;
}

/// Which shows that it was not stored plainly.
auto lossyAbove(double psnr) { return testing::AllOf(testing::Gt(psnr), testing::Lt(INFINITY)); }

TEST(Compress, MoreChannelsThanOneNetworkHasComeBackAtEveryMip) {
  Maps maps;
  for (int i = 0; i < 5; ++i)
    maps.push_back({"map" + std::to_string(i), waves(48, 32, 4, SampleType::Uint8, i), MapRole::Data});
  const Texture texture = compressFast(maps);
  EXPECT_EQ(outputsOf(texture), 20);
  const std::vector<MipQuality> quality = measureQuality(oneCore(), texture, maps);
  ASSERT_EQ(quality.size(), 6U);
  EXPECT_THAT(quality[0].mapPsnr, testing::Each(lossyAbove(31)));
  EXPECT_GT(worstOf(quality).psnr, 31);
}

TEST(Compress, OddSizesComeBack) {
  for (const auto& [width, height] : {std::pair(1, 1), {2, 1}, {1, 257}, {23, 11}, {3, 1201}, {67, 45}}) {
    const Maps maps{{"waves", waves(width, height, 3)}};
    for (const Preset preset : {Preset::Draft, Preset::Fast}) {
      EXPECT_GT(worstOf(measureQuality(oneCore(), compressFast(maps, {.preset = preset}), maps)).psnr, 31)
          << width << " x " << height;
    }
  }
}

TEST(Compress, ConstantAndRepeatedChannelsCostNoOutputAndConstantsAreExact) {
  const auto greyAndOpaque = [](int x, int y, int c) { return c == 3 ? 1 : (x + y) / 256.0; };
  const Maps maps{{"grey", paint(128, 96, 4, SampleType::Uint8, greyAndOpaque)},
                  {"flat", paint(128, 96, 3, SampleType::Uint16, [](int, int, int c) { return c == 2 ? 1 : 0.5; }),
                   MapRole::Normal},
                  {"sun", paint(128, 96, 1, SampleType::Float32, [](int, int, int) { return 1234.567; })}};
  const Texture texture = compressFast(maps, {.preset = Preset::Draft});
  EXPECT_EQ(outputsOf(texture), 1);
  const std::vector<Image> images = decoded(texture);
  EXPECT_TRUE(images[1] == maps[1].image && images[2] == maps[2].image);
  const std::vector<float> texel = texture.texel(1, 1, 2);
  EXPECT_EQ(texel[1], texel[0]);
  EXPECT_EQ(texel[3], 1);
  EXPECT_EQ(texel[7], 1234.567F);
}

TEST(Compress, AFlatMaterialTakesOnlyAHeader) {
  const Maps maps{{"flat", paint(300, 200, 3, SampleType::Uint8, [](int, int, int c) { return 0.3 * c; })}};
  const Texture texture = compressFast(maps, {.bitsPerTexel = 2});
  EXPECT_LT(texture.fileSize(), 1000U);
  for (const MipQuality& mip : measureQuality(oneCore(), texture, maps)) EXPECT_EQ(mip.psnr, INFINITY);
}

TEST(Compress, HdrKeepsBothItsShadowsAndValuesOfAThousand) {
  const auto light = [](int x, int y, int c) { return (x > 15 && y > 15 ? 1000 : 0.02 + 0.01 * x) / (1 + c); };
  const Maps maps{{"sky", paint(48, 48, 3, SampleType::Float32, light)}};
  const Image image = decoded(compressFast(maps)).front();
  ASSERT_EQ(image.type(), SampleType::Float32);
  EXPECT_NEAR(image.row(20)[3 * 20], 1000, 50);
  // One texel's error varies with the seed and the instruction set, and their mean hardly does.
  double errors = 0;
  for (int y = 0; y < 16; ++y) {
    const std::vector<float> row = image.row(y);
    for (int i = 0; i < 48 * 3; ++i) errors += std::abs(row[i] - light(i / 3, y, i % 3));
  }
  EXPECT_LT(errors / (16 * 48 * 3), 0.02);
}

TEST(Compress, SixteenBitsComeBackFinerThanEight) {
  const Maps maps{{"height",
                   paint(96, 96, 1, SampleType::Uint16, [](int x, int y, int) { return 0.5 + (x + y) * 5e-5; }),
                   MapRole::Data}};
  const Texture texture = compressFast(maps);
  EXPECT_EQ(decoded(texture).front().type(), SampleType::Uint16);
  EXPECT_THAT(topQuality(texture, maps).psnr, lossyAbove(65));  // Rounding to 8 bits alone gives 58.9.
}

TEST(Compress, AHeavierMapGainsAtTheOthersCost) {
  Maps maps{{"a", noise(64, 48, 1, 1), MapRole::Data, 20}, {"b", noise(64, 48, 1, 2), MapRole::Data}};
  const CompressOptions options{.bitsPerTexel = 11, .mips = false};
  const MipQuality first = topQuality(compressFast(maps, options), maps);
  std::swap(maps[0].weight, maps[1].weight);
  const MipQuality second = topQuality(compressFast(maps, options), maps);
  EXPECT_GT(first.mapPsnr[0], second.mapPsnr[0] + 3);
  EXPECT_GT(second.mapPsnr[1], first.mapPsnr[1] + 3);
}

TEST(Compress, AHeavierChannelGainsAtTheOthersCost) {
  const Maps maps{{.name = "a", .image = noise(64, 48, 3, 1), .role = MapRole::Data, .channelWeights = {1, 30, 1}}};
  const Image image = decoded(compressFast(maps, {.bitsPerTexel = 14, .mips = false})).front();
  std::array<double, 3> errors{};
  for (int y = 0; y < image.height(); ++y) {
    const std::vector<float> before = maps[0].image.row(y);
    const std::vector<float> after = image.row(y);
    for (std::size_t i = 0; i < after.size(); ++i) errors[i % 3] += std::pow(after[i] - before[i], 2);
  }
  EXPECT_LT(4 * errors[1], std::min(errors[0], errors[2]));
}

TEST(Compress, TheNetworkIsIntegerFor8BitsUnlessItIsToldOtherwise) {
  const auto profileOf = [](SampleType type, DecoderSize decoder, std::optional<NetworkType> network) {
    const CompressOptions options{.preset = Preset::Draft, .decoder = decoder, .network = network};
    return std::string(compressFast({{"albedo", waves(64, 48, 3, type)}}, options).profile());
  };
  EXPECT_EQ(profileOf(SampleType::Uint8, DecoderSize::Default, {}), "default");
  EXPECT_EQ(profileOf(SampleType::Uint8, DecoderSize::Small, NetworkType::Float), "small-float");
  EXPECT_EQ(profileOf(SampleType::Uint16, DecoderSize::Default, {}), "default-float");
  EXPECT_EQ(profileOf(SampleType::Uint16, DecoderSize::Small, NetworkType::Integer), "small");
  EXPECT_THROWS_WITH(profileOf(SampleType::Float32, DecoderSize::Default, NetworkType::Integer), ArgumentError,
                     "has float samples");
}

TEST(Compress, ATilingTextureHasNoLargerErrorAcrossItsSeam) {
  constexpr int kSide = 80;
  const auto tile = [](int x, int y, int c) {
    return 0.5 + 0.2 * (std::sin(x * 0.31416 + c) + std::cos(y * 0.15708 + 2 * c));
  };
  const Maps maps{{"tile", paint(kSide, kSide, 3, SampleType::Float32, tile), MapRole::Data}};
  const Texture texture = compressFast(maps, {.bitsPerTexel = 6, .mips = false, .edge = Edge::Wrap});
  const auto errorInStepAfter = [&](int x) {
    double sum = 0;
    for (int y = 0; y < kSide; ++y) {
      const double step = texture.texel((x + 1) % kSide, y)[0] - texture.texel(x, y)[0];
      sum += std::abs(step - (tile(x + 1, y, 0) - tile(x, y, 0)));
    }
    return sum;
  };
  double worstInside = 0;
  for (int x = 0; x < kSide - 1; ++x) worstInside = std::max(worstInside, errorInStepAfter(x));
  EXPECT_LT(errorInStepAfter(kSide - 1), 1.5 * worstInside);
}

TEST(Compress, TheSeedAloneDecidesTheFileAtAnyThreadCount) {
  const ScratchFolder folder;
  const auto fileOf = [&](int threads, std::uint64_t seed) {
    compressFast({{"waves", waves(64, 48, 3)}}, {.bitsPerTexel = 14, .seed = seed}, Device("cpu", {threads}))
        .save(folder / "t");
    return readBytes(folder / "t");
  };
  const std::string file = fileOf(1, 5);
  EXPECT_TRUE(fileOf(3, 5) == file);
  EXPECT_TRUE(fileOf(16, 5) == file);
  EXPECT_FALSE(fileOf(1, 6) == file);
}

TEST(Compress, ASearchReachesItsPsnrWithLessForLess) {
  const Maps maps{{"noise", noise(96, 64, 1, 3), MapRole::Data}};
  const Texture rough = compressFast(maps, {.psnr = 18, .mips = false});
  const Texture fine = compressFast(maps, {.psnr = 34, .mips = false});
  EXPECT_THAT(topQuality(rough, maps).psnr, testing::AllOf(testing::Ge(18), testing::Lt(30)));
  EXPECT_GE(topQuality(fine, maps).psnr, 34);
  EXPECT_LT(rough.fileSize(), fine.fileSize());
}

TEST(Compress, APsnrThatNoNetworkReachesIsMetByThePlainSamplesIfTheSizeAllows) {
  const Maps maps{{"waves", waves(40, 32, 1, SampleType::Float32)}};
  EXPECT_EQ(topQuality(compressFast(maps, {.psnr = 190, .preset = Preset::Draft}), maps).psnr, INFINITY);
  EXPECT_THROWS_WITH(compressFast(maps, {.bitsPerTexel = 30, .psnr = 190, .preset = Preset::Draft}), ArgumentError,
                     "do not bring waves to 190 dB");
}

TEST(Compress, ProgressRisesToOneAndEstimatesThePsnr) {
  const Maps maps{{"noise", noise(64, 48, 3, 1)}};
  std::vector<CompressProgress> reports;
  const Texture texture = compressFast(
      maps,
      {.bitsPerTexel = 12, .mips = false, .progress = [&](const CompressProgress& each) { reports.push_back(each); }});
  ASSERT_FALSE(reports.empty());
  EXPECT_TRUE(std::is_sorted(reports.begin(), reports.end(), [](auto& a, auto& b) { return a.fraction < b.fraction; }));
  EXPECT_EQ(reports.back().fraction, 1);
  EXPECT_NEAR(reports.back().psnr.value_or(0), topQuality(texture, maps).psnr, 0.5);
}

TEST(Compress, RefusesMapsAndOptionsThatBreakARule) {
  const SourceMap map{"a", waves(4, 4, 4)};
  Maps many;
  for (int i = 0; i < 17; ++i) many.push_back({std::to_string(i), map.image});
  EXPECT_THROWS_WITH(compressFast(many), ArgumentError, "68 channels, but a texture holds at most 64; split them");
  EXPECT_THROWS_WITH(compressFast({}), ArgumentError, "at least one map");
  EXPECT_THROWS_WITH(compressFast({map, map}), ArgumentError, "two maps are named \"a\"");
  EXPECT_THROWS_WITH(compressFast({{"\xFF", map.image}}), ArgumentError, "UTF-8");
  EXPECT_THROWS_WITH(compressFast({{"a", map.image, MapRole::Color, 0}}), ArgumentError,
                     "the weight of map \"a\" is 0");
  EXPECT_THROWS_WITH(compressFast({{"a", waves(4, 4, 1), MapRole::Normal}}), ArgumentError, "cannot hold normals");
  EXPECT_THROWS_WITH(compressFast({{"a", paint(2, 2, 1, SampleType::Float32, [](int, int, int) { return NAN; })}}),
                     ArgumentError, "holds nan");
  EXPECT_THROWS_WITH(compressFast({map}, {.bitsPerTexel = NAN}), ArgumentError, "bits per texel is nan");
}

}  // namespace
}  // namespace minidxnn::test
