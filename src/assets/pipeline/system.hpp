#pragma once

// What a build needs from the operating system.

#include <filesystem>
#include <string>

namespace minidxnn::pipeline {

/// Tells without reading a file whether it has been written since.
struct FileSignature {
  std::string text;  ///< Empty if there is no such file.
  /// It was written so recently that another write might leave the same signature.
  bool fresh = false;
};
FileSignature signatureOf(const std::filesystem::path& file);

/// Keeps other processes from locking a file. It ends with its scope, or with the process however that ends.
class FileLock {
 public:
  /// Makes the file if need be. Throws FileError.
  explicit FileLock(const std::filesystem::path& file);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  /// False if another has it.
  bool held() const { return held_; }

 private:
  int descriptor_ = -1;
  bool held_ = false;
};

}  // namespace minidxnn::pipeline
