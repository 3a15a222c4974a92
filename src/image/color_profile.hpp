#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "minidxnn/image.hpp"

namespace minidxnn {

/// The CIE x and y of white, red, green and blue.
using Chromaticities = std::array<double, 8>;
inline constexpr Chromaticities kSrgbChromaticities{0.3127, 0.3290, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06};

/// In place of an exponent: sRGB's curve.
inline constexpr double kSrgbCurve = -1;

/// The ICC profile of an image whose light is its samples to the power of `exponent`. Empty if there can be none.
std::vector<std::byte> profileOf(const Image& image, double exponent,
                                 const Chromaticities& chromaticities = kSrgbChromaticities);

/// sRGB from four integer channels of cyan, magenta, yellow and black, where 0 is no ink. The profile may be empty.
Image inksToRgb(const Image& inks, std::span<const std::byte> profile);

}  // namespace minidxnn
