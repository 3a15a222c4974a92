#include "texture/quality.hpp"

#include "support/require.hpp"
#include "texture/material.hpp"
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
  require(image.width() == texture.width() && image.height() == texture.height(),
          "map \"{}\" is {} x {}, but the texture is {} x {}", map->name, image.width(), image.height(),
          texture.width(), texture.height());
  require(image.channels() == std::ssize(map->channels), "map \"{}\" has {} channels, but {} in the texture", map->name,
          image.channels(), map->channels.size());
  require((image.type() == SampleType::Float32) == (map->type == SampleType::Float32),
          "map \"{}\" holds floats on one side and integers on the other", map->name);
  return map - maps.begin();
}

/// Summed over the channels, of the mean over the texels, in peaks.
double squaredError(const TextureMap& map, const Image& before, const Image& after) {
  const std::size_t channels = map.channels.size();
  std::vector<double> sums(channels);
  for (int y = 0; y < before.height(); ++y) {
    const std::vector<float> expected = before.row(y);
    const std::vector<float> actual = after.row(y);
    for (std::size_t texel = 0; texel < expected.size(); texel += channels) {
      for (std::size_t c = 0; c < channels; ++c) {
        const float knee = map.channels[c].knee;
        const double error = onCurve(actual[texel + c], knee) - onCurve(expected[texel + c], knee);
        sums[c] += error * error;
      }
    }
  }
  double total = 0;
  for (std::size_t c = 0; c < channels; ++c) total += sums[c] / std::pow(peakOf(map, c), 2);
  return total / before.width() / before.height();
}

double decibels(double summedError, double channels) {
  return summedError == 0 ? INFINITY : 10 * std::log10(channels / summedError);
}

}  // namespace

std::vector<MipQuality> compareMips(const Device& device, const Texture& texture, std::span<const SourceMap> originals,
                                    int mips, const std::function<void(const ComparedImages&)>& visit) {
  require(!originals.empty(), "there is no map to compare the texture with");
  std::vector<std::size_t> matches;
  std::vector<MipChain> chains;
  for (const SourceMap& original : originals) {
    const std::size_t match = indexOfMatch(texture, original);
    require(std::count(matches.begin(), matches.end(), match) == 0, "map \"{}\" is given twice", original.name);
    matches.push_back(match);
    chains.emplace_back(original.image, texture.maps()[match].role, mips);
  }

  TextureDecoder decoder(device, texture);
  std::vector<MipQuality> result(mips);
  for (int mip = 0; mip < mips; ++mip) {
    const std::vector<Image> decoded = decoder.decode(mip);
    double pooledError = 0;
    int pooledChannels = 0;
    for (std::size_t index = 0; index < originals.size(); ++index) {
      const TextureMap& map = texture.maps()[matches[index]];
      const Image& before = chains[index][mip];
      const Image& after = decoded[matches[index]];
      const double error = squaredError(map, before, after);
      pooledError += error;
      pooledChannels += before.channels();
      result[mip].mapPsnr.push_back(decibels(error, before.channels()));
      if (visit) visit({index, map, mip, before, after, result[mip].mapPsnr.back()});
    }
    result[mip].psnr = decibels(pooledError, pooledChannels);
  }
  return result;
}

std::vector<MipQuality> measureQuality(const Device& device, const Texture& texture,
                                       std::span<const SourceMap> originals) {
  return compareMips(device, texture, originals, texture.mips());
}

}  // namespace minidxnn
