#pragma once

#include <vector>

#include "minidxnn/texture.hpp"

namespace minidxnn {

/// The channels of an image that are not alpha: 1 or 3.
inline int colorChannels(int channels) { return channels >= 3 ? 3 : 1; }

/// An image and its mips. Each texel is the mean of the area that it covers: of linear light for colour, and brought
/// back to unit length for normals. Every mip is filtered from unrounded values, and has the image's sample type.
class MipChain {
 public:
  /// Keeps a reference to `image`.
  MipChain(const Image& image, MapRole role, int mips);

  const Image& operator[](int mip) const { return mip == 0 ? *first_ : rest_[mip - 1]; }

 private:
  const Image* first_;
  std::vector<Image> rest_;
};

}  // namespace minidxnn
