#include <algorithm>
#include <array>
#include <cstdio>  // jpeglib.h needs FILE.
#include <cstring>
#include <map>
#include <utility>

#include <jpeglib.h>
// After jpeglib.h, which it needs.
#include <jerror.h>

#include "image/color_profile.hpp"
#include "image/formats.hpp"

namespace minidxnn {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;
constexpr int kProfileMarker = JPEG_APP0 + 2;

class JpegReader {
 public:
  JpegReader() {
    jpeg.err = jpeg_std_error(&errors_);
    jpeg.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = warn;
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&jpeg); }

  template <typename Calls>
  void run(const Calls& calls) {
    if (returnsNormally(failed_, calls)) return;
    require(errors_.msg_code != JWRN_JPEG_EOF, "it is truncated");
    std::array<char, JMSG_LENGTH_MAX> cause{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg), cause.data());
    throw ArgumentError(cause.data());
  }

  jpeg_decompress_struct jpeg{};

 private:
  [[noreturn]] static void fail(j_common_ptr jpeg) {
    std::longjmp(static_cast<JpegReader*>(jpeg->client_data)->failed_, 1);
  }

  /// libjpeg only warns when it makes up texels for data that is missing. Cameras cause the harmless warnings.
  static void warn(j_common_ptr jpeg, int level) {
    const int code = jpeg->err->msg_code;
    const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
                          code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !harmless) fail(jpeg);
  }

  jpeg_error_mgr errors_{};
  std::jmp_buf failed_{};
};

/// A profile is cut into markers, each with its number from 1.
std::vector<std::byte> profileIn(jpeg_saved_marker_ptr markers) {
  constexpr std::string_view kSignature = "ICC_PROFILE";
  constexpr std::size_t kHeaderBytes = kSignature.size() + 3;
  std::map<int, std::span<const std::byte>> pieces;
  for (; markers != nullptr; markers = markers->next) {
    if (markers->data_length < kHeaderBytes || std::memcmp(markers->data, kSignature.data(), kSignature.size()) != 0) {
      continue;
    }
    pieces[markers->data[kHeaderBytes - 2]] =
        std::as_bytes(std::span(markers->data, markers->data_length)).subspan(kHeaderBytes);
  }
  std::vector<std::byte> profile;
  for (const auto& [number, piece] : pieces) profile.insert(profile.end(), piece.begin(), piece.end());
  return profile;
}

}  // namespace

ImageSize sizeOfJpeg(FileBytes file) {
  JpegReader reader;
  reader.run([&] {
    jpeg_create_decompress(&reader.jpeg);
    jpeg_mem_src(&reader.jpeg, file.data(), static_cast<unsigned long>(file.size()));
    jpeg_read_header(&reader.jpeg, TRUE);
  });
  return {reader.jpeg.image_width, reader.jpeg.image_height};
}

unsigned orientationOfJpeg(FileBytes file) {
  JpegReader reader;
  reader.run([&] {
    jpeg_create_decompress(&reader.jpeg);
    jpeg_mem_src(&reader.jpeg, file.data(), static_cast<unsigned long>(file.size()));
    jpeg_save_markers(&reader.jpeg, kExifMarker, 0xFFFF);
    jpeg_read_header(&reader.jpeg, TRUE);
  });
  for (jpeg_saved_marker_ptr marker = reader.jpeg.marker_list; marker != nullptr; marker = marker->next) {
    if (const unsigned orientation = orientationInExif({marker->data, marker->data_length})) return orientation;
  }
  return 0;
}

ImageFile decodeJpeg(FileBytes file) {
  JpegReader reader;
  jpeg_decompress_struct& jpeg = reader.jpeg;
  reader.run([&] {
    jpeg_create_decompress(&jpeg);
    jpeg_mem_src(&jpeg, file.data(), static_cast<unsigned long>(file.size()));
    jpeg_save_markers(&jpeg, kProfileMarker, 0xFFFF);
    jpeg_read_header(&jpeg, TRUE);
  });
  const auto width = static_cast<int>(jpeg.image_width);
  const auto height = static_cast<int>(jpeg.image_height);
  requireImageSize(width, height);
  // Huffman coding takes at least a bit for each block of 8 x 8.
  require(jpeg.arith_code || static_cast<std::size_t>(width) * height / 512 <= file.size(), "it is truncated");

  const bool inks = jpeg.out_color_space == JCS_CMYK;
  require(inks || jpeg.out_color_space == JCS_RGB || jpeg.out_color_space == JCS_GRAYSCALE,
          "it is neither grey, RGB nor CMYK");
  ImageFile result{Image(width, height, jpeg.num_components, SampleType::Uint8), profileIn(jpeg.marker_list)};
  Image& image = result.image;
  reader.run([&] {
    jpeg_start_decompress(&jpeg);
    for (int y = 0; y < height; ++y) {
      JSAMPROW row = rowBytes(image, y);
      jpeg_read_scanlines(&jpeg, &row, 1);
    }
  });
  if (inks) {
    for (std::byte& ink : image.bytes()) ink = ~ink;  // They are stored as Adobe's programs do: 255 is none.
    image = inksToRgb(image, std::exchange(result.profile, {}));
  }
  return result;
}

}  // namespace minidxnn
