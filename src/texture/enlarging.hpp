#pragma once

#include "minidxnn/image.hpp"

namespace minidxnn {

/// A smooth image of a size that is no smaller, whose areaAverage is `image` again: within rounding where the sizes are
/// whole multiples, and otherwise as nearly as the range of its values allows. No edge sees the opposite one.
Image enlarge(const Image& image, int width, int height, int threads = 0);

}  // namespace minidxnn
