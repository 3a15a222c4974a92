#pragma once

#include <chrono>
#include <functional>
#include <limits>

#include "minidxnn/device.hpp"

namespace minidxnn::cli::bench {

/// Calls `timeWork` for a second at least, and then until half a second has brought no better time; but for five at
/// most. Its first call, which may compile, does not count. `now` gives seconds.
inline void repeatUntilSteady(const std::function<double()>& timeWork, const std::function<double()>& now) {
  constexpr double kLeastSeconds = 1;
  constexpr double kSteadySeconds = 0.5;
  constexpr double kMostSeconds = 5;
  constexpr double kBetter = 0.97;

  timeWork();
  const double start = now();
  double best = std::numeric_limits<double>::infinity();
  double bestAt = 0;
  for (double at = 0; at < kLeastSeconds || (at < bestAt + kSteadySeconds && at < kMostSeconds);) {
    const double time = timeWork();
    at = now() - start;
    if (time < kBetter * best) {
      best = time;
      bestAt = at;
    }
  }
}

/// A GPU idles while DXC compiles, which can take many seconds, and its driver lowers its clock meanwhile. A whole
/// measurement can then end before the clock is back up.
inline void warmUp(const Device& device, const std::function<double()>& timeWork) {
  if (!device.info().runsShaders || device.info().software) return;
  repeatUntilSteady(timeWork, [] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
  });
}

}  // namespace minidxnn::cli::bench
