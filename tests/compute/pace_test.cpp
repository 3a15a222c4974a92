// How work is cut, so that no driver's watchdog resets a slow GPU.

#include "backends/shader/pace.hpp"

#include <chrono>
#include <numeric>
#include <thread>

#include "backends/shader/shader_network.hpp"
#include "support/test_support.hpp"
#include "texture/blocks/block_work.hpp"
#include "texture/random_tiled.hpp"

namespace minidxnn {
namespace {

TEST(Pace, NoSubmissionNearsTheWatchdogAndAFastGpuSoonRunsUncut) {
  for (const double secondsPerGroup : {2e-8, 1e-6, 2e-4}) {
    shader::Pace pace;
    std::size_t groups = 0;
    for (int dispatch = 0; dispatch < 4; ++dispatch) {
      groups = pace.mostGroups(65535);
      const double seconds = secondsPerGroup * static_cast<double>(groups);
      EXPECT_LT(pace.needsTiming(groups) ? seconds : 32 * seconds, 0.35);
      // The driver compiles the kernel in the first.
      if (pace.needsTiming(groups)) pace.record(groups, seconds + (dispatch == 0 ? 1 : 5e-5));
    }
    EXPECT_EQ(groups == 65280, secondsPerGroup < 1e-4) << groups;
  }
}

/// It computes nothing, and notes the groups of each dispatch. A tenth of a second has room for 50 at most.
class SlowGpu final : public compute::Device {
 public:
  explicit SlowGpu(std::vector<std::uint32_t>& groups) : groups_(groups) {}

  void dispatch(compute::Pipeline&, const compute::Dispatch& work) override {
    groups_.push_back(work.groups);
    std::this_thread::sleep_for(std::chrono::milliseconds(2 * work.groups));
  }

  const compute::Features& features() const override { return features_; }
  std::unique_ptr<compute::Buffer> createBuffer(std::size_t) override { return std::make_unique<compute::Buffer>(); }
  std::unique_ptr<compute::Pipeline> createPipeline(const compute::Shader&) override {
    return std::make_unique<compute::Pipeline>();
  }
  void upload(std::span<const std::byte>, compute::Buffer&, std::size_t) override {}
  /// Gives the number of the last dispatch.
  void download(compute::Buffer&, std::size_t, std::span<std::byte> to) override {
    std::ranges::fill(to, static_cast<std::byte>(groups_.size()));
  }
  void copy(compute::Buffer&, std::size_t, compute::Buffer&, std::size_t, std::size_t) override {}
  std::size_t optimalSize(const PackedMatrix&) override { return 0; }
  void convert(compute::Buffer&, compute::Buffer&, std::span<const compute::MatrixConversion>) override {}
  void finish() override {}

 private:
  compute::Features features_{.maxBufferBytes = 1 << 30};
  std::vector<std::uint32_t>& groups_;
};

class OnASlowGpu : public testing::Test {
 protected:
  void expectShortDispatchesOf(std::uint32_t total) const {
    EXPECT_THAT(groups_, testing::Each(testing::Le(50U)));
    EXPECT_EQ(std::accumulate(groups_.begin(), groups_.end(), 0U), total);
  }

  std::vector<std::uint32_t> groups_;
  shader::Context context_{std::make_unique<SlowGpu>(groups_), compute::MatrixPath::Plain};
};

TEST_F(OnASlowGpu, AWideModelOnThePlainPathIsCutFromItsFirstDispatchOn) {
  constexpr std::size_t kSamples = std::size_t{100} * shader::kThreads;
  const std::shared_ptr<void> memory = context_.allocate(sizeof(float) * kSamples);
  const Array array(memory.get(), kSamples, DataType::Float32, Memory::Device);
  shader::makeNetwork(context_, ModelLayout({1, {}, {256, 256}, 1}))->infer(array, array, kSamples, {});
  expectShortDispatchesOf(100);
}

TEST_F(OnASlowGpu, SoAreBlocksAndEachBandArrivesInItsPlace) {
  const Texture texture =
      makeTiledTexture(RandomTiled{.width = 512, .height = 400, .mips = 1, .codedMips = 1, .outputs = 3}.make());
  GpuImage image;
  image.mips.emplace_back(std::size_t{8} * 100 * shader::kThreads);
  const detail::BlockTarget target{{.format = MDXN_BC4}, &image};
  detail::shaderBlockWork(context_, texture, {&target, 1}, 0)(true);
  expectShortDispatchesOf(100);

  std::vector<std::byte> expected;
  for (std::size_t band = 0; band < groups_.size(); ++band) {
    expected.insert(expected.end(), std::size_t{8} * shader::kThreads * groups_[band],
                    static_cast<std::byte>(band + 1));
  }
  EXPECT_TRUE(image.mips[0] == expected);
}

}  // namespace
}  // namespace minidxnn
