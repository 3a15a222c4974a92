// What several formats do to their texels once they are decoded.

#include <algorithm>
#include <cstring>

#include "image/formats.hpp"

namespace minidxnn {

unsigned orientationInExif(FileBytes exif) {
  constexpr unsigned kOrientationTag = 0x112;
  // JPEG has this label before the TIFF structure, and some programs copy it into the other formats.
  if (exif.size() >= 6 && std::memcmp(exif.data(), "Exif", 5) == 0) exif = exif.subspan(6);
  const auto number = [&](std::uint64_t at, unsigned length) {
    unsigned value = 0;
    if (at + length > exif.size()) return value;
    for (unsigned i = 0; i < length; ++i) value = value << 8 | exif[at + (exif[0] == 'M' ? i : length - 1 - i)];
    return value;
  };
  if (number(2, 2) != 42) return 0;
  const std::uint64_t directory = number(4, 4);
  for (unsigned index = 0; index < number(directory, 2); ++index) {
    const std::uint64_t entry = directory + 2 + 12 * index;
    if (number(entry, 2) == kOrientationTag && number(entry + 8, 2) <= 8) return number(entry + 8, 2);
  }
  return 0;
}

Image upright(Image stored, unsigned orientation) {
  if (orientation <= 1 || orientation > 8) return stored;
  const bool transposed = orientation >= 5;
  const bool fromRight = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool fromBottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const std::size_t texelBytes = stored.bytes().size() / stored.height() / stored.width();
  Image shown(transposed ? stored.height() : stored.width(), transposed ? stored.width() : stored.height(),
              stored.channels(), stored.type());
  for (int y = 0; y < stored.height(); ++y) {
    const std::uint8_t* source = rowBytes(stored, fromBottom ? stored.height() - 1 - y : y);
    for (int x = 0; x < stored.width(); ++x) {
      std::copy_n(source + (fromRight ? stored.width() - 1 - x : x) * texelBytes, texelBytes,
                  rowBytes(shown, transposed ? x : y) + (transposed ? y : x) * texelBytes);
    }
  }
  return shown;
}

Image firstChannels(const Image& image, int channels) {
  Image fewer(image.width(), image.height(), channels, image.type());
  const std::size_t texels = static_cast<std::size_t>(image.width()) * image.height();
  const std::size_t from = image.bytes().size() / texels;
  const std::size_t to = fewer.bytes().size() / texels;
  for (std::size_t i = 0; i < texels; ++i) std::copy_n(&image.bytes()[i * from], to, &fewer.bytes()[i * to]);
  return fewer;
}

void unpremultiply(Image& image) {
  const int colors = image.channels() - 1;
  for (int y = 0; y < image.height(); ++y) {
    std::vector<float> row = image.row(y);
    for (std::size_t texel = 0; texel < row.size(); texel += image.channels()) {
      const float alpha = row[texel + colors];
      for (int channel = 0; channel < colors && alpha > 0; ++channel) row[texel + channel] /= alpha;
    }
    image.setRow(y, row);
  }
}

}  // namespace minidxnn
