#include "texture/targets.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "support/require.hpp"
#include "texture/texture_data.hpp"

namespace minidxnn {
namespace {

constexpr float kTopTargetCode = 65535;

struct Moments {
  double mean = 0;
  double variance = 0;
};

/// Of a channel on its curve. They only set the outputs' scale, so a few hundred rows tell enough.
Moments momentsOf(const Image& image, std::size_t channel, const TextureChannel& range) {
  const auto curved = [&](float value) { return onCurve(std::clamp(value, range.lowest, range.highest), range.knee); };
  double sum = 0;
  double squares = 0;
  double count = 0;
  const double origin = curved(image.row(0)[channel]);
  for (int y = 0; y < image.height(); y += image.height() / 256 | 1) {
    const std::vector<float> row = image.row(y);
    for (std::size_t i = channel; i < row.size(); i += image.channels(), ++count) {
      const double value = curved(row[i]) - origin;
      sum += value;
      squares += value * value;
    }
  }
  return {origin + sum / count, std::max(0.0, squares / count - sum * sum / (count * count))};
}

float targetOf(const TextureChannel& channel, float value) {
  return (onCurve(std::clamp(value, channel.lowest, channel.highest), channel.knee) - channel.offset) / channel.scale;
}

}  // namespace

Targets::Targets(std::span<const SourceMap> sources, const CompressOptions& options)
    : material_(sources, options),
      shape_{material_.width(), material_.height(), material_.mips(), {}, material_.edge()},
      maps_(material_.maps()) {
  double summedVariance = 0;
  for (std::size_t index = 0; index < sources.size(); ++index) summedVariance += addOutputs(index);
  if (!outputs_.empty()) scaleOutputs(summedVariance);
}

/// Gives a map's channels their offsets. Returns the summed variance of its outputs, in peaks.
double Targets::addOutputs(std::size_t index) {
  TextureMap& map = maps_[index];
  double variance = 0;
  for (std::size_t c = 0; c < map.channels.size(); ++c) {
    TextureChannel& channel = map.channels[c];
    if (channel.output < 0) {
      channel.offset = onCurve(channel.lowest, channel.knee);
    } else if (channel.output < outputs()) {
      channel.offset = map.channels[outputs_[channel.output].channel].offset;
      lossWeights_[channel.output] += material_.weight(index, c);
    } else {
      const Moments moments = momentsOf(material_.image(index, 0), c, channel);
      channel.offset = static_cast<float>(moments.mean);
      variance += moments.variance / std::pow(peakOf(map, c), 2);
      outputs_.push_back({index, c});
      lossWeights_.push_back(material_.weight(index, c));
    }
  }
  return variance;
}

void Targets::scaleOutputs(double summedVariance) {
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

double Targets::psnrOf(double loss) const { return -10 * std::log10(loss * squaredErrorPerLoss_); }

std::vector<float> Targets::targets(int mip, int y) const {
  const std::size_t width = material_.image(0, mip).width();
  std::vector<float> result(width * outputs_.size());
  std::vector<float> row;
  for (std::size_t index = 0; index < outputs_.size(); ++index) {
    const Output output = outputs_[index];
    if (index == 0 || output.map != outputs_[index - 1].map) row = material_.image(output.map, mip).row(y);
    const TextureChannel channel = maps_[output.map].channels[output.channel];
    const std::size_t stride = maps_[output.map].channels.size();
    for (std::size_t x = 0; x < width; ++x) {
      result[x * outputs_.size() + index] = targetOf(channel, row[x * stride + output.channel]);
    }
  }
  return result;
}

TexelData Targets::emptyTexels(int width, int height, int mips) const {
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

TexelData Targets::texels() const {
  TexelData result = emptyTexels(shape_.width, shape_.height, shape_.mips);
  for (int mip = 0; mip < shape_.mips; ++mip) {
    for (int y = 0; y < material_.image(0, mip).height(); ++y) appendTargets(targets(mip, y), result);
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
