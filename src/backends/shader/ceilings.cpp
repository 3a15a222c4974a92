#include "backends/shader/ceilings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>

namespace minidxnn::shader {
namespace {

/// The most units a second of `queueWork(units)`, whose size grows to `most` or until it takes some milliseconds.
double bestRate(Context& context, std::size_t most, const std::function<void(std::size_t)>& queueWork) {
  constexpr int kRepeats = 4;
  const auto secondsFor = [&](std::size_t units) {
    context.device()->finish();
    const auto start = std::chrono::steady_clock::now();
    for (int repeat = 0; repeat < kRepeats; ++repeat) queueWork(units);
    context.device()->finish();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  std::size_t units = std::max<std::size_t>(most >> 16, 1);
  secondsFor(units);  // Compiles.
  while (units < most && secondsFor(units) < 0.02) units *= 2;
  return static_cast<double>(kRepeats * units) / std::min({secondsFor(units), secondsFor(units), secondsFor(units)});
}

/// With wave matrices if the device has them, whichever path is in use: a slow path must not lower its own ceiling.
double measureFlops(Context& context) {
  const compute::Features::Wave& wave = context.features().wave;
  const bool matrices = wave.lanes > 0;
  const std::string waves = matrices ? fmt::format("#define MINIDXNN_WAVES_PER_GROUP {}\n", kThreads / wave.lanes) : "";
  compute::Pipeline& kernel =
      context.pipeline({waves + "#include \"multiply.hlsl\"\n",
                        matrices ? compute::MatrixPath::Wave : compute::MatrixPath::Plain, kThreads});
  const SharedBuffer results = context.createBuffer(sizeof(float) * kThreads);
  const double perThread = matrices ? std::pow(wave.tile, 3) / wave.lanes : 2;
  return 2 * perThread * kChains * kRounds * kThreads * bestRate(context, 1 << 15, [&](std::size_t groups) {
           context.device()->dispatch(kernel,
                                      {.writes = {results.get()}, .groups = static_cast<std::uint32_t>(groups)});
         });
}

double measureBandwidth(Context& context) {
  const compute::Features& features = context.features();
  const std::size_t bytes =
      std::bit_floor(std::min<std::uint64_t>(features.maxBufferBytes, features.software ? 32 << 20 : 256 << 20));
  const SharedBuffer from = context.createBuffer(bytes);
  const SharedBuffer to = context.createBuffer(bytes);
  compute::Pipeline& kernel = context.kernel("copy.hlsl");
  const compute::Dispatch copy{.reads = {from.get()},
                               .writes = {to.get()},
                               .groups = static_cast<std::uint32_t>(bytes / 16 / kCopiesPerThread / kThreads)};
  // Several times, to outlast a submission; and always whole, since a part would fit a cache.
  return 2.0 * static_cast<double>(bytes) * bestRate(context, 16, [&](std::size_t copies) {
           for (std::size_t i = 0; i < copies; ++i) context.device()->dispatch(kernel, copy);
         });
}

}  // namespace

Ceilings measureCeilings(Context& context) { return {measureFlops(context), measureBandwidth(context)}; }

}  // namespace minidxnn::shader
