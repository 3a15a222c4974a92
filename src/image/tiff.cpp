#include <half.h>
#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "image/color_profile.hpp"
#include "image/formats.hpp"
#include "support/rounding.hpp"

namespace minidxnn {
namespace {

constexpr int kMaxTiffSamples = 64;

/// libtiff's state, on a file in memory.
class TiffReader {
 public:
  explicit TiffReader(FileBytes file) : file_(file) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keepError, this);
    TIFFOpenOptionsSetWarningHandlerExtR(
        options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
    tiff_.reset(TIFFClientOpenExt(
        "", "rm", this, read, [](thandle_t, void*, tmsize_t) { return tmsize_t{0}; }, seek, [](thandle_t) { return 0; },
        [](thandle_t self) { return toff_t{static_cast<TiffReader*>(self)->file_.size()}; }, nullptr, nullptr,
        options.get()));
    check(tiff_ != nullptr);
  }
  TiffReader(const TiffReader&) = delete;
  TiffReader& operator=(const TiffReader&) = delete;

  TIFF* get() const { return tiff_.get(); }

  template <typename Value>
  Value field(std::uint32_t tag, Value otherwise = {}) const {
    TIFFGetFieldDefaulted(get(), tag, &otherwise);
    return otherwise;
  }

  void check(bool succeeded) const {
    require(succeeded || !ranOut_, "it is truncated");
    require(succeeded, "it is damaged ({})", error_.data());
  }

  /// So that a small file cannot make us allocate for texels that it lacks.
  void requireAllData() const {
    const std::uint32_t count = TIFFIsTiled(get()) != 0 ? TIFFNumberOfTiles(get()) : TIFFNumberOfStrips(get());
    for (std::uint32_t index = 0; index < count; ++index) {
      const std::uint64_t start = TIFFGetStrileOffset(get(), index);
      const std::uint64_t size = TIFFGetStrileByteCount(get(), index);
      require(size > 0 && start <= file_.size() && size <= file_.size() - start, "it is truncated");
    }
  }

 private:
  static int keepError(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format, va_list arguments) {
    std::array<char, 200>& error = static_cast<TiffReader*>(self)->error_;
    std::vsnprintf(error.data(), error.size(), format, arguments);
    return 1;
  }

  static tmsize_t read(thandle_t handle, void* destination, tmsize_t wanted) {
    auto& self = *static_cast<TiffReader*>(handle);
    const FileBytes rest = self.file_.subspan(std::min<toff_t>(self.position_, self.file_.size()));
    const tmsize_t count = std::min<tmsize_t>(wanted, std::ssize(rest));
    std::copy_n(rest.begin(), count, static_cast<std::uint8_t*>(destination));
    self.position_ += count;
    self.ranOut_ |= count < wanted;
    return count;
  }

  static toff_t seek(thandle_t handle, toff_t offset, int origin) {
    auto& self = *static_cast<TiffReader*>(handle);
    if (origin != SEEK_SET) offset += origin == SEEK_CUR ? self.position_ : self.file_.size();
    return self.position_ = offset;
  }

  FileBytes file_;
  toff_t position_ = 0;
  bool ranOut_ = false;
  std::array<char, 200> error_{};
  std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff_{nullptr, TIFFClose};
};

/// How samples are stored, and what they become.
class TiffSamples {
 public:
  explicit TiffSamples(const TiffReader& tiff)
      : bits_(tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE)),
        format_(tiff.field<std::uint16_t>(TIFFTAG_SAMPLEFORMAT)) {
    if (format_ == SAMPLEFORMAT_VOID) format_ = SAMPLEFORMAT_UINT;
    const bool whole = bits_ == 16 || bits_ == 32;
    require((format_ == SAMPLEFORMAT_UINT && bits_ >= 1 && (bits_ < 16 || whole)) ||
                (format_ == SAMPLEFORMAT_INT && (bits_ == 8 || whole)) ||
                (format_ == SAMPLEFORMAT_IEEEFP && (bits_ == 64 || whole)),
            "samples of {} bits in format {} are unsupported; save it with 8 or 16 bits, or 32-bit floats", bits_,
            format_);
  }

  SampleType type() const {
    if (format_ != SAMPLEFORMAT_UINT || bits_ > 16) return SampleType::Float32;
    return bits_ > 8 ? SampleType::Uint16 : SampleType::Uint8;
  }

  void convert(const std::uint8_t* row, std::size_t index, std::uint8_t* destination) const {
    if (type() == SampleType::Float32) {
      const float value = floatAt(row, index);
      std::memcpy(destination, &value, sizeof value);
    } else if (bits_ % 8 == 0) {
      std::copy_n(row + index * bits_ / 8, bits_ / 8, destination);
    } else {
      unsigned packed = 0;
      for (std::size_t bit = index * bits_; bit < (index + 1) * bits_; ++bit) {
        packed = packed << 1 | (row[bit / 8] >> (7 - bit % 8) & 1);
      }
      const unsigned top = (1U << bits_) - 1;
      const auto value = static_cast<std::uint16_t>((packed * (bits_ > 8 ? 65535 : 255) + top / 2) / top);
      std::memcpy(destination, &value, bits_ > 8 ? 2 : 1);
    }
  }

 private:
  template <typename Stored>
  static float at(const std::uint8_t* row, std::size_t index) {
    Stored value{};
    std::memcpy(static_cast<void*>(&value), row + index * sizeof value, sizeof value);
    return static_cast<float>(value);
  }

  /// Signed integers are elevations and the like, which stand for themselves.
  float floatAt(const std::uint8_t* row, std::size_t index) const {
    if (format_ == SAMPLEFORMAT_UINT) return at<std::uint32_t>(row, index) / 0x1p32F;
    if (format_ == SAMPLEFORMAT_INT) {
      if (bits_ == 8) return at<std::int8_t>(row, index);
      return bits_ == 16 ? at<std::int16_t>(row, index) : at<std::int32_t>(row, index);
    }
    if (bits_ == 16) return at<Imath::half>(row, index);
    return bits_ == 32 ? at<float>(row, index) : at<double>(row, index);
  }

  unsigned bits_;
  unsigned format_;
};

/// `channels` samples of each texel, from number `first` on, out of strips or tiles, interleaved or in planes.
Image readTiffSamples(const TiffReader& tiff, int width, int height, int first, int channels) {
  const TiffSamples samples(tiff);
  const bool tiled = TIFFIsTiled(tiff.get()) != 0;
  const bool planar = tiff.field<std::uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const int perTexel = planar ? 1 : tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  const std::int64_t blockWidth = tiled ? tiff.field<std::uint32_t>(TIFFTAG_TILEWIDTH) : width;
  const std::int64_t blockHeight =
      tiled ? tiff.field<std::uint32_t>(TIFFTAG_TILELENGTH)
            : std::min<std::int64_t>(height, tiff.field<std::uint32_t>(TIFFTAG_ROWSPERSTRIP));
  requireImageSize(blockWidth, blockHeight);
  const std::int64_t stride = (blockWidth * perTexel * tiff.field<std::uint16_t>(TIFFTAG_BITSPERSAMPLE) + 7) / 8;

  Image image(width, height, channels, samples.type());
  const std::size_t sampleBytes = image.bytes().size() / height / width / channels;
  std::vector<std::uint8_t> block(stride * blockHeight);
  auto index = static_cast<std::uint32_t>(
      planar ? first * divideUp<std::int64_t>(width, blockWidth) * divideUp<std::int64_t>(height, blockHeight) : 0);
  for (int plane = 0; plane < (planar ? channels : 1); ++plane) {
    for (std::int64_t top = 0; top < height; top += blockHeight) {
      for (std::int64_t left = 0; left < width; left += blockWidth) {
        const std::int64_t rows = std::min(blockHeight, height - top);
        const auto readBlock = tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
        tiff.check(readBlock(tiff.get(), index++, block.data(), std::ssize(block)) >= rows * stride);
        for (std::int64_t y = 0; y < rows; ++y) {
          std::uint8_t* row = rowBytes(image, static_cast<int>(top + y));
          for (std::int64_t x = 0; x < std::min(blockWidth, width - left); ++x) {
            for (int sample = 0; sample < std::min(perTexel, channels); ++sample) {
              samples.convert(&block[y * stride], x * perTexel + (planar ? 0 : first) + sample,
                              row + ((left + x) * channels + plane + sample) * sampleBytes);
            }
          }
        }
      }
    }
  }
  return image;
}

/// Palettes, YCbCr and Lab, which libtiff turns into 8-bit RGB.
Image readTiffAsRgb(const TiffReader& tiff, int width, int height, std::uint16_t orientation) {
  std::array<char, 1024> why{};
  require(TIFFRGBAImageOK(tiff.get(), why.data()) != 0, "it is of an unsupported kind ({})", why.data());
  Image image(width, height, 4, SampleType::Uint8);
  auto* texels = reinterpret_cast<std::uint32_t*>(image.bytes().data());
  tiff.check(TIFFReadRGBAImageOriented(tiff.get(), width, height, texels, orientation, /*stop=*/1) != 0);
  return firstChannels(image, 3);
}

void invertGrey(Image& image) {
  for (int y = 0; y < image.height(); ++y) {
    std::vector<float> row = image.row(y);
    for (std::size_t i = 0; i < row.size(); i += image.channels()) row[i] = 1 - row[i];
    image.setRow(y, row);
  }
}

/// What the file says of the first sample after the colour's.
std::uint16_t firstExtraSample(const TiffReader& tiff) {
  std::uint16_t count = 0;
  const std::uint16_t* kinds = nullptr;
  const bool isGiven = TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &count, &kinds) != 0 && count > 0;
  return isGiven ? kinds[0] : EXTRASAMPLE_UNSPECIFIED;
}

void unpremultiplyInks(Image& inks, const Image& alpha) {
  for (int y = 0; y < inks.height(); ++y) {
    std::vector<float> row = inks.row(y);
    const std::vector<float> opacities = alpha.row(y);
    for (std::size_t i = 0; i < row.size(); ++i) row[i] /= opacities[i / 4] > 0 ? opacities[i / 4] : 1;
    inks.setRow(y, row);
  }
}

Image withAlpha(const Image& rgb, const Image& alpha) {
  Image rgba(rgb.width(), rgb.height(), 4, rgb.type());
  std::vector<float> row(static_cast<std::size_t>(4) * rgb.width());
  for (int y = 0; y < rgb.height(); ++y) {
    const std::vector<float> colors = rgb.row(y);
    const std::vector<float> opacities = alpha.row(y);
    for (std::size_t i = 0; i < row.size(); ++i) row[i] = i % 4 == 3 ? opacities[i / 4] : colors[i / 4 * 3 + i % 4];
    rgba.setRow(y, row);
  }
  return rgba;
}

/// Thumbnails and mips are marked as reduced, and do not count.
bool hasAnotherPage(const TiffReader& tiff) {
  return TIFFReadDirectory(tiff.get()) != 0 &&
         (tiff.field<std::uint32_t>(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) == 0;
}

}  // namespace

ImageSize sizeOfTiff(FileBytes file) {
  const TiffReader tiff(file);
  return {tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH), tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH)};
}

ImageFile decodeTiff(FileBytes file) {
  const TiffReader tiff(file);
  requireImageSize(tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH), tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH));
  const auto width = static_cast<int>(tiff.field<std::uint32_t>(TIFFTAG_IMAGEWIDTH));
  const auto height = static_cast<int>(tiff.field<std::uint32_t>(TIFFTAG_IMAGELENGTH));
  const int stored = tiff.field<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  requireRange("the number of channels", stored, 1, kMaxTiffSamples);
  const auto compression = tiff.field<std::uint16_t>(TIFFTAG_COMPRESSION);
  require(TIFFIsCODECConfigured(compression) != 0,
          "its compression, number {}, is unsupported; save it with ZIP or LZW", compression);
  tiff.requireAllData();

  const auto colors =
      tiff.field<std::uint16_t>(TIFFTAG_PHOTOMETRIC, stored < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
  const auto orientation = tiff.field<std::uint16_t>(TIFFTAG_ORIENTATION);
  const bool inks = colors == PHOTOMETRIC_SEPARATED && stored >= 4;
  const bool plain = inks || colors <= PHOTOMETRIC_RGB;
  const std::uint16_t extra = firstExtraSample(tiff);
  // Several grey samples are the bands of some data, unless the second is declared as alpha.
  const bool greyAndAlpha = colors <= PHOTOMETRIC_MINISBLACK && extra != EXTRASAMPLE_UNSPECIFIED;
  int taken = std::min(stored, colors == PHOTOMETRIC_PALETTE ? 1 : greyAndAlpha ? 2 : plain ? 4 : 3);
  ImageFile result{plain ? readTiffSamples(tiff, width, height, 0, taken)
                         : readTiffAsRgb(tiff, width, height, orientation)};
  Image& image = result.image;
  std::uint32_t profileSize = 0;
  const void* profile = nullptr;
  if (TIFFGetField(tiff.get(), TIFFTAG_ICCPROFILE, &profileSize, &profile) != 0) {
    result.profile = copyOfBytes(profile, profileSize);
  }

  std::optional<Image> alpha;
  if ((inks || colors == PHOTOMETRIC_PALETTE) && stored > taken)
    alpha = readTiffSamples(tiff, width, height, taken++, 1);
  if (inks && alpha && extra == EXTRASAMPLE_ASSOCALPHA) unpremultiplyInks(image, *alpha);
  if (inks) image = inksToRgb(image, std::exchange(result.profile, {}));
  if (colors == PHOTOMETRIC_MINISWHITE) invertGrey(image);
  if (image.channels() % 2 == 0 && extra == EXTRASAMPLE_ASSOCALPHA) unpremultiply(image);
  if (alpha) image = withAlpha(image, *alpha);
  if (stored > taken) result.notes.push_back(fmt::format("has {} channels, of which the last are left out", stored));
  image = upright(std::move(image), orientation);
  if (hasAnotherPage(tiff)) result.notes.emplace_back("has several pages, of which the first is taken");
  return result;
}

}  // namespace minidxnn
