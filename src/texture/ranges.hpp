#pragma once

// The values that a channel takes, and the curve on which its error is judged. Neither may follow an outlier.

#include <cmath>
#include <vector>

#include "minidxnn/texture.hpp"

namespace minidxnn {

/// Keeps sums and differences of values, and the scales made from them, finite.
inline constexpr float kLargestOrdinary = 1e30F;

struct ValueRange {
  float lowest = -INFINITY;
  float highest = INFINITY;
};

struct ChannelScale {
  float knee = 0;     ///< See TextureChannel.
  ValueRange fences;  ///< Samples outside them are outliers, and are few.
  double peak = 1;    ///< What PSNR relates an error on the curve to: the range of the ordinary samples.
};

/// One for each channel. An integer map has no knee and no outlier, and a peak of 1.
std::vector<ChannelScale> scalesOf(const Image& image, MapRole role);

/// Of each channel's samples.
std::vector<ValueRange> rangesOf(const Image& image);

/// Of those samples of a float image's channel that lie within the fences.
ValueRange rangeWithin(const Image& image, int channel, ValueRange fences);

}  // namespace minidxnn
