#pragma once

#include <optional>
#include <vector>

#include "texture/area_average.hpp"
#include "texture/content.hpp"
#include "texture/filtering.hpp"
#include "texture/ranges.hpp"

namespace minidxnn {

/// The weight of a texel that does not show. It counts for nothing beside one that does, even among 2^28, and an area
/// that has no other keeps its own mean.
inline constexpr float kUnseen = 1e-14F;

/// Whether float colour is already multiplied by its own opacity.
bool isPremultiplied(const MapView& map, Veil veil);

/// Converts a map's rows to and from planes of values that may be averaged: one for each channel, then Z for a normal
/// that lacks it, two for each channel with markers of no data, and the weight by which some others are multiplied.
class FilterSpace {
 public:
  FilterSpace(const MapView& map, Veil veil);

  int planes() const { return planes_; }
  bool premultiplied() const { return premultiplied_; }

  /// The rows of the map's image, or of one of its given mips, for one thread.
  AreaFilter::Rows rowsOf(const Image& image) const;

  /// Stores a row, which it overwrites.
  void leave(float* row, Image& image, int y) const;

 private:
  /// A channel with markers of no data. A texel is a marker if they cover most of it, and else the mean of its data: a
  /// blend of the two would be neither.
  struct Gaps {
    int channel;
    int plane;  ///< Holds the share of the markers below the data, and the next one that of those above.
    NoData noData;
    ValueRange range;  ///< Of the data.

    void enter(float* row, std::size_t width) const;

    void leave(float* row, std::size_t width) const;
  };

  /// Bakers leave black between a mesh's islands, and it is no direction.
  bool hasBlackNormal() const;

  /// The veil's rows at the size of `image`; empty if there is no veil.
  AreaFilter::Rows veilRows(const Image& image) const;

  void enter(const Image& image, int y, float* row) const;

  void weigh(std::size_t width, const float* opacities, float* row) const;

  /// Normals that cancel out have no direction, and nor has black: both are left alone.
  void renormalize(float* row, std::size_t width) const;

  const MapView& map_;
  int channels_;
  std::optional<NormalLayout> normals_;
  bool premultiplied_;
  int planes_ = 0;
  int zPlane_ = -1;
  int weightPlane_ = -1;
  int srgb_ = 0;  ///< How many of the first channels are.
  std::vector<std::optional<float>> constants_;
  std::vector<Gaps> gaps_;
  std::vector<int> weighted_;
  Veil veil_;
  bool skipsBlack_ = false;
};

}  // namespace minidxnn
