#pragma once

// The values that a channel takes, and the curve on which its error is judged. Neither may follow an outlier.

#include <cmath>
#include <optional>
#include <vector>

#include "minidxnn/texture.hpp"

namespace minidxnn {

/// Keeps sums and differences of values, and the scales made from them, finite.
inline constexpr float kLargestOrdinary = 1e30F;

struct ValueRange {
  float lowest = -INFINITY;
  float highest = INFINITY;

  bool holds(double value) const { return value >= lowest && value <= highest; }
};

/// Numbers that stand for "nothing here", as -9999 does among heights, or the sky among depths.
struct NoData {
  ValueRange data;  ///< Samples outside it are markers.
  float below = 0;  ///< The usual marker on each side that has any.
  float above = 0;
};

/// Those of a channel of float data, if they are too many to be outliers and cheap to store exactly. Colour has none: a
/// lamp's light belongs in the mips.
std::optional<NoData> noDataOf(const Image& image, int channel, MapRole role);

struct ChannelScale {
  float knee = 0;     ///< See TextureChannel.
  ValueRange fences;  ///< Samples outside them are outliers, which are few, or NoData's markers.
  double peak = 1;    ///< What PSNR relates an error on the curve to: the range of the ordinary samples.
};

/// One for each channel. An integer map has no knee and no outlier, and a peak of 1.
std::vector<ChannelScale> scalesOf(const Image& image, MapRole role);

/// Of each channel's samples.
std::vector<ValueRange> rangesOf(const Image& image);

/// Of those samples of a float image's channel that lie within the fences.
ValueRange rangeWithin(const Image& image, int channel, ValueRange fences);

}  // namespace minidxnn
