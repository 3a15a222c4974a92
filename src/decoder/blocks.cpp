// Decoding a region into BCn blocks, a strip of texels at a time.

#include <algorithm>
#include <cinttypes>
#include <span>

#include "decoder/blocks/block_row.hpp"
#include "decoder/report.hpp"

namespace minidxnn::decoder {
namespace {

constexpr std::uint32_t kStripHeight = 8;  ///< That of a tile.
/// A texture is decoded once for as many outputs as fit in this many planes.
constexpr std::size_t kMostPlanes = 16;

/// A word for each texel of a strip, as BlockRow has them.
using Plane = std::uint32_t[kStripHeight][kStripWidth];

std::size_t planesOf(const mdxn_block_output& output) { return output.format == MDXN_BC6H ? 2 : 1; }

std::span<const std::int32_t> channelsOf(const mdxn_block_output& output) {
  const mdxn_block_format format = output.format;
  const bool withoutAlpha = format == MDXN_BC6H || (format == MDXN_BC1 && output.cutoff == 0);
  return {output.channels, format == MDXN_BC4 ? 1U : format == MDXN_BC5 ? 2U : withoutAlpha ? 3U : 4U};
}

std::size_t blockRowStride(const mdxn_block_output& output, const mdxn_region& blocks) {
  return output.row_stride != 0 ? output.row_stride : blocks.width * bytesOfBlock(output.format);
}

bool checkBlocks(const mdxn_texture* texture, std::uint32_t mip, const mdxn_region& blocks, Report& report) {
  const mdxn_region whole = mdxn_mip_blocks(texture, mip);
  return (std::uint64_t{blocks.x} + blocks.width <= whole.width &&
          std::uint64_t{blocks.y} + blocks.height <= whole.height) ||
         report.fail(MDXN_BAD_ARGUMENT,
                     "the region of %" PRIu32 " x %" PRIu32 " blocks at (%" PRIu32 ", %" PRIu32
                     ") leaves a mip of %" PRIu32 " x %" PRIu32 " blocks",
                     blocks.width, blocks.height, blocks.x, blocks.y, whole.width, whole.height);
}

/// Why a region that is not empty cannot be written to `output`, or null.
const char* faultOfBlocks(const mdxn_block_output& output, const mdxn_info& info, const mdxn_region& blocks) {
  if (output.data == nullptr) return "its data is a null pointer";
  if (mdxn_block_bytes(output.format) == 0) return "it has no block format";
  if (output.format == MDXN_BC1 && !(output.cutoff >= 0 && output.cutoff <= 1)) return "its cutoff is not from 0 to 1";
  for (const std::int32_t channel : channelsOf(output)) {
    const bool exists = static_cast<std::uint32_t>(channel) < info.channel_count;
    if (!exists && channel != MDXN_ZERO && channel != MDXN_ONE) return "it names a channel that the texture lacks";
  }
  const std::size_t rowBytes = blocks.width * bytesOfBlock(output.format);
  const std::size_t stride = blockRowStride(output, blocks);
  if (stride < rowBytes) return "its row stride is less than a row of blocks";
  const bool fits = rowBytes <= output.size && blocks.height - 1 <= (output.size - rowBytes) / stride;
  return fits ? nullptr : "its size is too small for the region";
}

/// Asks for plane number `part` of an output.
mdxn_output planeOutput(const mdxn_block_output& output, std::size_t part, Plane& plane) {
  mdxn_output result{};
  result.data = plane;
  result.size = sizeof plane;
  const bool bytes = output.format == MDXN_BC1 || output.format == MDXN_BC7;
  result.type = bytes ? MDXN_UINT8 : output.format == MDXN_BC6H ? MDXN_FLOAT16 : MDXN_UINT16;
  const std::span<const std::int32_t> channels = channelsOf(output).subspan(2 * part);
  result.channel_count = static_cast<std::uint32_t>(std::min<std::size_t>(channels.size(), bytes ? 4 : 2));
  std::copy_n(channels.begin(), result.channel_count, result.channels);
  result.texel_stride = sizeof plane[0][0];
  result.row_stride = sizeof plane[0];
  return result;
}

/// A block that passes the mip's edge repeats the last texels.
void extendEdges(Plane& plane, std::uint32_t width, std::uint32_t height) {
  for (std::uint32_t y = 0; y < height; ++y) std::fill(plane[y] + width, plane[y] + kStripWidth, plane[y][width - 1]);
  for (std::uint32_t y = height; y % 4 != 0; ++y) std::copy_n(plane[height - 1], kStripWidth, plane[y]);
}

/// The outputs take no more than kMostPlanes.
void decodeBlocks(const mdxn_texture* texture, std::uint32_t mip, const mdxn_region& blocks,
                  std::span<const mdxn_block_output> outputs) {
  static_assert(kStripWidth % (4 * kMostLanes) == 0, "an encoder reads whole groups of blocks");
  const mdxn_instructions set = mdxn_describe(texture)->instructions;
  const bool hasAvx2 = set >= MDXN_INSTRUCTIONS_AVX2 && set <= MDXN_INSTRUCTIONS_AVX512_VNNI;
  const auto encode = hasAvx2 ? encodeBlocksWithAvx2 : encodeBlocksPlainly;

  Plane planes[kMostPlanes];
  mdxn_output wanted[kMostPlanes];
  std::size_t planeCount = 0;
  for (const mdxn_block_output& output : outputs) {
    for (std::size_t part = 0; part < planesOf(output); ++part, ++planeCount) {
      std::fill_n(&planes[planeCount][0][0], kStripHeight * kStripWidth, 0U);
      wanted[planeCount] = planeOutput(output, part, planes[planeCount]);
    }
  }

  const mdxn_region whole = mdxn_mip_region(texture, mip);
  const std::uint32_t right = std::min(4 * (blocks.x + blocks.width), whole.width);
  const std::uint32_t bottom = std::min(4 * (blocks.y + blocks.height), whole.height);
  // Strips end where tiles do.
  for (mdxn_region strip{0, 4 * blocks.y, 0, 0}; strip.y < bottom; strip.y += strip.height) {
    strip.height = std::min(kStripHeight - strip.y % kStripHeight, bottom - strip.y);
    for (strip.x = 4 * blocks.x; strip.x < right; strip.x += strip.width) {
      strip.width = std::min(kStripWidth - strip.x % kStripHeight, right - strip.x);
      mdxn_decode(texture, mip, strip, wanted, planeCount, nullptr);
      for (std::size_t index = 0; index < planeCount; ++index) extendEdges(planes[index], strip.width, strip.height);

      const Plane* plane = planes;
      for (const mdxn_block_output& output : outputs) {
        const std::size_t stride = blockRowStride(output, blocks);
        std::uint8_t* const corner = static_cast<std::uint8_t*>(output.data) + (strip.y / 4 - blocks.y) * stride +
                                     (strip.x / 4 - blocks.x) * bytesOfBlock(output.format);
        for (std::uint32_t y = 0; y < strip.height; y += 4) {
          encode({output.format, plane[0][y], plane[planesOf(output) - 1][y], 255 * output.cutoff,
                  (strip.width + 3) / 4, corner + y / 4 * stride});
        }
        plane += planesOf(output);
      }
    }
  }
}

}  // namespace
}  // namespace minidxnn::decoder

size_t mdxn_block_bytes(mdxn_block_format format) {
  return format >= MDXN_BC1 && format <= MDXN_BC7 ? minidxnn::decoder::bytesOfBlock(format) : 0;
}

mdxn_region mdxn_mip_blocks(const mdxn_texture* texture, uint32_t mip) {
  const mdxn_region texels = mdxn_mip_region(texture, mip);
  return {0, 0, (texels.width + 3) / 4, (texels.height + 3) / 4};
}

mdxn_status mdxn_decode_blocks(const mdxn_texture* texture, uint32_t mip, mdxn_region blocks,
                               const mdxn_block_output* outputs, size_t output_count, mdxn_error* error) {
  using namespace minidxnn::decoder;
  // Decoding nothing checks the texture and the mip.
  if (const mdxn_status status = mdxn_decode(texture, mip, {}, nullptr, 0, error); status != MDXN_OK) return status;
  Report report(error);
  if (outputs == nullptr && output_count > 0) report.fail(MDXN_BAD_ARGUMENT, "the list of outputs is a null pointer");
  if (!report.ok() || !checkBlocks(texture, mip, blocks, report) || blocks.width == 0 || blocks.height == 0) {
    return report.status();
  }
  for (size_t index = 0; index < output_count; ++index) {
    const char* fault = faultOfBlocks(outputs[index], *mdxn_describe(texture), blocks);
    if (fault != nullptr) report.fail(MDXN_BAD_ARGUMENT, "output %zu cannot be written: %s", index, fault);
  }
  for (size_t first = 0, end = 0; report.ok() && first < output_count; first = end) {
    for (size_t planes = 0; end < output_count && planes + planesOf(outputs[end]) <= kMostPlanes; ++end) {
      planes += planesOf(outputs[end]);
    }
    decodeBlocks(texture, mip, blocks, {outputs + first, end - first});
  }
  return report.status();
}
