#pragma once

#include <optional>
#include <string>

#include "bench_workloads.hpp"

namespace minidxnn::cli::bench {

struct Measurement {
  std::string workload;
  double seconds = 0;  ///< Of one call: the median.
  /// From the first quartile of the times to the third, as a share of the median.
  std::optional<double> spread;
  double floorSeconds = 0;
  /// The L2 norm of the difference from the reference device, over that of the reference: of a spread of outputs, or
  /// of the change that a step makes to the parameters.
  double relativeError = 0;
  std::string fault;  ///< Why the time does not count; empty if it does.
};

Measurement measure(const Device& device, const Workload& workload, const Ceilings& ceilings);

}  // namespace minidxnn::cli::bench
