#include "texture/filtered/targets.hpp"

#include <algorithm>
#include <cmath>

#include "support/require.hpp"
#include "support/rounding.hpp"
#include "texture/filtered/plan.hpp"
#include "texture/texture_data.hpp"

namespace minidxnn::filtered {
namespace {

/// The range of the output that counts most. The learning rates suit it.
constexpr double kWidestRange = 4;

/// When an output gets the green of a texture of full resolution: see pins.hpp.
enum class Masking { None, IfThereIsRoom, Always };

Masking maskingOf(const TextureChannel& mask) {
  if (mask.knee > 0) return Masking::None;
  if (mask.meaning == Meaning::Opacity || mask.meaning == Meaning::Mask) return Masking::Always;
  return mask.lowest == 0 && mask.highest == 1 ? Masking::IfThereIsRoom : Masking::None;
}

/// One of the channels that share an output, and what is known of them all.
struct Output {
  std::size_t map = 0;
  int channel = 0;
  double weight = 0;  ///< On its squared error, on the curve.
  Masking masking = Masking::None;
  double lowest = 0;  ///< On the curve.
  double range = 0;
};

void requireNoOutliers(const Material& material, std::size_t index) {
  const TextureMap& map = material.maps()[index];
  if (map.type != SampleType::Float32) return;
  for (int y = 0; y < material.height(); ++y) {
    const std::vector<float> row = material.image(index, 0).row(y);
    for (std::size_t i = 0; i < row.size(); ++i) {
      const TextureChannel& channel = map.channels[i % map.channels.size()];
      require(row[i] >= channel.lowest && row[i] <= channel.highest,
              "map \"{}\" has the outlier {} at ({}, {}), far from its other values, which lie from {} to {}; the "
              "filtered profile cannot hold one, so clamp it or use the default decoder",
              map.name, row[i], i / map.channels.size(), y, channel.lowest, channel.highest);
    }
  }
}

std::vector<Output> outputsOf(const Material& material) {
  std::vector<Output> outputs(material.outputs());
  for (std::size_t index = 0; index < material.maps().size(); ++index) {
    const std::vector<TextureChannel>& channels = material.maps()[index].channels;
    for (int c = 0; c < std::ssize(channels); ++c) {
      const TextureChannel& channel = channels[c];
      if (channel.output < 0) continue;
      Output& output = outputs[channel.output];
      output.map = index;
      output.channel = c;
      output.weight += material.weight(index, c) / (material.peak(index, c) * material.peak(index, c));
      if (material.isMask(index, c)) output.masking = std::max(output.masking, maskingOf(channel));
      const bool whole = output.masking != Masking::None;
      output.lowest = whole ? 0 : onCurve(channel.lowest, channel.knee);
      output.range = whole ? 1 : std::max(onCurve(channel.highest, channel.knee) - output.lowest, 1e-30);
    }
  }
  return outputs;
}

std::vector<std::uint16_t> codesOf(const Material& material, const Problem& problem, std::span<const Output> outputs) {
  const std::size_t stride = problem.paddedOutputs;
  const int last = material.mips() - 1;
  std::vector<std::uint16_t> codes(stride * (problem.mips[last].firstTexel + texelsOf(material.image(0, last))));
  std::vector<float> row(material.width());
  for (int mip = 0; mip <= last; ++mip) {
    const std::size_t width = material.width(mip);
    for (int y = 0; y < material.height(mip); ++y) {
      std::uint16_t* first = &codes[stride * (problem.mips[mip].firstTexel + y * width)];
      for (const Output& output : outputs) {
        readChannel(material.image(output.map, mip), y, output.channel, row.data());
        const float knee = material.maps()[output.map].channels[output.channel].knee;
        const double gain = 65535 / output.range;
        for (std::size_t x = 0; x < width; ++x) {
          const double code = (onCurve(row[x], knee) - output.lowest) * gain + 0.5;
          first[x * stride] = static_cast<std::uint16_t>(std::clamp(code, 0.0, 65535.0));
        }
        ++first;
      }
    }
  }
  return codes;
}

}  // namespace

Targets::Targets(const Material& material) : maps(material.maps()), outputs(material.outputs()) {
  require(outputs <= kMaxOutputs,
          "the maps have {} channels that vary and differ, but the filtered profile holds at most {}; split them into "
          "several textures, or use the default decoder",
          outputs, kMaxOutputs);
  for (std::size_t index = 0; index < maps.size(); ++index) {
    requireNoOutliers(material, index);
    require(
        maps[index].cutoff == 0 || (material.width() % 4 == 0 && material.height() % 4 == 0),
        "{} is a cut-out of {} x {}, but the filtered profile keeps an outline only if the sides are multiples of 4; "
        "resize it, or use the default decoder",
        maps[index].name, material.width(), material.height());
  }

  const std::vector<Output> described = outputsOf(material);
  double unit = 1e-100;
  for (const Output& output : described) unit = std::max(unit, output.range * std::sqrt(output.weight) / kWidestRange);
  for (int index = 0; index < outputs; ++index) {
    const Output& output = described[index];
    // Below this, fp16 would lose an output's weights.
    const auto range = static_cast<float>(std::max(output.range * std::sqrt(output.weight) / unit, 0.01));
    problem.outputs[index] = {-range / 2, range};
  }

  problem.maskCount = static_cast<int>(std::ranges::count(described, Masking::Always, &Output::masking));
  require(problem.maskCount <= kTextures,
          "the maps have {} masks, but the filtered profile keeps at most {} exact; split them into several textures, "
          "or use the default decoder",
          problem.maskCount, kTextures);
  for (const Masking masking : {Masking::Always, Masking::IfThereIsRoom}) {
    for (int index = 0; index < outputs && cutoffs.size() < kTextures; ++index) {
      if (described[index].masking != masking) continue;
      const float cutoff = masking == Masking::Always ? maps[described[index].map].cutoff : 0;
      problem.masks[cutoffs.size()] = index;
      cutoffs.push_back(cutoff > 0 ? cutoff : 0.5F);
    }
  }

  for (std::size_t index = 0; index < maps.size(); ++index) {
    for (std::size_t c = 0; c < maps[index].channels.size(); ++c) {
      TextureChannel& channel = maps[index].channels[c];
      lossAtZeroDecibels_ += material.weight(index, c) / (unit * unit);
      channel.offset = onCurve(channel.lowest, channel.knee);
      if (channel.output < 0) continue;
      const Output& output = described[channel.output];
      channel.offset = static_cast<float>(output.lowest + output.range / 2);
      channel.scale = static_cast<float>(output.range / problem.outputs[channel.output].range);
    }
  }

  problem.paddedOutputs = roundUp(std::max(outputs, 1), 4);
  problem.tiles[0] = problem.tiles[1] = material.edge() == Edge::Wrap;
  layOutTargets(problem, material.width(), material.height(), material.mips());
  codes = codesOf(material, problem, described);
}

double Targets::psnrOf(double loss) const { return 10 * std::log10(lossAtZeroDecibels_ / loss); }

}  // namespace minidxnn::filtered
