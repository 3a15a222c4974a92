#include "backends/cpu/processor.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <fstream>
#include <thread>

#if defined(__linux__)
#include <sched.h>
#elif defined(_WIN32)
#include <windows.h>
#endif
#if defined(__SSE2__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace minidxnn::cpu {
namespace {

#if defined(__SSE2__) || defined(_M_X64)
constexpr std::uint64_t kFlushingMode = 0x9FC0;  // MXCSR: flush to zero, all exceptions masked, denormals are zero.
std::uint64_t floatMode() { return _mm_getcsr(); }
void setFloatMode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr std::uint64_t kFlushingMode = 1U << 24;  // FPCR: flush to zero.
std::uint64_t floatMode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void setFloatMode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr std::uint64_t kFlushingMode = 0;
std::uint64_t floatMode() { return 0; }
void setFloatMode(std::uint64_t /*mode*/) {}
#endif

int coresInAffinityMask() {
#if defined(__linux__)
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
#elif defined(_WIN32)
  DWORD_PTR mask = 0;
  DWORD_PTR all = 0;
  if (GetProcessAffinityMask(GetCurrentProcess(), &mask, &all) && mask != all && mask != 0) return std::popcount(mask);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

/// No limit is written as "max" or -1.
std::optional<int> quotaOfGroup(const std::filesystem::path& group) {
  double quota = 0;
  double period = 0;
  if (std::ifstream unified(group / "cpu.max"); unified) {
    unified >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min(std::ceil(quota / period), 1e6));
}

}  // namespace

std::string processorName() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

std::optional<int> coreQuota(const std::filesystem::path& membership, const std::filesystem::path& root) {
  std::optional<int> tightest;
  std::ifstream groups(membership);
  // A line is NUMBER:CONTROLLERS:/GROUP, with no controllers in version 2.
  for (std::string line; std::getline(groups, line);) {
    const std::size_t first = line.find(':');
    const std::size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;

    for (auto group = std::filesystem::path(line.substr(second + 1)).relative_path();; group = group.parent_path()) {
      const std::optional<int> quota = quotaOfGroup(root / controllers / group);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
      if (group.empty()) break;
    }
  }
  return tightest;
}

int usableCores() {
  const int cores = std::max(coresInAffinityMask(), 1);
  return std::min(cores, coreQuota("/proc/self/cgroup", "/sys/fs/cgroup").value_or(cores));
}

FlushDenormals::FlushDenormals() : saved_(floatMode()) { setFloatMode(kFlushingMode); }
FlushDenormals::~FlushDenormals() { setFloatMode(saved_); }

}  // namespace minidxnn::cpu
