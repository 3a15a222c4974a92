#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace minidxnn {

/// Compiled kernels on disk, shared by any number of processes. It only saves time, so it never fails: a damaged entry
/// is a missing one, and an entry that cannot be written is dropped.
class KernelCache {
 public:
  static constexpr std::uintmax_t kDefaultCapacity = 256 << 20;

  /// MINIDXNN_CACHE_DIR, or else minidxnn in the user's cache folder. Empty if there is neither.
  static std::filesystem::path defaultFolder();

  /// An empty `folder` keeps nothing.
  explicit KernelCache(std::filesystem::path folder, std::uintmax_t capacity = kDefaultCapacity)
      : folder_(std::move(folder)), capacity_(capacity) {}

  std::optional<std::string> find(std::string_view key) const;
  /// Also removes the oldest entries beyond the capacity, which is in bytes.
  void store(std::string_view key, std::string_view code) const;

 private:
  std::filesystem::path pathOf(std::string_view key) const;
  void trim() const;

  std::filesystem::path folder_;
  std::uintmax_t capacity_;
};

}  // namespace minidxnn
