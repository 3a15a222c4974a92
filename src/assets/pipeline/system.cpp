#include "assets/pipeline/system.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <ctime>
#include <system_error>

#ifdef _WIN32
#include <io.h>
#include <share.h>
#include <windows.h>
#else
#include <sys/file.h>
#include <unistd.h>
#endif

#include "support/files.hpp"

namespace minidxnn::pipeline {
namespace {

/// FAT's clock is the coarsest.
constexpr int kFileClockSeconds = 2;

[[noreturn]] void failToLock(const std::filesystem::path& file) {
  throwFileError(file, "cannot be written: " + std::generic_category().message(errno));
}

}  // namespace

#ifdef _WIN32

FileSignature signatureOf(const std::filesystem::path& file) {
  struct _stat64 status {};
  WIN32_FILE_ATTRIBUTE_DATA data{};
  if (_wstat64(file.c_str(), &status) != 0 || !GetFileAttributesExW(file.c_str(), GetFileExInfoStandard, &data)) {
    return {};
  }
  return {fmt::format("{} {} {} {}", status.st_size, status.st_ctime, data.ftLastWriteTime.dwHighDateTime,
                      data.ftLastWriteTime.dwLowDateTime),
          std::time(nullptr) - status.st_mtime <= kFileClockSeconds};
}

FileLock::FileLock(const std::filesystem::path& file)
    : descriptor_(_wsopen(file.c_str(), _O_RDWR | _O_CREAT | _O_NOINHERIT, _SH_DENYRW, _S_IREAD | _S_IWRITE)),
      held_(descriptor_ >= 0) {
  if (!held_ && _doserrno != ERROR_SHARING_VIOLATION) failToLock(file);
}

FileLock::~FileLock() {
  if (held_) _close(descriptor_);
}

#else

FileSignature signatureOf(const std::filesystem::path& file) {
  struct stat status {};
  if (stat(file.c_str(), &status) != 0) return {};
    // Tools that copy a file can restore the time at which it was modified, but not the one at which it was changed.
#ifdef __APPLE__
  const timespec changed = status.st_ctimespec;
#else
  const timespec changed = status.st_ctim;
#endif
  return {
      fmt::format("{} {} {} {}.{}", status.st_size, status.st_ino, status.st_mtime, changed.tv_sec, changed.tv_nsec),
      std::time(nullptr) - changed.tv_sec <= kFileClockSeconds};
}

FileLock::FileLock(const std::filesystem::path& file)
    : descriptor_(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) failToLock(file);
  held_ = flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;  // Some file systems cannot lock.
}

FileLock::~FileLock() { close(descriptor_); }

#endif

}  // namespace minidxnn::pipeline
