#include "texture/quality.hpp"

#include <array>
#include <numbers>

#include "engine/access.hpp"
#include "support/require.hpp"
#include "texture/area_average.hpp"
#include "texture/content.hpp"
#include "texture/coverage.hpp"
#include "texture/filtering.hpp"
#include "texture/ranges.hpp"
#include "texture/texture_data.hpp"

namespace minidxnn {
namespace {

std::size_t indexOfMatch(const Texture& texture, const SourceMap& original) {
  const std::vector<TextureMap>& maps = texture.maps();
  const auto map =
      std::find_if(maps.begin(), maps.end(), [&](const TextureMap& each) { return each.name == original.name; });
  if (map == maps.end()) {
    std::string names;
    for (const TextureMap& each : maps) names += fmt::format("{}\"{}\"", names.empty() ? "" : ", ", each.name);
    throw ArgumentError(fmt::format("the texture has no map \"{}\"; it has {}", original.name, names));
  }
  const Image& image = original.image;
  const Extent own{map->width > 0 ? map->width : texture.width(), map->height > 0 ? map->height : texture.height()};
  require(extentOf(image) == own, "map \"{}\" is {} x {}, but {} x {} in the texture", map->name, image.width(),
          image.height(), own.width, own.height);
  require(image.channels() == std::ssize(map->channels), "map \"{}\" has {} channels, but {} in the texture", map->name,
          image.channels(), map->channels.size());
  require((image.type() == SampleType::Float32) == (map->type == SampleType::Float32),
          "map \"{}\" holds floats on one side and integers on the other", map->name);
  return map - maps.begin();
}

Interpretation recordedIn(const TextureMap& map) {
  Interpretation meaning{.role = map.role, .normals = map.normals, .cutoff = map.cutoff};
  for (const TextureChannel& channel : map.channels) meaning.meanings.push_back(channel.meaning);
  return meaning;
}

double decibels(double summedError, double channels) {
  return summedError == 0 ? INFINITY : 10 * std::log10(channels / summedError);
}

/// Measures the mips of one map. Its curve and peak come from the original, so no file can flatter itself.
class Judge {
 public:
  explicit Judge(const MapView& original)
      : scales_(scalesOf(*original.image, original.meaning.role)),
        normals_(normalLayoutOf(*original.image, original.meaning.meanings)),
        opacity_(channelOf(original.meaning.meanings, Meaning::Opacity)),
        cutoff_(original.meaning.cutoff > 0 ? original.meaning.cutoff : 0.5F) {
    if (opacity_ >= 0 && isConstant(*original.image, opacity_)) opacity_ = -1;
    for (int c = 0; c < original.image->channels(); ++c) {
      data_.push_back(noDataOf(*original.image, c, original.meaning.role).value_or(NoData{}).data);
      varying_ += isConstant(*original.image, c) ? 0 : 1;
    }
  }

  struct Verdict {
    double squaredError = 0;  ///< Summed over the channels, of the mean over the texels, in peaks.
    MapErrors errors;
  };

  /// `veil` has the opacity that hides parts of the map in its channel `opacity`, or is null.
  Verdict operator()(const Image& before, const Image& after, const Image* veil, int opacity, int threads) const {
    // Rows are summed in their order, so that the threads do not change the result.
    std::vector<Sums> rows(before.height());
    const std::vector<double> shares = dataShares(before);
    forEachBand(before.height(), before.width(), threads, [&](int first, int end) {
      std::vector<float> expected(scales_.size() * before.width());
      std::vector<float> actual(expected.size());
      std::vector<float> opacities(before.width(), 1);
      for (int y = first; y < end; ++y) {
        for (int c = 0; c < before.channels(); ++c) {
          readChannel(before, y, c, &expected[c * before.width()]);
          readChannel(after, y, c, &actual[c * before.width()]);
        }
        if (veil != nullptr) readChannel(*veil, y, opacity, opacities.data());
        addErrors(expected, actual, opacities, shares, rows[y]);
        if (normals_) addAngles(expected, actual, rows[y]);
      }
    });
    Sums all;
    for (const Sums& row : rows) {
      all = {all.squares + row.squares, std::max(all.largest, row.largest),
             all.angles + row.angles,   std::max(all.largestAngle, row.largestAngle),
             all.normals + row.normals, all.shownSquares + row.shownSquares,
             all.shown + row.shown};
    }

    Verdict verdict{all.squares / static_cast<double>(texelsOf(before))};
    MapErrors& errors = verdict.errors;
    errors.strictPsnr =
        decibels(std::max(verdict.squaredError, all.shownSquares / std::max(all.shown, 1.0)), std::max(varying_, 1));
    errors.largest = after.type() == SampleType::Float32 ? all.largest : std::round(all.largest * topOf(after.type()));
    if (normals_) {
      constexpr double kDegrees = 180 / std::numbers::pi;
      errors.meanAngle = kDegrees * all.angles / std::max(all.normals, 1.0);
      errors.largestAngle = kDegrees * all.largestAngle;
    }
    if (opacity_ >= 0) {
      errors.coverage = coverageOf(after, opacity_, cutoff_);
      errors.originalCoverage = coverageOf(before, opacity_, cutoff_);
    }
    return verdict;
  }

 private:
  struct Sums {
    double squares = 0;
    double largest = 0;
    double angles = 0;
    double largestAngle = 0;
    double normals = 0;
    double shownSquares = 0;
    double shown = 0;
  };

  /// Of each channel's texels. Markers of no data are stored exactly, and must not thin out the others' error.
  std::vector<double> dataShares(const Image& image) const {
    std::vector<double> shares(data_.size(), 1);
    std::vector<float> row(image.width());
    for (int c = 0; c < image.channels(); ++c) {
      if (data_[c].holds(-INFINITY) && data_[c].holds(INFINITY)) continue;
      std::ptrdiff_t count = 0;
      for (int y = 0; y < image.height(); ++y) {
        readChannel(image, y, c, row.data());
        count += std::count_if(row.begin(), row.end(), [&](float value) { return data_[c].holds(value); });
      }
      if (count > 0) shares[c] = static_cast<double>(count) / static_cast<double>(texelsOf(image));
    }
    return shares;
  }

  void addErrors(std::span<const float> expected, std::span<const float> actual, std::span<const float> opacities,
                 std::span<const double> shares, Sums& sums) const {
    const std::size_t width = expected.size() / scales_.size();
    for (std::size_t c = 0; c < scales_.size(); ++c) {
      const float knee = scales_[c].knee;
      double squares = 0;
      double shownSquares = 0;
      double largest = sums.largest;
      for (std::size_t i = c * width; i < (c + 1) * width; ++i) {
        const double difference = static_cast<double>(actual[i]) - expected[i];
        const double error = knee > 0 ? onCurve(actual[i], knee) - onCurve(expected[i], knee) : difference;
        squares += error * error;
        shownSquares += opacities[i - c * width] > 0 ? error * error : 0;
        largest = std::max(largest, std::abs(difference));
      }
      const double unit = scales_[c].peak * scales_[c].peak * shares[c];
      sums.squares += squares / unit;
      sums.shownSquares += shownSquares / unit;
      sums.largest = largest;
    }
    sums.shown = static_cast<double>(std::ranges::count_if(opacities, [](float value) { return value > 0; }));
  }

  void addAngles(std::span<const float> expected, std::span<const float> actual, Sums& sums) const {
    const std::size_t width = expected.size() / scales_.size();
    const NormalLayout layout = *normals_;
    const auto normalAt = [&](std::span<const float> row, std::size_t i) {
      const float x = layout.component(row[layout.x * width + i]);
      const float y = layout.component(row[layout.y * width + i]);
      const float z = layout.z >= 0 ? layout.component(row[layout.z * width + i]) : impliedZ(x, y);
      return std::array{x, y, z};
    };
    for (std::size_t i = 0; i < width; ++i) {
      const auto [ax, ay, az] = normalAt(expected, i);
      const float square = ax * ax + ay * ay + az * az;
      if (square < 0.25F || square > 2.5F) continue;  // Grey or black filling is no direction.
      const auto [bx, by, bz] = normalAt(actual, i);
      const std::array cross{ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx};
      const float sine = std::sqrt(cross[0] * cross[0] + cross[1] * cross[1] + cross[2] * cross[2]);
      const float cosine = ax * bx + ay * by + az * bz;
      // Nearly all angles are small enough for two terms of the series.
      const float tangent = sine / cosine;
      const double angle = sine < 0.1F * cosine ? tangent * (1 - tangent * tangent / 3) : std::atan2(sine, cosine);
      sums.angles += angle;
      sums.largestAngle = std::max(sums.largestAngle, angle);
      sums.normals += 1;
    }
  }

  std::vector<ChannelScale> scales_;
  std::vector<ValueRange> data_;
  std::optional<NormalLayout> normals_;
  int opacity_;
  float cutoff_;
  int varying_ = 0;  ///< Of its channels.
};

std::vector<Image> decodeAtOwnSizes(TextureDecoder& decoder, const Texture& texture, int mip) {
  std::vector<Image> images = decoder.decode(mip);
  for (std::size_t index = 0; index < images.size(); ++index) {
    images[index] = atOwnSize(std::move(images[index]), texture.maps()[index]);
  }
  return images;
}

}  // namespace

std::vector<MipQuality> compareMips(const Device& device, const Texture& texture, std::span<const SourceMap> originals,
                                    int mips, const std::function<void(const ComparedImages&)>& visit) {
  require(!originals.empty(), "there is no map to compare the texture with");
  std::vector<std::size_t> matches;
  for (const SourceMap& original : originals) {
    const std::size_t match = indexOfMatch(texture, original);
    require(std::count(matches.begin(), matches.end(), match) == 0, "map \"{}\" is given twice", original.name);
    matches.push_back(match);
  }

  // Another map's opacity can shape a map's mips. Where its original is not given, the decoded one stands in.
  TextureDecoder decoder(device, texture);
  std::vector<Image> decoded = decodeAtOwnSizes(decoder, texture, 0);
  std::vector<MapView> views;
  for (const TextureMap& map : texture.maps()) views.push_back({map.name, &decoded[views.size()], {}, recordedIn(map)});
  for (std::size_t index = 0; index < originals.size(); ++index) {
    views[matches[index]].image = &originals[index].image;
    views[matches[index]].givenMips = originals[index].mips;
  }
  const int threads = detail::Access::backend(device)->hostThreads();
  std::vector<MipChain> chains;
  std::vector<Judge> judges;
  std::vector<Veil> veils;
  chains.reserve(matches.size());
  for (const std::size_t match : matches) {
    chains.emplace_back(views, match, Extent{texture.width(), texture.height()}, mips, threads);
    judges.emplace_back(views[match]);
    veils.push_back(veilOf(views, match));
  }

  std::vector<MipQuality> result(mips);
  for (int mip = 0; mip < mips; ++mip) {
    if (mip > 0) decoded = decodeAtOwnSizes(decoder, texture, mip);
    double pooledError = 0;
    int pooledChannels = 0;
    for (std::size_t index = 0; index < originals.size(); ++index) {
      const Image& before = chains[index][mip];
      const Image& after = decoded[matches[index]];
      const Image* veil = veils[index].map == nullptr ? nullptr : &decoded[veils[index].map - views.data()];
      if (veil == &after) veil = &before;
      if (veil != nullptr && extentOf(*veil) != extentOf(before)) veil = nullptr;
      const auto [error, errors] = judges[index](before, after, veil, veils[index].channel, threads);
      pooledError += error;
      pooledChannels += before.channels();
      result[mip].mapPsnr.push_back(decibels(error, before.channels()));
      result[mip].mapErrors.push_back(errors);
      if (visit) visit({index, texture.maps()[matches[index]], mip, before, after, result[mip].mapPsnr.back()});
    }
    result[mip].psnr = decibels(pooledError, pooledChannels);
  }
  return result;
}

std::vector<MipQuality> measureQuality(const Device& device, const Texture& texture,
                                       std::span<const SourceMap> originals) {
  return compareMips(device, texture, originals, texture.mips());
}

WorstQuality worstOf(std::span<const MipQuality> mips) {
  WorstQuality worst{.psnr = INFINITY};
  for (std::size_t mip = 0; mip < mips.size(); ++mip) {
    for (std::size_t map = 0; map < mips[mip].mapPsnr.size(); ++map) {
      if (mips[mip].mapPsnr[map] < worst.psnr) worst = {map, static_cast<int>(mip), mips[mip].mapPsnr[map]};
    }
  }
  return worst;
}

}  // namespace minidxnn
