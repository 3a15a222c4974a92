#include "texture/filtering.hpp"

#include <cmath>
#include <memory>

#include "support/require.hpp"
#include "texture/area_average.hpp"
#include "texture/content.hpp"
#include "texture/coverage.hpp"
#include "texture/enlarging.hpp"
#include "texture/filter_space.hpp"
#include "texture/ranges.hpp"

namespace minidxnn {
namespace {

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
