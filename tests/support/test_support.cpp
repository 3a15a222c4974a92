#include "support/test_support.hpp"

#include <cstdlib>

#include "support/files.hpp"
#include "support/text.hpp"

namespace minidxnn::test {

std::optional<std::filesystem::path> testData() {
  const char* folder = std::getenv("MINIDXNN_TEST_DATA");
  if (folder == nullptr || *folder == '\0') return std::nullopt;
  return folder;
}

std::string readBytes(const std::filesystem::path& path) {
  return std::string(charactersOf(readFile(path, UINT64_MAX)));
}

void writeBytes(const std::filesystem::path& path, std::string_view bytes) {
  std::filesystem::remove(path);  // ext4 waits for the disk when a file is rewritten in place.
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.string().c_str(), "wb"), &std::fclose);
  ASSERT_NE(file, nullptr) << path;
  if (bytes.empty()) return;
  ASSERT_EQ(std::fwrite(bytes.data(), bytes.size(), 1, file.get()), 1U) << path;
}

}  // namespace minidxnn::test
