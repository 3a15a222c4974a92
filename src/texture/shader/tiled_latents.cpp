#include "texture/shader/tiled_latents.hpp"

#include <cmath>

#include "support/require.hpp"
#include "support/rounding.hpp"

namespace minidxnn::texture_buffer {
namespace {

using decoder::CellLayout;
using decoder::StoredMip;
using decoder::StoredPart;

/// A tile's entry has the rest of a word for its mode.
constexpr int kTileOffsetBits = 24;

class BitWriter {
 public:
  std::uint64_t bits() const { return bits_; }
  std::span<const std::byte> bytes() const { return std::as_bytes(std::span(words_)).first(divideUp(bits_, 8)); }

  void align(int shift) { grow(roundUp(bits_, std::uint64_t{1} << shift)); }

  /// One group of each of `cells` cells, which start at `first` in `codes`.
  void copyGroup(decoder::Bytes codes, std::uint64_t first, const CellLayout& layout, std::uint32_t group,
                 std::uint32_t cells) {
    const std::uint8_t* const widths = &layout.bits[4 * group];
    const int count = widths[0] + widths[1] + widths[2] + widths[3];
    if (count == 0) return;
    std::uint64_t to = bits_;
    grow(bits_ + std::uint64_t{cells} * count);
    for (std::uint64_t from = first + layout.firstBits[4 * group]; to < bits_; to += count, from += layout.cellBits) {
      const std::uint64_t value = (decoder::bitsAt(codes, from) & ((std::uint64_t{1} << count) - 1)) << to % 32;
      words_[to / 32] |= static_cast<std::uint32_t>(value);
      words_[to / 32 + 1] |= static_cast<std::uint32_t>(value >> 32);
    }
  }

 private:
  void grow(std::uint64_t bits) {
    require(bits <= UINT32_MAX, "a shader reads at most 512 MiB of codes in one mip; leave out the largest mip");
    bits_ = bits;
    words_.resize(bits / 32 + 2);
  }

  std::vector<std::uint32_t> words_;
  std::uint64_t bits_ = 0;
};

/// Advances `start` past the group's bits in `cells` cells.
Group groupOf(const CellLayout& layout, std::uint32_t group, std::uint32_t cells, std::uint32_t& start) {
  Group result{.shiftsAndStart = start << 16};
  std::uint32_t bits = 0;
  for (std::uint32_t i = 0; i < 4; ++i) {
    const std::uint32_t width = layout.bits[4 * group + i];
    if (i > 0) result.shiftsAndStart |= (8 * i - bits) << 5 * (i - 1);
    result.mask |= ((1U << width) - 1) << 8 * i;
    bits += width;
  }
  start += bits * cells;
  return result;
}

/// A shader's bilinear weights are the smallest whole ones, so its gains make up the rest.
void writeGains(const decoder::StoredLatents& latents, bool integer, std::uint32_t offset, Writer& out) {
  constexpr std::array<std::uint32_t, tiled::kLevels> kFactors{1024, 64, 16, 1};
  for (int level = 0; level < tiled::kLevels; ++level) {
    for (const float gain : latents.gains[level]) {
      out.put(offset, integer ? static_cast<std::uint32_t>(gain) * kFactors[level]
                              : bitsOfFloat(std::ldexp(gain, std::countr_zero(kFactors[level]) - tiled::kBlendShift)));
      offset += 4;
    }
  }
}

/// The least power of two, in bits, in which every tile's start can be counted.
int unitShiftOf(const StoredPart& part, std::uint32_t mip, std::uint32_t tiles) {
  for (int shift = 2;; ++shift) {
    std::uint64_t units = 0;
    for (std::uint32_t tile = 0; tile < tiles; ++tile) {
      units += divideUp(part.palette[part.mode(mip, tile)].tileBits, 1U << shift);
    }
    if (units >> kTileOffsetBits == 0) return shift;
  }
}

Record writeCodes(const StoredPart& part, const Record& groups, std::uint32_t mip, const StoredMip& size, Writer& out) {
  const std::uint32_t tiles = size.tilesX * size.tilesY;
  const int unitShift = unitShiftOf(part, mip, tiles);
  const std::uint32_t entries = out.reserve(4 * std::uint64_t{tiles}, 4);
  BitWriter codes;
  std::uint64_t first = 0;
  for (std::uint32_t tile = 0; tile < tiles; ++tile) {
    const std::uint32_t mode = part.mode(mip, tile);
    codes.align(unitShift);
    out.put(entries + 4 * tile, static_cast<std::uint32_t>(codes.bits() >> unitShift << (32 - kTileOffsetBits)) | mode);
    for (int level = 0; level < tiled::kBase; ++level) {
      const CellLayout& layout = part.palette[mode].levels[level];
      for (std::uint32_t group = 0; group < groups[level]; ++group) {
        codes.copyGroup(part.mips[mip].codes, first + layout.levelStart, layout, group, tiled::kTexels >> 2 * level);
      }
    }
    first += part.palette[mode].tileBits;
  }
  BitWriter base;
  for (std::uint32_t group = 0; group < groups[tiled::kBase]; ++group) {
    base.copyGroup(part.mips[mip].base, 0, part.base, group, size.baseCellsX * size.baseCellsY);
  }
  const std::uint32_t codesAt = out.append(codes.bytes(), 4);
  return {entries, codesAt, static_cast<std::uint32_t>(unitShift), out.append(base.bytes(), 4)};
}

}  // namespace

PartPlaces writePart(const decoder::TiledTexture& texture, const StoredPart& part, std::uint32_t firstMip,
                     Writer& out) {
  PartPlaces places;
  for (int level = 0; level < tiled::kLevels; ++level) {
    // The taps read the first group of levels 0 and 1.
    places.groups[level] = std::max((part.features[level] + 3U) / 4, level < 2 ? 1U : 0U);
  }
  std::uint32_t start = 0;
  for (std::uint32_t group = 0; group < places.groups[tiled::kBase]; ++group) {
    places.base[group] = groupOf(part.base, group, 1, start);
  }

  places.entryBytes = kGroupBytes * (places.groups[0] + places.groups[1] + places.groups[2]);
  std::uint32_t offset = out.reserve(places.entryBytes * part.palette.size());
  places.palette = {offset, offset + kGroupBytes * places.groups[0],
                    offset + kGroupBytes * (places.groups[0] + places.groups[1])};
  for (const decoder::TileLayout& entry : part.palette) {
    start = 0;
    for (int level = 0; level < tiled::kBase; ++level) {
      for (std::uint32_t group = 0; group < places.groups[level]; ++group, offset += kGroupBytes) {
        out.put(offset, groupOf(entry.levels[level], group, tiled::kTexels >> 2 * level, start));
      }
    }
  }

  places.records = out.reserve(kLatentsBytes * texture.codedMips);
  for (std::uint32_t mip = firstMip; mip < texture.codedMips; ++mip) {
    const std::uint32_t record = places.records + kLatentsBytes * mip;
    out.put(record, writeCodes(part, places.groups, mip, texture.mips[mip], out));
    writeGains(part.mips[mip], texture.isInteger, record + kGainsAt, out);
  }
  return places;
}

}  // namespace minidxnn::texture_buffer
