#include "bench_report.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <nlohmann/json.hpp>

namespace minidxnn::cli::bench {

constexpr double kMicrosecondsPerSecond = 1e6;

void printTableHead(const Device& device, const Ceilings& ceilings) {
  const DeviceInfo& info = device.info();
  fmt::print("{} ({}): {}\n", info.name, info.paths.front(), info.description);
  fmt::print("ceilings: {:.0f} GFLOP/s, {:.0f} GB/s\n\n", ceilings.flopsPerSecond / 1e9, ceilings.bytesPerSecond / 1e9);
  fmt::print("{:<18} {:>12} {:>7} {:>12} {:>10} {:>15}\n", "workload", "microseconds", "spread", "floor", "of ceiling",
             "relative error");
}

void printTableRow(const Measurement& measurement) {
  fmt::print("{:<18} {:>12.1f} {:>7} {:>12.1f} {:>9.0f}% {:>15.1e}\n", measurement.workload,
             measurement.seconds * kMicrosecondsPerSecond,
             measurement.spread ? fmt::format("{:.1f}%", 100 * *measurement.spread) : "",
             measurement.floorSeconds * kMicrosecondsPerSecond, 100 * measurement.floorSeconds / measurement.seconds,
             measurement.relativeError);
  std::fflush(stdout);
}

void printJson(const Device& device, const std::vector<Measurement>& measurements) {
  auto rows = nlohmann::ordered_json::array();
  for (const Measurement& measurement : measurements) {
    rows.push_back({{"workload", measurement.workload},
                    {"device", device.info().name},
                    {"path", device.info().paths.front()},
                    {"microseconds", measurement.seconds * kMicrosecondsPerSecond},
                    {"floor_microseconds", measurement.floorSeconds * kMicrosecondsPerSecond},
                    {"relative_error", measurement.relativeError}});
    if (measurement.spread) rows.back()["spread"] = *measurement.spread;
  }
  fmt::print("{}\n", rows.dump(2));
}

}  // namespace minidxnn::cli::bench
