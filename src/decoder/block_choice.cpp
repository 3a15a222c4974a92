// The block format that suits a map. docs/decoder.md has the table.

#include "decoder/block_choice.hpp"

#include <algorithm>
#include <span>
#include <tuple>

#include "decoder/tiled_texture.hpp"

namespace minidxnn::decoder {
namespace {

using Channels = std::span<const mdxn_channel>;

constexpr float kLargestHalf = 65504;

bool liesWithin(const mdxn_channel& channel, float lowest, float highest) {
  return channel.lowest >= lowest && channel.highest <= highest;
}

bool allLieWithin(Channels channels, float lowest, float highest) {
  return std::all_of(channels.begin(), channels.end(),
                     [=](const mdxn_channel& channel) { return liesWithin(channel, lowest, highest); });
}

/// Whether test(channel, value) holds of a float that the largest loaded mip stores as it is.
template <typename Test>
bool hasOutlier(const mdxn_texture& texture, const mdxn_map& map, const Test& test) {
  const mdxn_info& info = texture.info;
  const TiledTexture* tiled = tiledTexture(texture);
  if (tiled == nullptr || map.type != MDXN_FLOAT32) return false;
  const StoredMip& mip = tiled->mips[info.first_mip];
  for (std::size_t index = 0; index < mip.patchCount(); ++index) {
    const StoredPatch patch = mip.patch(index);
    const std::uint32_t channel = patch.place % MDXN_MAX_CHANNELS;
    if (channel - map.first_channel < map.channel_count && test(info.channels[channel], patch.value)) return true;
  }
  const std::size_t texels = info.first_mip < tiled->codedMips ? 0 : std::size_t{mip.width} * mip.height;
  for (std::uint32_t channel = map.first_channel; channel < map.first_channel + map.channel_count; ++channel) {
    const int output = texture.curves[channel].output;
    for (std::size_t i = 0; output >= 0 && i < texels; ++i) {
      const std::uint8_t* samples = mip.plain.data() + tiled->outputs[output].bytesBefore * texels;
      if (test(info.channels[channel], load<float>(samples, i))) return true;
    }
  }
  return false;
}

bool isOpaque(const mdxn_channel& channel) {
  const bool isAlpha = channel.meaning == MDXN_MEANING_OPACITY || channel.meaning == MDXN_MEANING_DATA;
  return isAlpha && liesWithin(channel, 1, 1);
}

/// Heights, and data that we know nothing of, have more than 8 bits because they need them.
bool measures(const mdxn_channel& channel) {
  return channel.meaning == MDXN_MEANING_HEIGHT || channel.meaning == MDXN_MEANING_DATA;
}

bool needsItsBits(const mdxn_channel& channel) { return measures(channel) && channel.lowest < channel.highest; }

/// Whether X and Y say all that the channel does. In object space Z is as often negative; in tangent space noise alone
/// makes it so.
bool followsFromNormal(const mdxn_channel& channel) {
  switch (channel.meaning) {
    case MDXN_MEANING_NORMAL_X:
    case MDXN_MEANING_NORMAL_Y: return true;
    case MDXN_MEANING_NORMAL_Z: return channel.lowest > 0.4F;
    case MDXN_MEANING_DATA: return channel.lowest == channel.highest;
    default: return isOpaque(channel);
  }
}

int indexOfMeaning(Channels channels, mdxn_meaning meaning) {
  const auto found = std::find_if(channels.begin(), channels.end(),
                                  [=](const mdxn_channel& channel) { return channel.meaning == meaning; });
  return found == channels.end() ? -1 : static_cast<int>(found - channels.begin());
}

mdxn_block_format formatOfColor(const mdxn_texture& texture, const mdxn_map& map, Channels channels) {
  if (map.type != MDXN_FLOAT32) return MDXN_BC7;
  const bool hasAlpha = channels.size() % 2 == 0 && !isOpaque(channels.back());
  // Filters leave HDR images a few values just below 0, which stand for no light.
  const bool fits = std::all_of(channels.begin(), channels.end(), [](const mdxn_channel& channel) {
    return liesWithin(channel, -std::max(channel.highest, 0.0F) / 1024, kLargestHalf);
  });
  return fits && !hasAlpha && !outgrowsHalves(texture, map) ? MDXN_BC6H : MDXN_NO_BLOCKS;
}

mdxn_block_format formatOfData(const mdxn_texture& texture, const mdxn_map& map, Channels channels) {
  const bool deep = map.type != MDXN_UINT8 && std::any_of(channels.begin(), channels.end(), needsItsBits);
  const auto isPeak = [](const mdxn_channel& channel, float value) {
    return measures(channel) && value != channel.lowest;
  };
  if (deep || !allLieWithin(channels, 0, 1) || hasOutlier(texture, map, isPeak)) return MDXN_NO_BLOCKS;
  if (isGreyData(texture, map)) return MDXN_BC4;
  return channels.size() == 2 ? MDXN_BC5 : MDXN_BC7;
}

/// Equal channels share an output, or are one constant. Nothing says which channel of plain data a shader will read.
bool repeats(const mdxn_texture& texture, std::uint32_t channel, std::uint32_t first) {
  const auto factsOf = [&](std::uint32_t index) {
    const mdxn_channel& each = texture.channels[index];
    const ChannelCurve& curve = texture.curves[index];
    return std::tie(each.meaning, each.lowest, each.highest, curve.output, curve.scale, curve.offset, curve.knee);
  };
  return texture.channels[first].meaning != MDXN_MEANING_DATA && factsOf(channel) == factsOf(first);
}

}  // namespace

bool isGreyData(const mdxn_texture& texture, const mdxn_map& map) {
  const std::uint32_t first = map.first_channel;
  const bool hasAlpha = map.channel_count % 2 == 0;
  return map.role != MDXN_ROLE_COLOR && (!hasAlpha || isOpaque(texture.channels[first + map.channel_count - 1])) &&
         (map.channel_count < 3 || (repeats(texture, first + 1, first) && repeats(texture, first + 2, first)));
}

bool outgrowsHalves(const mdxn_texture& texture, const mdxn_map& map) {
  return !allLieWithin({texture.info.channels + map.first_channel, map.channel_count}, -kLargestHalf, kLargestHalf) ||
         hasOutlier(texture, map,
                    [](const mdxn_channel&, float value) { return value > kLargestHalf || value < -kLargestHalf; });
}

}  // namespace minidxnn::decoder

mdxn_block_output mdxn_map_block_output(const mdxn_texture* texture, uint32_t map, void* data, size_t size) {
  using namespace minidxnn::decoder;
  mdxn_block_output output{};
  output.data = data;
  output.size = size;
  const mdxn_info& info = *mdxn_describe(texture);
  if (map >= info.map_count) return output;
  const mdxn_map& described = info.maps[map];
  const Channels channels(info.channels + described.first_channel, described.channel_count);
  const auto first = static_cast<int32_t>(described.first_channel);
  const auto count = static_cast<int32_t>(described.channel_count);
  for (int32_t c = 0; c < 4; ++c) output.channels[c] = c < count ? first + c : c < 3 ? MDXN_ZERO : MDXN_ONE;

  if (described.role == MDXN_ROLE_COLOR) {
    // No format of one channel is sRGB, so grey fills three.
    if (count < 3) output.channels[1] = output.channels[2] = first;
    if (count == 2) output.channels[3] = first + 1;
    output.format = formatOfColor(*texture, described, channels);
    output.srgb = described.type != MDXN_FLOAT32 ? 1 : 0;
  } else {
    output.format = formatOfData(*texture, described, channels);
  }
  if (output.channels[3] >= 0) output.cutoff = described.cutoff;

  const int x = indexOfMeaning(channels, MDXN_MEANING_NORMAL_X);
  const int y = indexOfMeaning(channels, MDXN_MEANING_NORMAL_Y);
  if (x >= 0 && y >= 0 && output.format != MDXN_NO_BLOCKS &&
      std::all_of(channels.begin(), channels.end(), followsFromNormal)) {
    const int z = indexOfMeaning(channels, MDXN_MEANING_NORMAL_Z);
    output.format = MDXN_BC5;
    output.channels[0] = first + x;
    output.channels[1] = first + y;
    output.channels[2] = z >= 0 ? first + z : MDXN_ZERO;
    output.channels[3] = MDXN_ONE;
  }
  return output;
}
