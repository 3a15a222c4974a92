#include "texture/filtering.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "minidxnn/compress.hpp"
#include "model/formulas.hpp"

namespace minidxnn {
namespace {

float srgbToLinear(float value) {
  return value <= 0.04045F ? value / 12.92F : std::pow((value + 0.055F) / 1.055F, 2.4F);
}

float linearToSrgb(float value) {
  return value <= 0.0031308F ? value * 12.92F : 1.055F * std::pow(value, 1 / 2.4F) - 0.055F;
}

/// Converts an image's rows to and from values that may be averaged.
class FilterSpace {
 public:
  FilterSpace(const Image& image, MapRole role)
      : channels_(image.channels()),
        normals_(role == MapRole::Normal && channels_ >= 3),
        lowest_(image.row(0)),
        highest_(lowest_) {
    lowest_.resize(channels_);
    highest_.resize(channels_);
    for (int y = 0; y < image.height(); ++y) {
      const std::vector<float> row = image.row(y);
      for (std::size_t texel = 0; texel < row.size(); texel += channels_) {
        for (int channel = 0; channel < channels_; ++channel) {
          lowest_[channel] = std::min(lowest_[channel], row[texel + channel]);
          highest_[channel] = std::max(highest_[channel], row[texel + channel]);
        }
      }
    }
    // Float normals are stored either as they are, or mapped to [0, 1] as integer ones are.
    if (normals_ && std::min({lowest_[0], lowest_[1], lowest_[2]}) < -0.01F) normalCentre_ = 0;
    if (role == MapRole::Color && image.type() != SampleType::Float32) {
      const int top = image.type() == SampleType::Uint8 ? 255 : 65535;
      for (int sample = 0; sample <= top; ++sample)
        linearLight_.push_back(srgbToLinear(static_cast<float>(sample) / top));
    }
  }

  std::vector<float> enter(std::vector<float> row) const {
    if (linearLight_.empty()) return row;
    const auto top = static_cast<float>(linearLight_.size() - 1);
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): no value is negative.
    forEachColor(row, [&](float& value) { value = linearLight_[static_cast<int>(value * top + 0.5F)]; });
    return row;
  }

  std::vector<float> leave(std::vector<float> row) const {
    if (!linearLight_.empty()) forEachColor(row, [](float& value) { value = linearToSrgb(value); });
    for (std::size_t texel = 0; texel < row.size(); texel += channels_) {
      if (normals_) renormalize(&row[texel]);
      for (int channel = 0; channel < channels_; ++channel) {
        if (lowest_[channel] == highest_[channel]) row[texel + channel] = lowest_[channel];  // Exactly.
      }
    }
    return row;
  }

 private:
  template <typename Visit>
  void forEachColor(std::vector<float>& row, const Visit& visit) const {
    for (std::size_t texel = 0; texel < row.size(); texel += channels_) {
      for (int channel = 0; channel < colorChannels(channels_); ++channel) visit(row[texel + channel]);
    }
  }

  /// Normals that cancel out have no direction, and are left alone.
  void renormalize(float* rgb) const {
    const float radius = 1 - normalCentre_;
    const float length = std::hypot(rgb[0] - normalCentre_, rgb[1] - normalCentre_, rgb[2] - normalCentre_);
    if (length < 0.01F * radius) return;
    for (int axis = 0; axis < 3; ++axis) rgb[axis] = normalCentre_ + (rgb[axis] - normalCentre_) * (radius / length);
  }

  int channels_;
  bool normals_;
  std::vector<float> lowest_;
  std::vector<float> highest_;
  float normalCentre_ = 0.5F;
  std::vector<float> linearLight_;  // For each sample of an sRGB image.
};

struct FilterTap {
  int source;
  float weight;
};

/// What texel `index` of `to` takes from the `from` along one axis: the area that it covers, or when enlarging its two
/// nearest, blended.
std::vector<FilterTap> filterTaps(int index, int from, int to, Edge edge) {
  const double ratio = static_cast<double>(from) / to;
  std::vector<FilterTap> taps;
  if (to > from) {
    const double centre = (index + 0.5) * ratio - 0.5;
    const auto first = static_cast<int>(std::floor(centre));
    for (const int source : {first, first + 1}) {
      taps.push_back(
          {formulas::latentCell(source, from, edge == Edge::Wrap), static_cast<float>(1 - std::abs(centre - source))});
    }
    return taps;
  }
  const double start = index * ratio;
  const double end = std::min<double>((index + 1) * ratio, from);
  for (auto source = static_cast<int>(start); source < end; ++source) {
    const double covered = std::min<double>(end, source + 1) - std::max<double>(start, source);
    taps.push_back({source, static_cast<float>(covered / ratio)});
  }
  return taps;
}

using RowSource = std::function<std::vector<float>(int y)>;

/// The rows of an image of the size of `to`, filtered from those of one of the size of `from`.
RowSource filteredRows(RowSource rowOf, const Image& from, const Image& to, Edge edge) {
  std::vector<std::vector<FilterTap>> columns(to.width());
  for (int x = 0; x < to.width(); ++x) columns[x] = filterTaps(x, from.width(), to.width(), edge);
  return [rowOf = std::move(rowOf), columns = std::move(columns), edge, channels = from.channels(),
          fromHeight = from.height(), toHeight = to.height()](int y) {
    std::vector<float> blended;
    for (const FilterTap& tap : filterTaps(y, fromHeight, toHeight, edge)) {
      const std::vector<float> row = rowOf(tap.source);
      blended.resize(row.size());
      for (std::size_t i = 0; i < row.size(); ++i) blended[i] += tap.weight * row[i];
    }
    std::vector<float> result(columns.size() * channels);
    for (std::size_t x = 0; x < columns.size(); ++x) {
      for (const FilterTap& tap : columns[x]) {
        for (int c = 0; c < channels; ++c) result[x * channels + c] += tap.weight * blended[tap.source * channels + c];
      }
    }
    return result;
  };
}

}  // namespace

MipChain::MipChain(const Image& image, MapRole role, int mips) : first_(&image) {
  if (mips == 1) return;
  const FilterSpace space(image, role);
  std::vector<std::vector<float>> above;  // The rows of the mip before, in filter space.
  for (int mip = 1; mip < mips; ++mip) {
    Image result(formulas::mipSize(image.width(), mip), formulas::mipSize(image.height(), mip), image.channels(),
                 image.type());
    const auto rowAbove = [&](int y) { return mip == 1 ? space.enter(image.row(y)) : above[y]; };
    const RowSource filtered = filteredRows(rowAbove, (*this)[mip - 1], result, Edge::Clamp);
    std::vector<std::vector<float>> rows(result.height());
    for (int y = 0; y < result.height(); ++y) {
      rows[y] = filtered(y);
      result.setRow(y, space.leave(rows[y]));
    }
    above = std::move(rows);
    rest_.push_back(std::move(result));
  }
}

Image resample(const SourceMap& map, int width, int height, Edge edge) {
  const Image& image = map.image;
  if (width == image.width() && height == image.height()) return image;
  Image result(width, height, image.channels(), image.type());
  const FilterSpace space(image, map.role.value_or(MapRole::Color));
  const RowSource filtered = filteredRows([&](int y) { return space.enter(image.row(y)); }, image, result, edge);
  for (int y = 0; y < height; ++y) result.setRow(y, space.leave(filtered(y)));
  return result;
}

}  // namespace minidxnn
