#pragma once

// What the cpu back end needs from the processor and the operating system.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace minidxnn::cpu {

/// The maker's name for the processor, or just "CPU".
std::string processorName();

/// The cores in the affinity mask, or fewer if a control group grants the process less time than that.
int usableCores();

/// The tightest quota, in cores and rounded up, of the control groups that `membership` lists (as /proc/self/cgroup
/// does) and of their ancestors. `root` is where they are mounted. Both versions of the interface are read.
std::optional<int> coreQuota(const std::filesystem::path& membership, const std::filesystem::path& root);

/// While it lives, the calling thread rounds to nearest, traps nothing, and takes denormals as zero. Decaying moments
/// end up as denormals, which cost many processors a hundred cycles each.
class FlushDenormals {
 public:
  FlushDenormals();
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals();

 private:
  std::uint64_t saved_;
};

}  // namespace minidxnn::cpu
