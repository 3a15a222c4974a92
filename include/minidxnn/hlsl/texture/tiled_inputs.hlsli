// From a tiled profile's packed latents to its network's inputs. Features go in groups of four, a byte to each, so that
// one instruction serves the whole group.
//
// The work is for a square of SIDE x SIDE texels at a multiple of SIDE, which is 1 or 2. Four texels share most cells.

// A group's four codes, a byte each. `group` says how they are packed, and `bit` where they start after `codes`.
inline uint spreadCodes(MININN_IN(Header) header, uint codes, uint bit, uint2 group) {
  const uint2 words = header.pair(codes + (bit >> 5) * 4);
  // In two steps, because a shift by 32 is one by 0.
  const uint packed = words.x >> (bit & 31) | words.y << 1 << (~bit & 31);
  uint bytes = (packed & 0xFF) | (packed << (group.x & 31) & 0xFFFFFF00);
  bytes = (bytes & 0xFFFF) | (packed << (group.x >> 5 & 31) & 0xFFFF0000);
  bytes = (bytes & 0xFFFFFF) | (packed << (group.x >> 10 & 31) & 0xFF000000);
  return bytes & group.y;
}

inline int4 bytesOf(uint word) { return int4(word & 0xFF, word >> 8 & 0xFF, word >> 16 & 0xFF, word >> 24); }

inline uint packBytes(int4 four) {
  return ((uint)four.x & 0xFF) | ((uint)four.y & 0xFF) << 8 | ((uint)four.z & 0xFF) << 16 | (uint)four.w << 24;
}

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

// A texel, held within the mip's tiles, and its tile.
struct Place {
  int2 inTile;
  uint entry;    // Its tile's offset within the palette.
  uint tileBit;  // Where its tile's codes start.
};

// A cell of level 0, 1 or 2.
struct Cell {
  uint groups;   // The offset of its level's groups, in its tile's entry of the palette.
  uint tileBit;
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
  static const int TOTAL = (int)(2u << SHIFT);  // Of the weights along one axis.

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

  Place place(MININN_IN(Header) header, int2 texel) MININN_CONST {
    const int2 held = clamp(texel, int2(0, 0), 8 * tileCount - 1);
    const uint word = header.word(tiles + 4 * (uint)((held.y >> 3) * tileCount.x + (held.x >> 3)));
    const Place result = {held & 7, (word & 0xFF) * entryBytes, word >> 8 << unitShift};
    return result;
  }

  // The one that holds a place, or another of its tile that is `right` and `down` of that.
  Cell cell(MININN_IN(Place) at, int level, int right = 0, int down = 0) MININN_CONST {
    Cell result;
    result.groups = (level == 0 ? palette.x : (level == 1 ? palette.y : palette.z)) + at.entry;
    result.tileBit = at.tileBit;
    result.index = (uint)((((at.inTile.y >> level) + down) << (3 - level)) + (at.inTile.x >> level) + right);
    return result;
  }

  uint4 gains(MININN_IN(Header) header, int level, int group) MININN_CONST {
    return header.record(record + kGainsAt + (uint)(4 * kPassWidth * level + 16 * group));
  }

  // A group's codes in the base's four cells around a texel.
  LongVector<uint, 4> baseCodes(MININN_IN(Header) header, uint2 packing, int2 texel) MININN_CONST {
    const int2 cells = (tileCount + 1) >> 1;
    const uint first = (packing.x >> 16) * (uint)(cells.x * cells.y);
    LongVector<uint, 4> taps;
    MININN_EACH(k, 4) {
      const int x = clamp(Bilinear<4>::cell(texel.x, k & 1), 0, cells.x - 1);
      const int y = clamp(Bilinear<4>::cell(texel.y, k >> 1), 0, cells.y - 1);
      taps.set(k, spreadCodes(header, base, first + (uint)(y * cells.x + x) * countbits(packing.y), packing));
    }
    return taps;
  }
};

// 1024 times the mean of their values. Codes of 8 bits leave room to blend only one axis as ByteSums.
inline int4 blendBase(MININN_IN(LongVector<uint, 4>) taps, uint topCodes, int2 texel) {
  int4 total = -1024 * bytesOf(topCodes);
  MININN_EACH(row, 2) {
    ByteSums sums = {0, 0};
    MININN_EACH(column, 2) sums.add(taps.get(2 * row + column), Bilinear<4>::weight(texel.x, column));
    total += sums.values() * (2 * Bilinear<4>::weight(texel.y, row));
  }
  return total;
}

// The PART x PART elements at (x, y) of WHOLE x WHOLE.
template <int PART, int WHOLE>
LongVector<uint, PART * PART> window(MININN_IN(LongVector<uint, WHOLE * WHOLE>) whole, int x, int y) {
  LongVector<uint, PART * PART> part;
  MININN_EACH(i, PART * PART) part.m_elements[i] = whole.m_elements[(y + i / PART) * WHOLE + x + i % PART];
  return part;
}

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

// The inputs after the planes, as signed bytes. They come from Cell::values of the first group: in level 0's 3 x 3
// cells `around` the texel, and in four `cells` of level 1.
template <bool SMALL>
struct Taps {
  static LongVector<uint, 12> of(uint4 gains0, uint4 gains1, MININN_IN(LongVector<uint, 9>) around,
                                 MININN_IN(LongVector<uint, 4>) cells, int2 texel, int mip) {
    const uint own = tapInputs<4>(around.get(4), gains0);
    const uint position = parityInput(texel.x) | parityInput(texel.y) << 8 | parityInput(texel.x + texel.y) << 16 |
                          (uint)(32 * min(mip, 3)) << 24;
    LongVector<uint, 12> words;
    MININN_EACH(k, 4) words.set(k, tapInputs<4>(cells.get(k), gains1));
    MININN_EACH(n, 8) {
      const uint extra = (n < 4 ? own : position) << (24 - 8 * (n % 4)) & 0xFF000000;
      words.set(4 + n, tapInputs<3>(around.get(n + n / 4), gains0) | extra);
    }
    return words;
  }
};

template <>
struct Taps<true> {
  static LongVector<uint, 4> of(uint4 gains0, uint4 gains1, MININN_IN(LongVector<uint, 9>) around,
                                MININN_IN(LongVector<uint, 4>) cells, int2 texel, int /*mip*/) {
    uint firsts = 0;
    MININN_EACH(k, 4) firsts |= (cells.get(k) & 0xFF) << (8 * k);
    LongVector<uint, 4> words;
    words.set(0, ((firsts - kZeroValues) * gains1.x + kZeroValues) ^ kZeroValues);
    words.set(1, tapInputs<2>(around.get(1), gains0) | tapInputs<2>(around.get(3), gains0) << 16);
    words.set(2, tapInputs<2>(around.get(5), gains0) | tapInputs<2>(around.get(7), gains0) << 16);
    words.set(3, tapInputs<2>(around.get(4), gains0) | parityInput(texel.x) << 16 | parityInput(texel.y) << 24);
    return words;
  }
};

// Net is a network of tiled_networks.hlsli.
template <typename Net, bool SMALL, int SIDE>
struct Gather {
  static const int N = SIDE * SIDE;
  static const int SIDE1 = SIDE + 1;  // Of the cells that the square reads in level 1.
  static const int SIDE0 = SIDE + 2;

  static int2 texelOf(int2 corner, int n) { return corner + int2(n % SIDE, n / SIDE); }
  static int reachOf(int third) { return third == 2 ? SIDE : third - 1; }
  static int thirdOf(int offset) { return offset < 0 ? 0 : (offset < SIDE ? 1 : 2); }

  static LongVector<typename Net::Inputs, SIDE * SIDE> inputs(MININN_IN(Header) header, uint pass, int2 corner,
                                                              int mip) {
    Latents latents;
    latents.open(header, pass, mip);
    // The square's corner, and the texels before and after the square. Their tiles serve levels 0 and 1.
    Place places[9];
    MININN_EACH(p, 9) places[p] = latents.place(header, corner + int2(reachOf(p % 3), reachOf(p / 3)));
    Cell level0[N];
    Cell level1[SIDE1 * SIDE1];
    Cell level2[4];
    typename Net::Planes planes[N];
    MININN_EACH(n, N) {
      level0[n] = latents.cell(places[4], 0, n % SIDE, n / SIDE);
      planes[n].clear();
    }
    MININN_EACH(i, SIDE1 * SIDE1) level1[i] = latents.cell(places[(3 * (i / SIDE1) + i % SIDE1) * (2 / SIDE)], 1);
    MININN_EACH(k, 4) {
      level2[k] = latents.cell(latents.place(header, corner + 4 * int2(k & 1, k >> 1) - 2), 2);
    }

    // Downwards, so that the first group stays behind for the taps. Levels 0 and 1 always have it.
    const int4 groups = (int4)header.record(pass + kPassGroupsAt);
    LongVector<uint, N> own = impl::zero<uint, N>();
    LongVector<uint, SIDE1 * SIDE1> cells = impl::zero<uint, SIDE1 * SIDE1>();
    MININN_LOOP for (int group = max(max(groups.x, groups.y), max(groups.z, groups.w)) - 1; group >= 0; --group) {
      if (group < groups.x) {
        const uint4 gains = latents.gains(header, 0, group);
        MININN_EACH(n, N) {
          own.set(n, level0[n].values(header, latents.codes, group));
          planes[n].add(gains, bytesOf(own.get(n)) - 128);
        }
      }
      if (group < groups.y) {
        const uint4 gains = latents.gains(header, 1, group);
        MININN_EACH(i, SIDE1 * SIDE1) cells.set(i, level1[i].values(header, latents.codes, group));
        MININN_EACH(n, N) {
          planes[n].add(gains, Bilinear<1>::blend(window<2, SIDE1>(cells, n % SIDE, n / SIDE), texelOf(corner, n)));
        }
      }
      if (group < groups.z) {
        const uint4 gains = latents.gains(header, 2, group);
        LongVector<uint, 4> taps;
        MININN_EACH(k, 4) taps.set(k, level2[k].values(header, latents.codes, group));
        MININN_EACH(n, N) planes[n].add(gains, Bilinear<2>::blend(taps, texelOf(corner, n)));
      }
      if (group < groups.w) {
        const uint4 gains = latents.gains(header, 3, group);
        const uint2 packing = header.pair(pass + kPassBaseAt + kGroupBytes * (uint)group);
        const LongVector<uint, 4> taps = latents.baseCodes(header, packing, corner);
        MININN_EACH(n, N) planes[n].add(gains, blendBase(taps, packing.y, texelOf(corner, n)));
      }
      MININN_EACH(n, N) planes[n].finish(group);
    }

    LongVector<uint, SIDE0 * SIDE0> around;
    MININN_EACH(j, SIDE0 * SIDE0) {
      const int x = j % SIDE0 - 1;
      const int y = j / SIDE0 - 1;
      if (x >= 0 && x < SIDE && y >= 0 && y < SIDE) {
        around.set(j, own.get((y * SIDE + x) & (N - 1)));
      } else {
        const Cell cell =
            latents.cell(places[3 * thirdOf(y) + thirdOf(x)], 0, thirdOf(x) == 1 ? x : 0, thirdOf(y) == 1 ? y : 0);
        around.set(j, cell.values(header, latents.codes, 0));
      }
    }
    const uint4 gains0 = header.record(pass + kPassTapGainsAt);
    const uint4 gains1 = header.record(pass + kPassTapGainsAt + 16);
    LongVector<typename Net::Inputs, N> result;
    MININN_EACH(m, N) {
      result.m_elements[m] = Net::inputsOf(
          planes[m], Taps<SMALL>::of(gains0, gains1, window<3, SIDE0>(around, m % SIDE, m / SIDE),
                                     window<2, SIDE1>(cells, m % SIDE, m / SIDE), texelOf(corner, m), mip));
    }
    return result;
  }
};
