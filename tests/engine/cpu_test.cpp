// What only the cpu back end has: its threads, its floating-point mode and its own transcendental functions.

#include <atomic>
#include <cfenv>
#include <cmath>

#include "backends/cpu/processor.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "engine/model_cases.hpp"

namespace minidxnn::test {
namespace {

TEST(CpuThreadPool, RunsEachTaskOnceAndNoTwoAtOnceOnAThread) {
  cpu::ThreadPool pool(5);
  std::vector<std::atomic<int>> busy(pool.threads());
  std::atomic<int> clashes = 0;
  for (std::size_t count = 0; count < 200; ++count) {
    std::vector<int> runs(count);
    pool.forEach(count, [&](std::size_t index, int thread) {
      clashes += busy.at(thread)++;
      ++runs[index];
      if (index % 16 == 0) std::this_thread::yield();
      --busy.at(thread);
    });
    ASSERT_THAT(runs, testing::Each(1));
  }
  EXPECT_EQ(clashes, 0);
}

TEST(CpuFloatMode, IsNeitherTakenFromTheCallerNorLeftChanged) {
  const Model model = randomModel(modelCase("Small").model);
  const Floats inputs = Random(13).floats(std::size_t{1000} * 5, -1, 1);
  const Device device("cpu", {.threads = 2});
  const Floats expected = infer(device, model, inputs);

  std::fesetround(FE_UPWARD);
  const Floats actual = infer(device, model, inputs);
  const volatile float smallest = 0x1p-126F;
  const volatile float roundedUp = 1 + smallest;
  const volatile float denormal = smallest / 4;
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(actual, expected);
  EXPECT_GT(roundedUp, 1);
  EXPECT_GT(denormal, 0);
}

TEST(CpuActivations, HoldFarFromZeroAndKeepNan) {
  const Floats inputs{-3e38F, -1e4F, -200, -88, -30, -1e-20F, 0, 1e-20F, 30, 88, 200, 1e4F, 1e18F, NAN};
  for (const std::string& path : Target{"cpu", ""}.open().info().paths) {
    for (int kind = 0; kind <= static_cast<int>(Activation::Squareplus); ++kind) {
      const auto activation = static_cast<Activation>(kind);
      const Model model({.inputs = 1, .outputs = 1, .outputActivation = activation, .bias = false}, Floats{1});
      const Floats actual = infer(Target{"cpu", path}.open(), model, inputs);
      const Floats expected = infer(Device("reference"), model, inputs);
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        // At such an angle, fp32 has lost the phase.
        const bool anyPhase = activation == Activation::Sine && std::abs(inputs[i]) > 1e4F;
        const float tolerance = anyPhase ? 2 : 1e-6F * std::clamp(std::abs(expected[i]), 1.0F, 3e38F);
        EXPECT_THAT(actual[i], testing::NanSensitiveFloatNear(expected[i], std::isnan(tolerance) ? 0 : tolerance))
            << "activation " << kind << " of " << inputs[i] << " on " << path;
      }
    }
  }
}

class CpuQuota : public testing::Test {
 protected:
  void write(const std::string& name, std::string_view text) const {
    std::filesystem::create_directories((folder_ / name).parent_path());
    writeBytes(folder_ / name, text);
  }
  std::optional<int> quota() const { return cpu::coreQuota(folder_ / "membership", folder_.path()); }

  ScratchFolder folder_;
};

TEST_F(CpuQuota, IsTheTightestAmongAGroupAndItsAncestors) {
  EXPECT_EQ(quota(), std::nullopt);
  write("membership", "0::/jobs/build\n");
  write("jobs/build/cpu.max", "max 100000\n");
  EXPECT_EQ(quota(), std::nullopt);
  write("cpu.max", "800000 100000\n");
  write("jobs/cpu.max", "250000 100000\n");
  EXPECT_EQ(quota(), 3);
}

TEST_F(CpuQuota, IsReadFromTheOlderInterfaceToo) {
  write("membership", "5:cpuset:/other\n4:cpu,cpuacct:/job\n");
  write("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(quota(), std::nullopt);
  write("cpu,cpuacct/job/cpu.cfs_quota_us", "50000\n");
  write("cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(quota(), 1);
}

}  // namespace
}  // namespace minidxnn::test
