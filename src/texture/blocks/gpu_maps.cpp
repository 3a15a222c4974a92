// Decoding into GpuImages, and doing so on the CPU's threads.

#include <algorithm>
#include <chrono>
#include <cstring>
#include <optional>
#include <set>

#include "engine/access.hpp"
#include "image/gpu_formats.hpp"
#include "minidxnn/compress.hpp"
#include "support/require.hpp"
#include "support/rounding.hpp"
#include "texture/blocks/block_work.hpp"
#include "texture/filtering.hpp"
#include "texture/tiled_data.hpp"

namespace minidxnn {
namespace {

using detail::BlockTarget;

mdxn_block_format blockFormatOf(GpuFormat format) {
  switch (format) {
    case GpuFormat::Bc1:
    case GpuFormat::Bc1Cutout: return MDXN_BC1;
    case GpuFormat::Bc4: return MDXN_BC4;
    case GpuFormat::Bc5: return MDXN_BC5;
    case GpuFormat::Bc6h: return MDXN_BC6H;
    case GpuFormat::Bc7: return MDXN_BC7;
    default: return MDXN_NO_BLOCKS;
  }
}

bool takesLinearValues(const GpuLayout& layout) { return layout.srgb && layout.format == GpuFormat::Rgba16Float; }

/// Whether a layout keeps a premultiplied map's colour and its opacity, each in its place.
bool isPremultiplied(const Texture& texture, const GpuLayout& layout) {
  const int alpha = layout.channels[3];
  if (alpha < 0 || factsOf(layout.format).channels < 4 || layout.format == GpuFormat::Bc1Cutout) return false;
  const mdxn_info& info = *mdxn_describe(texture.handle());
  const mdxn_map& map = info.maps[info.channels[alpha].map];
  const auto isColor = [&](int channel) { return channel >= static_cast<int>(map.first_channel) && channel < alpha; };
  return map.premultiplied != 0 && alpha + 1 == static_cast<int>(map.first_channel + map.channel_count) &&
         std::all_of(layout.channels.begin(), layout.channels.begin() + 3, isColor);
}

GpuImage emptyImage(const Texture& texture, const GpuLayout& layout, int firstMip) {
  const auto channels = static_cast<int>(mdxn_describe(texture.handle())->channel_count);
  for (const int channel : layout.channels) {
    if (channel != MDXN_ZERO && channel != MDXN_ONE) requireRange("a layout's channel", channel, 0, channels - 1);
  }
  require(layout.cutoff >= 0 && layout.cutoff <= 1, "a layout's cutoff is {}, but must be from 0 to 1", layout.cutoff);
  requireRange("a layout's first mip", layout.firstMip, 0, texture.mips() - 1);
  GpuImage image{layout.format, layout.srgb && !takesLinearValues(layout), texture.width(firstMip),
                 texture.height(firstMip)};
  for (int mip = 0; mip < texture.mips() - firstMip; ++mip) image.mips.emplace_back(image.mipBytes(mip));
  image.premultiplied = isPremultiplied(texture, layout);
  requireSound(image);
  return image;
}

/// The images, and which of them are blocks.
struct Outputs {
  Outputs(const Texture& texture, std::span<const GpuLayout> layouts, int firstMip) {
    requireRange("the first mip", firstMip, texture.firstMip(), texture.mips() - 1);
    images.reserve(layouts.size());
    for (const GpuLayout& layout : layouts) {
      images.push_back(emptyImage(texture, layout, firstMip));
      mdxn_block_output output{.format = blockFormatOf(layout.format)};
      std::ranges::copy(layout.channels, output.channels);
      if (layout.format == GpuFormat::Bc1Cutout) output.cutoff = layout.cutoff;
      if (output.format != MDXN_NO_BLOCKS) blocks.push_back({output, &images.back()});
    }
  }

  std::vector<GpuImage> images;
  std::vector<BlockTarget> blocks;
};

Device hostOf(const Device& device) { return detail::Access::backend(device)->isHost() ? device : Device("cpu"); }

/// Calls work(mip, region) on the device's threads, for every row of tiles from `firstMip` on.
template <typename Work>
void forEachTileRow(const Device& host, const Texture& texture, int firstMip, const Work& work) {
  constexpr std::uint32_t kRows = 8;
  std::vector<std::pair<int, mdxn_region>> rows;
  for (int mip = firstMip; mip < texture.mips(); ++mip) {
    const mdxn_region whole = mdxn_mip_region(texture.handle(), mip);
    for (std::uint32_t y = 0; y < whole.height; y += kRows) {
      rows.emplace_back(mip, mdxn_region{0, y, whole.width, std::min(kRows, whole.height - y)});
    }
  }
  detail::Access::backend(host)->forEach(rows.size(),
                                         [&](std::size_t row) { work(rows[row].first, rows[row].second); });
}

detail::BlockWork blockWork(const Device& device, const Texture& texture, std::span<const BlockTarget> targets,
                            int firstMip) {
  if (targets.empty()) return [](bool /*fetch*/) {};
  if (shader::Context* const context = detail::Access::backend(device)->shaderContext()) {
    if (detail::BlockWork work = detail::shaderBlockWork(*context, texture, targets, firstMip)) return work;
  }
  return [host = hostOf(device), texture, targets, firstMip](bool /*fetch*/) {
    forEachTileRow(host, texture, firstMip, [&](int mip, const mdxn_region& texels) {
      const mdxn_region blocks{0, texels.y / 4, divideUp(texels.width, 4U), divideUp(texels.height, 4U)};
      std::array<mdxn_block_output, kMaxTextureChannels> outputs;
      for (std::size_t first = 0; first < targets.size(); first += outputs.size()) {
        const std::size_t count = std::min(outputs.size(), targets.size() - first);
        for (std::size_t index = 0; index < count; ++index) {
          const BlockTarget& target = targets[first + index];
          const std::size_t start = mdxn_block_bytes(target.output.format) * blocks.width * blocks.y;
          const std::span<std::byte> rest = std::span(target.image->mips[mip - firstMip]).subspan(start);
          outputs[index] = target.output;
          outputs[index].data = rest.data();
          outputs[index].size = rest.size();
        }
        mdxn_decode_blocks(texture.handle(), mip, blocks, outputs.data(), count, nullptr);
      }
    });
  };
}

/// From 16-bit sRGB and alpha, in place.
void makeLinearHalves(GpuImage& image) {
  constexpr std::size_t kLevels = 1 << 16;
  std::vector<std::uint16_t> halves(2 * kLevels);  // Colour's, and then alpha's.
  for (std::size_t level = 0; level < kLevels; ++level) {
    const float value = static_cast<float>(level) / (kLevels - 1);
    halves[level] = toHalf(srgbToLinear(value));
    halves[kLevels + level] = toHalf(value);
  }
  for (std::vector<std::byte>& mip : image.mips) {
    for (std::size_t index = 0; index < mip.size() / 2; ++index) {
      std::uint16_t sample = 0;
      std::memcpy(&sample, &mip[2 * index], 2);
      std::memcpy(&mip[2 * index], &halves[index % 4 == 3 ? kLevels + sample : sample], 2);
    }
  }
}

mdxn_output plainOutputOf(const GpuLayout& layout) {
  const GpuFormatFacts& facts = factsOf(layout.format);
  const int sampleBytes = facts.bytes / facts.channels;
  const bool halves = facts.floats && !takesLinearValues(layout);
  mdxn_output output{.channel_count = static_cast<std::uint32_t>(facts.channels)};
  output.type = sampleBytes == 1 ? MDXN_UINT8 : sampleBytes == 4 ? MDXN_FLOAT32 : halves ? MDXN_FLOAT16 : MDXN_UINT16;
  std::ranges::copy(layout.channels, output.channels);
  return output;
}

void decodePlainImages(const Device& device, const Texture& texture, std::span<const GpuLayout> layouts,
                       std::span<GpuImage> images, int firstMip) {
  std::vector<std::size_t> plain;
  for (std::size_t index = 0; index < layouts.size(); ++index) {
    if (blockFormatOf(layouts[index].format) == MDXN_NO_BLOCKS) plain.push_back(index);
  }
  for (std::size_t first = 0; first < plain.size(); first += kMaxTextureChannels) {
    const std::size_t count = std::min<std::size_t>(kMaxTextureChannels, plain.size() - first);
    forEachTileRow(hostOf(device), texture, firstMip, [&](int mip, const mdxn_region& texels) {
      std::array<mdxn_output, kMaxTextureChannels> outputs;
      for (std::size_t index = 0; index < count; ++index) {
        const std::span<std::byte> bytes = images[plain[first + index]].mips[mip - firstMip];
        const std::span<std::byte> rest = bytes.subspan(bytes.size() / texture.height(mip) * texels.y);
        outputs[index] = plainOutputOf(layouts[plain[first + index]]);
        outputs[index].data = rest.data();
        outputs[index].size = rest.size();
      }
      mdxn_decode(texture.handle(), mip, texels, outputs.data(), count, nullptr);
    });
  }
  for (const std::size_t index : plain) {
    if (takesLinearValues(layouts[index])) makeLinearHalves(images[index]);
  }
}

std::vector<GpuImage> decodeEveryMip(const Device& device, const Texture& texture, std::span<const GpuLayout> layouts,
                                     int firstMip) {
  Outputs outputs(texture, layouts, firstMip);
  blockWork(device, texture, outputs.blocks, firstMip)(true);
  decodePlainImages(device, texture, layouts, outputs.images, firstMip);
  return std::move(outputs.images);
}

/// The one map that a layout reads, if that varies and had the size of the layout's first mip.
std::optional<std::size_t> ownSizedMapOf(const Texture& texture, const GpuLayout& layout) {
  std::set<std::size_t> read;
  for (const int channel : layout.channels) {
    if (channel >= 0) read.insert(mdxn_describe(texture.handle())->channels[channel].map);
  }
  if (read.size() != 1) return {};
  const TextureMap& map = texture.maps()[*read.begin()];
  const bool varies = std::ranges::any_of(map.channels, [](const TextureChannel& each) { return each.output >= 0; });
  const bool fits = map.width == texture.width(layout.firstMip) && map.height == texture.height(layout.firstMip);
  return varies && fits ? std::optional(*read.begin()) : std::nullopt;
}

/// A texture of one map and one mip, which stores the image as it is.
Texture plainTextureOf(const Image& image, TextureMap map) {
  const std::span<const std::byte> samples = image.bytes();
  const std::size_t texelBytes = samples.size() / image.width() / image.height();
  const std::size_t sampleBytes = texelBytes / image.channels();
  std::vector<std::byte> planes;
  for (int c = 0; c < image.channels(); ++c) {
    map.channels[c].output = c;
    for (std::size_t at = c * sampleBytes; at < samples.size(); at += texelBytes) {
      planes.insert(planes.end(), &samples[at], &samples[at] + sampleBytes);
    }
  }
  map.width = map.height = 0;
  return makeTiledTexture(
      {.integer = false, .width = image.width(), .height = image.height(), .maps = {map}, .plain = {planes}});
}

/// A layout's largest mip, made from a larger mip of its map. A smaller map is stored enlarged, and comes back from
/// there 3 to 7 dB better than from the mip of its own size.
std::vector<std::byte> ownSizedMip(const Device& host, const Texture& texture, std::size_t map, const Image& larger,
                                   GpuLayout layout) {
  for (int& channel : layout.channels) {
    if (channel >= 0) channel -= static_cast<int>(mdxn_describe(texture.handle())->maps[map].first_channel);
  }
  layout.firstMip = 0;
  const Texture plain = plainTextureOf(atOwnSize(larger, texture.maps()[map]), texture.maps()[map]);
  return std::move(decodeEveryMip(host, plain, {&layout, 1}, 0)[0].mips[0]);
}

}  // namespace

std::vector<GpuImage> decodeForGpu(const Device& device, const Texture& texture, std::span<const GpuLayout> layouts,
                                   int firstMip) {
  std::vector<GpuImage> images = decodeEveryMip(device, texture, layouts, firstMip);
  std::vector<Image> largestMaps;
  for (std::size_t index = 0; index < layouts.size(); ++index) {
    const GpuLayout& layout = layouts[index];
    if (layout.firstMip <= firstMip) continue;
    GpuImage& image = images[index];
    image.mips.erase(image.mips.begin(), image.mips.begin() + (layout.firstMip - firstMip));
    image.width = texture.width(layout.firstMip);
    image.height = texture.height(layout.firstMip);
    if (const std::optional<std::size_t> map = ownSizedMapOf(texture, layout)) {
      const Device host = hostOf(device);
      if (largestMaps.empty()) largestMaps = TextureDecoder(host, texture).decode(firstMip);
      image.mips[0] = ownSizedMip(host, texture, *map, largestMaps[*map], layout);
    }
  }
  return images;
}

std::vector<GpuImage> decodeForGpu(const Device& device, const Texture& texture, Blocks blocks, int firstMip) {
  std::vector<GpuLayout> layouts;
  for (std::size_t map = 0; map < texture.maps().size(); ++map) layouts.push_back(gpuLayoutOf(texture, map, blocks));
  return decodeForGpu(device, texture, layouts, firstMip);
}

double measureBlockSeconds(const Device& device, const Texture& texture, std::span<const GpuLayout> layouts) {
  const Outputs outputs(texture, layouts, texture.firstMip());
  const detail::BlockWork work = blockWork(device, texture, outputs.blocks, texture.firstMip());
  std::array<double, 6> times{};  // The first warms up.
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    work(false);
    device.synchronize();
    time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times.begin() + 1, times.end());
  return times[times.size() / 2];
}

}  // namespace minidxnn
