#include "map_files.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "device_flags.hpp"

namespace minidxnn::cli {
namespace {

[[noreturn]] void failOn(const std::filesystem::path& path, std::string_view cause) {
  throw FileError(fmt::format("{}: {}", printable(path), cause));
}

/// Names that are not UTF-8 come from older systems, most of which used Latin-1.
std::string asUtf8(const std::string& name) {
  try {
    static_cast<void>(nlohmann::json(name).dump());
    return name;
  } catch (const nlohmann::json::type_error&) {
    std::string converted;
    for (const unsigned char c : name) {
      if (c >= 0x80) converted += static_cast<char>(0xC0 | c >> 6);
      converted += static_cast<char>(c >= 0x80 ? c & 0xBF : c);
    }
    return converted;
  }
}

}  // namespace

std::string printable(const std::filesystem::path& path) {
  const std::u8string bytes = path.u8string();
  std::string text = asUtf8({bytes.begin(), bytes.end()});
  std::replace_if(
      text.begin(), text.end(), [](unsigned char c) { return c < 0x20 || c == 0x7F; }, '_');
  return text;
}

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
  if (error) failOn(folder, "cannot be made a folder: " + error.message());
}

std::filesystem::path mapFileIn(const std::filesystem::path& folder, std::string name, SampleType type) {
#ifdef _WIN32
  std::replace(name.begin(), name.end(), ':', '_');  // It would name a drive.
#endif
  name += type == SampleType::Float32 ? ".exr" : ".png";
  return folder / std::u8string(name.begin(), name.end());
}

}  // namespace minidxnn::cli
