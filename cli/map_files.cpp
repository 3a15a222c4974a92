#include "map_files.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <future>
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

bool isImageFile(const std::filesystem::path& file) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(file, ignored) && Image::recognizes(file);
}

/// A file that is named as an image but is none counts too: a damaged map must be an error, not a missing channel.
bool isMapFile(const std::filesystem::path& file) {
  std::error_code ignored;
  if (std::filesystem::is_directory(file, ignored) || printable(file.filename()).starts_with('.')) return false;
  std::string extension = printable(file.extension());
  for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  for (const char* known : {".png", ".jpg", ".jpeg", ".tga", ".exr", ".hdr"}) {
    if (extension == known) return true;
  }
  return isImageFile(file);
}

std::vector<std::filesystem::path> mapFilesIn(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  try {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) files.push_back(entry.path());
  } catch (const std::filesystem::filesystem_error& error) {
    failOn(folder, "cannot be read: " + error.code().message());
  }
  std::sort(files.begin(), files.end());
  std::erase_if(files, [](const std::filesystem::path& file) {
    if (isMapFile(file)) return false;
    note("passing over {}: it is hidden, or not a PNG, JPEG, TGA, OpenEXR or Radiance HDR image", printable(file));
    return true;
  });
  if (files.empty()) failOn(folder, "holds no image");
  return files;
}

/// Returns how many values it replaced.
std::size_t makeFinite(Image& image) {
  if (image.type() != SampleType::Float32) return 0;
  float largest = 0;
  std::size_t count = 0;
  for (int y = 0; y < image.height(); ++y) {
    for (const float value : image.row(y)) {
      if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
      count += std::isfinite(value) ? 0 : 1;
    }
  }
  for (int y = 0; y < image.height() && count > 0; ++y) {
    std::vector<float> row = image.row(y);
    for (float& value : row) value = std::isnan(value) ? 0 : std::clamp(value, -largest, largest);
    image.setRow(y, row);
  }
  return count;
}

}  // namespace

std::string printable(const std::filesystem::path& path) {
  const std::u8string bytes = path.u8string();
  std::string text = asUtf8({bytes.begin(), bytes.end()});
  std::replace_if(
      text.begin(), text.end(), [](unsigned char c) { return c < 0x20 || c == 0x7F; }, '_');
  return text;
}

std::vector<std::filesystem::path> listMapFiles(const std::vector<std::string>& arguments) {
  std::vector<std::filesystem::path> files;
  for (const std::filesystem::path path : arguments) {
    std::error_code ignored;
    const auto found = std::filesystem::is_directory(path, ignored) ? mapFilesIn(path) : std::vector{path};
    files.insert(files.end(), found.begin(), found.end());
  }
  if (files.size() > kMaxTextureChannels) {
    throw ArgumentError(
        fmt::format("{} maps were given, but a texture holds at most {} channels; split them into several textures",
                    files.size(), kMaxTextureChannels));
  }
  return files;
}

}  // namespace minidxnn::cli

std::string minidxnn::mapNameOf(const std::filesystem::path& file) {
  std::string name = cli::printable(file.stem());
  std::replace(name.begin(), name.end(), '\\', '_');
  return name;
}

namespace minidxnn::cli {

std::vector<SourceMap> loadMaps(const std::vector<std::filesystem::path>& files) {
  std::vector<std::future<Image>> loading;
  loading.reserve(files.size());
  for (const std::filesystem::path& file : files) loading.push_back(std::async(std::launch::async, Image::load, file));

  std::vector<SourceMap> maps;
  for (std::size_t index = 0; index < files.size(); ++index) {
    Image image = loading[index].get();
    if (const std::size_t count = makeFinite(image); count > 0) {
      note("{}: {} values are not finite; infinity is taken as its largest value, and NaN as 0",
           printable(files[index]), count);
    }
    const std::string name = mapNameOf(files[index]);
    const MapRole role = guessRole(name, image.channels());
    maps.push_back({name, std::move(image), role});
  }
  return maps;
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
