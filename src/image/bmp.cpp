// Windows bitmaps, through stb_image. It lacks run-length coding and profiles, which are added here.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>

#ifndef __clang_analyzer__  // The library's code is not ours to analyse.
#define STB_IMAGE_STATIC
#define STB_IMAGE_IMPLEMENTATION
#endif
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#include <stb_image.h>

#include "image/formats.hpp"

namespace minidxnn {
namespace {

constexpr std::size_t kBmpFileHeaderBytes = 14;
constexpr std::size_t kBmpBitsAt = 28;
constexpr std::size_t kBmpCompressionAt = 30;
enum BmpCompression : std::uint32_t { kUncompressed = 0, kRuns8 = 1, kRuns4 = 2, kBitFields = 3 };

std::uint32_t bmpField(FileBytes file, std::size_t at, std::size_t bytes = 4) {
  return littleEndian(ByteReader(file).take(at + bytes).last(bytes));
}

struct BmpHeader {
  explicit BmpHeader(FileBytes file) : texelsAt(bmpField(file, 10)), size(bmpField(file, kBmpFileHeaderBytes)) {
    const bool os2 = size == 12;
    width = static_cast<std::int32_t>(bmpField(file, 18, os2 ? 2 : 4));
    height = std::abs(std::int64_t{static_cast<std::int32_t>(os2 ? bmpField(file, 20, 2) : bmpField(file, 22))});
    bits = bmpField(file, os2 ? 24 : kBmpBitsAt, 2);
    compression = os2 ? 0 : bmpField(file, kBmpCompressionAt);
  }

  std::size_t texelsAt;
  std::uint32_t size;
  std::int64_t width = 0;
  std::int64_t height = 0;
  std::uint32_t bits = 0;
  std::uint32_t compression = 0;
};

/// The same picture as an uncompressed file with a byte for each texel.
std::vector<std::uint8_t> withoutRuns(FileBytes file, const BmpHeader& header) {
  enum Escape { kEndOfRow, kEndOfImage, kJump };
  require(header.texelsAt > kBmpCompressionAt, "its header is damaged");
  ByteReader reader(file);
  const FileBytes start = reader.take(header.texelsAt);
  std::vector<std::uint8_t> plain(start.begin(), start.end());
  plain[kBmpBitsAt] = 8;
  plain[kBmpCompressionAt] = kUncompressed;
  const std::int64_t stride = (header.width + 3) / 4 * 4;
  plain.resize(header.texelsAt + stride * header.height);

  const bool nibbles = header.compression == kRuns4;
  for (std::int64_t x = 0, y = 0; y < header.height;) {
    const auto put = [&](int index, std::uint8_t byte) {
      if (nibbles) byte = index % 2 == 0 ? byte >> 4 : byte & 15;
      if (x < header.width) plain[header.texelsAt + y * stride + x++] = byte;
    };
    const int count = reader.next();
    const std::uint8_t value = reader.next();
    if (count > 0) {
      for (int i = 0; i < count; ++i) put(i, value);
    } else if (value == kEndOfImage) {
      break;
    } else if (value == kEndOfRow) {
      x = 0;
      ++y;
    } else if (value == kJump) {
      x += reader.next();
      y += reader.next();
    } else {
      const FileBytes stored = reader.take(((nibbles ? (value + 1) / 2 : value) + 1) / 2 * 2);
      for (int i = 0; i < value; ++i) put(i, stored[nibbles ? i / 2 : i]);
    }
  }
  return plain;
}

std::vector<std::byte> embeddedProfile(FileBytes file, const BmpHeader& header) {
  constexpr std::uint32_t kEmbedded = 0x4D424544;
  if (header.size != 124 || bmpField(file, 70) != kEmbedded) return {};
  ByteReader reader(file);
  reader.take(kBmpFileHeaderBytes + bmpField(file, 126));
  const FileBytes profile = reader.take(bmpField(file, 130));
  return copyOfBytes(profile.data(), profile.size());
}

bool isGrey(const Image& image) {
  const std::span<const std::byte> bytes = image.bytes();
  for (std::size_t i = 0; i < bytes.size(); i += image.channels()) {
    if (bytes[i] != bytes[i + 1] || bytes[i] != bytes[i + 2]) return false;
  }
  return true;
}

/// BITMAPINFOHEADER's fourth byte is padding, which most programs fill with 255, and some with alpha.
bool isOpaque(const Image& image) {
  for (std::size_t i = 3; i < image.bytes().size(); i += 4) {
    if (image.bytes()[i] != std::byte{255}) return false;
  }
  return true;
}

}  // namespace

bool looksLikeBmp(FileBytes start) {
  if (start.size() < kBmpFileHeaderBytes + 4 || start[0] != 'B' || start[1] != 'M') return false;
  const std::uint32_t size = bmpField(start, kBmpFileHeaderBytes);
  return size >= 12 && size <= 124;
}

ImageSize sizeOfBmp(FileBytes file) {
  const BmpHeader header(file);
  return {header.width, header.height};
}

ImageFile decodeBmp(FileBytes file) {
  const BmpHeader header(file);
  requireImageSize(header.width, header.height);
  require(header.compression <= kBitFields, "its compression, number {}, is unsupported; save it uncompressed",
          header.compression);
  const bool runs = header.compression == kRuns8 || header.compression == kRuns4;
  const std::vector<std::uint8_t> expanded = runs ? withoutRuns(file, header) : std::vector<std::uint8_t>();
  // stb_image would make up the texels that are missing.
  const std::size_t rowSize = (header.width * header.bits + 31) / 32 * 4;
  const FileBytes plain = runs ? expanded : ByteReader(file).take(header.texelsAt + rowSize * header.height);
  require(plain.size() <= INT32_MAX, "its header is damaged");

  int width = 0;
  int height = 0;
  int channels = 0;
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> texels(
      stbi_load_from_memory(plain.data(), static_cast<int>(plain.size()), &width, &height, &channels, 0),
      stbi_image_free);
  require(texels != nullptr, "it is damaged, or of an unsupported kind");
  Image image(width, height, channels, SampleType::Uint8);
  std::memcpy(image.bytes().data(), texels.get(), image.bytes().size());
  std::vector<std::byte> profile = embeddedProfile(file, header);
  if (header.bits <= 8 && profile.empty() && isGrey(image)) return {firstChannels(image, 1)};
  return {channels == 4 && isOpaque(image) ? firstChannels(image, 3) : std::move(image), std::move(profile)};
}

}  // namespace minidxnn
