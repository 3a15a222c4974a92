// What only the cpu back end has: its threads, its floating-point mode and its own transcendental functions.

#include <atomic>
#include <cfenv>
#include <cmath>

#include "backends/cpu/kernels.hpp"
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

struct ProductShape {
  int rows;
  int columns;
  int depth;
  bool transposed = false;
};

/// The result's bits. A share of the left matrix is zero, one element is NaN, and so is its padding.
std::vector<std::uint32_t> productBits(const cpu::Kernels& kernels, ProductShape shape, cpu::Finish finish,
                                       float shareOfZeros, bool leftHasZeros) {
  constexpr std::size_t kStride = cpu::strideFor(320);
  Random random(5);
  std::vector<cpu::PaddedFloats> memory;
  const auto matrix = [&](int rows, int columns, float least) {
    const cpu::Rows made{memory.emplace_back(kStride * kStride).data(), kStride};
    std::fill_n(made.data, kStride * kStride, NAN);
    for (int row = 0; row < rows; ++row) {
      std::ranges::transform(random.floats(columns, -1, 1), made[row], [&](float x) { return x < least ? 0 : x; });
    }
    return made;
  };
  const cpu::Rows left = shape.transposed ? matrix(shape.depth, shape.rows, 2 * shareOfZeros - 1)
                                          : matrix(shape.rows, shape.depth, 2 * shareOfZeros - 1);
  left[1][2] = NAN;
  const cpu::Rows result = matrix(shape.rows, shape.columns, -1);
  cpu::Lookahead none;
  kernels.multiply({.rows = shape.rows,
                    .columns = shape.columns,
                    .depth = shape.depth,
                    .left = {left.data, shape.transposed ? 1 : kStride},
                    .leftStep = shape.transposed ? kStride : 1,
                    .leftHasZeros = leftHasZeros,
                    .right = matrix(shape.depth, shape.columns, -1),
                    .bias = shape.transposed ? nullptr : matrix(1, shape.columns, -1).data,
                    .finish = finish,
                    .leakySlope = 0.5F,
                    .operand = finish == cpu::Finish::Add ? result : matrix(shape.rows, shape.columns, 0),
                    .result = result},
                   none);
  std::vector<std::uint32_t> bits;
  for (int row = 0; row < shape.rows; ++row) {
    for (const float x : std::span(result[row], shape.columns)) {
      bits.push_back(std::isnan(x) ? UINT32_MAX : std::bit_cast<std::uint32_t>(x));
    }
  }
  return bits;
}

// Whether zeros are skipped depends on a whole tile, so a sample's result would otherwise depend on its neighbours.
TEST(CpuProduct, HasTheSameBitsWhetherOrNotItSkipsZeros) {
  const ProductShape shapes[] = {{64, 64, 64},   {3, 41, 49},        {63, 100, 65},       {64, 256, 256},
                                 {64, 131, 300}, {64, 64, 64, true}, {37, 104, 50, true}, {256, 72, 63, true}};
  for (const cpu::Path& path : cpu::supportedPaths()) {
    for (const ProductShape& shape : shapes) {
      for (int kind = 0; kind <= static_cast<int>(cpu::Finish::TimesLeakyReluSlope); ++kind) {
        for (const float shareOfZeros : {0.1F, 0.6F, 1.0F}) {
          const auto finish = static_cast<cpu::Finish>(kind);
          EXPECT_TRUE(productBits(*path.kernels, shape, finish, shareOfZeros, true) ==
                      productBits(*path.kernels, shape, finish, shareOfZeros, false))
              << path.name << ": " << shape.rows << " x " << shape.columns << " x " << shape.depth << ", finish "
              << kind << ", zeros " << shareOfZeros;
        }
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
