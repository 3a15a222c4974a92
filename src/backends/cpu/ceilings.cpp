#include "backends/cpu/ceilings.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>

namespace minidxnn::cpu {
namespace {

/// The highest rate in `repeats` runs of `work`, which returns how much it did.
template <typename Work>
double bestRate(int repeats, const Work& work) {
  double best = 0;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    const double amount = work();
    best = std::max(best, amount / std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

double measureFlops(ThreadPool& pool, const Kernels& kernels) {
  // A run takes a few milliseconds, in tasks short enough that the threads end together.
  constexpr int kRounds = 1 << 13;
  const std::size_t tasks = std::size_t{128} * pool.threads();
  const double flopsPerTask = kernels.burnFlops(kRounds);
  return bestRate(30, [&] {
    pool.forEach(tasks, [&](std::size_t /*task*/, int /*thread*/) { kernels.burnFlops(kRounds); });
    return flopsPerTask * static_cast<double>(tasks);
  });
}

double measureBandwidth(ThreadPool& pool) {
  constexpr std::size_t kFloats = std::size_t{1} << 25;
  constexpr std::size_t kFloatsPerTask = std::size_t{1} << 18;
  const PaddedFloats from(kFloats);
  const PaddedFloats to(kFloats);
  return bestRate(4, [&] {
    pool.forEach(kFloats / kFloatsPerTask, [&](std::size_t task, int /*thread*/) {
      const std::size_t first = task * kFloatsPerTask;
      std::memcpy(to.data() + first, from.data() + first, kFloatsPerTask * sizeof(float));
    });
    return 2.0 * kFloats * sizeof(float);
  });
}

}  // namespace

Ceilings measureCeilings(ThreadPool& pool, const Kernels& kernels) {
  return {measureFlops(pool, kernels), measureBandwidth(pool)};
}

}  // namespace minidxnn::cpu
