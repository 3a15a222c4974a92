#include <png.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <new>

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

}  // namespace

Image decodePng(FileBytes file) {
  Png reader(/*writing=*/false);
  png_structp png = reader.png;
  png_infop info = reader.info;
  FileBytes rest = file;
  reader.run([&] {
    png_set_read_fn(png, &rest, takeBytes);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // Ours is lower, and its message better.
    // Skips every ancillary chunk but tRNS. Editors store tens of megabytes of history in them.
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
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
  return image;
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
