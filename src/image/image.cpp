#include "minidxnn/image.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "image/formats.hpp"

namespace minidxnn {
namespace {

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
  requireEnum("the sample type", type, SampleType::Float32);
  bytes_.resize(static_cast<std::size_t>(width) * height * channels << static_cast<int>(type));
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
