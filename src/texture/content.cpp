#include "texture/content.hpp"

#include <cmath>
#include <numeric>

namespace minidxnn {
namespace {

constexpr std::size_t kTexelsRead = 1 << 13;

/// Pearson's, of pairs added one by one; 0 if either side never varies.
class Correlation {
 public:
  void add(double a, double b) {
    count_ += 1;
    const double stepA = a - meanA_;
    const double stepB = b - meanB_;
    meanA_ += stepA / count_;
    meanB_ += stepB / count_;
    squaresA_ += stepA * (a - meanA_);
    squaresB_ += stepB * (b - meanB_);
    products_ += stepA * (b - meanB_);
  }
  double value() const { return squaresA_ * squaresB_ > 0 ? products_ / std::sqrt(squaresA_ * squaresB_) : 0; }

 private:
  double count_ = 0;
  double meanA_ = 0;
  double meanB_ = 0;
  double squaresA_ = 0;
  double squaresB_ = 0;
  double products_ = 0;
};

template <typename Items, typename Test>
double shareOf(const Items& items, const Test& test) {
  if (items.empty()) return 0;
  return static_cast<double>(std::count_if(items.begin(), items.end(), test)) / static_cast<double>(items.size());
}

float lengthOf(float x, float y, float z) { return std::sqrt(x * x + y * y + z * z); }
/// How well blue falls where the surface is steep, from -1 to 1.
double blueFollowsSlopes(std::span<const std::array<float, 4>> texels, const NormalLayout& layout) {
  Correlation result;
  for (const auto& texel : texels)
    result.add(texel[2], impliedZ(layout.component(texel[0]), layout.component(texel[1])));
  return result.value();
}

bool isClear(float alpha) { return alpha <= 1.5F / 255; }
bool isSolid(float alpha) { return alpha >= 253.5F / 255; }

}  // namespace

int channelOf(std::span<const Meaning> meanings, Meaning meaning) {
  const auto found = std::find(meanings.begin(), meanings.end(), meaning);
  return found == meanings.end() ? -1 : static_cast<int>(found - meanings.begin());
}

std::optional<NormalLayout> normalLayoutOf(const Image& image, std::span<const Meaning> meanings) {
  NormalLayout layout{channelOf(meanings, Meaning::NormalX), channelOf(meanings, Meaning::NormalY),
                      channelOf(meanings, Meaning::NormalZ)};
  if (layout.x < 0 || layout.y < 0) return std::nullopt;
  if (image.type() == SampleType::Float32) layout.centre = Content(image).normalCentre(layout.x, layout.y);
  return layout;
}

Content::Content(const Image& image) : image_(image), positions_(spreadTexels(image, kTexelsRead)) {
  for (const auto [x, y] : positions_) {
    Texel texel{};
    for (int c = 0; c < image.channels(); ++c) texel[c] = valueAt(image, x, y, c);
    texels_.push_back(texel);
    if (!isBlack(texel[0]) || !isBlack(texel[1]) || !isBlack(texel[2])) painted_.push_back(texel);
  }
}

double Content::mean(int channel) const {
  double sum = 0;
  for (const Texel& texel : painted_) sum += std::clamp(texel[channel], -1.0F, 1.0F);
  return painted_.empty() ? 0 : sum / static_cast<double>(painted_.size());
}

double Content::correlation(int first, int second) const {
  Correlation result;
  for (const Texel& texel : painted_) result.add(texel[first], texel[second]);
  return result.value();
}

bool Content::isGrey(float levels) const {
  if (image_.channels() < 3) return true;
  return shareOf(painted_, [=](const Texel& texel) {
           return std::max(std::abs(texel[0] - texel[1]), std::abs(texel[2] - texel[1])) > levels / 255;
         }) < 0.02;
}

bool Content::variesAsColor() const { return isGrey() || std::min(correlation(0, 1), correlation(1, 2)) > 0.5; }

bool Content::resemblesOrm() const {
  const double twoValued = shareOf(painted_, [](const Texel& texel) { return texel[2] < 0.05F || texel[2] > 0.95F; });
  return !variesAsColor() && mean(0) > 0.6 && twoValued > 0.85 && correlation(0, 1) < 0.7;
}

bool Content::holdsWeights() const {
  // Three that do so may as well be a gradient.
  if (image_.channels() < 4 || isConstant(image_, 3)) return false;
  const auto isWhole = [](const Texel& texel) {
    return std::abs(std::accumulate(texel.begin(), texel.end(), 0.0F) - 1) < 3.0F / 255;
  };
  return shareOf(texels_, isWhole) > 0.98;
}

bool Content::holdsSignedValues() const {
  const int colors = colorChannels(image_.channels());
  // Colours outside sRGB's gamut have one channel below 0, but far more light in another.
  return colors == 3 &&
         shareOf(painted_, [](const Texel& texel) { return texel[0] + texel[1] + texel[2] < -0.01F; }) > 0.1;
}

float Content::normalCentre(int x, int y) const {
  return image_.type() == SampleType::Float32 && mean(x) + mean(y) < 0.5 ? 0 : 0.5F;
}

template <typename Test>
double Content::shareOfNormals(const Test& test) const {
  const NormalLayout layout{.centre = normalCentre(0, 1)};
  return shareOf(painted_, [&](const Texel& texel) {
    return test(layout.component(texel[0]), layout.component(texel[1]), layout.component(texel[2]));
  });
}

bool Content::isCentred(int channel, double tolerance) const {
  return std::abs(NormalLayout{.centre = normalCentre(0, 1)}.component(static_cast<float>(mean(channel)))) < tolerance;
}

bool Content::holdsNormals() const {
  if (isGrey()) return false;
  const auto unitWithin = [&](float tolerance) {
    return shareOfNormals([=](float x, float y, float z) { return std::abs(lengthOf(x, y, z) - 1) < tolerance; });
  };
  const double outward = shareOfNormals([](float, float, float z) { return z > -0.05F; });
  const NormalLayout layout{.centre = normalCentre(0, 1)};
  // JPEG spoils the lengths and slopes, but not the mean.
  const bool facesOut = outward > 0.97 && layout.component(static_cast<float>(mean(2))) > 0.78F;
  if (facesOut && isCentred(0, 0.05) && isCentred(1, 0.05)) return true;
  // Blue cloth and sky lie near the flat normal too, so vectors that are not of unit length need other evidence.
  const bool shadesAsColor = std::min(correlation(0, 1), correlation(1, 2)) > 0.25;
  const auto showsSurface = [&] {
    return !shadesAsColor && (mean(2) > 0.97 || blueFollowsSlopes(painted_, layout) > 0.3 ||
                              convention(layout) != NormalConvention::Unknown);
  };
  if (outward > 0.97 && isCentred(0, 0.25) && isCentred(1, 0.25) && unitWithin(0.12F) > 0.85 &&
      (unitWithin(shadesAsColor ? 0.012F : 0.03F) > 0.85 || showsSurface())) {
    return true;
  }
  // In object space they point anywhere, but so do a few flat colours by chance: these must be many.
  if (unitWithin(0.04F) > 0.95) {
    std::array<bool, 512> seen{};
    for (const Texel& texel : painted_) {
      const auto eighth = [&](int c) { return static_cast<int>(std::clamp(texel[c] * 8, 0.0F, 7.0F)); };
      seen[eighth(0) * 64 + eighth(1) * 8 + eighth(2)] = true;
    }
    if (std::count(seen.begin(), seen.end(), true) >= 24) return true;
  }
  // Blue may be left out, or never have been normalised.
  if (!isCentred(0, 0.08) || !isCentred(1, 0.08) || std::abs(correlation(0, 1)) > 0.6) return false;
  if (shareOfNormals([](float x, float y, float) { return x * x + y * y < 1.05F; }) < 0.98) return false;
  if (shareOfNormals([](float, float, float z) { return z > 0.5F; }) > 0.9) return showsSurface();
  if (isConstant(image_, 0) || isConstant(image_, 1)) return false;
  const bool blueIsEmpty = shareOf(painted_, [](const Texel& texel) { return std::abs(texel[2]) < 0.03F; }) > 0.98;
  return blueIsEmpty || (isConstant(image_, 2) && convention(layout) != NormalConvention::Unknown);
}

bool Content::mayHoldNormals() const {
  if (isGrey() || holdsNormals() || normalMeanings()[0] != Meaning::NormalX) return true;
  const auto isUnit = [](float x, float y, float z) { return std::abs(lengthOf(x, y, z) - 1) < 0.1F; };
  if (shareOfNormals(isUnit) > 0.9) return true;
  // A decal lies on white, or on nothing.
  std::vector<Texel> shown = painted_;
  std::erase_if(shown, [&](const Texel& texel) {
    return std::min({texel[0], texel[1], texel[2]}) > 0.97F || (image_.channels() == 4 && isClear(texel[3]));
  });
  const NormalLayout layout{.centre = normalCentre(0, 1)};
  const auto facesOut = [&](const Texel& texel) {
    const float z = layout.component(texel[2]);
    return z > 0.5F && isUnit(layout.component(texel[0]), layout.component(texel[1]), z);
  };
  if (shareOf(shown, facesOut) > 0.25) return true;
  return isCentred(0, 0.15) && isCentred(1, 0.15) && !variesAsColor();
}

std::vector<Meaning> Content::normalMeanings() const {
  using enum Meaning;
  std::vector<Meaning> meanings{NormalX, NormalY};
  meanings.resize(image_.channels(), Data);
  if (image_.channels() == 2) return meanings;
  // The layout made for BC3 has X in alpha, and red unused or a copy of green.
  if (image_.channels() == 4 && !isConstant(image_, 3) && std::abs(mean(3) - 0.5) < 0.1 &&
      (isGrey() || (isConstant(image_, 0) && std::abs(mean(0) - 0.5) > 0.4))) {
    return {Data, NormalY, Data, NormalX};
  }

  const auto impliedWithin = [&](float tolerance) {
    return shareOfNormals(
        [=](float x, float y, float z) { return z > -0.9F && std::abs(lengthOf(x, y, z) - 1) < tolerance; });
  };
  bool hasZ = false;
  if (isConstant(image_, 2)) {
    hasZ = impliedWithin(0.015F) == 1;
  } else if (shareOf(painted_, [](const Texel& texel) { return std::abs(texel[2]) < 0.1F; }) < 0.95) {
    // Other data in blue, such as roughness, neither completes a unit vector nor falls where the surface is steep.
    const double unit =
        shareOfNormals([](float x, float y, float z) { return std::abs(lengthOf(x, y, z) - 1) < 0.08F; });
    // Image editors leave normals too short or too long, but their blue still does the latter.
    hasZ = unit > 0.8 || (blueFollowsSlopes(painted_, {.centre = normalCentre(0, 1)}) > 0.15 && mean(2) > 0.75);
  }
  if (hasZ) meanings[2] = NormalZ;
  return meanings;
}

NormalConvention Content::convention(const NormalLayout& layout) const {
  const auto slopes = [&](int x, int y) {
    const float nx = layout.component(valueAt(image_, x, y, layout.x));
    const float ny = layout.component(valueAt(image_, x, y, layout.y));
    const float nz = std::max(impliedZ(nx, ny), 0.3F);
    return std::array{nx / nz, ny / nz};
  };
  // With rows counted downwards, DirectX's slopes p and q have dp/dy = dq/dx, and OpenGL's the opposite sign. Each
  // square of four texels votes, with a weight that is bounded so that seams decide nothing.
  double votes = 0;
  double squares = 0;
  double weights = 0;
  for (const auto [x, y] : positions_) {
    if (x + 1 == image_.width() || y + 1 == image_.height()) continue;
    const std::array corners{slopes(x, y), slopes(x + 1, y), slopes(x, y + 1), slopes(x + 1, y + 1)};
    const double pDown = corners[2][0] + corners[3][0] - corners[0][0] - corners[1][0];
    const double qAcross = corners[1][1] + corners[3][1] - corners[0][1] - corners[2][1];
    const double energy = pDown * pDown + qAcross * qAcross;
    if (!std::isfinite(energy)) continue;
    const double vote = 2 * pDown * qAcross / (energy + 0.002);
    votes += vote;
    squares += vote * vote;
    weights += energy / (energy + 0.002);
  }
  if (std::abs(votes) <= std::max(4 * std::sqrt(squares), 0.1 * weights)) return NormalConvention::Unknown;
  return votes > 0 ? NormalConvention::DirectX : NormalConvention::OpenGl;
}

AlphaShape Content::alphaShape(int channel) const {
  AlphaShape shape{shareOf(texels_, [&](const Texel& texel) { return isClear(texel[channel]); }),
                   shareOf(texels_, [&](const Texel& texel) { return isSolid(texel[channel]); })};
  const Texel* fill = nullptr;
  shape.hidesFill = shape.clear > 0;
  double partial = 0;
  double onOutline = 0;
  double passing = 0;
  for (std::size_t i = 0; i < texels_.size(); ++i) {
    const float alpha = texels_[i][channel];
    if (isClear(alpha) && fill == nullptr) fill = &texels_[i];
    if (isClear(alpha) && !std::equal(fill->begin(), fill->begin() + channel, texels_[i].begin()))
      shape.hidesFill = false;
    passing += alpha >= 0.5F ? 1 : 0;
    if (alpha < 0.1F || alpha > 0.9F) continue;

    // On an outline, alpha goes most of the way from 0 to 1 within a few texels.
    const int reach = 2 + std::max(image_.width(), image_.height()) / 1024;
    const auto [x, y] = positions_[i];
    float lowest = alpha;
    float highest = alpha;
    for (int v = std::max(0, y - reach); v <= std::min(y + reach, image_.height() - 1); ++v) {
      for (int u = std::max(0, x - reach); u <= std::min(x + reach, image_.width() - 1); ++u) {
        const float near = valueAt(image_, u, v, channel);
        lowest = std::min(lowest, near);
        highest = std::max(highest, near);
      }
    }
    partial += 1;
    onOutline += highest - lowest > 0.5F ? 1 : 0;
  }
  const int lastX = image_.width() - 1;
  const int lastY = image_.height() - 1;
  shape.framed = shareOf(positions_, [&](TexelPosition at) {
                   const bool onSide = (at.x + at.y) % 2 == 0;
                   const int x = onSide ? (2 * at.x > lastX ? lastX : 0) : at.x;
                   const int y = onSide ? at.y : (2 * at.y > lastY ? lastY : 0);
                   return valueAt(image_, x, y, channel) < 0.02F;
                 }) > 0.7;
  const double soft = partial - onOutline;
  const double failing = static_cast<double>(texels_.size()) - passing;
  // Noise is all outline, but has no shapes.
  const bool hasShapes = shape.clear > 0 && shape.clear + shape.solid > 0.05;
  shape.hardEdged = soft <= 0.25 * std::min(passing, failing) && (partial == 0 || hasShapes);
  return shape;
}

}  // namespace minidxnn
