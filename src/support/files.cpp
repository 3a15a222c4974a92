#include "support/files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#include <sys/stat.h>
#include <windows.h>
#else
#include <sys/xattr.h>
#include <unistd.h>
#endif

#include "minidxnn/error.hpp"
#include "support/text.hpp"

namespace minidxnn {
namespace fs = std::filesystem;
namespace {

using FileHandle = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

std::string lastSystemError() { return std::generic_category().message(errno); }

FileHandle open(const fs::path& path, const char* mode) {
#ifdef _WIN32
  return {_wfopen(path.c_str(), fs::path(mode).c_str()), &std::fclose};
#else
  return {std::fopen(path.c_str(), mode), &std::fclose};
#endif
}

/// Fails if the file exists.
FileHandle create(const fs::path& path) {
#ifdef _WIN32
  // The C runtime that MinGW links has no mode "x".
  const int descriptor = _wopen(path.c_str(), _O_WRONLY | _O_BINARY | _O_CREAT | _O_EXCL, _S_IREAD | _S_IWRITE);
  return {descriptor >= 0 ? _fdopen(descriptor, "wb") : nullptr, &std::fclose};
#else
  return open(path, "wbx");
#endif
}

bool flushToDisk(std::FILE* file) {
  if (std::fflush(file) != 0) return false;
#ifdef _WIN32
  return _commit(_fileno(file)) == 0;
#else
  return fsync(fileno(file)) == 0 || errno == EINVAL;  // Some file systems cannot sync.
#endif
}

constexpr std::size_t kMaxTagBytes = 2048;
constexpr const char* kTagName = "user.minidxnn";

#ifdef _WIN32
/// Where a volume has no named streams, as under Wine, the name would make a file of its own.
FileHandle openTag(fs::path path, const char* mode) {
  std::wstring volume(path.native().size() + MAX_PATH, L'\0');
  DWORD flags = 0;
  if (GetVolumePathNameW(path.c_str(), volume.data(), static_cast<DWORD>(volume.size())) != 0) {
    GetVolumeInformationW(volume.c_str(), nullptr, 0, nullptr, nullptr, &flags, nullptr, 0);
  }
  if ((flags & FILE_NAMED_STREAMS) == 0) return {nullptr, &std::fclose};
  return open((path += ":") += kTagName, mode);
}
#endif

/// A file does without its tag if this fails.
void writeFileTag(const fs::path& path, std::string_view tag) {
#ifdef _WIN32
  if (const FileHandle stream = openTag(path, "wb")) std::fwrite(tag.data(), 1, tag.size(), stream.get());
#elif defined(__APPLE__)
  setxattr(path.c_str(), kTagName, tag.data(), tag.size(), 0, 0);
#else
  setxattr(path.c_str(), kTagName, tag.data(), tag.size(), 0);
#endif
}

/// A new file beside its destination, removed again unless it is committed.
class PendingFile {
 public:
  explicit PendingFile(const fs::path& path) : path_(path), destination_(path) {
    std::error_code ignored;
    const fs::file_status existing = fs::status(path, ignored);
    if (path.filename().empty() || fs::is_directory(existing)) throwFileError(path, "is a folder; name a file");
    if (fs::exists(existing)) {
      if (!fs::is_regular_file(existing)) throwFileError(path, "is not a regular file; name one");
      if (!open(path, "r+b")) fail(lastSystemError());
      const fs::path target = fs::canonical(path, ignored);
      if (!target.empty()) destination_ = target;
    } else if (existing.type() != fs::file_type::not_found) {
      fail(ignored.message());
    }

    std::random_device random;
    temporary_ = destination_.parent_path() / fmt::format(".minidxnn-{:08x}{:08x}.tmp", random(), random());
    file_ = create(temporary_);
    if (!file_) fail(errno == ENOENT ? "its folder does not exist" : lastSystemError());
    if (fs::exists(existing)) fs::permissions(temporary_, existing.permissions(), ignored);
  }
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile() {
    file_.reset();
    std::error_code ignored;
    fs::remove(temporary_, ignored);
  }

  void write(std::span<const std::byte> bytes) {
    if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) != 1) fail(lastSystemError());
  }

  void commit(std::string_view tag) {
    if (!flushToDisk(file_.get()) || std::fclose(file_.release()) != 0) fail(lastSystemError());
    if (!tag.empty()) writeFileTag(temporary_, tag);
    std::error_code error;
    fs::rename(temporary_, destination_, error);
    if (error) fail(error.message());
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throwFileError(path_, fmt::format("cannot be written: {}", cause));
  }

  fs::path path_;
  fs::path destination_;
  fs::path temporary_;
  FileHandle file_{nullptr, &std::fclose};
};

std::string onOneLine(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char c) { return c < 0x20 || c == 0x7F; }, '?');
  return text;
}

}  // namespace

std::string displayName(const fs::path& path) {
  const std::u8string name = path.u8string();
  return onOneLine({name.begin(), name.end()});
}

std::string suffixOf(const fs::path& path) { return lowerCase(nameAsUtf8(displayName(path.extension()))); }

void throwFileError(const fs::path& path, std::string_view cause) {
  throw FileError(fmt::format("{}: {}", displayName(path), onOneLine(std::string(cause))));
}

InputFile::InputFile(fs::path path) : path_(std::move(path)), file_(nullptr, &std::fclose) {
  std::error_code error;
  const fs::file_status status = fs::status(path_, error);
  if (status.type() == fs::file_type::not_found) throwFileError(path_, "no such file");
  if (fs::is_directory(status)) throwFileError(path_, "is a folder, not a file");
  if (!error && !fs::is_regular_file(status)) throwFileError(path_, "is not a regular file");
  if (!error) size_ = fs::file_size(path_, error);
  if (error) throwFileError(path_, fmt::format("cannot be read: {}", error.message()));
  file_ = open(path_, "rb");
  if (!file_) throwFileError(path_, fmt::format("cannot be read: {}", lastSystemError()));
}

void InputFile::read(std::span<std::byte> bytes) {
  if (bytes.empty() || std::fread(bytes.data(), bytes.size(), 1, file_.get()) == 1) return;
  const bool ended = std::feof(file_.get()) != 0;
  throwFileError(path_, fmt::format("cannot be read: {}", ended ? "it ends too soon" : lastSystemError()));
}

std::vector<std::byte> readFile(const fs::path& path, std::uint64_t maxBytes) {
  InputFile file(path);
  if (file.size() > maxBytes) {
    throwFileError(path, fmt::format("has {} bytes, but the limit for this kind of file is {}", file.size(), maxBytes));
  }
  std::vector<std::byte> bytes(file.size());
  file.read(bytes);
  return bytes;
}

std::vector<std::byte> startOfFile(const fs::path& path, std::uint64_t count) {
  InputFile file(path);
  std::vector<std::byte> start(std::min(file.size(), count));
  file.read(start);
  return start;
}

void makeFolder(const fs::path& folder) {
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  if (error) throwFileError(folder, "cannot be made a folder: " + error.message());
}

void writeFileAtomically(const fs::path& path, std::span<const std::span<const std::byte>> pieces,
                         std::string_view tag) {
  PendingFile file(path);
  for (const std::span<const std::byte> piece : pieces) file.write(piece);
  file.commit(tag);
}

void writeFileAtomically(const fs::path& path, std::span<const std::byte> bytes) {
  writeFileAtomically(path, std::span(&bytes, 1));
}

std::string readFileTag(const fs::path& path) {
  std::string tag(kMaxTagBytes, '\0');
#ifdef _WIN32
  const FileHandle stream = openTag(path, "rb");
  const std::size_t size = stream ? std::fread(tag.data(), 1, tag.size(), stream.get()) : 0;
#elif defined(__APPLE__)
  const ssize_t size = getxattr(path.c_str(), kTagName, tag.data(), tag.size(), 0, 0);
#else
  const ssize_t size = getxattr(path.c_str(), kTagName, tag.data(), tag.size());
#endif
  tag.resize(size > 0 ? size : 0);
  return tag;
}

void requireWritable(const fs::path& path) { const PendingFile probe(path); }

ScratchFolder::ScratchFolder() {
  std::error_code error;
  std::random_device random;
  path_ = fs::temp_directory_path(error) / fmt::format("minidxnn-{:08x}{:08x}", random(), random());
  if (error || !fs::create_directory(path_, error)) {
    throwFileError(path_, "no temporary folder can be made for a compiler's files: " + error.message());
  }
  fs::permissions(path_, fs::perms::owner_all, error);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace minidxnn
