#include "texture/filtering.hpp"

#include <array>
#include <cmath>
#include <memory>

#include "support/require.hpp"
#include "texture/area_average.hpp"
#include "texture/content.hpp"
#include "texture/coverage.hpp"
#include "texture/enlarging.hpp"
#include "texture/names.hpp"
#include "texture/ranges.hpp"
#include "texture/surface.hpp"

namespace minidxnn {
namespace {

/// The weight of a texel that does not show. It counts for nothing beside one that does, even among 2^28, and an area
/// that has no other keeps its own mean.
constexpr float kUnseen = 1e-14F;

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

/// Whether float colour is already multiplied by its own opacity. OpenEXR's should be, but is not always, and an image
/// in memory does not say. So it is if it fades with the opacity. Where that is faint, the picture's own shading
/// misleads least.
bool isPremultiplied(const MapView& map, Veil veil) {
  if (veil.map != &map || map.meaning.role != MapRole::Color || map.image->type() != SampleType::Float32) return false;
  return fadesWith(*map.image, veil.channel, 0.25)
      .value_or(fadesWith(*map.image, veil.channel, INFINITY).value_or(false));
}

/// Converts a map's rows to and from planes of values that may be averaged: one for each channel, then Z for a normal
/// that lacks it, two for each channel with markers of no data, and the weight by which some others are multiplied.
class FilterSpace {
 public:
  FilterSpace(const MapView& map, Veil veil)
      : map_(map),
        channels_(map.image->channels()),
        normals_(normalLayoutOf(*map.image, map.meaning.meanings)),
        premultiplied_(isPremultiplied(map, veil)) {
    planes_ = channels_;
    if (normals_) zPlane_ = normals_->z >= 0 ? normals_->z : planes_++;
    srgb_ =
        map.meaning.role == MapRole::Color && map.image->type() != SampleType::Float32 ? colorChannels(channels_) : 0;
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

  int planes() const { return planes_; }
  bool premultiplied() const { return premultiplied_; }

  /// The rows of the map's image, or of one of its given mips, for one thread.
  AreaFilter::Rows rowsOf(const Image& image) const {
    return [this, &image, veil = veilRows(image)](int y, float* row) {
      enter(image, y, row);
      for (const Gaps& gaps : gaps_) gaps.enter(row, image.width());
      if (weightPlane_ >= 0) weigh(image.width(), veil ? veil(y, row + weightPlane_ * image.width()) : nullptr, row);
      return row;
    };
  }

  /// Stores a row, which it overwrites.
  void leave(float* row, Image& image, int y) const {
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

 private:
  /// A channel with markers of no data. A texel is a marker if they cover most of it, and else the mean of its data: a
  /// blend of the two would be neither.
  struct Gaps {
    int channel;
    int plane;  ///< Holds the share of the markers below the data, and the next one that of those above.
    NoData noData;
    ValueRange range;  ///< Of the data.

    void enter(float* row, std::size_t width) const {
      for (std::size_t x = 0; x < width; ++x) {
        float& value = row[channel * width + x];
        row[plane * width + x] = value < noData.data.lowest ? 1 : 0;
        row[(plane + 1) * width + x] = value > noData.data.highest ? 1 : 0;
        if (!noData.data.holds(value)) value = 0;
      }
    }

    void leave(float* row, std::size_t width) const {
      for (std::size_t x = 0; x < width; ++x) {
        float& value = row[channel * width + x];
        const float below = row[plane * width + x];
        const float above = row[(plane + 1) * width + x];
        const float marker = below > above ? noData.below : noData.above;
        value = below + above > 0.5F ? marker : std::clamp(value / (1 - below - above), range.lowest, range.highest);
      }
    }
  };

  /// Bakers leave black between a mesh's islands, and it is no direction.
  bool hasBlackNormal() const {
    const Image& image = *map_.image;
    const std::vector<TexelPosition> positions = spreadTexels(image, 1024);
    return std::any_of(positions.begin(), positions.end(), [&](TexelPosition at) {
      return isBlack(valueAt(image, at.x, at.y, normals_->x)) && isBlack(valueAt(image, at.x, at.y, normals_->y)) &&
             isBlack(valueAt(image, at.x, at.y, normals_->z));
    });
  }

  /// The veil's rows at the size of `image`; empty if there is no veil.
  AreaFilter::Rows veilRows(const Image& image) const {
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

  void enter(const Image& image, int y, float* row) const {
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

  void weigh(std::size_t width, const float* opacities, float* row) const {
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

  /// Normals that cancel out have no direction, and nor has black: both are left alone.
  void renormalize(float* row, std::size_t width) const {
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

/// Makes smaller and smaller images of a map: each from the unrounded values of the one before if it covers whole
/// texels of that, and otherwise from the start, since a mean does not tell what lay in a part of its area.
class Reducer {
 public:
  Reducer(std::span<const MapView> material, std::size_t index, int threads)
      : map_(material[index]), space_(map_, veilOf(material, index)), threads_(threads) {
    startFrom(*map_.image);
    for (int c = 0; c < map_.image->channels() && map_.meaning.cutoff > 0; ++c) {
      if (map_.meaning.meanings[c] != Meaning::Opacity || isConstant(*map_.image, c)) continue;
      coverages_.emplace_back(c, coverageOf(*map_.image, c, map_.meaning.cutoff));
    }
  }

  void startFrom(const Image& image) {
    start_ = &image;
    extent_ = extentOf(image);
    planes_.reset();
  }

  Image reduceTo(Extent extent) {
    if (extent_.width % extent.width != 0 || extent_.height % extent.height != 0) startFrom(*start_);
    Image image(extent.width, extent.height, start_->channels(), start_->type());
    const AreaTaps across(extent_.width, extent.width);
    const AreaTaps down(extent_.height, extent.height);
    const std::size_t rowSize = static_cast<std::size_t>(space_.planes()) * extent.width;
    auto planes = std::make_unique_for_overwrite<float[]>(rowSize * extent.height);
    const AreaFilter::Rows rowsAbove = [&](int y, float*) {
      return &planes_[static_cast<std::size_t>(y) * space_.planes() * extent_.width];
    };
    const int texelsPerRow = extent_.width * (extent_.height / extent.height);
    forEachBand(extent.height, texelsPerRow, threads_, [&](int first, int end) {
      AreaFilter filter(across, down, space_.planes(), planes_ ? rowsAbove : space_.rowsOf(*start_));
      std::vector<float> row(rowSize);
      for (int y = first; y < end; ++y) {
        filter.filterRow(y, row.data());
        std::copy(row.begin(), row.end(), &planes[y * rowSize]);
        space_.leave(row.data(), image, y);
      }
    });
    planes_ = std::move(planes);
    extent_ = extent;
    for (const auto& [channel, coverage] : coverages_) keepCoverage(image, channel, coverage);
    return image;
  }

 private:
  void keepCoverage(Image& image, int channel, double coverage) const {
    const std::size_t width = image.width();
    std::vector<float> opacities(texelsOf(image));
    for (int y = 0; y < image.height(); ++y) {
      std::copy_n(&planes_[(y * space_.planes() + channel) * width], width, &opacities[y * width]);
    }
    restoreCoverage(opacities, image.width(), coverage, map_.meaning.cutoff, image.type());
    for (int y = 0; y < image.height(); ++y) writeChannel(image, y, channel, &opacities[y * width]);
    std::vector<float> colors(width);
    for (int y = 0; y < image.height() && space_.premultiplied(); ++y) {
      const float* means = &planes_[(y * space_.planes() + channel) * width];
      for (int c = 0; c < colorChannels(image.channels()); ++c) {
        readChannel(image, y, c, colors.data());
        for (std::size_t x = 0; x < width; ++x)
          colors[x] *= means[x] > kUnseen ? opacities[y * width + x] / means[x] : 1;
        writeChannel(image, y, c, colors.data());
      }
    }
  }

  const MapView& map_;
  FilterSpace space_;
  int threads_;
  std::vector<std::pair<int, double>> coverages_;  ///< Of each channel of opacity.
  const Image* start_ = nullptr;
  Extent extent_;
  std::unique_ptr<float[]> planes_;  ///< Null until the first reduction from `start_`.
};

/// A map's size in a mip of its texture.
Extent extentIn(const MapView& map, Extent texture, int mip) {
  const Extent bound = mipExtent(texture, mip);
  return {std::min(bound.width, map.image->width()), std::min(bound.height, map.image->height())};
}

/// Whether the given mips are one for each of the texture's, as decoding gives them. Otherwise they halve the map.
bool mipsFollowTexture(const MapView& map, Extent texture) {
  for (int mip = 1; mip <= std::ssize(map.givenMips); ++mip) {
    if (mipExtent(texture, mip - 1) == Extent{1, 1} || extentOf(map.givenMips[mip - 1]) != extentIn(map, texture, mip))
      return false;
  }
  return true;
}

void requireMipsFit(const MapView& map, bool followTexture) {
  const Image& image = *map.image;
  for (int mip = 1; mip <= std::ssize(map.givenMips); ++mip) {
    const Image& given = map.givenMips[mip - 1];
    require(followTexture || mipExtent(extentOf(image), mip - 1) != Extent{1, 1},
            "map \"{}\" is given {} mips, but its last is mip {}", map.name, map.givenMips.size(), mip - 1);
    const Extent extent = mipExtent(extentOf(image), mip);
    require(followTexture || extentOf(given) == extent, "mip {} of map \"{}\" is {} x {}, but must be {} x {}", mip,
            map.name, given.width(), given.height(), extent.width, extent.height);
    require(given.channels() == image.channels() && given.type() == image.type(),
            "mip {} of map \"{}\" has other channels or another depth than the map; save them alike", mip, map.name);
  }
}

/// Blends the two nearest texels along each axis that grows.
Image interpolate(const MapView& map, const Image& image, Extent extent, Edge edge) {
  struct Pair {
    std::size_t first;
    std::size_t second;
    float share;
  };
  const auto pairAt = [&](int index, int from, int to) {
    const double centre = (index + 0.5) * from / to - 0.5;
    const auto first = static_cast<int>(std::floor(centre));
    const auto inside = [&](int i) -> std::size_t {
      return edge == Edge::Wrap ? (i + from) % from : std::clamp(i, 0, from - 1);
    };
    return Pair{inside(first), inside(first + 1), static_cast<float>(centre - first)};
  };
  const FilterSpace space(map, {});
  const AreaFilter::Rows rows = space.rowsOf(image);
  Image result(extent.width, extent.height, image.channels(), image.type());
  std::vector<float> upper(static_cast<std::size_t>(space.planes()) * image.width());
  std::vector<float> lower(upper.size());
  std::vector<float> row(static_cast<std::size_t>(space.planes()) * extent.width);
  for (int y = 0; y < extent.height; ++y) {
    const Pair down = pairAt(y, image.height(), extent.height);
    rows(static_cast<int>(down.first), upper.data());
    rows(static_cast<int>(down.second), lower.data());
    for (std::size_t i = 0; i < upper.size(); ++i) upper[i] += down.share * (lower[i] - upper[i]);
    for (int x = 0; x < extent.width; ++x) {
      const Pair across = pairAt(x, image.width(), extent.width);
      for (std::size_t plane = 0; plane < static_cast<std::size_t>(space.planes()); ++plane) {
        const float* values = &upper[plane * image.width()];
        row[plane * extent.width + x] =
            values[across.first] + across.share * (values[across.second] - values[across.first]);
      }
    }
    space.leave(row.data(), result, y);
  }
  return result;
}

}  // namespace

Veil veilOf(std::span<const MapView> material, std::size_t index) {
  const auto of = [](const MapView& map, std::span<const Meaning> meanings) {
    const int channel = channelOf(meanings, Meaning::Opacity);
    return channel < 0 || isConstant(*map.image, channel) ? Veil{} : Veil{&map, channel};
  };
  if (const Veil own = of(material[index], material[index].meaning.meanings); own.map != nullptr) return own;
  for (const MapView& other : material) {
    const Veil veil = of(other, other.meaning.meanings);
    if (veil.map == nullptr) continue;
    const std::string name = veil.channel == 0 ? withoutAlphaLetter(other.name) : std::string(other.name);
    if (sameMaterial(name, material[index].name)) return veil;
  }

  std::vector<MapMeanings> surface;
  for (const MapView& map : material) surface.push_back({map.name, map.meaning.meanings});
  keepSurfaceMeanings(surface);
  // Unrelated images may share a texture.
  const auto isSpecific = [](Meaning meaning) { return meaning != Meaning::Data && meaning != Meaning::Color; };
  if (std::ranges::none_of(material[index].meaning.meanings, isSpecific) ||
      std::ranges::count_if(surface, [](const MapMeanings& map) { return isBaseColor(map.meanings); }) > 1) {
    return {};
  }
  const auto startOf = [&](std::size_t map) {
    return comparableName(readMapName(material[map].name).material).substr(0, 3);
  };
  for (std::size_t other = 0; other < material.size(); ++other) {
    const Veil veil = of(material[other], surface[other].meanings);
    if (veil.map != nullptr &&
        (startOf(index).starts_with(startOf(other)) || startOf(other).starts_with(startOf(index))))
      return veil;
  }
  return {};
}

MipChain::MipChain(std::span<const MapView> material, std::size_t index, Extent texture, int mips, int threads)
    : mips_{material[index].image} {
  const MapView& map = material[index];
  const bool followTexture = mipsFollowTexture(map, texture);
  requireMipsFit(map, followTexture);
  if (mips == 1) return;
  Reducer reducer(material, index, threads);
  std::span<const Image> given = map.givenMips;
  for (int mip = 1; mip < mips; ++mip) {
    const Extent extent = extentIn(map, texture, mip);
    const Image* above = mips_.back();
    while (!given.empty() && given[0].width() >= extent.width && given[0].height() >= extent.height) {
      above = given.data();
      reducer.startFrom(*above);
      given = given.subspan(1);
      if (followTexture) break;
    }
    mips_.push_back(extentOf(*above) == extent ? above : &made_.emplace_back(reducer.reduceTo(extent)));
  }
}

void MipChain::enlargeTo(Extent texture, int threads) {
  const Image& first = *mips_[0];
  if (extentOf(first) == texture) return;
  // Whatever the map's role, it does no harm to keep apart values that lie so far from each other.
  std::vector<ValueRange> data(first.channels());
  for (int c = 0; c < first.channels(); ++c) data[c] = noDataOf(first, c, MapRole::Data).value_or(NoData{}).data;
  for (int mip = 0; mip < mips(); ++mip) {
    const Extent extent = mipExtent(texture, mip);
    if (extentOf(*mips_[mip]) == extent) continue;
    mips_[mip] = &made_.emplace_back(enlarge(*mips_[mip], extent.width, extent.height, data, threads));
  }
}

Image resample(const SourceMap& map, int width, int height, Edge edge) {
  requireRange("the width", width, 1, kMaxTextureSize);
  requireRange("the height", height, 1, kMaxTextureSize);
  const MapView view{map.name, &map.image, {}, interpret({&map, 1}).front()};
  const Extent smaller{std::min(width, map.image.width()), std::min(height, map.image.height())};
  Image reduced = smaller == extentOf(map.image) ? map.image : Reducer({&view, 1}, 0, 0).reduceTo(smaller);
  if (smaller == Extent{width, height}) return reduced;
  return interpolate(view, reduced, {width, height}, edge);
}

}  // namespace minidxnn
