#pragma once

#include <span>

#include "minidxnn/image.hpp"
#include "texture/ranges.hpp"

namespace minidxnn {

/// A smooth image of a size that is no smaller, whose cellAverage is `image` again: exactly for integers, and within
/// rounding for floats. No edge sees the opposite one, and a sample outside its channel's `data` blends with no other.
Image enlarge(const Image& image, int width, int height, std::span<const ValueRange> data, int threads = 0);

}  // namespace minidxnn
