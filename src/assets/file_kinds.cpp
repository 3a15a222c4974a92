#include "assets/file_kinds.hpp"

#include <algorithm>

#include "image/formats.hpp"
#include "support/files.hpp"
#include "support/output.hpp"
#include "texture/names.hpp"

namespace minidxnn {
namespace {

namespace fs = std::filesystem;

// Lists of words, each between spaces. The first two are in the order in which they are preferred.
constexpr std::string_view kIntegerFormats = " png tif tiff tga bmp webp jpg jpeg ";
constexpr std::string_view kFloatFormats = " exr hdr ";
/// Leaving one of these out would lose a map, so it is taken for one, and fails to load.
constexpr std::string_view kOtherFormats =
    " astc avif basis dds gif heic heif jp2 jxl ktx ktx2 pbm pfm pgm pnm ppm qoi r16 r32 ";
/// These hold the work in progress, unless they are named as a map.
constexpr std::string_view kDocumentFormats = " afphoto kra psb psd xcf ";
constexpr std::string_view kBackupWords = " autosave backup bak bkp copy old orig temp tmp ";

bool isReadableFormat(const std::string& extension) {
  return lists(kIntegerFormats, extension) || lists(kFloatFormats, extension);
}

}  // namespace

bool isBackupWord(const std::string& word) { return lists(kBackupWords, word); }

bool isFloatFormat(const fs::path& file) { return lists(kFloatFormats, extensionOf(file)); }

int placeOfFormat(const fs::path& file) {
  const std::size_t place = (isFloatFormat(file) ? kFloatFormats : kIntegerFormats).find(' ' + extensionOf(file) + ' ');
  return static_cast<int>(std::min(place, kIntegerFormats.size()));
}

std::string extensionOf(const fs::path& file) {
  const std::string extension = suffixOf(file);
  return extension.empty() ? extension : extension.substr(1);
}

bool isFolder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool isHidden(const fs::path& file) { return displayName(file.filename()).starts_with('.'); }

std::int64_t texelsIn(const fs::path& file) {
  // A TIFF may keep its size at its end.
  for (const int bits : {16, 34}) {
    try {
      const ImageSize size = imageSizeOf(startOfFile(file, std::uint64_t{1} << bits), file);
      return size.width * size.height;
    } catch (const FileError&) {
      continue;
    }
  }
  return 0;
}

bool hasAlpha(const fs::path& file) {
  try {
    return Image::load(file).channels() % 2 == 0;
  } catch (const FileError&) {
    return false;  // If it is taken, loading it says what is wrong.
  }
}

bool isUnsupported(const fs::path& file) {
  return lists(kOtherFormats, extensionOf(file)) || lists(kDocumentFormats, extensionOf(file));
}

std::optional<PassedOver> faultOf(const fs::path& file) {
  std::error_code ignored;
  if (isHidden(file)) return PassedOver{file, "it is hidden"};
  if (isFolder(file)) return PassedOver{file, "it is a folder"};
  const std::string extension = extensionOf(file);
  if (lists(kOtherFormats, extension) && isDecodedImage(file)) return PassedOver{file, "it was decoded from a texture"};
  // A damaged map must be an error, not a missing channel.
  if (isReadableFormat(extension) || lists(kOtherFormats, extension)) return {};
  if (lists(kDocumentFormats, extension) && readMapName(mapNameOf(file)).wordIsLast) return {};
  const auto isImage = [&] {
    try {
      return fs::is_regular_file(file, ignored) && Image::recognizes(file);
    } catch (const FileError&) {
      return false;  // Such as a document that its program has locked.
    }
  };
  if (!isImage()) return PassedOver{file, fmt::format("it is not a {} image", kImageFormatNames), /*noImage=*/true};
  const bool isBackup = isBackupWord(extension) || extension.ends_with('~') ||
                        isReadableFormat(extensionOf(file.stem())) ||
                        isReadableFormat(extension.substr(0, extension.find_first_of("0123456789")));
  return isBackup ? std::optional(PassedOver{file, "it is a backup"}) : std::nullopt;
}

}  // namespace minidxnn
