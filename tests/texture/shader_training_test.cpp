// Compressing on the devices that run shaders.

#include <algorithm>
#include <cstdlib>

#include "backends/shader/emulated/emulated_api.hpp"
#include "backends/shader/shader_backend.hpp"
#include "backends/shader/tiled_trainer.hpp"
#include "backends/shader/vulkan/vulkan_api.hpp"
#include "engine/access.hpp"
#include "support/test_images.hpp"
#include "support/test_support.hpp"
#include "texture/encoder/devices.hpp"
#include "texture/encoder/trial.hpp"

namespace minidxnn::test {
namespace {

using compute::MatrixPath;
using encoder::Trial;
using encoder::trialLayout;

void expectAgreementOn(shader::Context& context, const Trial& trial) {
  const Trial::Disagreement by = trial.compareWithCpu(
      [&](tiled::Problem problem) { return shader::makeTiledTrainer(context, context.path(), std::move(problem)); });
  // Rounding to fp16 turns a few neurons on or off, which moves gradients far more than values.
  EXPECT_LT(by.weightGradients, 0.01);
  EXPECT_LT(by.gainGradients, 0.01);
  EXPECT_LT(by.latents, 0.03);
  EXPECT_LT(by.groups, 0.03);
  EXPECT_LT(by.errors, 0.002);
  EXPECT_LT(by.bits, 0.002);
  EXPECT_LT(by.highest, 0.005);
}

class ShaderTraining : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    info_ = shader::listDevices(GetParam()).front();
    if (!info_.available) GTEST_SKIP() << GetParam() << ": " << info_.description;
    const std::string_view test = testing::UnitTest::GetInstance()->current_test_info()->name();
    if (GetParam() == "emulated" && !test.starts_with("SoIsAnInteger") &&
        std::getenv("MINIDXNN_TEST_ALL_SHADERS") == nullptr) {
      GTEST_SKIP() << "it is too slow to emulate, unless MINIDXNN_TEST_ALL_SHADERS is set";
    }
    std::erase(info_.paths, "thread");  // It trains on the next.
  }

  Device open(const std::string& path) const { return Device(info_.name, {.threads = 1, .path = path}); }

  void expectAgreement(const Trial& trial) const {
    for (const std::string& path : info_.paths) {
      const Device device = open(path);
      SCOPED_TRACE(path);
      expectAgreementOn(*detail::Access::backend(device)->shaderContext(), trial);
    }
  }

  DeviceInfo info_;
};

INSTANTIATE_TEST_SUITE_P(Each, ShaderTraining, testing::Values("vulkan", "d3d12", "emulated"),
                         [](const auto& each) { return each.param; });

TEST_P(ShaderTraining, AStepOfTheLargestNetworkIsTheCpus) {
  Trial trial(trialLayout(64, 32, 2, 16, tiled::kDefaultShape));
  trial.step.measures = 1;
  expectAgreement(trial);
}

TEST_P(ShaderTraining, SoIsAnIntegerOneAtTheEdgesOfMips) {
  Trial trial(trialLayout(37, 19, 2, 3, tiled::kSmallShape));
  trial.step.clampsPlanes = trial.step.rounds = 1;
  trial.step.bandsPerGradient = 4;
  trial.step.phase.relaxed = 0;
  trial.step.phase.widthRate = 0;
  std::ranges::copy(std::array{0.2F, 0.4F, 0.6F, 0.8F}, trial.step.phase.settled);
  expectAgreement(trial);
}

TEST_P(ShaderTraining, SoIsALinearOneWithFewFeaturesOnAThinTexture) {
  for (const std::array<int, 4> features : {std::array{0, 0, 0, 6}, std::array{1, 5, 2, 6}}) {
    encoder::Layout layout = encoder::layoutFor(features[0] == 0 ? 130 : 1, features[0] == 0 ? 3 : 70, 1, 6);
    encoder::setFeatures(layout, features);
    layout.liveInputs = encoder::liveInputsOf(layout, tiled::kDefaultShape);
    expectAgreement(Trial(layout));
  }
}

TEST(ShaderTrainingShapes, AStepWith64LanesAndTilesOf32IsTheCpus) {
  if (const std::string reason = compute::emulatedApi().adapters()[0].whyUnusable; !reason.empty())
    GTEST_SKIP() << reason;
  std::unique_ptr<compute::Device> device = compute::emulatedApi().open(0);
  auto& wave = const_cast<compute::Features&>(device->features()).wave;  // The emulator takes any.
  wave.lanes = 64;
  wave.tile = 32;
  shader::Context context(std::move(device), MatrixPath::Wave);
  expectAgreementOn(context, Trial(trialLayout(19, 5, 1, 3, tiled::kSmallShape)));
}

/// Grain, a cut-out and smooth relief. Its size is a multiple of nothing.
std::vector<SourceMap> panel(int width, int height) {
  const Image grain = noise(width, height, 1, 1);
  const auto colour = [&](int x, int y, int c) {
    if (c == 3) return std::hypot(x - 20, y - 15) < 9 ? 0.0 : 1.0;
    return 0.5 - 0.1 * c + 0.1 * grain.row(y)[x] + 0.2 * std::sin(0.2 * x + c);
  };
  return {{"panel_albedo", paint(width, height, 4, SampleType::Uint8, colour)},
          {"panel_height", waves(width, height, 1)}};
}

void expectQualityOfTheCpu(const Device& device, std::span<const SourceMap> maps, const CompressOptions& options) {
  const Device host("cpu", {.threads = 1});
  const Texture texture = compress(device, maps, options);
  const Texture expected = compress(host, maps, options);
  EXPECT_EQ(texture.profile(), expected.profile());
  const std::vector<MipQuality> found = measureQuality(host, texture, maps);
  const std::vector<MipQuality> wanted = measureQuality(host, expected, maps);
  EXPECT_LT(wanted[0].psnr, 60) << "it was not trained";
  EXPECT_NEAR(found[0].psnr, wanted[0].psnr, 0.2) << texture.profile();
  EXPECT_NEAR(found[1].psnr, wanted[1].psnr, 0.5) << texture.profile();
  EXPECT_TRUE(std::ranges::equal(texture.bytes(), compress(device, maps, options).bytes())) << texture.profile();
}

TEST_P(ShaderTraining, EveryTiledProfileHasTheCpusQualityAndTheSameBytesEachTime) {
  const std::vector<SourceMap> maps = panel(75, 59);
  const std::array devices{open(info_.paths.front()), open(info_.paths.back())};
  for (const DecoderSize decoder : {DecoderSize::Default, DecoderSize::Small}) {
    for (const NetworkType network : {NetworkType::Integer, NetworkType::Float}) {
      expectQualityOfTheCpu(devices[decoder == DecoderSize::Small ? 1 : 0], maps,
                            {.bitsPerTexel = 10, .preset = Preset::Draft, .decoder = decoder, .network = network});
    }
  }
}

TEST_P(ShaderTraining, SoHasTheFilteredProfile) {
  expectQualityOfTheCpu(open(""), panel(76, 44),
                        {.preset = Preset::Draft, .decoder = DecoderSize::Filtered, .edge = Edge::Wrap});
}

/// The Vulkan device, as a driver with limits and faults.
class FaultyDriver final : public compute::Device {
 public:
  compute::Features reported = compute::vulkanApi().adapters()[0].features;
  std::vector<MatrixPath> ignored;  ///< Paths whose kernels do nothing.
  std::size_t largestBuffer = 0;
  int dispatches = 0;

  const compute::Features& features() const override { return reported; }
  std::unique_ptr<compute::Buffer> createBuffer(std::size_t bytes) override {
    largestBuffer = std::max(largestBuffer, bytes);
    return whole_->createBuffer(bytes);
  }
  std::unique_ptr<compute::Pipeline> createPipeline(const compute::Shader& shader) override {
    std::unique_ptr<compute::Pipeline> pipeline = whole_->createPipeline(shader);
    if (std::ranges::count(ignored, shader.path) > 0) idle_.push_back(pipeline.get());
    return pipeline;
  }
  void dispatch(compute::Pipeline& pipeline, const compute::Dispatch& work) override {
    ++dispatches;
    if (std::ranges::count(idle_, &pipeline) == 0) whole_->dispatch(pipeline, work);
  }

  void upload(std::span<const std::byte> from, compute::Buffer& to, std::size_t at) override {
    whole_->upload(from, to, at);
  }
  void download(compute::Buffer& from, std::size_t at, std::span<std::byte> to) override {
    whole_->download(from, at, to);
  }
  void copy(compute::Buffer&, std::size_t, compute::Buffer&, std::size_t, std::size_t) override { ADD_FAILURE(); }
  std::size_t optimalSize(const PackedMatrix&) override { return 0; }
  void convert(compute::Buffer&, compute::Buffer&, std::span<const compute::MatrixConversion>) override {
    ADD_FAILURE();
  }
  void finish() override { whole_->finish(); }

 private:
  std::unique_ptr<compute::Device> whole_ = compute::vulkanApi().open(0);
  std::vector<const compute::Pipeline*> idle_;
};

class OddDrivers : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::string reason = compute::vulkanApi().adapters()[0].whyUnusable; !reason.empty())
      GTEST_SKIP() << "vulkan: " << reason;
  }
};

TEST_F(OddDrivers, SmallBuffersAndShortDispatchesChangeNoLatent) {
  encoder::Layout layout = encoder::layoutFor(96, 48, 1, 8);
  const Trial trial(layout);
  const auto train = [&](std::uint64_t bufferBytes) {
    auto driver = std::make_unique<FaultyDriver>();
    const FaultyDriver& seen = *driver;
    driver->reported.maxBufferBytes = bufferBytes;
    driver->reported.software = bufferBytes > 1 << 20;  // Then its dispatches are not timed.
    shader::Context context(std::move(driver), MatrixPath::Plain);
    const auto trainer = shader::makeTiledTrainer(context, MatrixPath::Plain, trial.problem());
    trainer->start(trial.step, trial.weights, 0, encoder::blockCount(layout));
    const std::vector<float> gradients = trainer->finish().weightGradients;
    EXPECT_LE(seen.largestBuffer, bufferBytes);
    return std::pair(gradients, trainer->takeLatents());
  };
  ASSERT_GT(4 * trial.latents.size(), 2 << 16);
  const auto whole = train(1 << 30);
  EXPECT_NE(whole.second, trial.latents);
  EXPECT_EQ(train(1 << 16), whole);
  EXPECT_THROWS_WITH(train(1 << 15), DeviceError, "compress fewer maps together, or on the cpu device");
}

TEST_F(OddDrivers, APathThatTrainsWronglyIsLeft) {
  if (compute::vulkanApi().adapters()[0].features.wave.lanes == 0) GTEST_SKIP() << "vulkan: it has no wave path";
  const auto contextWith = [](std::vector<MatrixPath> ignored) {
    auto driver = std::make_unique<FaultyDriver>();
    driver->ignored = std::move(ignored);
    return std::make_unique<shader::Context>(std::move(driver), MatrixPath::Thread);
  };
  EXPECT_EQ(encoder::provenPath(*contextWith({})), MatrixPath::Wave);
  const auto context = contextWith({MatrixPath::Wave});
  EXPECT_EQ(encoder::provenPath(*context), MatrixPath::Plain);
  EXPECT_THAT(context->pathFailures(),
              testing::ElementsAre(testing::HasSubstr("a trial step of training is 100% off")));
  EXPECT_THROWS_WITH(encoder::provenPath(*contextWith({MatrixPath::Wave, MatrixPath::Plain})), DeviceError,
                     "off on the plain path");
}

TEST_F(OddDrivers, ADeviceTakesItsTrialOnce) {
  auto driver = std::make_unique<FaultyDriver>();
  FaultyDriver& seen = *driver;
  shader::Context context(std::move(driver), MatrixPath::Plain);
  EXPECT_EQ(encoder::provenPath(context), MatrixPath::Plain);
  EXPECT_GT(std::exchange(seen.dispatches, 0), 0);
  EXPECT_EQ(encoder::provenPath(context), MatrixPath::Plain);
  EXPECT_EQ(seen.dispatches, 0);
}

TEST_F(OddDrivers, AutoTakesARealGpuThatStartsAndOtherwiseSaysWhyNot) {
  const auto choose = [](const std::string& name, bool real) {
    const std::vector<encoder::DeviceList> lists{
        [] { return std::vector<DeviceInfo>{{.name = "cuda", .description = "no driver"}}; },
        [&] { return std::vector<DeviceInfo>{{.name = name, .available = true, .software = !real, .gpu = real}}; }};
    return encoder::firstThatCompresses(lists, {}, DecoderSize::Default);
  };
  const Device gpu = choose("vulkan", true);
  EXPECT_EQ(gpu.info().name, "vulkan");
  EXPECT_EQ(gpu.fallbackReason(), "cuda cannot be used: no driver");
  EXPECT_EQ(choose("vulkan", false).info().name, "cpu");
  EXPECT_FALSE(compressionDevice().info().software);

#ifndef _WIN32
  const char* const variable = std::getenv("CXX");
  const std::string compiler = variable != nullptr ? variable : "";
  setenv("CXX", "true", 1);  // It tells its version, and compiles nothing.
  const Device device = choose("emulated", true);
  setenv("CXX", compiler.c_str(), 1);
  EXPECT_EQ(device.info().name, "cpu");
  EXPECT_THAT(device.fallbackReason(), testing::HasSubstr("no driver; emulated cannot start its kernels: "));
#endif
}

}  // namespace
}  // namespace minidxnn::test
