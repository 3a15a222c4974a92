#pragma once

// Finished textures by their keys. Each is one sealed file that appears whole, so builds share a folder without locks.

#include "assets/pipeline/documents.hpp"
#include "assets/pipeline/paths.hpp"

namespace minidxnn::pipeline {

class Cache {
 public:
  explicit Cache(fs::path folder) : folder_(std::move(folder)) {}

  const fs::path& folder() const { return folder_; }
  bool has(const std::string& key) const;
  /// A job's result, without notes. Nothing if it is missing or damaged.
  std::optional<Parcel> get(const std::string& key) const;
  /// Throws FileError.
  void put(const std::string& key, Parcel result) const;
  /// Removes the oldest entries that are not in `kept`, until the others take at most `bytes`.
  void trim(const std::set<std::string>& kept, std::uint64_t bytes) const;

 private:
  fs::path fileOf(const std::string& key) const { return folder_ / key.substr(0, 2) / key; }

  fs::path folder_;
};

}  // namespace minidxnn::pipeline
