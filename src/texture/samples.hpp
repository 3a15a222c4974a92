#pragma once

// Reading and writing an image's samples in bulk, and sharing its rows among threads.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <type_traits>
#include <vector>

#include "minidxnn/image.hpp"

namespace minidxnn {

/// The channels of an image that are not alpha: 1 or 3.
inline int colorChannels(int channels) { return channels >= 3 ? 3 : 1; }

/// The sample that stands for 1.
inline float topOf(SampleType type) { return type == SampleType::Uint8 ? 255 : type == SampleType::Uint16 ? 65535 : 1; }

inline std::size_t texelsOf(const Image& image) { return static_cast<std::size_t>(image.width()) * image.height(); }

/// Returns visit(a pointer to the first sample, of the samples' own type).
template <typename AnyImage, typename Visit>
auto visitSamples(AnyImage& image, const Visit& visit) {
  const auto as = [&](auto sample) {
    using Sample = std::conditional_t<std::is_const_v<AnyImage>, const decltype(sample), decltype(sample)>;
    return visit(reinterpret_cast<Sample*>(image.bytes().data()));
  };
  if (image.type() == SampleType::Uint8) return as(std::uint8_t{});
  return image.type() == SampleType::Uint16 ? as(std::uint16_t{}) : as(float{});
}

float valueAt(const Image& image, int x, int y, int channel);

/// One channel of a row, as Image::row and Image::setRow take their values.
void readChannel(const Image& image, int y, int channel, float* values);
void writeChannel(Image& image, int y, int channel, const float* values);

bool isConstant(const Image& image, int channel);
bool channelsAreEqual(const Image& image, int first, int second);

struct TexelPosition {
  int x;
  int y;
};

/// Every texel if there are at most `count`, and otherwise that many, spread evenly and in step with no pattern.
std::vector<TexelPosition> spreadTexels(const Image& image, std::size_t count);

/// Divides `rows` rows of `width` texels into bands and calls work(first, end) for each, on up to `threads` threads, or
/// one for each core if that is 0. An exception reaches the caller.
void forEachBand(int rows, int width, int threads, const std::function<void(int first, int end)>& work);

}  // namespace minidxnn
