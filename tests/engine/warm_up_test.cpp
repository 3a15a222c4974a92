// How `bench` waits for a GPU's clock, on a made-up GPU and a made-up time.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "../../cli/bench_warm_up.hpp"

namespace minidxnn::test {
namespace {

/// For how long a GPU is kept busy, if it compiles for a minute and its work then takes `timeAt(seconds busy)`.
double secondsOfWarming(const std::function<double(double)>& timeAt) {
  constexpr double kCompiling = 60;
  double now = 0;
  const auto work = [&] {
    const double time = now == 0 ? kCompiling : timeAt(now - kCompiling);
    now += time;
    return time;
  };
  cli::bench::repeatUntilSteady(work, [&] { return now; });
  return now - kCompiling;
}

TEST(WarmUp, OutlastsAClockThatStaysLowAfterALongCompilation) {
  EXPECT_NEAR(secondsOfWarming([](double busy) { return busy < 0.9 ? 0.02 : 0.004; }), 1.4, 0.05);
}

TEST(WarmUp, FollowsAClockThatRisesSlowly) {
  EXPECT_NEAR(secondsOfWarming([](double busy) { return 0.02 / std::min(1 + 2 * busy, 5.0); }), 2.5, 0.1);
}

TEST(WarmUp, EndsWhetherTheTimeIsSteadyOrNeverIs) {
  EXPECT_NEAR(secondsOfWarming([](double /*busy*/) { return 0.004; }), 1, 0.01);
  EXPECT_NEAR(secondsOfWarming([](double busy) { return 0.02 * std::exp(-busy / 2); }), 5, 0.01);
}

}  // namespace
}  // namespace minidxnn::test
