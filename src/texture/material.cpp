#include "texture/material.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "support/require.hpp"
#include "texture/texture_data.hpp"

namespace minidxnn {
namespace {

constexpr float kTopTargetCode = 65535;
/// Keeps sums and differences of values, and the scales made from them, finite.
constexpr float kLargestValue = 1e30F;

void requireUsable(const SourceMap& map, const SourceMap& first) {
  const Image& image = map.image;
  require(image.width() == first.image.width() && image.height() == first.image.height(),
          "map \"{}\" is {} x {}, but \"{}\" is {} x {}; resample one", map.name, image.width(), image.height(),
          first.name, first.image.width(), first.image.height());
  requireRange(fmt::format("the weight of map \"{}\"", map.name), map.weight, 0.001F, 1000);
  require(map.role != MapRole::Normal || image.channels() >= 3, "map \"{}\" is grey, so it cannot hold normals",
          map.name);
  for (int y = 0; y < image.height() && image.type() == SampleType::Float32; ++y) {
    for (const float value : image.row(y)) {
      require(std::abs(value) <= kLargestValue, "map \"{}\" holds {} in row {}, but values must lie within +-{}",
              map.name, value, y, kLargestValue);
    }
  }
}

/// Light is judged by ratios, so float colour is learnt on a logarithmic curve, which turns linear well below its
/// typical value. Float data stays linear, unless a few huge values would take all of the precision.
float kneeOf(const Image& image, MapRole role) {
  if (image.type() != SampleType::Float32 || role == MapRole::Normal) return 0;
  double logSum = 0;
  double count = 0;
  float largest = 0;
  for (int y = 0; y < image.height(); ++y) {
    const std::vector<float> row = image.row(y);
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (row[i] == 0 || static_cast<int>(i % image.channels()) >= colorChannels(image.channels())) continue;
      largest = std::max(largest, std::abs(row[i]));
      logSum += std::log(std::abs(row[i]));
      ++count;
    }
  }
  if (count == 0) return 0;
  const auto typical = static_cast<float>(std::exp(logSum / count));
  if (role == MapRole::Data && largest < 100 * typical) return 0;
  return std::max({typical / 4, largest * 1e-7F, 1e-30F});
}

/// Finds the channels' ranges over every mip, and for each the first channel that equals it everywhere.
std::vector<std::size_t> measureChannels(const MipChain& chain, int mips, std::vector<TextureChannel>& channels) {
  const std::size_t count = channels.size();
  std::vector<bool> differ(count * count);
  for (TextureChannel& channel : channels) channel = {.lowest = INFINITY, .highest = -INFINITY};
  for (int mip = 0; mip < mips; ++mip) {
    for (int y = 0; y < chain[mip].height(); ++y) {
      const std::vector<float> row = chain[mip].row(y);
      for (std::size_t c = 0; c < count; ++c) {
        float lowest = channels[c].lowest;
        float highest = channels[c].highest;
        for (std::size_t i = c; i < row.size(); i += count) {
          lowest = std::min(lowest, row[i]);
          highest = std::max(highest, row[i]);
        }
        channels[c] = {.lowest = lowest, .highest = highest};
        for (std::size_t other = 0; other < c; ++other) {
          for (std::size_t i = 0; i < row.size() && !differ[c * count + other]; i += count) {
            differ[c * count + other] = row[i + c] != row[i + other];
          }
        }
      }
    }
  }
  std::vector<std::size_t> firstEqual(count);
  for (std::size_t c = 0; c < count; ++c) {
    while (differ[c * count + firstEqual[c]]) ++firstEqual[c];
    if (static_cast<int>(c) >= colorChannels(static_cast<int>(count))) firstEqual[c] = c;  // Alpha has no curve.
  }
  return firstEqual;
}

struct Moments {
  double mean = 0;
  double variance = 0;
};

/// Of a channel on its curve. They only set the outputs' scale, so a few hundred rows tell enough.
Moments momentsOf(const Image& image, std::size_t channel, float knee) {
  double sum = 0;
  double squares = 0;
  double count = 0;
  const double origin = onCurve(image.row(0)[channel], knee);
  for (int y = 0; y < image.height(); y += image.height() / 256 | 1) {
    const std::vector<float> row = image.row(y);
    for (std::size_t i = channel; i < row.size(); i += image.channels(), ++count) {
      const double value = onCurve(row[i], knee) - origin;
      sum += value;
      squares += value * value;
    }
  }
  return {origin + sum / count, std::max(0.0, squares / count - sum * sum / (count * count))};
}

double rangeOnCurve(const TextureChannel& channel) {
  return static_cast<double>(onCurve(channel.highest, channel.knee)) - onCurve(channel.lowest, channel.knee);
}

float targetOf(const TextureChannel& channel, float value) {
  return (onCurve(value, channel.knee) - channel.offset) / channel.scale;
}

}  // namespace

double peakOf(const TextureMap& map, std::size_t channel) {
  if (map.type != SampleType::Float32) return 1;
  const std::size_t colors = colorChannels(static_cast<int>(map.channels.size()));
  double peak = rangeOnCurve(map.channels[channel]);
  for (std::size_t other = 0; other < colors && channel < colors; ++other) {
    peak = std::max(peak, rangeOnCurve(map.channels[other]));
  }
  return peak > 0 ? std::max(peak, 1e-30) : 1;
}

Material::Material(std::span<const SourceMap> sources, bool withMips, Edge edge) {
  for (const SourceMap& source : sources) {
    maps_.push_back({source.name, source.role.value_or(MapRole::Color), source.image.type(),
                     std::vector<TextureChannel>(source.image.channels())});
  }
  requireValidMaps(maps_);
  for (const SourceMap& source : sources) requireUsable(source, sources.front());

  const Image& first = sources.front().image;
  shape_ = {first.width(), first.height(), withMips ? fullMipCount(first.width(), first.height()) : 1, {}, edge};
  double summedVariance = 0;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    chains_.emplace_back(sources[index].image, maps_[index].role, shape_.mips);
    summedVariance += addOutputs(index, sources[index].weight);
  }
  if (!outputs_.empty()) scaleOutputs(summedVariance);
}

/// Describes a map's channels, all but their scale. Returns the summed variance of its outputs, in peaks.
double Material::addOutputs(std::size_t index, float weight) {
  TextureMap& map = maps_[index];
  const Image& image = chains_[index][0];
  const std::vector<std::size_t> firstEqual = measureChannels(chains_[index], shape_.mips, map.channels);
  const float knee = kneeOf(image, map.role);
  for (int c = 0; c < colorChannels(image.channels()); ++c) map.channels[c].knee = knee;

  double variance = 0;
  for (std::size_t c = 0; c < map.channels.size(); ++c) {
    TextureChannel& channel = map.channels[c];
    if (channel.lowest == channel.highest) {
      channel.offset = onCurve(channel.lowest, channel.knee);
    } else if (firstEqual[c] != c) {
      channel = map.channels[firstEqual[c]];
      lossWeights_[channel.output] += weight;
    } else {
      const Moments moments = momentsOf(image, c, channel.knee);
      channel.output = outputs();
      channel.offset = static_cast<float>(moments.mean);
      variance += moments.variance / std::pow(peakOf(map, c), 2);
      outputs_.push_back({index, c});
      lossWeights_.push_back(weight);
    }
  }
  return variance;
}

void Material::scaleOutputs(double summedVariance) {
  // The floor keeps the targets of a nearly flat image, with a few texels that stand out, within reach.
  const double deviation = std::max(std::sqrt(summedVariance / outputs()), 0.02);
  double learntChannels = 0;
  double allChannels = 0;
  for (TextureMap& map : maps_) {
    for (std::size_t c = 0; c < map.channels.size(); ++c, ++allChannels) {
      if (map.channels[c].output < 0) continue;
      map.channels[c].scale = static_cast<float>(deviation * peakOf(map, c));
      ++learntChannels;
    }
  }
  const float meanWeight = std::accumulate(lossWeights_.begin(), lossWeights_.end(), 0.0F) / outputs();
  for (float& weight : lossWeights_) weight /= meanWeight;
  squaredErrorPerLoss_ = deviation * deviation * learntChannels / allChannels;
}

double Material::psnrOf(double loss) const { return -10 * std::log10(loss * squaredErrorPerLoss_); }

std::vector<float> Material::targets(int mip, int y) const {
  const std::size_t width = chains_.front()[mip].width();
  std::vector<float> result(width * outputs_.size());
  std::vector<float> row;
  for (std::size_t index = 0; index < outputs_.size(); ++index) {
    const Output output = outputs_[index];
    if (index == 0 || output.map != outputs_[index - 1].map) row = chains_[output.map][mip].row(y);
    const TextureChannel channel = maps_[output.map].channels[output.channel];
    const std::size_t stride = maps_[output.map].channels.size();
    for (std::size_t x = 0; x < width; ++x) {
      result[x * outputs_.size() + index] = targetOf(channel, row[x * stride + output.channel]);
    }
  }
  return result;
}

TexelData Material::emptyTexels(int width, int height, int mips) const {
  TexelData texels{.width = width, .height = height, .mips = mips, .channels = outputs()};
  texels.codes.reserve(texelCount(width, height, mips) * outputs());
  for (const Output& output : outputs_) {
    const TextureChannel& channel = maps_[output.map].channels[output.channel];
    texels.offset.push_back(targetOf(channel, channel.lowest));
    const float range = targetOf(channel, channel.highest) - texels.offset.back();
    texels.scale.push_back(std::max(range / kTopTargetCode, std::numeric_limits<float>::min()));
  }
  return texels;
}

TexelData Material::texels() const {
  TexelData result = emptyTexels(shape_.width, shape_.height, shape_.mips);
  for (int mip = 0; mip < shape_.mips; ++mip) {
    for (int y = 0; y < chains_.front()[mip].height(); ++y) appendTargets(targets(mip, y), result);
  }
  return result;
}

void appendTargets(std::span<const float> targets, TexelData& texels) {
  const std::size_t first = texels.codes.size();
  const std::size_t channels = texels.channels;
  texels.codes.resize(first + targets.size());
  for (std::size_t c = 0; c < channels; ++c) {
    const float offset = texels.offset[c];
    const float codesPerUnit = 1 / texels.scale[c];
    for (std::size_t i = c; i < targets.size(); i += channels) {
      texels.codes[first + i] =
          static_cast<std::uint16_t>(std::min((targets[i] - offset) * codesPerUnit + 0.5F, kTopTargetCode));
    }
  }
}

}  // namespace minidxnn
