#include "support/kernel_cache.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "minidxnn/error.hpp"
#include "support/digest.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace minidxnn {
namespace {

constexpr std::string_view kExtension = ".kernel";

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

// An entry is named for its key's digest. It holds the code's digest, and then the code.
std::filesystem::path KernelCache::pathOf(std::string_view key) const {
  return folder_ / digestOf(bytesOf(key)).append(kExtension);
}

std::optional<std::string> KernelCache::find(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  try {
    const std::vector<std::byte> bytes = readFile(pathOf(key), capacity_);
    const std::span<const std::byte> code = std::span(bytes).subspan(std::min(kDigestLength, bytes.size()));
    if (code.empty() || !charactersOf(bytes).starts_with(digestOf(code))) return std::nullopt;
    return std::string(charactersOf(code));
  } catch (const FileError&) {
    return std::nullopt;
  }
}

void KernelCache::store(std::string_view key, std::string_view code) const {
  if (folder_.empty()) return;
  try {
    std::filesystem::create_directories(folder_);
    writeFileAtomically(pathOf(key), bytesOf(digestOf(bytesOf(code)).append(code)));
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
