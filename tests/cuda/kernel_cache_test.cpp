#include "support/kernel_cache.hpp"

#include "support/test_support.hpp"

namespace minidxnn::test {
namespace {

std::filesystem::path onlyFileIn(const ScratchFolder& folder) {
  const std::vector<std::filesystem::path> files(std::filesystem::directory_iterator(folder.path()), {});
  EXPECT_EQ(files.size(), 1U);
  return files.at(0);
}

TEST(KernelCache, GivesBackWhatWasStoredUnderThatKeyAlone) {
  const ScratchFolder folder;
  const std::string cubin("binary\0data", 11);
  KernelCache(folder / "not/yet/there").store("key", cubin);
  const KernelCache cache(folder / "not/yet/there");
  EXPECT_EQ(cache.find("key"), cubin);
  EXPECT_EQ(cache.find("another key"), std::nullopt);
}

TEST(KernelCache, MissesOnAnyDamageAndIsThenReplaced) {
  const ScratchFolder folder;
  const KernelCache cache(folder.path());
  cache.store("key", "some machine code");
  const std::filesystem::path file = onlyFileIn(folder);
  const std::string sound = readBytes(file);
  for (std::size_t i = 0; i < sound.size(); ++i) {
    std::string flipped = sound;
    flipped[i] ^= 1;
    for (const std::string& damaged : {flipped, sound.substr(0, i)}) {
      writeBytes(file, damaged);
      ASSERT_EQ(cache.find("key"), std::nullopt) << "at byte " << i;
    }
  }
  cache.store("key", "some machine code");
  EXPECT_EQ(readBytes(onlyFileIn(folder)), sound);
}

TEST(KernelCache, DropsItsOldestEntriesAndNothingElse) {
  const ScratchFolder folder;
  const KernelCache cache(folder.path(), 300);
  cache.store("old", std::string(100, 'a'));
  const std::filesystem::path old = onlyFileIn(folder);
  std::filesystem::last_write_time(old, std::filesystem::last_write_time(old) - std::chrono::hours(1));
  writeBytes(folder / "notes.txt", std::string(1000, 'b'));
  cache.store("newer", std::string(100, 'c'));
  cache.store("newest", std::string(100, 'd'));
  EXPECT_FALSE(cache.find("old"));
  EXPECT_TRUE(cache.find("newer") && cache.find("newest"));
  EXPECT_TRUE(std::filesystem::exists(folder / "notes.txt"));
}

TEST(KernelCache, KeepsNothingWhereItCannotWrite) {
  const ScratchFolder folder;
  writeBytes(folder / "file", "in the way");
  for (const std::filesystem::path& path : {folder / "file/cache", std::filesystem::path()}) {
    const KernelCache cache(path);
    cache.store("key", "code");
    EXPECT_EQ(cache.find("key"), std::nullopt);
  }
}

}  // namespace
}  // namespace minidxnn::test
