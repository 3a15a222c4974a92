#include "map_files.hpp"

#include <algorithm>

namespace minidxnn::cli {

bool holdsTexture(const std::filesystem::path& path) {
  try {
    return Texture::recognizes(path);
  } catch (const FileError&) {
    return false;
  }
}

void createFolder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw FileError(printable(folder) + ": cannot be made a folder: " + error.message());
}

std::filesystem::path mapFileIn(const std::filesystem::path& folder, std::string name, SampleType type) {
#ifdef _WIN32
  std::replace(name.begin(), name.end(), ':', '_');  // It would name a drive.
#endif
  name += type == SampleType::Float32 ? ".exr" : ".png";
  return folder / std::u8string(name.begin(), name.end());
}

}  // namespace minidxnn::cli
