#pragma once

// Which matrix paths a device's features allow, and how to tell the user.

#include <array>
#include <string>

#include "backends/shader/compute.hpp"

namespace minidxnn::shader {

/// Fastest first.
inline constexpr std::array kPaths{compute::MatrixPath::Thread, compute::MatrixPath::Wave, compute::MatrixPath::Plain};

inline const char* nameOf(compute::MatrixPath path) {
  return std::array{"thread", "wave", "plain"}.at(static_cast<std::size_t>(path));
}

bool hasPath(const compute::Features& features, compute::MatrixPath path);

/// The next slower one that the device has.
compute::MatrixPath pathAfter(const compute::Features& features, compute::MatrixPath path);

/// One line, from an error that may hold a compiler's whole log.
std::string summaryOf(std::string_view error);
std::string describeFailure(compute::MatrixPath path, compute::MatrixPath next, std::string_view error);

/// Where a device opened on `path` runs its backward passes, if the model fits the optimal layouts or not.
compute::MatrixPath trainingPath(const compute::Features& features, compute::MatrixPath path, bool optimal = true);

/// Whether training leaves a thread path that nobody chose, although it could train. Sums of fp16 outer products must
/// be gathered so often that the wave path is faster, as well as more exact.
bool prefersWaveTraining(const compute::Features& features);

/// A line for DeviceInfo::notes: the path's types, or why it is missing.
std::string describePath(const compute::Features& features, compute::MatrixPath path);

/// Why some or all of the work leaves the fastest path; empty if none does.
std::string whyNotFastest(const compute::Features& features);

}  // namespace minidxnn::shader
