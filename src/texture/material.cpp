#include "texture/material.hpp"

#include <bit>
#include <cmath>

#include "support/require.hpp"
#include "texture/content.hpp"
#include "texture/filter_space.hpp"
#include "texture/ranges.hpp"
#include "texture/texture_data.hpp"

namespace minidxnn {
namespace {

void requireFinite(const Image& image, const std::string& name) {
  if (image.type() != SampleType::Float32) return;
  const std::span samples(reinterpret_cast<const float*>(image.bytes().data()), texelsOf(image) * image.channels());
  const auto bad = std::find_if(samples.begin(), samples.end(), [](float value) { return !std::isfinite(value); });
  if (bad == samples.end()) return;
  throw ArgumentError(fmt::format("map \"{}\" holds {} in row {}, but its values must be finite", name, *bad,
                                  (bad - samples.begin()) / image.channels() / image.width()));
}

void requireUsable(const SourceMap& map) {
  requireRange(fmt::format("the weight of map \"{}\"", map.name), map.weight, 0.001F, 1000);
  require(map.channelWeights.empty() || std::ssize(map.channelWeights) == map.image.channels(),
          "map \"{}\" has {} channels, but {} weights; give one for each", map.name, map.image.channels(),
          map.channelWeights.size());
  for (const float weight : map.channelWeights) {
    requireRange(fmt::format("the weight of a channel of map \"{}\"", map.name), weight, 0.001F, 1000);
  }
  if (map.psnr) requireRange(fmt::format("the PSNR of map \"{}\"", map.name), *map.psnr, 1, 200);
  requireFinite(map.image, map.name);
  for (const Image& mip : map.mips) requireFinite(mip, map.name);
}

/// Over every mip. Where mip 0 has outliers, they reach into the others with every value in between, so there its
/// ordinary samples alone set the range.
void measureRanges(const MipChain& chain, std::span<const ChannelScale> scales, std::vector<TextureChannel>& channels) {
  const std::vector<ValueRange> first = rangesOf(chain[0]);
  std::vector<ValueRange> all = first;
  for (int mip = 1; mip < chain.mips(); ++mip) {
    const std::vector<ValueRange> ranges = rangesOf(chain[mip]);
    for (std::size_t c = 0; c < all.size(); ++c) {
      all[c] = {std::min(all[c].lowest, ranges[c].lowest), std::max(all[c].highest, ranges[c].highest)};
    }
  }
  for (std::size_t c = 0; c < channels.size(); ++c) {
    const ValueRange fences = scales[c].fences;
    if (first[c].lowest < fences.lowest || first[c].highest > fences.highest) {
      all[c] = rangeWithin(chain[0], static_cast<int>(c), fences);
    }
    channels[c].knee = scales[c].knee;
    channels[c].lowest = all[c].lowest;
    channels[c].highest = all[c].highest;
  }
}

/// The first channel that equals this one in every mip, and is stored as it is.
int firstEqual(const MipChain& chain, const TextureMap& map, int channel) {
  // Alpha has neither the curve nor the peak of float colour.
  if (map.type == SampleType::Float32 && channel >= colorChannels(chain[0].channels())) return channel;
  for (int other = 0; other < channel; ++other) {
    bool equal = true;
    for (int mip = 0; mip < chain.mips() && equal; ++mip) equal = channelsAreEqual(chain[mip], other, channel);
    if (equal) return other;
  }
  return channel;
}

std::vector<bool> masksOf(const Image& image, const TextureMap& map) {
  std::vector<bool> masks(map.channels.size());
  const Content content(image);
  for (int c = 0; c < image.channels(); ++c) {
    const TextureChannel& channel = map.channels[c];
    const Meaning meaning = channel.meaning;
    const bool isAlpha = c >= colorChannels(image.channels());
    if (channel.output < 0 || (channel.lowest != 0 && channel.highest != 1) || channel.lowest < 0 ||
        channel.highest > 1 || (meaning >= Meaning::NormalX && meaning <= Meaning::NormalZ) ||
        (map.role == MapRole::Color && !isAlpha)) {
      continue;
    }
    bool mask = isAlpha || meaning == Meaning::Opacity || meaning == Meaning::Mask || meaning == Meaning::Metalness;
    if (!mask) {
      const AlphaShape shape = content.alphaShape(c);
      mask =
          shape.clear + shape.solid > 0.75 && (meaning == Meaning::Data || std::min(shape.clear, shape.solid) > 0.01);
    }
    for (int other = 0; other < image.channels() && mask; ++other) {
      if (map.channels[other].output == channel.output) masks[other] = true;
    }
  }
  return masks;
}

}  // namespace

Material::Material(std::span<const SourceMap> sources, const CompressOptions& options, int threads) {
  Extent extent;
  for (const SourceMap& source : sources) {
    maps_.push_back(
        {source.name, MapRole::Data, source.image.type(), std::vector<TextureChannel>(source.image.channels())});
    extent = {std::max(extent.width, source.image.width()), std::max(extent.height, source.image.height())};
  }
  requireValidMaps(maps_);
  for (const SourceMap& source : sources) requireUsable(source);
  mips_ = options.mips ? static_cast<int>(std::bit_width<unsigned>(std::max(extent.width, extent.height))) : 1;
  edge_ = options.edge ? *options.edge : guessEdge(sources);

  std::vector<MapView> views;
  for (Interpretation& meaning : interpret(sources)) {
    const SourceMap& source = sources[views.size()];
    views.push_back({source.name, &source.image, source.mips, std::move(meaning)});
  }
  chains_.reserve(sources.size());
  for (std::size_t index = 0; index < sources.size(); ++index) {
    chains_.emplace_back(views, index, extent, mips_, threads).enlargeTo(extent, threads);
    describe(index, sources[index], views[index].meaning);
    const Veil veil = veilOf(views, index);
    const bool inAlpha = veil.channel == colorChannels(sources[index].image.channels());
    maps_[index].premultiplied = inAlpha && isPremultiplied(views[index], veil);
    traits_.back().psnrFloor = sources[index].psnr ? sources[index].psnr : options.psnr;
  }
}

void Material::describe(std::size_t index, const SourceMap& source, const Interpretation& meaning) {
  TextureMap& map = maps_[index];
  const MipChain& chain = chains_[index];
  map.role = meaning.role;
  map.normals = meaning.normals;
  map.cutoff = meaning.cutoff;
  if (extentOf(source.image) != extentOf(chain[0])) {
    map.width = source.image.width();
    map.height = source.image.height();
  }

  const std::vector<ChannelScale> scales = scalesOf(source.image, map.role);
  measureRanges(chain, scales, map.channels);
  Traits& traits = traits_.emplace_back();
  for (int c = 0; c < source.image.channels(); ++c) {
    TextureChannel& channel = map.channels[c];
    channel.meaning = meaning.meanings[c];
    traits.weights.push_back(source.weight * (source.channelWeights.empty() ? 1 : source.channelWeights[c]));
    traits.peaks.push_back(scales[c].peak);
    if (channel.lowest == channel.highest) continue;
    require(channel.knee > 0 || std::max(-channel.lowest, channel.highest) <= kLargestOrdinary,
            "map \"{}\" has many values beyond +-{}; scale them down", map.name, kLargestOrdinary);
    const int equal = firstEqual(chain, map, c);
    channel.output = equal == c ? outputs_++ : map.channels[equal].output;
  }
  traits.masks = masksOf(source.image, map);
}

}  // namespace minidxnn
