#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace minidxnn {

/// The path as UTF-8, fit for a one-line message.
std::string displayName(const std::filesystem::path& path);

/// The extension in lower case, with its dot.
std::string suffixOf(const std::filesystem::path& path);

/// Throws FileError with "PATH: cause".
[[noreturn]] void throwFileError(const std::filesystem::path& path, std::string_view cause);

/// A regular file, open for reading. Every failure is a FileError.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  std::uint64_t size() const { return size_; }
  /// Fills `bytes` from where the last read ended.
  void read(std::span<std::byte> bytes);

 private:
  std::filesystem::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::uint64_t size_ = 0;
};

/// The whole of a file, which is refused before anything is allocated if it is larger than `maxBytes`.
std::vector<std::byte> readFile(const std::filesystem::path& path, std::uint64_t maxBytes);

/// The first `count` bytes of a file, or all of a shorter one.
std::vector<std::byte> startOfFile(const std::filesystem::path& path, std::uint64_t count);

/// Makes a folder and its parents. Throws FileError.
void makeFolder(const std::filesystem::path& folder);

/// Writes `pieces` end to end under a temporary name, and renames that to `path`. Whatever stops it, a file already at
/// `path` stays whole. A symbolic link is written through, and a replaced file keeps its permissions.
/// `tag` is kept beside the bytes, as an extended attribute or an NTFS stream, where the file system has those.
void writeFileAtomically(const std::filesystem::path& path, std::span<const std::span<const std::byte>> pieces,
                         std::string_view tag = {});
void writeFileAtomically(const std::filesystem::path& path, std::span<const std::byte> bytes);

/// The tag that a file was written with. Empty if it has none: most ways of copying a file drop it.
std::string readFileTag(const std::filesystem::path& path);

/// Throws the FileError that writing to `path` would, and leaves no trace.
void requireWritable(const std::filesystem::path& path);

/// A new temporary folder of the user's own, removed with its contents at the end of the scope.
class ScratchFolder {
 public:
  /// Throws FileError.
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace minidxnn
