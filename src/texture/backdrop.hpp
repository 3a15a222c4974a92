#pragma once

// Whether a mask parts a picture's subject from the plain colour on which it was painted.

#include "minidxnn/image.hpp"

namespace minidxnn {

enum class Backdrop {
  Unknown,  ///< The mask lacks zeros or ones.
  None,
  UnderZeros,
  UnderOnes,
};

/// The two images may differ in size.
Backdrop backdropOf(const Image& mask, int channel, const Image& picture);

}  // namespace minidxnn
