#include "assets/pipeline/cache.hpp"

#include "support/files.hpp"

namespace minidxnn::pipeline {

bool Cache::has(const std::string& key) const {
  std::error_code ignored;
  return fs::exists(fileOf(key), ignored);
}

std::optional<Parcel> Cache::get(const std::string& key) const {
  constexpr std::uint64_t kMaxEntryBytes = std::uint64_t{1} << 34;
  try {
    std::optional<Parcel> entry = unseal(readFile(fileOf(key), kMaxEntryBytes));
    if (entry && optionalMember(entry->header, "key") == key && entry->contents.size() == 1) return entry;
    return {};
  } catch (const FileError&) {
    return {};
  }
}

void Cache::put(const std::string& key, Parcel result) const {
  result.header = {{"key", key}, {"summary", result.header.at("summary")}};
  makeFolder(fileOf(key).parent_path());
  writeFileAtomically(fileOf(key), seal(result));
}

void Cache::trim(const std::set<std::string>& kept, std::uint64_t bytes) const {
  std::multimap<fs::file_time_type, fs::path, std::greater<>> others;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder_, error), end; entry != end; entry.increment(error)) {
    const std::string key = textOf(entry->path().filename());
    const bool isEntry = key.size() == kDigestLength && key.find_first_not_of("0123456789abcdef") == key.npos;
    if (isEntry && !kept.contains(key)) others.emplace(entry->last_write_time(error), entry->path());
  }
  std::uint64_t total = 0;
  for (const auto& [time, file] : others) {
    const std::uint64_t size = fs::file_size(file, error);
    if (!error && (total += size) > bytes) fs::remove(file, error);
  }
}

}  // namespace minidxnn::pipeline
