#include "support/memory.hpp"

#ifdef _WIN32
#include <windows.h>

namespace minidxnn {

std::uint64_t availableMemory() {
  MEMORYSTATUSEX status{.dwLength = sizeof status};
  return GlobalMemoryStatusEx(&status) != 0 ? status.ullAvailPageFile : UINT64_MAX;
}

}  // namespace minidxnn

#else
#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <string>

namespace minidxnn {
namespace {

/// The number after a word in one of the kernel's files, or with no word, the number that it starts with.
std::optional<std::uint64_t> numberIn(const char* path, const std::string& word = {}) {
  std::ifstream file(path);
  for (std::string read; read != word && file >> read;) {
  }
  std::uint64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

}  // namespace

std::uint64_t availableMemory() {
  std::uint64_t available = UINT64_MAX;
  const auto limit = [&](std::uint64_t most, std::uint64_t used) {
    available = std::min(available, most - std::min(most, used));
  };
  if (const auto free = numberIn("/proc/meminfo", "MemAvailable:"))
    limit(1024 * (*free + numberIn("/proc/meminfo", "SwapFree:").value_or(0)), 0);
  if (const auto most = numberIn("/sys/fs/cgroup/memory.max"))
    limit(*most, numberIn("/sys/fs/cgroup/memory.stat", "anon").value_or(0));
  if (const auto most = numberIn("/sys/fs/cgroup/memory/memory.limit_in_bytes"))
    limit(*most, numberIn("/sys/fs/cgroup/memory/memory.stat", "total_rss").value_or(0));
  if (rlimit most{}; getrlimit(RLIMIT_AS, &most) == 0 && most.rlim_cur != RLIM_INFINITY)
    limit(most.rlim_cur, 1024 * numberIn("/proc/self/status", "VmSize:").value_or(0));
  return available;
}

}  // namespace minidxnn
#endif
