#include "texture/filter_space.hpp"

#include <array>
#include <cmath>
#include <memory>

namespace minidxnn {
namespace {

float linearToSrgb(float value) {
  return value <= 0.0031308F ? value * 12.92F : 1.055F * std::pow(value, 1 / 2.4F) - 0.055F;
}

/// The linear light of each sample of an integer type.
template <typename Sample>
const std::vector<float>& linearLight() {
  static const std::vector<float> table = [] {
    std::vector<float> values(std::size_t{std::numeric_limits<Sample>::max()} + 1);
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] = srgbToLinear(static_cast<float>(i) / (values.size() - 1));
    return values;
  }();
  return table;
}

/// linearToSrgb, rounded to 8 bits. No bin is as wide as the darkest level, so each holds at most one step.
class SrgbRounding {
 public:
  SrgbRounding() {
    for (int bin = 0; bin <= kBins; ++bin) {
      const float level = std::round(255 * linearToSrgb(static_cast<float>(bin) / kBins));
      bins_[bin] = {level / 255, srgbToLinear((level + 0.5F) / 255)};
    }
  }
  float operator()(float linear) const {
    const Bin& bin = bins_[static_cast<int>(std::min(1.0F, std::max(0.0F, linear)) * kBins)];
    return bin.value + static_cast<float>(linear >= bin.step) * (1.0F / 255);
  }

 private:
  static constexpr int kBins = 4096;
  struct Bin {
    float value;
    float step;
  };
  std::array<Bin, kBins + 1> bins_{};
};

/// Whether, on logarithmic scales, light follows the opacities up to `limit` with a slope nearer 1 than 0. Nothing if
/// they hardly vary.
std::optional<bool> fadesWith(const Image& image, int channel, double limit) {
  double count = 0;
  double opacities = 0;
  double lights = 0;
  double squares = 0;
  double products = 0;
  for (const auto [x, y] : spreadTexels(image, 1 << 16)) {
    const double opacity = valueAt(image, x, y, channel);
    double light = 0;
    for (int c = 0; c < colorChannels(image.channels()); ++c) light += valueAt(image, x, y, c);
    if (opacity < 1e-3 || opacity > limit || light <= 0) continue;
    const double logOpacity = std::log(opacity);
    count += 1;
    opacities += logOpacity;
    lights += std::log(light);
    squares += logOpacity * logOpacity;
    products += logOpacity * std::log(light);
  }
  const double spread = count * squares - opacities * opacities;
  if (spread <= (std::isfinite(limit) ? 0.1 : 1e-8) * count * count) return {};
  return count * products - opacities * lights > spread / 2;
}

}  // namespace

// OpenEXR's should be, but is not always, and an image in memory does not say. So it is if it fades with the opacity.
// Where that is faint, the picture's own shading misleads least.
bool isPremultiplied(const MapView& map, Veil veil) {
  if (veil.map != &map || map.meaning.role != MapRole::Color || map.image->type() != SampleType::Float32) return false;
  return fadesWith(*map.image, veil.channel, 0.25)
      .value_or(fadesWith(*map.image, veil.channel, INFINITY).value_or(false));
}

FilterSpace::FilterSpace(const MapView& map, Veil veil)
    : map_(map),
      channels_(map.image->channels()),
      normals_(normalLayoutOf(*map.image, map.meaning.meanings)),
      premultiplied_(isPremultiplied(map, veil)) {
  planes_ = channels_;
  if (normals_) zPlane_ = normals_->z >= 0 ? normals_->z : planes_++;
  srgb_ = map.meaning.role == MapRole::Color && map.image->type() != SampleType::Float32 ? colorChannels(channels_) : 0;
  for (int c = 0; c < channels_; ++c) {
    constants_.push_back(map.givenMips.empty() && isConstant(*map.image, c)
                             ? std::optional(valueAt(*map.image, 0, 0, c))
                             : std::nullopt);
    if (const std::optional<NoData> noData = noDataOf(*map.image, c, map.meaning.role)) {
      gaps_.push_back({c, planes_, *noData, rangeWithin(*map.image, c, noData->data)});
      planes_ += 2;
    }
  }

  // What is blended still shows its shape and gloss, but what is cut out shows nothing.
  for (int c = 0; c < channels_ && veil.map != nullptr; ++c) {
    const Meaning meaning = map.meaning.meanings[c];
    const bool color = map.meaning.role == MapRole::Color && c < colorChannels(channels_);
    const bool surface = meaning >= Meaning::NormalX && meaning <= Meaning::Occlusion;
    if (std::ranges::count(gaps_, c, &Gaps::channel) > 0 || (color && premultiplied_)) continue;
    if (meaning != Meaning::Opacity && (color || (surface && veil.map->meaning.cutoff > 0))) weighted_.push_back(c);
  }
  if (!weighted_.empty()) veil_ = veil;
  const bool normalsAreWeighted = normals_ && std::count(weighted_.begin(), weighted_.end(), normals_->x) > 0;
  if (normalsAreWeighted && normals_->z < 0) weighted_.push_back(zPlane_);
  skipsBlack_ = normals_ && normals_->z >= 0 && (weighted_.empty() || normalsAreWeighted) && hasBlackNormal();
  if (skipsBlack_ && weighted_.empty()) weighted_ = {normals_->x, normals_->y, normals_->z};
  if (!weighted_.empty()) weightPlane_ = planes_++;
}

AreaFilter::Rows FilterSpace::rowsOf(const Image& image) const {
  return [this, &image, veil = veilRows(image)](int y, float* row) {
    enter(image, y, row);
    for (const Gaps& gaps : gaps_) gaps.enter(row, image.width());
    if (weightPlane_ >= 0) weigh(image.width(), veil ? veil(y, row + weightPlane_ * image.width()) : nullptr, row);
    return row;
  };
}

void FilterSpace::leave(float* row, Image& image, int y) const {
  const std::size_t width = image.width();
  for (const int plane : weighted_) {
    for (std::size_t x = 0; x < width; ++x) row[plane * width + x] /= row[weightPlane_ * width + x];
  }
  for (const Gaps& gaps : gaps_) gaps.leave(row, width);
  if (normals_) renormalize(row, width);
  static const SrgbRounding kRounding;
  for (float& value : std::span(row, srgb_ * width)) {
    value = image.type() == SampleType::Uint8 ? kRounding(value) : linearToSrgb(value);
  }
  for (int c = 0; c < channels_; ++c) {
    if (constants_[c]) std::fill_n(row + c * width, width, *constants_[c]);
    writeChannel(image, y, c, row + c * width);
  }
}

void FilterSpace::Gaps::enter(float* row, std::size_t width) const {
  for (std::size_t x = 0; x < width; ++x) {
    float& value = row[channel * width + x];
    row[plane * width + x] = value < noData.data.lowest ? 1 : 0;
    row[(plane + 1) * width + x] = value > noData.data.highest ? 1 : 0;
    if (!noData.data.holds(value)) value = 0;
  }
}

void FilterSpace::Gaps::leave(float* row, std::size_t width) const {
  for (std::size_t x = 0; x < width; ++x) {
    float& value = row[channel * width + x];
    const float below = row[plane * width + x];
    const float above = row[(plane + 1) * width + x];
    const float marker = below > above ? noData.below : noData.above;
    value = below + above > 0.5F ? marker : std::clamp(value / (1 - below - above), range.lowest, range.highest);
  }
}

bool FilterSpace::hasBlackNormal() const {
  const Image& image = *map_.image;
  const std::vector<TexelPosition> positions = spreadTexels(image, 1024);
  return std::any_of(positions.begin(), positions.end(), [&](TexelPosition at) {
    return isBlack(valueAt(image, at.x, at.y, normals_->x)) && isBlack(valueAt(image, at.x, at.y, normals_->y)) &&
           isBlack(valueAt(image, at.x, at.y, normals_->z));
  });
}

AreaFilter::Rows FilterSpace::veilRows(const Image& image) const {
  if (veil_.map == nullptr) return {};
  const Image& source = veil_.map == &map_ ? image : *veil_.map->image;
  AreaFilter::Rows rows = [&source, channel = veil_.channel](int y, float* row) {
    readChannel(source, y, channel, row);
    return row;
  };
  if (extentOf(source) == extentOf(image)) return rows;
  const auto across = std::make_shared<const AreaTaps>(source.width(), image.width());
  const auto down = std::make_shared<const AreaTaps>(source.height(), image.height());
  return [across, down, filter = AreaFilter(*across, *down, 1, rows)](int y, float* row) mutable {
    filter.filterRow(y, row);
    return row;
  };
}

void FilterSpace::enter(const Image& image, int y, float* row) const {
  const std::size_t width = image.width();
  const std::size_t stride = channels_;
  for (int c = srgb_; c < channels_; ++c) readChannel(image, y, c, row + c * width);
  visitSamples(image, [&]<typename Sample>(const Sample* samples) {
    if constexpr (std::is_integral_v<Sample>) {
      for (int c = 0; c < srgb_; ++c) {
        const float* light = linearLight<Sample>().data();
        const Sample* first = samples + y * width * stride + c;
        for (std::size_t x = 0; x < width; ++x) row[c * width + x] = light[first[x * stride]];
      }
    }
  });
  if (!normals_ || normals_->z >= 0) return;
  const NormalLayout layout = *normals_;
  for (std::size_t i = 0; i < width; ++i) {
    const float nx = layout.component(row[layout.x * width + i]);
    const float ny = layout.component(row[layout.y * width + i]);
    row[zPlane_ * width + i] = layout.stored(std::sqrt(std::max(0.0F, 1 - nx * nx - ny * ny)));
  }
}

void FilterSpace::weigh(std::size_t width, const float* opacities, float* row) const {
  float* weights = row + weightPlane_ * width;
  for (std::size_t x = 0; x < width; ++x)
    weights[x] = opacities != nullptr ? std::clamp(opacities[x], kUnseen, 1.0F) : 1;
  for (std::size_t x = 0; x < width && skipsBlack_; ++x) {
    if (isBlack(row[normals_->x * width + x]) && isBlack(row[normals_->y * width + x]) &&
        isBlack(row[zPlane_ * width + x])) {
      weights[x] = kUnseen;
    }
  }
  for (const int plane : weighted_) {
    for (std::size_t x = 0; x < width; ++x) row[plane * width + x] *= weights[x];
  }
}

void FilterSpace::renormalize(float* row, std::size_t width) const {
  const float centre = normals_->centre;
  const float radius = 1 - centre;
  float* xs = row + normals_->x * width;
  float* ys = row + normals_->y * width;
  float* zs = row + zPlane_ * width;
  for (std::size_t i = 0; i < width; ++i) {
    const float x = xs[i] - centre;
    const float y = ys[i] - centre;
    const float z = zs[i] - centre;
    const float length = std::sqrt(x * x + y * y + z * z);
    if (length < 0.01F * radius || (isBlack(xs[i]) && isBlack(ys[i]) && isBlack(zs[i]))) continue;
    const float scale = radius / length;
    xs[i] = centre + x * scale;
    ys[i] = centre + y * scale;
    zs[i] = centre + z * scale;
  }
}

}  // namespace minidxnn
