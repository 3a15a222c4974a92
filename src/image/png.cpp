#include <png.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <new>
#include <optional>

#include "image/color_profile.hpp"
#include "image/formats.hpp"

namespace minidxnn {
namespace {

constexpr std::size_t kBestDeflateRatio = 1032;

/// libpng's state, for reading or for writing.
class Png {
 public:
  explicit Png(bool writing) : writing_(writing) {
    const auto ignore = [](png_structp /*png*/, png_const_charp /*warning*/) {};
    png = (writing ? png_create_write_struct : png_create_read_struct)(PNG_LIBPNG_VER_STRING, this, fail, ignore);
    info = png_create_info_struct(png);
  }
  Png(const Png&) = delete;
  Png& operator=(const Png&) = delete;
  ~Png() { writing_ ? png_destroy_write_struct(&png, &info) : png_destroy_read_struct(&png, &info, nullptr); }

  template <typename Calls>
  void run(const Calls& calls) {
    if (info == nullptr) throw std::bad_alloc();
    if (!returnsNormally(failed_, calls)) throw ArgumentError(cause_.data());
  }

  png_structp png = nullptr;
  png_infop info = nullptr;

 private:
  [[noreturn]] static void fail(png_structp png, png_const_charp cause) {
    auto* self = static_cast<Png*>(png_get_error_ptr(png));
    std::snprintf(self->cause_.data(), self->cause_.size(), "%s", cause);
    std::longjmp(self->failed_, 1);
  }

  bool writing_;
  std::jmp_buf failed_{};
  std::array<char, 200> cause_{};
};

void takeBytes(png_structp png, png_bytep destination, std::size_t count) {
  FileBytes& rest = *static_cast<FileBytes*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, "it is truncated");
  std::memcpy(destination, rest.data(), count);
  rest = rest.subspan(count);
}

void appendBytes(png_structp png, png_bytep source, std::size_t count) {
  auto& file = *static_cast<std::vector<std::byte>*>(png_get_io_ptr(png));
  const auto* first = reinterpret_cast<const std::byte*>(source);
  try {
    file.insert(file.end(), first, first + count);
    return;
  } catch (const std::bad_alloc&) {  // It must not pass through libpng.
  }
  png_error(png, "out of memory");
}

/// From the code points of ITU-T H.273 that a cICP chunk starts with. Nothing for others, such as HDR video's.
std::optional<std::vector<std::byte>> profileOfCodePoints(const Image& image, int primaries, int transfer) {
  Chromaticities xy = kSrgbChromaticities;
  switch (primaries) {
    case 1: break;
    case 9: xy = {0.3127, 0.3290, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046}; break;   // BT.2020
    case 12: xy = {0.3127, 0.3290, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060}; break;  // Display P3
    default: return {};
  }
  if (transfer == 8) return profileOf(image, 1, xy);
  if (transfer == 1 || transfer == 4 || transfer == 13) return profileOf(image, kSrgbCurve, xy);
  return {};
}

/// The chunks overrule each other in this order.
std::vector<std::byte> profileIn(png_structp png, png_infop info, const Image& image) {
  png_unknown_chunkp points = nullptr;
  if (png_get_unknown_chunks(png, info, &points) > 0 && points->size >= 2) {
    if (auto profile = profileOfCodePoints(image, points->data[0], points->data[1])) return *std::move(profile);
  }
  png_charp name = nullptr;
  int compression = 0;
  png_bytep profile = nullptr;
  png_uint_32 size = 0;
  if (png_get_iCCP(png, info, &name, &compression, &profile, &size) != 0) return copyOfBytes(profile, size);
  if (png_get_valid(png, info, PNG_INFO_sRGB) != 0 || png_get_valid(png, info, PNG_INFO_gAMA | PNG_INFO_cHRM) == 0) {
    return {};
  }
  double gamma = 1 / 2.2;
  png_get_gAMA(png, info, &gamma);
  Chromaticities xy = kSrgbChromaticities;
  png_get_cHRM(png, info, xy.data(), &xy[1], &xy[2], &xy[3], &xy[4], &xy[5], &xy[6], &xy[7]);
  return profileOf(image, 1 / gamma, xy);
}

}  // namespace

ImageSize sizeOfPng(FileBytes file) {
  const FileBytes header = ByteReader(file).take(24);  // The signature, and the start of the first chunk.
  require(std::memcmp(&header[12], "IHDR", 4) == 0, "its header is damaged");
  return {png_get_uint_32(&header[16]), png_get_uint_32(&header[20])};
}

// libpng keeps the chunk only if it is strictly to the standard, and image editors are not so strict.
unsigned orientationOfPng(FileBytes file) {
  ByteReader chunks(file.subspan(8));
  while (true) {
    const FileBytes start = chunks.take(8);  // The length, and the name.
    if (std::memcmp(&start[4], "IEND", 4) == 0) return 0;
    const FileBytes contents = chunks.take(png_get_uint_32(start.data()));
    if (std::memcmp(&start[4], "eXIf", 4) == 0) return orientationInExif(contents);
    chunks.take(4);
  }
}

ImageFile decodePng(FileBytes file) {
  Png reader(/*writing=*/false);
  png_structp png = reader.png;
  png_infop info = reader.info;
  FileBytes rest = file;
  reader.run([&] {
    png_set_read_fn(png, &rest, takeBytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // Ours is lower, and its message better.
    // Skips every ancillary chunk but tRNS and those of colour. Editors store tens of megabytes of history in them.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT,
                                reinterpret_cast<png_const_bytep>("gAMA\0cHRM\0sRGB\0iCCP"), 4);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS, reinterpret_cast<png_const_bytep>("cICP"), 1);
    png_read_info(png, info);
  });
  const auto width = static_cast<int>(png_get_image_width(png, info));
  const auto height = static_cast<int>(png_get_image_height(png, info));
  requireImageSize(width, height);
  require(png_get_rowbytes(png, info) * height / kBestDeflateRatio <= file.size(), "it is truncated");

  int passes = 0;
  reader.run([&] {
    png_set_expand(png);  // Palettes, depths below 8, and a transparent colour.
    png_set_swap(png);
    passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
  });
  Image image(width, height, png_get_channels(png, info),
              png_get_bit_depth(png, info) == 16 ? SampleType::Uint16 : SampleType::Uint8);
  reader.run([&] {
    for (int row = 0; row < passes * height; ++row) png_read_row(png, rowBytes(image, row % height), nullptr);
    png_read_end(png, nullptr);
  });
  std::vector<std::byte> profile = profileIn(png, info, image);
  return {std::move(image), std::move(profile)};
}

std::vector<std::byte> encodePng(const Image& image, std::string_view software) {
  constexpr std::array kColorTypes{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                   PNG_COLOR_TYPE_RGB_ALPHA};
  std::vector<std::byte> file;
  const std::string text = std::string("Software") + '\0' + std::string(software);
  Png writer(/*writing=*/true);
  png_structp png = writer.png;
  writer.run([&] {
    png_set_write_fn(png, &file, appendBytes, [](png_structp /*png*/) {});
    png_set_compression_level(png, 3);
    png_set_IHDR(png, writer.info, image.width(), image.height(), image.type() == SampleType::Uint16 ? 16 : 8,
                 kColorTypes[image.channels() - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, writer.info);
    png_write_chunk(png, reinterpret_cast<png_const_bytep>("tEXt"), reinterpret_cast<png_const_bytep>(text.data()),
                    text.size());
    png_set_swap(png);
    const std::size_t stride = image.bytes().size() / image.height();
    for (int y = 0; y < image.height(); ++y) {
      png_write_row(png, reinterpret_cast<png_const_bytep>(&image.bytes()[stride * y]));
    }
    png_write_end(png, nullptr);
  });
  return file;
}

}  // namespace minidxnn
