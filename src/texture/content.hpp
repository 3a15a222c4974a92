#pragma once

// What a map's texels say about it.

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "minidxnn/texture.hpp"
#include "texture/samples.hpp"

namespace minidxnn {

/// The levels by which channels that were equal may differ, after a colour codec has been at them.
inline constexpr float kLossyLevels = 12;

/// Whether a sample is black, or as near as a lossy codec of floats leaves it. The first 8-bit level is not.
inline bool isBlack(float value) { return std::abs(value) < 0.5F / 255; }

/// The Z of a unit vector that faces outwards.
inline float impliedZ(float x, float y) { return std::sqrt(std::max(0.0F, 1 - x * x - y * y)); }

/// The channels that hold a normal, and how.
struct NormalLayout {
  int x = 0;
  int y = 1;
  int z = -1;           ///< -1 if Z is left out.
  float centre = 0.5F;  ///< The value that stands for 0. Floats may be stored as they are, with a centre of 0.

  /// From -1 to 1.
  float component(float value) const { return (value - centre) / (1 - centre); }
  float stored(float component) const { return centre + component * (1 - centre); }
};

/// The first channel with this meaning, or -1.
int channelOf(std::span<const Meaning> meanings, Meaning meaning);

/// Nothing unless the meanings include NormalX and NormalY.
std::optional<NormalLayout> normalLayoutOf(const Image& image, std::span<const Meaning> meanings);

/// How a channel's values lie between 0 and 1.
struct AlphaShape {
  double clear = 0;        ///< The share at 0.
  double solid = 0;        ///< The share at 1.
  bool hidesFill = false;  ///< The colour is the same wherever it is 0.
  bool framed = false;     ///< It is 0 along most of the image's border.
  bool hardEdged = false;  ///< Values between 0 and 1 lie only on the outlines of shapes.
};

/// Measures of an image, from a few thousand of its texels. It keeps a reference to the image.
class Content {
 public:
  explicit Content(const Image& image);

  /// It has one colour channel, or three that differ by no more than so many of 255 levels.
  bool isGrey(float levels = 2.5F) const;
  /// Its channels rise and fall together, as those of a picture do and those of packed data do not.
  bool variesAsColor() const;
  /// Red is mostly light, as occlusion is, blue is mostly 0 or 1, as metalness is, and green goes its own way.
  bool resemblesOrm() const;

  bool isMostlyBlack() const { return 2 * painted_.size() < texels_.size(); }
  /// Its four channels share a whole among them, as the layers of a terrain do.
  bool holdsWeights() const;
  /// Many of its floats are well below 0, as no light is.
  bool holdsSignedValues() const;

  /// False only if its three channels or four are plainly something else.
  bool mayHoldNormals() const;
  /// Whether it is a normal map, of three channels or two, on the evidence of its texels alone.
  bool holdsNormals() const;
  /// The meanings of its channels, given that it is a normal map of at least two.
  std::vector<Meaning> normalMeanings() const;
  /// The slopes of a surface have no curl, and with Y the wrong way up they have. Unknown if that does not show.
  NormalConvention convention(const NormalLayout& layout) const;

  AlphaShape alphaShape(int channel) const;
  /// See NormalLayout::centre.
  float normalCentre(int x, int y) const;

 private:
  using Texel = std::array<float, 4>;

  /// The share of the texels, black ones apart, for which test(x, y, z) holds of the components of a normal.
  template <typename Test>
  double shareOfNormals(const Test& test) const;
  double mean(int channel) const;
  double correlation(int first, int second) const;
  bool isCentred(int channel, double tolerance) const;

  const Image& image_;
  std::vector<TexelPosition> positions_;
  std::vector<Texel> texels_;
  std::vector<Texel> painted_;  ///< Those that are not black, which bakers leave between a mesh's islands.
};

}  // namespace minidxnn
