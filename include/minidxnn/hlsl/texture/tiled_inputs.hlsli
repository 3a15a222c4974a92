// From a tiled profile's packed latents to its network's inputs. Features go in groups of four, a byte to each, so that
// one instruction serves the whole group.

// A group's four codes, a byte each. `group` says how they are packed, and `bit` where they start after `codes`.
inline uint spreadCodes(MININN_IN(Header) header, uint codes, uint bit, uint2 group) {
  const uint offset = codes + (bit >> 5) * 4;
  // In two steps, because a shift by 32 is one by 0.
  const uint packed = header.word(offset) >> (bit & 31) | header.word(offset + 4) << 1 << (~bit & 31);
  uint bytes = (packed & 0xFF) | (packed << (group.x & 31) & 0xFFFFFF00);
  bytes = (bytes & 0xFFFF) | (packed << (group.x >> 5 & 31) & 0xFFFF0000);
  bytes = (bytes & 0xFFFFFF) | (packed << (group.x >> 10 & 31) & 0xFF000000);
  return bytes & group.y;
}

inline int4 bytesOf(uint word) { return int4(word & 0xFF, word >> 8 & 0xFF, word >> 16 & 0xFF, word >> 24); }

// Weighted sums of bytes, which must stay below 2^16.
struct ByteSums {
  uint even;
  uint odd;

  void add(uint bytes, int weight) {
    even += (bytes & 0x00FF00FF) * (uint)weight;
    odd += (bytes >> 8 & 0x00FF00FF) * (uint)weight;
  }
  int4 values() MININN_CONST { return int4(even & 0xFFFF, odd & 0xFFFF, even >> 16, odd >> 16); }
};

// Four values of 0, as Cell::values gives them.
static const uint kZeroValues = 0x80808080;

// A cell of level 0, 1 or 2.
struct Cell {
  uint groups;   // The offset of its level's groups, in its tile's entry of the palette.
  uint tileBit;  // Where its tile's codes start.
  uint index;    // Within the tile.

  // A byte for each feature of a group: its value plus 128.
  uint values(MININN_IN(Header) header, uint codes, int group) MININN_CONST {
    const uint2 packing = header.pair(groups + kGroupBytes * (uint)group);
    const uint bit = tileBit + (packing.x >> 16) + index * countbits(packing.y);
    return 2 * spreadCodes(header, codes, bit, packing) + (kZeroValues - packing.y);
  }
};

// The four cells around a texel, where each is 2^SHIFT texels across.
template <int SHIFT>
struct Bilinear {
  static const int TOTAL = 2 << SHIFT;  // Of the weights along one axis.

  static int cell(int texel, int second) { return ((2 * texel + 1 - TOTAL / 2) >> (SHIFT + 1)) + second; }
  static int weight(int texel, int second) {
    const int fraction = (2 * texel + 1 - TOTAL / 2) & (TOTAL - 1);
    return second != 0 ? fraction : TOTAL - fraction;
  }

  // Of Cell::values. The result is TOTAL^2 times the mean.
  static int4 blend(MININN_IN(LongVector<uint, 4>) taps, int2 texel) {
    ByteSums sums = {0, 0};
    MININN_EACH(k, 4) sums.add(taps.m_elements[k], weight(texel.x, k & 1) * weight(texel.y, k >> 1));
    return sums.values() - 128 * TOTAL * TOTAL;
  }
};

// One part's latents in one mip.
struct Latents {
  uint record;
  uint tiles;
  uint codes;
  uint unitShift;
  uint base;
  uint entryBytes;
  uint4 palette;
  int2 tileCount;

  void open(MININN_IN(Header) header, uint pass, int mip) {
    const uint4 places = header.record(pass + kPassPlacesAt);
    record = aligned(places.z) + kLatentsBytes * (uint)mip;
    entryBytes = places.w & ~7u;
    palette = header.record(pass + kPassPaletteAt) & ~7u;
    const uint4 own = header.record(record);
    tiles = own.x;
    codes = own.y;
    unitShift = own.z;
    base = own.w;
    tileCount = (header.mipSize(mip) + 7) >> 3;
  }

  Cell cell(MININN_IN(Header) header, int level, int x, int y) MININN_CONST {
    const int shift = 3 - level;
    const int side = 8 >> level;
    x = clamp(x, 0, tileCount.x * side - 1);
    y = clamp(y, 0, tileCount.y * side - 1);
    const uint entry = header.word(tiles + 4 * (uint)((y >> shift) * tileCount.x + (x >> shift)));
    Cell result;
    result.groups = (level == 0 ? palette.x : (level == 1 ? palette.y : palette.z)) + (entry & 0xFF) * entryBytes;
    result.tileBit = entry >> 8 << unitShift;
    result.index = (uint)((y & (side - 1)) * side + (x & (side - 1)));
    return result;
  }

  uint4 gains(MININN_IN(Header) header, int level, int group) MININN_CONST {
    return header.record(record + kGainsAt + (uint)(4 * kPassWidth * level + 16 * group));
  }

  // 1024 times the mean of a group's values. Codes of 8 bits leave room to blend only one axis as ByteSums.
  int4 blendBase(MININN_IN(Header) header, uint pass, int group, int2 texel) MININN_CONST {
    const int2 cells = (tileCount + 1) >> 1;
    const uint2 packing = header.pair(pass + kPassBaseAt + kGroupBytes * (uint)group);
    const uint first = (packing.x >> 16) * (uint)(cells.x * cells.y);
    int4 total = -1024 * bytesOf(packing.y);
    MININN_EACH(row, 2) {
      const int y = clamp(Bilinear<4>::cell(texel.y, row), 0, cells.y - 1);
      ByteSums sums = {0, 0};
      MININN_EACH(column, 2) {
        const int x = clamp(Bilinear<4>::cell(texel.x, column), 0, cells.x - 1);
        const uint bit = first + (uint)(y * cells.x + x) * countbits(packing.y);
        sums.add(spreadCodes(header, base, bit, packing), Bilinear<4>::weight(texel.x, column));
      }
      total += sums.values() * (2 * Bilinear<4>::weight(texel.y, row));
    }
    return total;
  }
};

// Cell::values times the gains of the first COUNT features, as signed bytes. The file's rules keep each within one.
template <int COUNT>
uint tapInputs(uint values, uint4 gains) {
  uint sum = kZeroValues + (values & 0xFF) * gains.x - 0x80 * gains.x;
  sum += (values & 0xFF00) * gains.y - 0x8000 * gains.y;
  if (COUNT > 2) sum += (values & 0xFF0000) * gains.z - 0x800000 * gains.z;
  if (COUNT > 3) sum += (values & 0xFF000000) * gains.w - 0x80000000 * gains.w;
  return sum ^ kZeroValues;
}

// As a signed byte.
inline uint parityInput(int position) { return (position & 1) != 0 ? 32u : 256u - 32u; }

// What the first group of levels 0 and 1 holds at a texel, as Cell::values gives it.
struct Nearest {
  uint own;
  LongVector<uint, 4> cells;
};

// The inputs after the planes, as signed bytes.
template <bool SMALL>
struct Taps {
  static LongVector<uint, 12> of(MININN_IN(Header) header, uint pass, MININN_IN(Latents) latents,
                                 MININN_IN(Nearest) nearest, int2 texel, int mip) {
    const uint4 gains0 = header.record(pass + kPassTapGainsAt);
    const uint4 gains1 = header.record(pass + kPassTapGainsAt + 16);
    const uint own = tapInputs<4>(nearest.own, gains0);
    const uint position = parityInput(texel.x) | parityInput(texel.y) << 8 | parityInput(texel.x + texel.y) << 16 |
                          (uint)(32 * min(mip, 3)) << 24;
    LongVector<uint, 12> words;
    MININN_EACH(k, 4) words.set(k, tapInputs<4>(nearest.cells.get(k), gains1));
    MININN_EACH(n, 8) {
      const Cell cell = latents.cell(header, 0, texel.x + (n + n / 4) % 3 - 1, texel.y + (n + n / 4) / 3 - 1);
      const uint extra = (n < 4 ? own : position) << (24 - 8 * (n % 4)) & 0xFF000000;
      words.set(4 + n, tapInputs<3>(cell.values(header, latents.codes, 0), gains0) | extra);
    }
    return words;
  }
};

template <>
struct Taps<true> {
  static LongVector<uint, 4> of(MININN_IN(Header) header, uint pass, MININN_IN(Latents) latents,
                                MININN_IN(Nearest) nearest, int2 texel, int /*mip*/) {
    const uint4 gains0 = header.record(pass + kPassTapGainsAt);
    uint cells = 0;
    uint sides[4];
    MININN_EACH(k, 4) {
      cells |= (nearest.cells.get(k) & 0xFF) << (8 * k);
      const int place = 2 * k + 1;  // In the 3 x 3 texels around this one.
      const Cell cell = latents.cell(header, 0, texel.x + place % 3 - 1, texel.y + place / 3 - 1);
      sides[k] = tapInputs<2>(cell.values(header, latents.codes, 0), gains0);
    }
    LongVector<uint, 4> words;
    words.set(0, ((cells - kZeroValues) * header.word(pass + kPassTapGainsAt + 16) + kZeroValues) ^ kZeroValues);
    words.set(1, sides[0] | sides[1] << 16);
    words.set(2, sides[2] | sides[3] << 16);
    words.set(3, tapInputs<2>(nearest.own, gains0) | parityInput(texel.x) << 16 | parityInput(texel.y) << 24);
    return words;
  }
};

// Calls planes.add(gains, values) for each level of a group, and then planes.finish(group).
template <typename Planes>
Nearest gatherPlanes(MININN_INOUT(Planes) planes, MININN_IN(Header) header, uint pass, MININN_IN(Latents) latents,
                     int2 texel) {
  const int4 groups = (int4)header.record(pass + kPassGroupsAt);
  const Cell own = latents.cell(header, 0, texel.x, texel.y);
  Cell level1[4];
  Cell level2[4];
  MININN_EACH(k, 4) {
    level1[k] = latents.cell(header, 1, Bilinear<1>::cell(texel.x, k & 1), Bilinear<1>::cell(texel.y, k >> 1));
    level2[k] = latents.cell(header, 2, Bilinear<2>::cell(texel.x, k & 1), Bilinear<2>::cell(texel.y, k >> 1));
  }

  // Downwards, so that the first group stays behind. Levels 0 and 1 always have it.
  Nearest nearest = {0, {{0, 0, 0, 0}}};
  MININN_LOOP for (int group = max(max(groups.x, groups.y), max(groups.z, groups.w)) - 1; group >= 0; --group) {
    if (group < groups.x) {
      nearest.own = own.values(header, latents.codes, group);
      planes.add(latents.gains(header, 0, group), bytesOf(nearest.own) - 128);
    }
    if (group < groups.y) {
      MININN_EACH(k, 4) nearest.cells.set(k, level1[k].values(header, latents.codes, group));
      planes.add(latents.gains(header, 1, group), Bilinear<1>::blend(nearest.cells, texel));
    }
    if (group < groups.z) {
      LongVector<uint, 4> taps;
      MININN_EACH(k, 4) taps.set(k, level2[k].values(header, latents.codes, group));
      planes.add(latents.gains(header, 2, group), Bilinear<2>::blend(taps, texel));
    }
    if (group < groups.w) planes.add(latents.gains(header, 3, group), latents.blendBase(header, pass, group, texel));
    planes.finish(group);
  }
  return nearest;
}
