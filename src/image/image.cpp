#include "minidxnn/image.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <string_view>

#include "image/formats.hpp"
#include "support/files.hpp"

namespace minidxnn {
namespace {

constexpr std::uint64_t kMaxImageFileBytes = std::uint64_t{1} << 34;

struct Format {
  std::string_view name;
  std::string_view signature;
  Image (*decode)(FileBytes);
};

constexpr Format kTga{"TGA", "", decodeTga};
constexpr std::array kSignedFormats{Format{"PNG", "\x89PNG", decodePng}, Format{"JPEG", "\xFF\xD8\xFF", decodeJpeg},
                                    Format{"OpenEXR", "v/1\x01", decodeExr},
                                    Format{"Radiance HDR", "#?", decodeRadiance}};

FileBytes asFileBytes(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

const Format* formatOf(const std::filesystem::path& path) {
  InputFile file(path);
  std::vector<std::byte> start(std::min<std::uint64_t>(file.size(), 18));
  file.read(start);
  const std::string_view text(reinterpret_cast<const char*>(start.data()), start.size());
  for (const Format& format : kSignedFormats) {
    if (text.starts_with(format.signature)) return &format;
  }
  return looksLikeTga(asFileBytes(start)) ? &kTga : nullptr;
}

template <typename Integer>
void toValues(const std::byte* samples, std::span<float> values) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    Integer sample = 0;
    std::memcpy(&sample, samples + i * sizeof sample, sizeof sample);
    values[i] = static_cast<float>(sample) / std::numeric_limits<Integer>::max();
  }
}

template <typename Integer>
void toSamples(std::span<const float> values, std::byte* samples) {
  constexpr float kTop = std::numeric_limits<Integer>::max();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto sample = static_cast<Integer>(std::min(kTop, std::max(0.0F, values[i] * kTop + 0.5F)));  // NaN gives 0.
    std::memcpy(samples + i * sizeof sample, &sample, sizeof sample);
  }
}

}  // namespace

void requireImageSize(std::int64_t width, std::int64_t height) {
  require(std::min(width, height) >= 1 && std::max(width, height) <= kMaxTextureSize,
          "the image is {} x {}, but each side must be from 1 to {}", width, height, kMaxTextureSize);
}

Image::Image(int width, int height, int channels, SampleType type)
    : width_(width), height_(height), channels_(channels), type_(type) {
  requireImageSize(width, height);
  requireRange("the number of channels in an image", channels, 1, 4);
  requireRange("the sample type", static_cast<int>(type), 0, static_cast<int>(SampleType::Float32));
  bytes_.resize(static_cast<std::size_t>(width) * height * channels << static_cast<int>(type));
}

bool Image::recognizes(const std::filesystem::path& path) { return formatOf(path) != nullptr; }

Image Image::load(const std::filesystem::path& path) {
  const Format* format = formatOf(path);
  if (format == nullptr) {
    throwFileError(path,
                   InputFile(path).size() == 0 ? "is empty" : "is not a PNG, JPEG, TGA, OpenEXR or Radiance HDR image");
  }
  try {
    return format->decode(asFileBytes(readFile(path, kMaxImageFileBytes)));
  } catch (const ArgumentError& error) {
    throwFileError(path, fmt::format("cannot be read as {}: {}", format->name, error.what()));
  }
}

void Image::save(const std::filesystem::path& path, const OutputOptions& output) const {
  writeOutput(path, OutputKind::Image,
              type_ == SampleType::Float32 ? encodeExr(*this, kOutputStamp) : encodePng(*this, kOutputStamp), output);
}

std::vector<float> Image::row(int y) const {
  requireRange("the row", y, 0, height_ - 1);
  std::vector<float> values(static_cast<std::size_t>(width_) * channels_);
  const std::byte* samples = &bytes_[bytes_.size() / height_ * y];
  switch (type_) {
    case SampleType::Uint8: toValues<std::uint8_t>(samples, values); break;
    case SampleType::Uint16: toValues<std::uint16_t>(samples, values); break;
    case SampleType::Float32: std::memcpy(values.data(), samples, values.size() * sizeof(float)); break;
  }
  return values;
}

void Image::setRow(int y, std::span<const float> values) {
  requireRange("the row", y, 0, height_ - 1);
  require(std::ssize(values) == width_ * channels_, "{} values were given, but a row has {}", values.size(),
          width_ * channels_);
  std::byte* samples = &bytes_[bytes_.size() / height_ * y];
  switch (type_) {
    case SampleType::Uint8: toSamples<std::uint8_t>(values, samples); break;
    case SampleType::Uint16: toSamples<std::uint16_t>(values, samples); break;
    case SampleType::Float32: std::memcpy(samples, values.data(), values.size_bytes()); break;
  }
}

}  // namespace minidxnn
