#include "minidxnn/image_file.hpp"

#include <algorithm>
#include <array>

#include "image/formats.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace minidxnn {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kRecognizingBytes = 18;

struct Format {
  std::string_view name;
  ImageSize (*size)(FileBytes) = nullptr;
  ImageFile (*decode)(FileBytes) = nullptr;      ///< Null for OpenEXR, whose decoder takes a layer too.
  unsigned (*orientation)(FileBytes) = nullptr;  ///< Null unless the format has Exif data.
};

FileBytes asFileBytes(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

/// Its name is empty if there is none.
Format formatOf(std::span<const std::byte> start) {
  const std::string_view text = charactersOf(start);
  if (text.starts_with("\x89PNG")) return {"PNG", sizeOfPng, decodePng, orientationOfPng};
  if (text.starts_with("\xFF\xD8\xFF")) return {"JPEG", sizeOfJpeg, decodeJpeg, orientationOfJpeg};
  if (text.starts_with("v/1\x01")) return {"OpenEXR", sizeOfExr};
  if (text.starts_with("#?")) return {"Radiance HDR", sizeOfRadiance, decodeRadiance};
  if (text.starts_with("RIFF") && text.size() >= 12 && text.substr(8, 4) == "WEBP")
    return {"WebP", sizeOfWebp, decodeWebp, orientationOfWebp};
  for (const std::string_view signature : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv}) {
    if (text.starts_with(signature)) return {"TIFF", sizeOfTiff, decodeTiff};
  }
  if (looksLikeBmp(asFileBytes(start))) return {"BMP", sizeOfBmp, decodeBmp};
  return looksLikeTga(asFileBytes(start)) ? Format{"TGA", sizeOfTga, decodeTga} : Format{};
}

/// Calls `read` with the file's format, and names the file in any error.
template <typename Read>
auto withFormat(std::span<const std::byte> bytes, const std::filesystem::path& name, const Read& read) {
  if (bytes.empty()) throwFileError(name, "is empty");
  const Format format = formatOf(bytes);
  if (charactersOf(bytes).starts_with("version https://gi")) {
    throwFileError(name, "is a pointer of Git LFS, and not the image itself; fetch that with `git lfs pull`");
  }
  if (format.name.empty()) throwFileError(name, fmt::format("is not a {} image", kImageFormatNames));
  try {
    return read(format);
  } catch (const ArgumentError& error) {
    throwFileError(name, fmt::format("cannot be read as {}: {}", format.name, error.what()));
  }
}

}  // namespace

ImageFile ImageFile::load(const std::filesystem::path& path, std::string_view layer) {
  return decode(Image::recognizes(path) ? readFile(path, kMaxImageFileBytes) : startOfFile(path, kRecognizingBytes),
                path, layer);
}

ImageFile ImageFile::decode(std::span<const std::byte> bytes, const std::filesystem::path& name,
                            std::string_view layer) {
  return decodeImage(bytes, name, layer, Exif::Apply);
}

ImageFile decodeImage(std::span<const std::byte> bytes, const std::filesystem::path& name, std::string_view layer,
                      Exif exif) {
  return withFormat(bytes, name, [&](const Format& format) {
    if (format.decode == nullptr) return decodeExr(asFileBytes(bytes), layer);
    if (!layer.empty()) {
      throwFileError(name,
                     fmt::format("has no layer \"{}\": only OpenEXR has layers, and it is {}", layer, format.name));
    }
    ImageFile file = format.decode(asFileBytes(bytes));
    const unsigned orientation = format.orientation != nullptr ? format.orientation(asFileBytes(bytes)) : 0;
    if (orientation <= 1) return file;
    if (exif == Exif::Apply) file.image = upright(std::move(file.image), orientation);
    file.notes.emplace_back(exif == Exif::Apply ? "turned upright by its Exif orientation"
                                                : "its Exif orientation is ignored");
    return file;
  });
}

ImageSize imageSizeOf(std::span<const std::byte> bytes, const std::filesystem::path& name) {
  return withFormat(bytes, name, [&](const Format& format) {
    const ImageSize size = format.size(asFileBytes(bytes));
    requireImageSize(size.width, size.height);
    return size;
  });
}

bool Image::recognizes(const std::filesystem::path& path) {
  return !formatOf(startOfFile(path, kRecognizingBytes)).name.empty();
}

Image Image::load(const std::filesystem::path& path) { return ImageFile::load(path).image; }

void Image::save(const std::filesystem::path& path, const OutputOptions& output) const {
  const auto encode = type_ == SampleType::Float32 ? encodeExr : encodePng;
  writeOutput(path, OutputKind::Image, encode(*this, kOutputStamp), output);
}

}  // namespace minidxnn
