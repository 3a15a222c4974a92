// Decoding a region, tile by tile, into the caller's images.

#include <cinttypes>

#include "decoder/kernels/targets.hpp"
#include "decoder/profile.hpp"

namespace minidxnn::decoder {
namespace {

std::size_t bytesOf(mdxn_sample_type type) { return type == MDXN_UINT8 ? 1 : type == MDXN_FLOAT32 ? 4 : 2; }

std::size_t texelStride(const mdxn_output& output) {
  return output.texel_stride != 0 ? output.texel_stride : output.channel_count * bytesOf(output.type);
}

std::size_t rowStride(const mdxn_output& output, const mdxn_region& region) {
  return output.row_stride != 0 ? output.row_stride : region.width * texelStride(output);
}

bool checkRegion(const mdxn_texture& texture, std::uint32_t mip, const mdxn_region& region, Report& report) {
  const mdxn_info& info = texture.info;
  if (mip < info.first_mip || mip >= info.mip_count) {
    return report.fail(MDXN_BAD_ARGUMENT, "the mip is %" PRIu32 ", but must be from %" PRIu32 " to %" PRIu32, mip,
                       info.first_mip, info.mip_count - 1);
  }
  const mdxn_region whole = mdxn_mip_region(&texture, mip);
  return (std::uint64_t{region.x} + region.width <= whole.width &&
          std::uint64_t{region.y} + region.height <= whole.height) ||
         report.fail(MDXN_BAD_ARGUMENT,
                     "the region of %" PRIu32 " x %" PRIu32 " at (%" PRIu32 ", %" PRIu32 ") leaves a mip of %" PRIu32
                     " x %" PRIu32,
                     region.width, region.height, region.x, region.y, whole.width, whole.height);
}

/// Why a region that is not empty cannot be written to `output`, or null.
const char* faultOf(const mdxn_output& output, const mdxn_info& info, const mdxn_region& region) {
  if (output.data == nullptr) return "its data is a null pointer";
  if (static_cast<unsigned>(output.type) > MDXN_FLOAT16) return "its sample type is unknown";
  if (output.channel_count < 1 || output.channel_count > 4) return "it must have from 1 to 4 channels";
  for (const std::int32_t channel : std::span(output.channels, output.channel_count)) {
    const bool exists = static_cast<std::uint32_t>(channel) < info.channel_count;
    if (!exists && channel != MDXN_ZERO && channel != MDXN_ONE) return "it names a channel that the texture lacks";
  }
  // Each division keeps the product after it from overflowing.
  const auto holds = [&](std::size_t count, std::size_t stride, std::size_t last) {
    return last <= output.size && count - 1 <= (output.size - last) / stride;
  };
  const std::size_t texelBytes = output.channel_count * bytesOf(output.type);
  if (texelStride(output) < texelBytes) return "its texel stride is less than a texel";
  constexpr const char* kTooSmall = "its size is too small for the region";
  if (!holds(region.width, texelStride(output), texelBytes)) return kTooSmall;
  const std::size_t rowBytes = (region.width - 1) * texelStride(output) + texelBytes;
  if (rowStride(output, region) < rowBytes) return "its row stride is less than a row";
  return holds(region.height, rowStride(output, region), rowBytes) ? nullptr : kTooSmall;
}

template <typename Integer>
Integer nearestSample(float value) {
  constexpr auto kTop = static_cast<float>(Integer(~0));
  const float scaled = value * kTop + 0.5F;
  const float raised = scaled > 0 ? scaled : 0;
  return static_cast<Integer>(static_cast<int>(raised < kTop ? raised : kTop));
}

/// A sample type, made from either member of Tile.
template <mdxn_sample_type kType>
auto sampleOf(float value) {
  if constexpr (kType == MDXN_UINT8) return nearestSample<std::uint8_t>(value);
  if constexpr (kType == MDXN_UINT16) return nearestSample<std::uint16_t>(value);
  if constexpr (kType == MDXN_FLOAT32) return value;
  if constexpr (kType == MDXN_FLOAT16) return halfOfFloat(value);
}

template <mdxn_sample_type kType, mdxn_sample_type kStored>
auto sampleOf(std::uint16_t stored) {
  if constexpr (kType == MDXN_UINT8) {
    return static_cast<std::uint8_t>(kStored == MDXN_UINT8 ? stored : (stored + 128) / 257);
  } else if constexpr (kType == MDXN_UINT16) {
    return static_cast<std::uint16_t>(kStored == MDXN_UINT8 ? stored * 257 : stored);
  } else {
    return sampleOf<kType>(static_cast<float>(stored) / static_cast<float>(topSample(kStored)));
  }
}

/// The part of a decoded tile that lies in the region.
struct TileCut {
  const Tile& tile;
  const mdxn_info& info;
  TileRows rows;
  std::uint32_t left;  ///< Within the tile.
  std::uint32_t right;
};

/// Each loop covers whole rows of the tile, so that the compiler makes vectors of them.
template <mdxn_sample_type kType, typename Sample>
void convertRows(const TileCut& cut, std::int32_t channel, Sample* samples) {
  const auto eachTexel = [&](const auto& sampleAt) {
    MDXN_ROLLED for (std::size_t row = cut.rows.first & ~1U; row < cut.rows.end; row += 2) {
      Sample two[kBatch];
      for (std::size_t i = 0; i < kBatch; ++i) two[i] = sampleAt(row * kTileSide + i);
      std::memcpy(samples + row * kTileSide, two, sizeof two);
    }
  };
  if (channel < 0) {
    std::fill_n(samples, kTileTexels, sampleOf<kType>(channel == MDXN_ONE ? 1.0F : 0.0F));
  } else if (cut.info.exact == 0) {
    eachTexel([&](std::size_t i) { return sampleOf<kType>(cut.tile.values[channel][i]); });
  } else if (cut.info.maps[cut.info.channels[channel].map].type == MDXN_UINT8) {
    eachTexel([&](std::size_t i) { return sampleOf<kType, MDXN_UINT8>(cut.tile.samples[channel][i]); });
  } else {
    eachTexel([&](std::size_t i) { return sampleOf<kType, MDXN_UINT16>(cut.tile.samples[channel][i]); });
  }
}

template <std::size_t kChannels, typename Sample>
void interleave(const TileCut& cut, const Sample (&planes)[4][kTileTexels], const mdxn_output& output,
                const mdxn_region& region) {
  constexpr std::size_t kPadded = std::bit_ceil(kChannels);  // No baseline has a shuffle for three.
  constexpr std::size_t kBytes = kChannels * sizeof(Sample);
  const std::size_t across = texelStride(output);
  const std::size_t down = rowStride(output, region);
  const TileRows rows = cut.rows;
  const std::size_t left = cut.left;
  const std::size_t width = cut.right - left;
  Sample texels[kTileTexels * kPadded];
  MDXN_ROLLED for (std::size_t row = rows.first & ~1U; row < rows.end; row += 2) {
    const std::size_t first = row * kTileSide;
    if constexpr (sizeof(Sample) == 1 && kPadded == 4) {  // The usual case, in a form that compilers make vectors of.
      std::uint32_t words[kBatch];
      MDXN_ROLLED for (std::size_t i = 0; i < kBatch; ++i) {
        words[i] = 0;
        MDXN_UNROLL for (std::size_t c = 0; c < kChannels; ++c) words[i] |= std::uint32_t{planes[c][first + i]}
                                                                            << 8 * c;
      }
      std::memcpy(texels + first * kPadded, words, sizeof words);
    } else {
      MDXN_ROLLED for (std::size_t i = 0; i < kBatch; ++i) {
        MDXN_UNROLL for (std::size_t c = 0; c < kPadded; ++c) texels[(first + i) * kPadded + c] =
            c < kChannels ? planes[c][first + i] : Sample{};
      }
    }
  }
  std::uint8_t* corner = static_cast<std::uint8_t*>(output.data) + (rows.y + rows.first - region.y) * down +
                         (rows.x + left - region.x) * across;
  MDXN_ROLLED for (std::size_t row = rows.first; row < rows.end; ++row) {
    const Sample* from = texels + (row * kTileSide + left) * kPadded;
    std::uint8_t* to = corner + (row - rows.first) * down;
    if (width < kTileSide || across > kBytes) {
      MDXN_ROLLED for (std::size_t x = 0; x < width; ++x) std::memcpy(to + x * across, from + x * kPadded, kBytes);
    } else if constexpr (kPadded == kChannels) {
      std::memcpy(to, from, kTileSide * kBytes);
    } else {  // Each texel's padding is overwritten by the next.
      MDXN_UNROLL for (std::size_t x = 0; x < kTileSide; ++x) {
        std::memcpy(to + x * kBytes, from + x * kPadded, x + 1 < kTileSide ? kPadded * sizeof(Sample) : kBytes);
      }
    }
  }
}

template <mdxn_sample_type kType>
void writeSamples(const TileCut& cut, const mdxn_output& output, const mdxn_region& region) {
  using Sample = decltype(sampleOf<kType>(0.0F));
  Sample planes[4][kTileTexels];
  for (std::uint32_t c = 0; c < output.channel_count; ++c) convertRows<kType>(cut, output.channels[c], planes[c]);
  constexpr decltype(&interleave<1, Sample>) kByChannels[] = {interleave<1, Sample>, interleave<2, Sample>,
                                                              interleave<3, Sample>, interleave<4, Sample>};
  kByChannels[output.channel_count - 1](cut, planes, output, region);
}

void decodeRegion(const mdxn_texture& texture, std::uint32_t mip, const mdxn_region& region,
                  std::span<const mdxn_output> outputs) {
  constexpr decltype(&writeSamples<MDXN_UINT8>) kWriters[] = {writeSamples<MDXN_UINT8>, writeSamples<MDXN_UINT16>,
                                                              writeSamples<MDXN_FLOAT32>, writeSamples<MDXN_FLOAT16>};
  const std::uint32_t right = region.x + region.width;
  const std::uint32_t bottom = region.y + region.height;
  Tile tile;
  for (std::uint32_t y = region.y / kTileSide * kTileSide; y < bottom; y += kTileSide) {
    for (std::uint32_t x = region.x / kTileSide * kTileSide; x < right; x += kTileSide) {
      const TileRows rows{mip, x, y, std::max(region.y, y) - y, std::min(bottom - y, kTileSide)};
      texture.decodeTile(texture, rows, tile);
      const TileCut cut{tile, texture.info, rows, std::max(region.x, x) - x, std::min(right - x, kTileSide)};
      for (const mdxn_output& output : outputs) kWriters[output.type](cut, output, region);
    }
  }
}

}  // namespace
}  // namespace minidxnn::decoder

mdxn_region mdxn_mip_region(const mdxn_texture* texture, uint32_t mip) {
  using minidxnn::decoder::mipSide;
  const mdxn_info& info = texture->info;
  return mip < info.mip_count ? mdxn_region{0, 0, mipSide(info.width, mip), mipSide(info.height, mip)} : mdxn_region{};
}

mdxn_output mdxn_map_output(const mdxn_texture* texture, uint32_t map, void* data, size_t size) {
  mdxn_output output{};
  output.data = data;
  output.size = size;
  if (map >= texture->info.map_count) return output;
  const mdxn_map& described = texture->info.maps[map];
  output.type = described.type;
  output.channel_count = described.channel_count;
  for (uint32_t index = 0; index < 4; ++index) {
    const int32_t missing = index == 3 ? MDXN_ONE : MDXN_ZERO;
    output.channels[index] =
        index < described.channel_count ? static_cast<int32_t>(described.first_channel + index) : missing;
  }
  return output;
}

mdxn_status mdxn_decode(const mdxn_texture* texture, uint32_t mip, mdxn_region region, const mdxn_output* outputs,
                        size_t output_count, mdxn_error* error) {
  using namespace minidxnn::decoder;
  Report report(error);
  if (texture == nullptr || (outputs == nullptr && output_count > 0)) {
    report.fail(MDXN_BAD_ARGUMENT, "the texture, or the list of outputs, is a null pointer");
  } else if (checkRegion(*texture, mip, region, report) && region.width > 0 && region.height > 0) {
    for (size_t index = 0; index < output_count; ++index) {
      const char* fault = faultOf(outputs[index], texture->info, region);
      if (fault != nullptr) report.fail(MDXN_BAD_ARGUMENT, "output %zu cannot be written: %s", index, fault);
    }
    if (report.ok()) decodeRegion(*texture, mip, region, {outputs, output_count});
  }
  return report.status();
}
