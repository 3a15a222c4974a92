// TiledKernels::unpack, gather and takeSamples, for the file that includes this. That defines MDXN_KERNEL, the vectors
// Ints and Floats with their operations, and BitFields. A vector has at most eight lanes, so that their codes fit one
// load. storeUnits clamps to a unit of one byte.

inline constexpr int kFeatureLanes = sizeof(Ints) / 4;
static_assert(kFeatureLanes * tiled::kMaxBits <= 57, "bitsInFile gives 57 bits");

template <typename Unit>
MDXN_KERNEL inline auto numbersAt(const NumberBits* from) {
  if constexpr (std::is_same_v<Unit, float>) {
    return loadFloats(from);
  } else {
    return loadInts(from);
  }
}

template <typename Unit>
MDXN_KERNEL inline auto asNumbers(Ints values) {
  if constexpr (std::is_same_v<Unit, float>) {
    return toFloats(values);
  } else {
    return values;
  }
}

template <typename Unit>
MDXN_KERNEL inline void storeInputs(void* to, Ints values) {
  if constexpr (std::is_same_v<Unit, float>) {
    storeVector(to, toFloats(values));
  } else {
    storeUnits(static_cast<Unit*>(to), add(values, broadcast(kInputBias<Unit>)));
  }
}

/// Of the features from `first` on, the cells that lie in one tile of the nine.
template <typename Unit, int kLevel, int kColumns, int kRows>
MDXN_KERNEL inline void unpackCells(const TileCodes& codes, int first, int column, int row, TileCells& cells) {
  constexpr int kInner = tiled::kSide >> kLevel;
  constexpr int kStarts[] = {0, 1, kInner + 1};
  const TileCodes::Neighbour from = codes.around[row][column];
  const CellLayout& layout = from.layout->levels[kLevel];
  const Bytes bytes = codes.latents->codes;
  const std::uint64_t cellBits = layout.cellBits;
  const int skipped = (codes.lastRow[row] ? kInner - 1 : 0) * kInner + (codes.lastColumn[column] ? kInner - 1 : 0);
  const std::uint64_t start = from.firstBit + layout.levelStart + layout.firstBits[first] + skipped * cellBits;
  const BitFields fields(
      subtract(loadBytes(layout.firstBits + first), broadcast(std::int32_t{layout.firstBits[first]})));
  const Ints top = loadBytes(layout.topCodes + first);
  const auto gain = numbersAt<Unit>(codes.gains + kLevel * tiled::kPlanes + first);
  const bool tapped = kLevel < 2 && first < tiled::kTapFeatures;
  const Ints tapGain = tapped ? loadBytes(codes.tapGains[kLevel % 2] + first) : broadcast(0);
  const int corner = TileCells::first(kLevel) + kStarts[row] * TileCells::side(kLevel) + kStarts[column];
  MDXN_ROLLED for (int y = 0; y < kRows; ++y) {
    MDXN_ROLLED for (int x = 0; x < kColumns; ++x) {
      const Ints code = both(fields.of(bitsInFile(bytes, start + (y * kInner + x) * cellBits)), top);
      const Ints value = subtract(add(code, code), top);
      const int cell = corner + y * TileCells::side(kLevel) + x;
      if constexpr (kLevel > 0 || kColumns == kRows) {
        storeVector(cells.shares[cell] + first, multiply(asNumbers<Unit>(value), gain));
      }
      if (!tapped) continue;
      Unit taps[kFeatureLanes];
      storeInputs<Unit>(taps, multiply(value, tapGain));
      std::memcpy(cells.taps + (cell * tiled::kTapFeatures + first) * sizeof(Unit), taps,
                  std::min(kFeatureLanes, tiled::kTapFeatures) * sizeof(Unit));
    }
  }
}

template <typename Unit, int kLevel>
MDXN_KERNEL void unpackLevel(const TileCodes& codes, TileCells& cells) {
  constexpr int kInner = tiled::kSide >> kLevel;
  // Every tap is written, as a group of inputs may be read for the sake of one of them.
  const int features = std::max<int>(codes.part->features[kLevel], kLevel < 2 ? tiled::kTapFeatures : 0);
  for (int first = 0; first < features; first += kFeatureLanes) {
    unpackCells<Unit, kLevel, kInner, kInner>(codes, first, 1, 1, cells);
    if (kLevel == 0 && first >= tiled::kTapFeatures) continue;  // Only the taps reach its border.
    MDXN_ROLLED for (int side = 0; side <= 2; side += 2) {
      unpackCells<Unit, kLevel, kInner, 1>(codes, first, 1, side, cells);
      unpackCells<Unit, kLevel, 1, kInner>(codes, first, side, 1, cells);
      MDXN_ROLLED for (int row = 0; row <= 2; row += 2) unpackCells<Unit, kLevel, 1, 1>(codes, first, side, row, cells);
    }
  }
}

template <typename Unit>
MDXN_KERNEL void unpackBase(const TileCodes& codes, TileCells& cells) {
  const CellLayout& layout = codes.part->base;
  const int features = codes.part->features[tiled::kBase];
  std::int32_t values[4][tiled::kPlanes] = {};
  for (int tap = 0; tap < 4; ++tap) {
    for (int feature = 0; feature < features; ++feature) {
      const std::uint64_t bits =
          bitsInFile(codes.latents->base, codes.baseBits[tap / 2][tap % 2] + layout.firstBits[feature]);
      values[tap][feature] = 2 * static_cast<std::int32_t>(bits & layout.topCodes[feature]) - layout.topCodes[feature];
    }
  }
  for (int first = 0; first < features; first += kFeatureLanes) {
    const auto gain = numbersAt<Unit>(codes.gains + tiled::kBase * tiled::kPlanes + first);
    for (int tap = 0; tap < 4; ++tap) {
      storeVector(cells.shares[TileCells::first(tiled::kBase) + tap] + first,
                  multiply(asNumbers<Unit>(loadInts(values[tap] + first)), gain));
    }
  }
}

template <typename Unit>
MDXN_KERNEL void unpackTile(const TileCodes& codes, TileCells& cells) {
  unpackBase<Unit>(codes, cells);
  unpackLevel<Unit, 0>(codes, cells);
  unpackLevel<Unit, 1>(codes, cells);
  unpackLevel<Unit, 2>(codes, cells);
}

/// The first of the two cells that a texel blends, within TileCells, and the weight of the second, out of 32.
struct Blend {
  constexpr Blend(int level, std::uint32_t texel) {
    const int shift = tiled::cellShift(level);
    const int position = 2 * static_cast<int>(texel % 16) + 1 + (1 << shift);
    cell = level == tiled::kBase ? 0 : (position - 2 * static_cast<int>(texel & 8)) >> (shift + 1);
    weight = (position & ((2 << shift) - 1)) * 16 >> shift;
  }

  int cell = 0;
  std::int32_t weight = 0;
};

template <typename Unit, typename Vector>
MDXN_KERNEL inline Vector blend(Vector a, Vector b, std::int32_t weight) {
  using Number = std::conditional_t<std::is_same_v<Unit, float>, float, std::int32_t>;
  return multiplyAdd(subtract(b, a), broadcast(static_cast<Number>(weight)), multiply(a, broadcast(Number{32})));
}

/// Adds a level's shares to the planes of one row, from `first` on.
template <typename Unit, int kLevel, typename Vector>
MDXN_KERNEL inline void addLevel(const TileCodes& codes, const TileCells& cells, std::uint32_t row, int first,
                                 Vector (&planes)[tiled::kSide]) {
  if (first >= codes.part->features[kLevel]) return;
  constexpr int kCells = TileCells::side(kLevel);
  const Blend down(kLevel, codes.rows.y + row);
  const auto* upper = cells.shares + TileCells::first(kLevel) + down.cell * kCells;
  Vector columns[kCells];
  MDXN_UNROLL for (int x = 0; x < kCells; ++x) {
    columns[x] =
        blend<Unit>(numbersAt<Unit>(upper[x] + first), numbersAt<Unit>(upper[kCells + x] + first), down.weight);
  }
  const std::uint32_t left = kLevel == tiled::kBase ? codes.rows.x & 8 : 0;
  MDXN_UNROLL for (std::uint32_t x = 0; x < kTileSide; ++x) {
    const Blend across(kLevel, left + x);
    planes[x] = add(planes[x], blend<Unit>(columns[across.cell], columns[across.cell + 1], across.weight));
  }
}

template <typename Unit>
MDXN_KERNEL inline void gatherPlanes(const TileCodes& codes, const TileCells& cells, std::uint32_t row,
                                     std::uint8_t* records) {
  constexpr int kShift = tiled::kGainShift + tiled::kBlendShift;
  const auto* own = cells.shares + (row + 1) * TileCells::side(0) + 1;
  for (int first = 0; first < static_cast<int>(codes.planes); first += kFeatureLanes) {
    decltype(numbersAt<Unit>(nullptr)) planes[tiled::kSide];
    const bool inLevel0 = first < codes.part->features[0];
    MDXN_UNROLL for (int x = 0; x < tiled::kSide; ++x) {
      planes[x] = inLevel0 ? numbersAt<Unit>(own[x] + first) : asNumbers<Unit>(broadcast(0));
    }
    addLevel<Unit, 1>(codes, cells, row, first, planes);
    addLevel<Unit, 2>(codes, cells, row, first, planes);
    addLevel<Unit, tiled::kBase>(codes, cells, row, first, planes);
    MDXN_UNROLL for (int x = 0; x < tiled::kSide; ++x) {
      std::uint8_t* to = records + x * recordBytes(sizeof(Unit)) + first * sizeof(Unit);
      if constexpr (std::is_same_v<Unit, float>) {
        storeVector(to, planes[x]);
      } else {
        Ints plane = shiftRight<kShift>(add(planes[x], broadcast(1 << (kShift - 1))));
        if constexpr (sizeof(Unit) > 1) plane = minimum(maximum(plane, broadcast(-128)), broadcast(127));
        storeInputs<Unit>(to, plane);
      }
    }
  }
}

template <typename Unit>
MDXN_KERNEL void gatherRow(const TileCodes& codes, const TileCells& cells, std::uint32_t row, std::uint8_t* records) {
  using namespace tiled;
  gatherPlanes<Unit>(codes, cells, row, records);

  constexpr std::size_t kTap = kTapFeatures * sizeof(Unit);
  constexpr std::size_t kFineRow = TileCells::side(0) * kTap;
  constexpr std::size_t kCoarseRow = TileCells::side(1) * kTap;
  constexpr auto kOdd = static_cast<Unit>(kPositionInput + kInputBias<Unit>);
  constexpr auto kEven = static_cast<Unit>(-kPositionInput + kInputBias<Unit>);
  const auto mip = static_cast<Unit>(kPositionInput * std::min(codes.rows.mip, 3U) + kInputBias<Unit>);
  const Unit byRow[] = {row % 2 == 1 ? kOdd : kEven, row % 2 == 1 ? kEven : kOdd};
  const std::uint8_t* above = cells.taps + row * kFineRow;
  const std::uint8_t* coarse = cells.taps + TileCells::first(1) * kTap + (row + 1) / 2 * kCoarseRow;
  MDXN_UNROLL for (std::size_t x = 0; x < kTileSide; ++x) {
    std::uint8_t* record = records + x * recordBytes(sizeof(Unit));
    std::uint8_t* to = record + kFirstCellInput * sizeof(Unit);
    std::memcpy(to, coarse + (x + 1) / 2 * kTap, 2 * kTap);
    std::memcpy(to + 2 * kTap, coarse + (x + 1) / 2 * kTap + kCoarseRow, 2 * kTap);
    // Two copies of four taps: each reads one too many, which the copies of one tap replace.
    const std::uint8_t* corner = above + x * kTap;
    const std::uint8_t* own = corner + kFineRow + kTap;
    to = record + kFirstNeighbourInput * sizeof(Unit);
    std::memcpy(to, corner, 4 * kTap);
    std::memcpy(to + 4 * kTap, corner + 2 * kFineRow - kTap, 4 * kTap);
    std::memcpy(to + 3 * kTap, own - kTap, kTap);
    std::memcpy(to + 4 * kTap, own + kTap, kTap);
    const Unit extras[kNeighbours] = {
        load<Unit>(own, 0),        load<Unit>(own, 1), load<Unit>(own, 2), load<Unit>(own, 3),
        x % 2 == 1 ? kOdd : kEven, byRow[0],           byRow[x % 2],       mip};
    MDXN_UNROLL for (int index = 0; index < kNeighbours; ++index) {
      store(record + extraInput(index) * sizeof(Unit), extras[index]);
    }
  }
}

template <typename Unit>
MDXN_KERNEL void takeSamples(const std::uint8_t* first, int shift, SampleRange range, std::uint16_t* samples) {
  constexpr std::size_t kStride = recordBytes(sizeof(Unit));
  constexpr int kWideShift = tiled::kRescaleShift - 8;
  MDXN_UNROLL for (std::size_t texel = 0; texel < kBatch; texel += kFeatureLanes) {
    const Ints outputs = loadApart(first + texel * kStride, kStride);
    const Ints values =
        shift == kWideShift ? shiftRight<kWideShift>(outputs) : shiftRight<tiled::kRescaleShift>(outputs);
    storeUnits(samples + texel, minimum(maximum(values, broadcast(range.lowest)), broadcast(range.highest)));
  }
}
