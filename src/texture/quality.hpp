#pragma once

#include <functional>

#include "minidxnn/compress.hpp"

namespace minidxnn {

/// One mip of one map, before and after.
struct ComparedImages {
  std::size_t original;  ///< Its index among the originals.
  const TextureMap& map;
  int mip;
  const Image& before;
  const Image& after;
  double psnr;
};

/// As measureQuality, on the first `mips` mips. It shows each pair of images to `visit`, if there is one.
std::vector<MipQuality> compareMips(const Device& device, const Texture& texture, std::span<const SourceMap> originals,
                                    int mips, const std::function<void(const ComparedImages&)>& visit = {});

}  // namespace minidxnn
