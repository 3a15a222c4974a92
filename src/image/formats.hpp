#pragma once

// The image file formats. A decoder takes a whole file that may come from anyone, and throws ArgumentError with the
// cause. Where the format bounds its compression, the image is allocated only if the file is large enough for it.

#include <csetjmp>
#include <cstdint>
#include <span>
#include <vector>

#include "minidxnn/image_file.hpp"
#include "support/require.hpp"

namespace minidxnn {

using FileBytes = std::span<const std::uint8_t>;

inline constexpr std::uint64_t kMaxImageFileBytes = std::uint64_t{1} << 34;

ImageFile decodePng(FileBytes file);
ImageFile decodeJpeg(FileBytes file);
ImageFile decodeTiff(FileBytes file);
ImageFile decodeWebp(FileBytes file);
ImageFile decodeBmp(FileBytes file);
ImageFile decodeExr(FileBytes file, std::string_view layer);
ImageFile decodeRadiance(FileBytes file);
ImageFile decodeTga(FileBytes file);

/// As stored, before any turn. It is unchecked.
struct ImageSize {
  std::int64_t width = 0;
  std::int64_t height = 0;
};

// These read only the header.
ImageSize sizeOfPng(FileBytes file);
ImageSize sizeOfJpeg(FileBytes file);
ImageSize sizeOfTiff(FileBytes file);
ImageSize sizeOfWebp(FileBytes file);
ImageSize sizeOfBmp(FileBytes file);
ImageSize sizeOfExr(FileBytes file);
ImageSize sizeOfRadiance(FileBytes file);
ImageSize sizeOfTga(FileBytes file);

// Exif's orientation, of a file that has been decoded: from 1 to 8, or 0 if it gives none.
unsigned orientationOfPng(FileBytes file);
unsigned orientationOfJpeg(FileBytes file);
unsigned orientationOfWebp(FileBytes file);
unsigned orientationInExif(FileBytes exif);

/// Whether an image is turned as its Exif data says. Either way, a note tells of it.
enum class Exif { Apply, Ignore };
/// ImageFile::decode, with that choice.
ImageFile decodeImage(std::span<const std::byte> bytes, const std::filesystem::path& name, std::string_view layer,
                      Exif exif);

/// The size of a file of any format, within the limit. Throws FileError as ImageFile::decode does.
ImageSize imageSizeOf(std::span<const std::byte> bytes, const std::filesystem::path& name);

// TGA has no signature, and BMP a short one, so these ask whether the first 18 bytes make sense as a header.
bool looksLikeTga(FileBytes start);
bool looksLikeBmp(FileBytes start);

/// `software` is recorded as the program that wrote the file.
std::vector<std::byte> encodePng(const Image& image, std::string_view software = "minidxnn");
std::vector<std::byte> encodeExr(const Image& image, std::string_view software = "minidxnn");

/// Throws ArgumentError unless both sides are from 1 to kMaxTextureSize.
void requireImageSize(std::int64_t width, std::int64_t height);

/// The bytes of row y.
inline std::uint8_t* rowBytes(Image& image, int y) {
  return reinterpret_cast<std::uint8_t*>(image.bytes().data()) + image.bytes().size() / image.height() * y;
}

/// The image as a viewer shows it, given TIFF's and Exif's orientation from 1 to 8.
Image upright(Image stored, unsigned orientation);
Image firstChannels(const Image& image, int channels);
/// Divides the other channels by the last.
void unpremultiply(Image& image);

inline std::vector<std::byte> copyOfBytes(const void* start, std::size_t count) {
  return {static_cast<const std::byte*>(start), static_cast<const std::byte*>(start) + count};
}

/// Of up to four bytes.
inline std::uint32_t littleEndian(FileBytes bytes) {
  std::uint32_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) value |= std::uint32_t{bytes[i]} << 8 * i;
  return value;
}

/// Reads a file from start to end.
class ByteReader {
 public:
  explicit ByteReader(FileBytes file) : rest_(file) {}

  FileBytes rest() const { return rest_; }
  FileBytes take(std::size_t count) {
    require(count <= rest_.size(), "it is truncated");
    const FileBytes taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }
  std::uint8_t next() { return take(1)[0]; }

 private:
  FileBytes rest_;
};

/// Makes calls to a C library that fails by a longjmp to `target`, and says whether they all returned. The jump skips
/// destructors, so `calls` must hold nothing that has one.
template <typename Calls>
bool returnsNormally(std::jmp_buf& target, const Calls& calls) {
  if (setjmp(target) != 0) return false;
  calls();
  return true;
}

}  // namespace minidxnn
