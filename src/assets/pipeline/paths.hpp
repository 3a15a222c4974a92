#pragma once

// Paths as other people's files spell them, and names that every file system takes.

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace minidxnn::pipeline {

namespace fs = std::filesystem;

/// From UTF-8 with either kind of slash.
fs::path pathOf(std::string text);
/// To UTF-8 with forward slashes.
std::string textOf(const fs::path& path);

/// Absolute, and with no link in the part that exists.
fs::path resolved(const fs::path& path);
/// Whether a relative path stays below where it starts.
bool staysInside(const fs::path& relative);

/// Anyone's text as the name of one file: short, not hidden, and with nothing that Windows forbids.
std::string portableName(std::string_view text);
/// Each part of a path made portable.
std::string portablePath(const fs::path& relative);

/// Gives out names that differ by more than their case.
class UniqueNames {
 public:
  /// `wanted`, or failing that with "-2", "-3" and so on.
  std::string take(const std::string& wanted);

 private:
  std::map<std::u32string, int> taken_;  ///< With the last number tried after each.
};

/// Whether `pattern` matches a name or one of its folders, in any case. "*" and "?" stay within one part, and "**"
/// stands for any number of parts. A pattern with no slash may match any part.
bool matches(std::string_view pattern, std::string_view name);

/// Finds files whose names were written on a system that ignores case.
class FileFinder {
 public:
  /// `path` as the disk spells it, or unchanged if there is no such file. Throws FileError if there are several.
  fs::path find(const fs::path& path);

 private:
  std::map<fs::path, std::multimap<std::u32string, fs::path>> folders_;
};

}  // namespace minidxnn::pipeline
