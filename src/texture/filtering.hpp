#pragma once

#include <cmath>
#include <deque>
#include <span>
#include <string_view>
#include <vector>

#include "minidxnn/compress.hpp"
#include "texture/samples.hpp"

namespace minidxnn {

inline float srgbToLinear(float value) {
  return value <= 0.04045F ? value / 12.92F : std::pow((value + 0.055F) / 1.055F, 2.4F);
}

/// A map whose meaning is settled. It refers to images that lie elsewhere.
struct MapView {
  std::string_view name;
  const Image* image = nullptr;
  std::span<const Image> givenMips;
  Interpretation meaning;
};

/// The opacity that hides parts of a map.
struct Veil {
  const MapView* map = nullptr;  ///< Null if there is none.
  int channel = 0;
};

/// The map's own opacity; or else that of a map of the same material's name; or else, in a texture of one material,
/// the surface's, unless their names start differently.
Veil veilOf(std::span<const MapView> material, std::size_t index);

struct Extent {
  int width = 0;
  int height = 0;

  bool operator==(const Extent&) const = default;
};

inline Extent extentOf(const Image& image) { return {image.width(), image.height()}; }
inline Extent mipExtent(Extent extent, int mip) {
  return {std::max(extent.width >> mip, 1), std::max(extent.height >> mip, 1)};
}

/// The mips of one map of a material. A texel is the mean of the area that it covers: of linear light for colour, of
/// unit vectors for normals, and weighted by opacity where that hides part of it. A cut-out keeps its coverage. Every
/// mip is filtered from unrounded values, and has the map's sample type.
class MipChain {
 public:
  /// The chain of material[index], in a texture of this size: each mip is the texture's, or along an axis the map's own
  /// size if that is smaller. Keeps a reference to that map's images. Throws ArgumentError if a given mip does not fit.
  MipChain(std::span<const MapView> material, std::size_t index, Extent texture, int mips, int threads = 0);
  MipChain(MipChain&&) = default;

  int mips() const { return static_cast<int>(mips_.size()); }
  const Image& operator[](int mip) const { return *mips_[mip]; }

  /// Makes every mip as large as the texture's.
  void enlargeTo(Extent texture, int threads);

 private:
  std::vector<const Image*> mips_;
  std::deque<Image> made_;
};

}  // namespace minidxnn
