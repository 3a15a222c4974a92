#include "texture/ranges.hpp"

#include <array>
#include <numeric>

#include "decoder/curve.hpp"
#include "texture/samples.hpp"

namespace minidxnn {
namespace {

constexpr std::size_t kValuesRead = 1 << 16;

float uncurved(double value, float knee) {
  return static_cast<float>(std::clamp<double>(decoder::offCurve(value, knee), -kLargestOrdinary, kLargestOrdinary));
}

/// How many of `count` values from an image may be outliers at each end: one texel in 4096, or up to 64 of a small one.
std::size_t tailOf(std::size_t count, std::size_t texels) {
  return count * std::max(texels / 4096, std::min<std::size_t>(64, texels / 32)) / texels;
}

std::vector<float> spreadValues(const Image& image, int channel) {
  std::vector<float> values;
  for (const auto [x, y] : spreadTexels(image, kValuesRead)) values.push_back(valueAt(image, x, y, channel));
  return values;
}

/// Grows the middle half of sorted, distinct values until a marker lies on each side, or nothing does. A high value
/// needs the wider gap, since it is more often a real peak.
std::span<const float> betweenGaps(std::span<const float> distinct) {
  constexpr float kLeastMarker = 99;
  constexpr double kGapAbove = 4;
  // So few values have no range to measure a gap by, and only the usual markers count.
  if (distinct.size() < 4) {
    while (distinct.size() > 1 && distinct.front() <= -9999) distinct = distinct.subspan(1);
    while (distinct.size() > 1 && distinct.back() > 65535) distinct = distinct.first(distinct.size() - 1);
    return distinct;
  }
  std::size_t first = distinct.size() / 4;
  std::size_t last = distinct.size() - 1 - first;
  const auto joins = [&](double next, double end) {
    const double range = static_cast<double>(distinct[last]) - distinct[first];
    return std::abs(next) < kLeastMarker || std::abs(next - end) <= (next < 0 ? 1 : kGapAbove) * range;
  };
  while (true) {
    if (first > 0 && joins(distinct[first - 1], distinct[first])) {
      --first;
    } else if (last + 1 < distinct.size() && joins(distinct[last + 1], distinct[last])) {
      ++last;
    } else {
      return distinct.subspan(first, last + 1 - first);
    }
  }
}

/// Values from all over a channel, less those that stand for no data.
class Values {
 public:
  Values(const Image& image, int channel, MapRole role)
      : texels_(texelsOf(image)),
        data_(noDataOf(image, channel, role).value_or(NoData{}).data),
        ordinary_(spreadValues(image, channel)) {
    std::erase_if(ordinary_, [&](float value) { return !data_.holds(value); });
    const std::size_t count = ordinary_.size();
    markerFrom_ = findMarkers();
    std::erase_if(ordinary_, [&](float value) { return std::abs(value) >= markerFrom_; });
    manyMarkers_ = count - ordinary_.size() > std::max({count / 128, tail(count), std::size_t{1}});
    if (ordinary_.empty()) ordinary_.push_back(0);
    std::sort(ordinary_.begin(), ordinary_.end());
  }

  /// Without the rarest at either end.
  std::span<const float> bulk() const {
    const std::size_t skipped = tail(ordinary_.size());
    return std::span(ordinary_).subspan(skipped, ordinary_.size() - 2 * skipped);
  }
  std::span<const float> ordinary() const { return ordinary_; }
  ValueRange data() const { return data_; }
  /// There are too many huge values to store one by one, and they are not NoData's.
  bool hasManyMarkers() const { return manyMarkers_; }

  ValueRange belowMarkers() const {
    const float limit = std::nextafter(markerFrom_, 0.0F);
    return {std::max(-limit, data_.lowest), std::min(limit, data_.highest)};
  }

  /// What would stretch the bulk's range by more than half, on the curve, lies outside.
  ValueRange fences(float knee) const {
    const double lowest = decoder::onCurve<double>(bulk().front(), knee);
    const double highest = decoder::onCurve<double>(bulk().back(), knee);
    const double margin = (highest - lowest) / 2;
    return {std::max(belowMarkers().lowest, std::min(bulk().front(), uncurved(lowest - margin, knee))),
            std::min(belowMarkers().highest, std::max(bulk().back(), uncurved(highest + margin, knee)))};
  }

 private:
  std::size_t tail(std::size_t count) const { return tailOf(count, texels_); }

  /// Renderers write a huge number for "nothing here". Returns the least magnitude of such a marker.
  float findMarkers() const {
    constexpr float kLeastMarker = 9999;
    constexpr float kGap = 1000;
    float below = 0;
    std::vector<float> large;
    for (const float value : ordinary_) {
      std::abs(value) < kLeastMarker ? static_cast<void>(below = std::max(below, std::abs(value)))
                                     : large.push_back(std::abs(value));
    }
    std::sort(large.begin(), large.end());
    for (const float magnitude : large) {
      if (below > 0 && magnitude / kGap >= below) return std::min(kGap * below, kLargestOrdinary);
      below = magnitude;
    }
    return kLargestOrdinary;
  }

  std::size_t texels_;
  ValueRange data_;
  std::vector<float> ordinary_;
  float markerFrom_ = 0;
  bool manyMarkers_ = false;
};

/// Light is judged by ratios, so float colour is learnt on a logarithmic curve, which turns linear well below its
/// typical value. Float data stays linear, unless its larger values would take all of the precision.
float kneeOf(std::span<const Values> channels, MapRole role, float largestOfAll) {
  if (role == MapRole::Normal) return 0;
  double logSum = 0;
  double count = 0;
  float largest = 0;
  bool markers = false;
  for (const Values& channel : channels) {
    markers = markers || channel.hasManyMarkers();
    const std::span<const float> bulk = channel.bulk();
    // A lamp on black may be all that there is.
    const std::span<const float> values = bulk.front() == 0 && bulk.back() == 0 ? channel.ordinary() : bulk;
    largest = std::max({largest, -values.front(), values.back()});
    for (const float value : values) {
      if (value == 0) continue;
      logSum += std::log(std::abs(value));
      ++count;
    }
  }
  if (count == 0) return 0;
  const auto typical = static_cast<float>(std::exp(logSum / count));
  if (role == MapRole::Data && !markers && largest < 100 * typical) return 0;
  // The last bounds keep the curve's inverse finite in floats.
  return std::max({typical / 4, largest * 1e-7F, markers ? largestOfAll * 1e-37F : 0, 1e-30F});
}

}  // namespace

std::optional<NoData> noDataOf(const Image& image, int channel, MapRole role) {
  if (image.type() != SampleType::Float32 || role != MapRole::Data) return {};
  std::vector<float> values = spreadValues(image, channel);
  std::sort(values.begin(), values.end());
  std::vector<float> distinct;
  std::unique_copy(values.begin(), values.end(), std::back_inserter(distinct));
  const std::span<const float> data = betweenGaps(distinct);
  const std::size_t below = std::lower_bound(values.begin(), values.end(), data.front()) - values.begin();
  const std::size_t above = values.end() - std::upper_bound(values.begin(), values.end(), data.back());
  // A patch serves the equal markers of a tile, so they cost at most 2 bits per texel. So do one in 64 that all differ.
  if (std::max(below, above) <= std::max<std::size_t>(tailOf(values.size(), texelsOf(image)), 1) ||
      distinct.size() - data.size() > 2 + values.size() / 64) {
    return {};
  }
  NoData result{.below = values[below / 2], .above = values[values.size() - 1 - above / 2]};
  if (below > 0) result.data.lowest = std::midpoint(values[below - 1], data.front());
  if (above > 0) result.data.highest = std::midpoint(values[values.size() - above], data.back());
  return result;
}

std::vector<ChannelScale> scalesOf(const Image& image, MapRole role) {
  std::vector<ChannelScale> scales(image.channels());
  if (image.type() != SampleType::Float32) return scales;
  const int colors = colorChannels(image.channels());
  std::vector<Values> channels;
  channels.reserve(scales.size());
  for (int c = 0; c < image.channels(); ++c) channels.emplace_back(image, c, role);
  float largest = 0;
  for (const ValueRange range : rangesOf(image)) largest = std::max({largest, -range.lowest, range.highest});
  const float knee = kneeOf(std::span(channels).first(colors), role, largest);

  double colorPeak = 0;
  for (int c = 0; c < image.channels(); ++c) {
    ChannelScale& scale = scales[c];
    scale.knee = c < colors ? knee : 0;
    // A few bumps on a flat normal map, or holes in a solid alpha, are what the map is for.
    const bool bounded = role == MapRole::Normal || c >= colors;
    const bool holdsUnits = channels[c].ordinary().front() >= -1.01F && channels[c].ordinary().back() <= 1.01F;
    scale.fences = bounded && holdsUnits ? ValueRange{-2, 2} : channels[c].fences(scale.knee);
    const ValueRange ordinary = rangeWithin(image, c, scale.fences);
    scale.peak = std::max(0.0, decoder::onCurve<double>(ordinary.highest, scale.knee) -
                                   decoder::onCurve<double>(ordinary.lowest, scale.knee));
    if (c < colors) colorPeak = std::max(colorPeak, scale.peak);
    if (channels[c].hasManyMarkers()) scale.fences = channels[c].data();
  }
  for (int c = 0; c < image.channels(); ++c) {
    const double peak = c < colors ? colorPeak : scales[c].peak;
    scales[c].peak = peak > 0 ? std::max(peak, 1e-30) : 1;
  }
  return scales;
}

std::vector<ValueRange> rangesOf(const Image& image) {
  const std::size_t channels = image.channels();
  const std::size_t count = texelsOf(image) * channels;
  std::vector<ValueRange> ranges(channels, {INFINITY, -INFINITY});
  visitSamples(image, [&]<typename Sample>(const Sample* samples) {
    // A whole number of texels and of vectors.
    constexpr std::size_t kLanes = 96;
    std::array<Sample, kLanes> lowest{};
    for (std::size_t lane = 0; lane < kLanes; ++lane) lowest[lane] = samples[lane % channels];
    std::array<Sample, kLanes> highest = lowest;
    for (std::size_t first = 0; first < count; first += kLanes) {
      for (std::size_t lane = 0, end = std::min(kLanes, count - first); lane < end; ++lane) {
        const Sample sample = samples[first + lane];
        lowest[lane] = sample < lowest[lane] ? sample : lowest[lane];
        highest[lane] = sample > highest[lane] ? sample : highest[lane];
      }
    }
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      ValueRange& range = ranges[lane % channels];
      range = {std::min(range.lowest, lowest[lane] / topOf(image.type())),
               std::max(range.highest, highest[lane] / topOf(image.type()))};
    }
  });
  return ranges;
}

ValueRange rangeWithin(const Image& image, int channel, ValueRange fences) {
  ValueRange range{INFINITY, -INFINITY};
  const auto* samples = reinterpret_cast<const float*>(image.bytes().data());
  const std::size_t stride = image.channels();
  for (std::size_t i = channel, count = texelsOf(image) * stride; i < count; i += stride) {
    if (!fences.holds(samples[i])) continue;
    range = {std::min(range.lowest, samples[i]), std::max(range.highest, samples[i])};
  }
  return range.lowest <= range.highest ? range : ValueRange{0, 0};
}

}  // namespace minidxnn
