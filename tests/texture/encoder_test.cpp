// What the encoder promises on every device that trains.

#include <array>

#include "backends/cpu/tiled_trainer.hpp"
#include "engine/access.hpp"
#include "minidxnn/compress.hpp"
#include "support/test_images.hpp"
#include "support/test_support.hpp"
#include "texture/encoder/devices.hpp"
#include "texture/encoder/palette.hpp"
#include "texture/encoder/targets.hpp"
#include "texture/encoder/trial.hpp"

namespace minidxnn::test {
namespace {

using Maps = std::vector<SourceMap>;

/// Bricks and mortar, with grain in the bricks alone, and a cut-out. Its size is a multiple of nothing.
Maps wall(int width = 101, int height = 75) {
  const Image grain = noise(width, height, 1, 1);
  const auto isBrick = [](int x, int y) { return (x + y / 19 * 13) % 31 > 3 && y % 19 > 2; };
  const auto colour = [&](int x, int y, int c) {
    if (c == 3) return std::hypot(x - 50, y - 40) < 23 ? 0.0 : 1.0;
    return isBrick(x, y) ? 0.5 - 0.1 * c + 0.08 * grain.row(y)[x] : 0.7 + 0.1 * std::sin(0.2 * x + c);
  };
  const auto relief = [&](int x, int y, int) { return isBrick(x, y) ? 0.8 - 0.002 * y : 0.3; };
  return {{"wall_albedo", paint(width, height, 4, SampleType::Uint8, colour)},
          {"wall_height", paint(width, height, 1, SampleType::Uint8, relief)}};
}

const Device& host() {
  static const Device device("cpu", {.threads = 1});
  return device;
}

struct Result {
  Texture texture;
  std::vector<MipQuality> quality;
  CompressProgress last;
};

Result encode(const Maps& maps, CompressOptions options, const Device& device = host()) {
  CompressProgress last;
  options.preset = options.preset.value_or(Preset::Draft);
  options.progress = [&](const CompressProgress& progress) { last = progress; };
  const Texture texture = compress(device, maps, options);
  return {texture, measureQuality(host(), texture, maps), last};
}

class Training : public testing::TestWithParam<std::string> {
 protected:
  /// One for each path that trains otherwise.
  std::vector<Device> devices() const {
    std::vector<Device> all;
    for (const DeviceInfo& info : listDevices()) {
      if (info.name != GetParam() || !info.available) continue;
      for (const std::string& path : info.paths) all.push_back(Device(info.name, {.threads = 1, .path = path}));
    }
    return all;
  }

  void SetUp() override {
    if (devices().empty()) GTEST_SKIP() << "there is no " << GetParam() << " device";
  }
};

INSTANTIATE_TEST_SUITE_P(Each, Training, testing::Values("cpu", "cuda"), [](const auto& each) { return each.param; });

// A kernel that read a tap, an edge or a rounding otherwise than the format says would train for another decoder.
TEST_P(Training, SeesWhatTheDecoderGives) {
  const Maps maps{{"a", waves(203, 139, 3), MapRole::Data}, {"b", noise(203, 139, 2, 4), MapRole::Data}};
  for (const Device& device : devices()) {
    for (const NetworkType network : {NetworkType::Integer, NetworkType::Float}) {
      for (const DecoderSize decoder : {DecoderSize::Default, DecoderSize::Small}) {
        const Result result = encode(maps, {.bitsPerTexel = 15, .decoder = decoder, .network = network}, device);
        EXPECT_NEAR(result.last.psnr.value_or(0), result.quality[0].psnr, 0.05) << device.info().paths.front();
        EXPECT_GT(result.quality[0].psnr, 33);
      }
    }
  }
}

TEST_P(Training, GivesTheSameBytesEachTimeAndTheQualityOfAnyOtherDevice) {
  const Maps maps = wall();
  const CompressOptions options{.bitsPerTexel = 8, .preset = Preset::Fast, .mips = false};
  const Device device = devices().front();
  const Result first = encode(maps, options, device);
  EXPECT_TRUE(std::ranges::equal(first.texture.bytes(), encode(maps, options, device).texture.bytes()));
  EXPECT_GT(first.quality[0].psnr, encode(maps, {.bitsPerTexel = 8, .mips = false}).quality[0].psnr + 3);
}

TEST_P(Training, AStepIsTheSlowestPathsInEveryPhaseAndAtEveryEdge) {
  const auto expectAgreement = [&](const encoder::Trial& trial) {
    for (const Device& device : devices()) {
      const auto by = trial.compareWithCpu([&](tiled::Problem problem) {
        return encoder::makeTrainer(*detail::Access::backend(device), std::move(problem));
      });
      SCOPED_TRACE(testing::Message() << device.info().paths.front() << ", " << trial.layout.outputs << " outputs");
      // Rounding to fp16 turns a few neurons on or off, which moves gradients far more than values.
      EXPECT_THAT((std::array{by.latents, by.groups}), testing::Each(testing::Lt(0.03)));
      EXPECT_THAT((std::array{by.weightGradients, by.gainGradients}), testing::Each(testing::Lt(0.01)));
      EXPECT_THAT((std::array{by.errors, by.bits, by.highest}), testing::Each(testing::Lt(0.002)));
    }
  };
  encoder::Trial relaxed(encoder::trialLayout(64, 32, 2, 16, tiled::kDefaultShape));
  relaxed.step.measures = 1;
  expectAgreement(relaxed);

  encoder::Trial hardened(encoder::trialLayout(101, 51, 2, 9, tiled::kDefaultShape));
  hardened.step.clampsPlanes = hardened.step.rounds = 1;
  hardened.step.bandsPerGradient = 4;
  hardened.step.phase.relaxed = 0;
  hardened.step.phase.widthRate = 0;
  hardened.step.phase.sharpness = 2;
  std::ranges::copy(std::array{0.2F, 0.4F, 0.6F, 0.8F}, hardened.step.phase.settled);
  expectAgreement(hardened);

  tiled::Layout thin = encoder::layoutFor(1, 70, 1, 6);
  encoder::setFeatures(thin, {1, 5, 0, 6});
  thin.liveInputs = encoder::liveInputsOf(thin, tiled::kSmallShape);
  expectAgreement(encoder::Trial(thin));
}

// The shaders' steps are compared with the slowest path's alone.
TEST(Encoder, AStepIsTheSameOnEveryInstructionSet) {
  const encoder::Trial trial(encoder::trialLayout(75, 43, 2, 16, tiled::kDefaultShape));
  for (const cpu::Path& path : cpu::supportedPaths()) {
    const auto by = trial.compareWithCpu(
        [&](tiled::Problem problem) { return cpu::makeTiledTrainer(2, path, std::move(problem)); });
    EXPECT_THAT((std::array{by.weightGradients, by.gainGradients, by.errors, by.bits, by.latents, by.groups}),
                testing::Each(testing::Lt(1e-3)))
        << path.name;
  }
}

TEST(Encoder, SpendsABudgetAndNeverExceedsIt) {
  const Maps maps{{"noise", noise(150, 110, 3, 2), MapRole::Data}};
  double before = 0;
  for (const double rate : {1.0, 1.7, 3.0, 6.0, 11.0, 19.0}) {
    const Result result = encode(maps, {.bitsPerTexel = rate});
    EXPECT_THAT(8.0 * result.texture.fileSize() / (150 * 110),
                testing::AllOf(testing::Le(rate), testing::Gt(0.93 * rate)));
    EXPECT_GT(result.quality[0].psnr, std::exchange(before, result.quality[0].psnr) - 0.01) << rate;
  }
}

TEST(Encoder, APaletteSpendsItsBitsAlsoWhenAllTilesWantTheSame) {
  const tiled::Layout layout = encoder::layoutFor(64, 64, 1, 1);
  const std::vector groups(layout.firstGroup[tiled::kLevels], tiled::Group{.width = 4});
  cpu::ThreadPool pool(1);
  for (const double bitsPerTile : {200, 230, 260, 290, 320}) {
    encoder::Palette palette(layout, 16, pool);
    palette.fit(groups, 64 * bitsPerTile);
    double spent = 0;
    for (const int mode : palette.modes()) spent += bitsOf(palette.entries()[mode]) / 64.0;
    EXPECT_THAT(spent, testing::AllOf(testing::Le(bitsPerTile), testing::Gt(0.98 * bitsPerTile)));
  }
}

TEST(Encoder, ATinyOrNearlyFlatTextureIsNoLargerThanItsSamplesAndAHeader) {
  constexpr std::uint64_t kHeader = 600;
  for (const int side : {2, 9, 17, 30}) {
    const Maps maps{{"noise", noise(side, side, 3, 5), MapRole::Data}};
    EXPECT_LE(encode(maps, {.mips = false}).texture.fileSize(), 3 * side * side + kHeader);
  }
  const Maps dot{
      {"dot", paint(512, 512, 1, SampleType::Uint8, [](int x, int y, int) { return x == 99 && y == 7 ? 0.9 : 0.5; })}};
  const Result result = encode(dot, {});
  EXPECT_LT(result.texture.fileSize(), 512 * 512 / 16);
  EXPECT_GT(result.texture.texel(99, 7)[0], 0.8);
}

TEST(Encoder, APaletteDoesNotClipTheWideGroupsOfASmoothImage) {
  EXPECT_GT(encode({{"waves", waves(96, 64, 3)}}, {.bitsPerTexel = 9, .preset = Preset::Fast}).quality[0].psnr, 45.5);
}

TEST(Encoder, BitsGoToTheTilesThatNeedThem) {
  const Image grain = noise(256, 128, 1, 6);
  const auto corner = [&](int x, int y, int) { return x < 64 && y < 64 ? grain.row(y)[x] : 0.5; };
  const Maps maps{{"corner", paint(256, 128, 1, SampleType::Uint8, corner), MapRole::Data}};
  // An even rate would leave the noise one bit, and the whole 26 dB.
  EXPECT_GT(encode(maps, {.bitsPerTexel = 1.2, .mips = false}).quality[0].psnr, 42);
}

TEST(Encoder, ReachesAPsnrWithLittleToSpare) {
  const Maps maps{{"noise", noise(96, 80, 2, 7), MapRole::Data}};
  const Result result = encode(maps, {.psnr = 30, .preset = Preset::Fast, .mips = false});
  EXPECT_THAT(result.quality[0].psnr, testing::AllOf(testing::Ge(30), testing::Lt(32)));
}

TEST(Encoder, OneRunBringsEachOfSeveralMapsToItsPsnr) {
  Maps maps = wall(160, 112);
  maps.push_back({"grain", noise(160, 112, 1, 3), MapRole::Data});
  const Result result = encode(maps, {.psnr = 34, .preset = Preset::Fast, .mips = false});
  EXPECT_EQ(result.last.attempt, 1);
  EXPECT_THAT(result.quality[0].mapPsnr, testing::Each(testing::Ge(34)));
  EXPECT_LT(std::ranges::min(result.quality[0].mapPsnr), 35.5);
}

TEST(Encoder, TargetsThatAreMadeFromTheImagesSpanEachChannelAndMarkSolidTexels) {
  Maps maps = wall();
  maps.push_back({"deep", waves(101, 75, 2, SampleType::Uint16), MapRole::Data});
  maps.push_back({"pair", waves(101, 75, 2), MapRole::Data});
  maps.push_back({"triple", noise(101, 75, 3, 9), MapRole::Data});
  const Material material(maps, {}, 1);
  const encoder::Outputs outputs = encoder::outputsOf(material);
  const tiled::Layout layout = encoder::layoutFor(101, 75, 2, static_cast<int>(outputs.list.size()));
  cpu::ThreadPool pool(1);
  const encoder::PartTargets targets(material, outputs.list, layout, pool);
  const std::vector<std::uint16_t> all = targets.all();
  auto next = all.begin();
  for (int mip = 0; mip < layout.mips; ++mip) {
    encoder::forEachBlock(layout, mip, pool, [&](tiled::Block block, int /*thread*/) {
      for (std::size_t index = 0; index < outputs.list.size(); ++index) {
        const encoder::Output& output = outputs.list[index];
        const Image& image = material.image(output.map, mip);
        for (int i = 0; i < tiled::kBlockTexels; ++i, ++next) {
          const int x = block.x * tiled::kBlockWidth + i % tiled::kBlockWidth;
          const int y = block.y * tiled::kBlockHeight + i / tiled::kBlockWidth;
          const float value =
              valueAt(image, std::min(x, image.width() - 1), std::min(y, image.height() - 1), output.channel);
          ASSERT_EQ(*next, targets.at(mip, x, y, index));
          ASSERT_NEAR(*next, 1 + tiled::kTargetSteps * (value - output.low) / output.span, output.isMask ? 1.01 : 0.6);
        }
      }
    });
  }
  EXPECT_EQ(targets.at(0, 50, 40, 3), tiled::kSolidLow);
  EXPECT_EQ(targets.at(0, 50, 18, 3), tiled::kSolidLow + 1) << "it is at the edge of the hole";
  EXPECT_EQ(targets.at(0, 100, 74, 3), tiled::kSolidHigh);
}

}  // namespace
}  // namespace minidxnn::test
