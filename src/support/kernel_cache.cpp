#include "support/kernel_cache.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include "minidxnn/error.hpp"
#include "support/files.hpp"

namespace minidxnn {
namespace {

constexpr std::string_view kExtension = ".kernel";

/// An entry is these eight characters and then the code. They tie it to its key too.
std::string sealOf(std::string_view key, std::string_view code) {
  uLong crc = 0;
  for (const std::string_view text : {key, code}) {
    crc = crc32_z(crc, reinterpret_cast<const Bytef*>(text.data()), text.size());
  }
  return fmt::format("{:08x}", crc);
}

}  // namespace

std::filesystem::path KernelCache::defaultFolder() {
  if (const char* chosen = std::getenv("MINIDXNN_CACHE_DIR")) return chosen;
  for (const auto& [variable, below] : {std::pair{"XDG_CACHE_HOME", "minidxnn"}, std::pair{"LOCALAPPDATA", "minidxnn"},
                                        std::pair{"HOME", ".cache/minidxnn"}}) {
    const char* root = std::getenv(variable);
    if (root != nullptr && *root != '\0') return std::filesystem::path(root) / below;
  }
  return {};
}

std::filesystem::path KernelCache::pathOf(std::string_view key) const {
  std::uint64_t hash = 0xCBF29CE484222325;  // FNV-1a
  for (const char c : key) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3;
  return folder_ / fmt::format("{:016x}{}", hash, kExtension);
}

std::optional<std::string> KernelCache::find(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  try {
    const std::vector<std::byte> bytes = readFile(pathOf(key), capacity_);
    const std::string_view entry(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    if (entry.size() <= 8 || entry.substr(0, 8) != sealOf(key, entry.substr(8))) return std::nullopt;
    return std::string(entry.substr(8));
  } catch (const FileError&) {
    return std::nullopt;
  }
}

void KernelCache::store(std::string_view key, std::string_view code) const {
  if (folder_.empty()) return;
  try {
    std::filesystem::create_directories(folder_);
    const std::string seal = sealOf(key, code);
    writeFileAtomically(pathOf(key), std::array{std::as_bytes(std::span(seal)), std::as_bytes(std::span(code))});
    trim();
  } catch (const FileError&) {
    return;  // The next run compiles again.
  } catch (const std::filesystem::filesystem_error&) {
    return;  // Likewise; or another process is trimming too.
  }
}

void KernelCache::trim() const {
  std::vector<std::pair<std::filesystem::file_time_type, std::filesystem::path>> entries;
  for (const auto& file : std::filesystem::directory_iterator(folder_)) {
    if (file.path().extension() == kExtension) entries.emplace_back(file.last_write_time(), file.path());
  }
  std::sort(entries.rbegin(), entries.rend());
  std::uintmax_t total = 0;
  for (const auto& [time, path] : entries) {
    total += std::filesystem::file_size(path);
    if (total > capacity_) std::filesystem::remove(path);
  }
}

}  // namespace minidxnn
