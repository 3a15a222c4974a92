#pragma once

// Image files in memory, of the kinds that the tests need.

#include <tiffio.h>
#include <webp/encode.h>

#include <cstdio>
#include <functional>

// After cstdio, which it needs.
#include <jpeglib.h>

#include "minidxnn/image_file.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {

inline std::string bytesOf(std::initializer_list<int> values) { return {values.begin(), values.end()}; }

inline ImageFile decodeBytes(std::string_view bytes, std::string_view layer = {}) {
  return ImageFile::decode(std::as_bytes(std::span(bytes)), "image", layer);
}

inline Image loadBytes(std::string_view bytes) { return decodeBytes(bytes).image; }

inline std::string samplesOf(const Image& image) {
  return {reinterpret_cast<const char*>(image.bytes().data()), image.bytes().size()};
}

inline std::string savedBytes(const Image& image) {
  const ScratchFolder folder;
  image.save(folder / "image");
  return readBytes(folder / "image");
}

inline std::string tgaHeader(int kind, int width, int height, int bits, int descriptor) {
  return bytesOf({0, 0, kind, 0, 0, 0, 0, 0, 0, 0, 0, 0, width, width >> 8, height, height >> 8, bits, descriptor});
}

inline std::string jpegFile(Image image) {
  jpeg_compress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_compress(&jpeg);
  unsigned char* buffer = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &buffer, &size);
  jpeg.image_width = image.width();
  jpeg.image_height = image.height();
  jpeg.input_components = 3;
  jpeg.in_color_space = JCS_RGB;
  jpeg_set_defaults(&jpeg);
  jpeg_start_compress(&jpeg, TRUE);
  for (int y = 0; y < image.height(); ++y) {
    auto* row = reinterpret_cast<JSAMPROW>(&image.bytes()[3 * image.width() * y]);
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  const std::unique_ptr<unsigned char, void (*)(void*)> owner(buffer, std::free);
  return {buffer, buffer + size};
}

inline std::string wordOf(std::size_t number) {
  const auto value = static_cast<int>(number);
  return bytesOf({value, value >> 8, value >> 16, value >> 24});
}

inline std::string bmpFile(int width, int height, int bits, int compression, const std::string& palette,
                           const std::string& texels) {
  return "BM" + wordOf(54 + palette.size() + texels.size()) + wordOf(0) + wordOf(54 + palette.size()) + wordOf(40) +
         wordOf(width) + wordOf(height) + bytesOf({1, 0, bits, 0}) + wordOf(compression) + std::string(20, '\0') +
         palette + texels;
}

/// Lossless, from RGB or RGBA.
inline std::string webpFile(const Image& image) {
  std::uint8_t* bytes = nullptr;
  const auto encode = image.channels() == 4 ? WebPEncodeLosslessRGBA : WebPEncodeLosslessRGB;
  const std::size_t size = encode(reinterpret_cast<const std::uint8_t*>(image.bytes().data()), image.width(),
                                  image.height(), image.width() * image.channels(), &bytes);
  const std::unique_ptr<std::uint8_t, void (*)(void*)> owner(bytes, WebPFree);
  return {bytes, bytes + size};
}

struct TiffStyle {
  const char* mode = "w";
  bool tiled = false;
  bool planar = false;
  std::function<void(TIFF*)> setFields = [](TIFF* /*tiff*/) {};
};

/// In strips of 16 rows, or tiles of 16 x 16.
inline std::string tiffFile(const Image& image, const TiffStyle& style = {}) {
  constexpr int kBlock = 16;
  const ScratchFolder folder;
  TIFF* tiff = TIFFOpen((folder / "image").string().c_str(), style.mode);
  const std::size_t sampleBytes = image.bytes().size() / image.width() / image.height() / image.channels();
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, image.width());
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, image.height());
  TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, image.channels());
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8 * sampleBytes);
  TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, sampleBytes == 4 ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT);
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, image.channels() < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
  TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, style.planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG);
  TIFFSetField(tiff, style.tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, kBlock);
  if (style.tiled) TIFFSetField(tiff, TIFFTAG_TILEWIDTH, kBlock);
  style.setFields(tiff);

  const int blockWidth = style.tiled ? kBlock : image.width();
  const std::string samples = samplesOf(image);
  int index = 0;
  for (int plane = 0; plane < (style.planar ? image.channels() : 1); ++plane) {
    for (int top = 0; top < image.height(); top += kBlock) {
      for (int left = 0; left < image.width(); left += blockWidth) {
        std::string block;
        for (int i = 0; i < blockWidth * (style.tiled ? kBlock : std::min(kBlock, image.height() - top)); ++i) {
          const int texel = std::min(top + i / blockWidth, image.height() - 1) * image.width() +
                            std::min(left + i % blockWidth, image.width() - 1);
          block += samples.substr((texel * image.channels() + plane) * sampleBytes,
                                  (style.planar ? 1 : image.channels()) * sampleBytes);
        }
        (style.tiled ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip)(tiff, index++, block.data(), std::ssize(block));
      }
    }
  }
  TIFFClose(tiff);
  return readBytes(folder / "image");
}

/// One row.
inline Image imageOf(int channels, const std::string& samples) {
  Image image(static_cast<int>(samples.size()) / channels, 1, channels, SampleType::Uint8);
  std::copy_n(std::as_bytes(std::span(samples)).begin(), samples.size(), image.bytes().begin());
  return image;
}

}  // namespace minidxnn::test
