#include "support/files.hpp"

#include <csignal>

#ifndef _WIN32
#include <sys/resource.h>
#endif

#include "minidxnn/error.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

namespace fs = std::filesystem;

void writeText(const fs::path& path, const std::string& text) {
  writeFileAtomically(path, std::as_bytes(std::span(text)));
}

std::ptrdiff_t fileCount(const ScratchFolder& folder) {
  return std::distance(fs::directory_iterator(folder.path()), {});
}

TEST(Reading, NamesTheFileAndTheCause) {
  const ScratchFolder folder;
  writeBytes(folder / "large", "12345");
  EXPECT_THROWS_WITH(readFile(folder / "absent", 9), FileError, "absent: no such file");
  EXPECT_THROWS_WITH(readFile(folder / "two\nlines", 9), FileError, "two?lines: no such file");
  EXPECT_THROWS_WITH(readFile(folder.path(), 9), FileError, "is a folder");
  EXPECT_THROWS_WITH(readFile(folder / "large", 4), FileError, "large: has 5 bytes, but the limit");
}

TEST(Writing, ReplacesAFileAndLeavesNothingElse) {
  const ScratchFolder folder;
  writeText(folder / "file", "first");
  writeText(folder / "file", "2nd");
  requireWritable(folder / "file");
  requireWritable(folder / "new");
  EXPECT_EQ(readBytes(folder / "file"), "2nd");
  EXPECT_EQ(fileCount(folder), 1);
}

TEST(Writing, IsRefusedBeforehandWhereItWouldFail) {
  const ScratchFolder folder;
  EXPECT_THROWS_WITH(requireWritable(folder / "absent/file"), FileError,
                     "file: cannot be written: its folder does not");
  EXPECT_THROWS_WITH(requireWritable(folder.path()), FileError, "is a folder");
  EXPECT_THROWS_WITH(requireWritable(folder / std::string(300, 'x')), FileError, "cannot be written");
}

#ifndef _WIN32
TEST(Writing, GoesThroughALinkAndKeepsPermissions) {
  const ScratchFolder folder;
  constexpr fs::perms kPrivate = fs::perms::owner_read | fs::perms::owner_write;
  writeBytes(folder / "target", "old");
  fs::permissions(folder / "target", kPrivate);
  fs::create_symlink("target", folder / "link");
  writeText(folder / "link", "new");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(readBytes(folder / "target"), "new");
  EXPECT_EQ(fs::status(folder / "target").permissions(), kPrivate);
}

/// From here on the process can write no file past 1000 bytes: it gets an error, or by default is killed.
void limitFileSize() {
  const rlimit size{1000, 1000};
  const rlimit noCore{0, 0};
  setrlimit(RLIMIT_FSIZE, &size);
  setrlimit(RLIMIT_CORE, &noCore);
}

TEST(WritingDeathTest, AFullDiskLeavesTheOldFileWhole) {
  const ScratchFolder folder;
  writeBytes(folder / "file", "old");
  const auto write = [&] {
    limitFileSize();
    std::signal(SIGXFSZ, SIG_IGN);
    try {
      writeText(folder / "file", std::string(2000, 'x'));
    } catch (const FileError& error) {
      std::fputs(error.what(), stderr);
      std::_Exit(1);
    }
  };
  EXPECT_EXIT(write(), testing::ExitedWithCode(1), "file: cannot be written: File too large");
  EXPECT_EQ(readBytes(folder / "file"), "old");
  EXPECT_EQ(fileCount(folder), 1);
}

TEST(WritingDeathTest, AKillPartWayLeavesTheOldFileWhole) {
  const ScratchFolder folder;
  writeBytes(folder / "file", "old");
  const auto write = [&] {
    limitFileSize();
    std::signal(SIGXFSZ, SIG_DFL);
    writeText(folder / "file", std::string(2000, 'x'));
  };
  EXPECT_EXIT(write(), testing::KilledBySignal(SIGXFSZ), "");
  EXPECT_EQ(readBytes(folder / "file"), "old");
}
#endif

}  // namespace
}  // namespace minidxnn::test
