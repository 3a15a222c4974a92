// The codec's quantised grids. Included by kernels.cpp.
//
// Cells are found for a whole tile, with a lane for each sample. Away from the edges a row of taps is one run of
// memory, both in the table and in the tile, so it moves as whole vectors. The last vector spills over: into columns
// that are written afterwards when encoding, and as zeros when scattering.

inline constexpr int kRunLanes = ShortFloats::kLanes;

/// The texels that a tile's samples select.
struct Texels {
  int x[kTile];
  int y[kTile];
  int mip[kTile];
  int count;
  bool oneMip;

  Texels(const LatentComponent& layout, Samples samples) : count(samples.count) {
    const int width = layout.imageWidth;
    const int height = layout.imageHeight;
    const int mips = layout.mips;
    const bool wrap = layout.wrap;
    withConstant<2, 3>(samples.width, [&](auto inputs) HWY_ATTR {
      for (int s = 0; s < samples.count; ++s) {
        const float* input = samples.inputs + s * inputs;
        mip[s] = inputs == 3 ? nearestMip(input[2], mips) : 0;
        x[s] = texelAt(input[0], mipSize(width, mip[s]), wrap);
        y[s] = texelAt(input[1], mipSize(height, mip[s]), wrap);
      }
    });
    int differences = 0;
    for (int s = 0; s < samples.count; ++s) differences |= mip[s] ^ mip[0];
    oneMip = differences == 0;
  }

  /// Where the run of samples that share the mip of `first` ends. Texels drawn from an image make long runs.
  int endOfRun(int first) const {
    if (oneMip) return count;
    int end = first + 1;
    while (end < count && mip[end] == mip[first]) ++end;
    return end;
  }
};

/// One axis of a table, as the texels of one mip see it.
struct TableAxis {
  int mipsBelow;
  int size;  ///< In texels of the table's own mip.
  int log2CellSize;
  int cells;
  bool wrap;
  unsigned origin;  ///< Cell i starts at parameter origin + i * stride.
  unsigned stride;
};

/// The cells that a tile reads from one grid. Tap (i, j) of sample s starts at parameter rows.at[j][s] +
/// columns.at[i][s].
template <int kTaps>
struct Footprints {
  static constexpr int kSide = kTaps == kNearest ? 1 : (kTaps == kBlock3x3 ? 3 : 2);

  struct Axis {
    unsigned at[kSide][kTile];
    float fraction[kTile];

    HWY_NOINLINE void locate(const TableAxis table, const int* HWY_RESTRICT texels, int first, int end) {
      withConstant<0, 1>(table.wrap, [&](auto wrap) HWY_ATTR {
        for (int s = first; s < end; ++s) {
          const LatentSpan span = latentSpan(texels[s], table.mipsBelow, table.size, table.log2CellSize, kTaps);
          if (kTaps == kBilinear) fraction[s] = span.fraction;
          HWY_UNROLL(3)
          for (int tap = 0; tap < kSide; ++tap) {
            at[tap][s] = table.origin + latentCell(span.first + tap, table.cells, wrap != 0) * table.stride;
          }
        }
      });
    }

    HWY_INLINE float share(int tap, int s) const { return latentShare(fraction[s], tap); }
  };
  Axis columns;
  Axis rows;

  Footprints(const LatentComponent& layout, const LatentGridLayout& latents, const Texels& texels) {
    const auto features = static_cast<unsigned>(latents.grid.features);
    for (int first = 0, end = 0; first < texels.count; first = end) {
      end = texels.endOfRun(first);
      const int mip = texels.mip[first];
      const int mipsBelow = mip % latents.grid.mipsPerTable;
      const LatentTable& table = latents.tables[mip / latents.grid.mipsPerTable];
      const auto along = [&](int imageSize, int cells, std::size_t origin, unsigned stride) {
        return TableAxis{mipsBelow,
                         mipSize(imageSize, mip - mipsBelow),
                         latents.log2CellSize,
                         cells,
                         layout.wrap,
                         static_cast<unsigned>(origin),
                         stride};
      };
      columns.locate(along(layout.imageWidth, table.cellsX, 0, features), texels.x, first, end);
      rows.locate(along(layout.imageHeight, table.cellsY, table.offset, table.cellsX * features), texels.y, first, end);
    }
  }

  /// Whether the taps of each row lie side by side in the table.
  HWY_INLINE bool contiguous(int s, int features) const {
    return columns.at[kSide - 1][s] - columns.at[0][s] == static_cast<unsigned>((kSide - 1) * features);
  }

  /// A loop that does nothing else has far more misses in flight than the gather would.
  void prefetch(const float* tables, int count) const {
    for (int s = 0; s < count; ++s) {
      for (int j = 0; j < kSide; ++j) hwy::Prefetch(tables + rows.at[j][s] + columns.at[kSide / 2][s]);
    }
  }

  RowsRead rowsRead(int count) const {
    RowsRead read{~0U, 0};
    for (const auto& tap : rows.at) {
      for (int s = 0; s < count; ++s) read = {std::min(read.lowest, tap[s]), std::max(read.highest, tap[s])};
    }
    return read;
  }
};

struct PlainLatents {
  const float* tables;

  HWY_INLINE ShortFloats operator()(unsigned index) const { return ShortFloats::load(tables + index); }
};

/// Latents as a training step sees them.
template <typename Values>
struct NoisyLatents {
  using Bits = Vector<hn::RebindToUnsigned<typename Values::Tag>>;

  const float* tables;
  LatentPhase phase;
  int topCode;

  HWY_INLINE Values operator()(unsigned index) const {
    const Bits bits = randomBits(Bits(phase.key), Bits(index) + Bits(hn::Iota(typename Bits::Tag(), 0)));
    // centredUniform, on every lane.
    const auto high = hn::BitCast(hn::RebindToSigned<typename Values::Tag>(), (bits >> 8).raw);
    const Values uniform = Values(hn::ConvertTo(typename Values::Tag(), high)) * Values(0x1p-24) - Values(0.5);
    return latentInTraining(Values::load(tables + index), Values(topCode), Values(phase.reach),
                            Values(phase.noise) * uniform);
  }
};

template <int kTaps, typename Latents>
HWY_NOINLINE void gatherTaps(const Footprints<kTaps>& taps, const Latents latents, int count, int features,
                             Rows encoded) {
  constexpr int kSide = Footprints<kTaps>::kSide;
  if constexpr (kTaps == kBilinear) {
    for (int feature = 0; feature < features; feature += kRunLanes) {
      for (int s = 0; s < count; ++s) {
        ShortFloats sum(0);
        for (int j = 0; j < kSide; ++j) {
          for (int i = 0; i < kSide; ++i) {
            sum = multiplyAdd(ShortFloats(taps.rows.share(j, s) * taps.columns.share(i, s)),
                              latents(taps.rows.at[j][s] + taps.columns.at[i][s] + feature), sum);
          }
        }
        sum.store(encoded[s] + feature);
      }
    }
  } else {
    // First as if no sample were at an edge, in loops without a branch. Then once more for those that are.
    const int run = kSide * features;
    for (int j = 0; j < kSide; ++j) {
      for (int i = 0; i < run; i += kRunLanes) {
        for (int s = 0; s < count; ++s) {
          const unsigned first = taps.contiguous(s, features) ? taps.rows.at[j][s] + taps.columns.at[0][s] + i : 0;
          latents(first).store(encoded[s] + j * run + i);
        }
      }
    }
    for (int s = 0; s < count; ++s) {
      if (taps.contiguous(s, features)) continue;
      for (int tap = 0; tap < kSide * kSide; ++tap) {
        const unsigned first = taps.rows.at[tap / kSide][s] + taps.columns.at[tap % kSide][s];
        for (int i = 0; i < features; i += kRunLanes) latents(first + i).store(encoded[s] + tap * features + i);
      }
    }
  }
}

inline void encodePhases(const Texels& texels, int inputs, Rows encoded) {
  static constexpr float kOneHot[kPhases][kPhases]{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}};
  const int* const positions[]{texels.x, texels.y, texels.mip};
  for (int input = 0; input < inputs; ++input) {
    for (int s = 0; s < texels.count; ++s) {
      const unsigned phase = static_cast<unsigned>(positions[input][s]) % kPhases;
      std::memcpy(encoded[s] + input * kPhases, kOneHot[phase], sizeof kOneHot[phase]);
    }
  }
}

inline void encodeLatents(const LatentComponent& layout, const float* tables, const LatentPhase* phase, Samples samples,
                          Rows encoded, RowsRead* rowsRead) {
  const Texels texels(layout, samples);
  for (const LatentGridLayout& latents : layout.grids) {
    withConstant<kNearest, kBlock3x3>(formulas::kindOf(latents.grid.taps), [&](auto kind) HWY_ATTR {
      const Footprints<kind> taps(layout, latents, texels);
      taps.prefetch(tables, samples.count);
      const Rows columns = encoded.from(0, latents.firstColumn);
      if (phase != nullptr) {
        const NoisyLatents<ShortFloats> noisy{tables, *phase, latents.topCode()};
        gatherTaps(taps, noisy, samples.count, latents.grid.features, columns);
      } else {
        gatherTaps(taps, PlainLatents{tables}, samples.count, latents.grid.features, columns);
      }
      if (rowsRead != nullptr) *rowsRead++ = taps.rowsRead(samples.count);
    });
  }
  encodePhases(texels, samples.width, encoded.from(0, layout.firstPhaseColumn));
}

inline void perturbLatents(const LatentComponent& layout, const TableSegment& segment, const float* tables,
                           const LatentPhase& phase, float* seen) {
  const NoisyLatents<Floats> latents{tables, phase, layout.grids[segment.part].topCode()};
  const auto end = static_cast<unsigned>(segment.first + segment.count);
  auto index = static_cast<unsigned>(segment.first);
  for (; index + kLanes <= end; index += kLanes) latents(index).store(seen + index);
  float rest[kLanes];
  latents(index).store(rest);
  std::copy_n(rest, end - index, seen + index);
}

template <int kTaps>
HWY_NOINLINE void scatterTaps(const Footprints<kTaps>& taps, const TableSegment segment, int count, int features,
                              ConstRows gradients, float* sums) {
  constexpr int kSide = Footprints<kTaps>::kSide;
  // Adds to the cells from tap (i, j) on, for the samples that `chosen` accepts. The samples are the inner loop,
  // because a sample's next tap would load across the store just made, and have to wait for it.
  const auto addRuns = [&](int i, int j, int length, const auto& chosen) HWY_ATTR {
    const int firstColumn = kTaps == kBilinear ? 0 : (j * kSide + i) * features;
    for (int done = 0; done < length; done += kRunLanes) {
      const auto inRun = ShortFloats::firstLanes(std::min(length - done, kRunLanes));
      for (int s = 0; s < count; ++s) {
        const std::size_t row = taps.rows.at[j][s] - segment.first;
        if (row >= segment.count || !chosen(s)) continue;
        ShortFloats gradient = select(inRun, ShortFloats::load(gradients[s] + firstColumn + done), ShortFloats(0));
        if (kTaps == kBilinear) gradient = gradient * ShortFloats(taps.rows.share(j, s) * taps.columns.share(i, s));
        float* const cell = sums + row + taps.columns.at[i][s] + done;
        (ShortFloats::load(cell) + gradient).store(cell);
      }
    }
  };
  const auto inOneRun = [&](int s) HWY_ATTR { return kTaps != kBilinear && taps.contiguous(s, features); };
  const auto tapByTap = [&](int s) HWY_ATTR { return !inOneRun(s); };
  int tapByTapCount = 0;
  for (int s = 0; s < count; ++s) tapByTapCount += tapByTap(s) ? 1 : 0;
  for (int j = 0; j < kSide; ++j) {
    if (tapByTapCount < count) addRuns(0, j, kSide * features, inOneRun);
    for (int i = 0; i < kSide && tapByTapCount > 0; ++i) addRuns(i, j, features, tapByTap);
  }
}

inline void scatterLatents(const LatentComponent& layout, const TableSegment& segment, Samples samples,
                           ConstRows gradients, float* sums) {
  const Texels texels(layout, samples);
  const LatentGridLayout& latents = layout.grids[segment.part];
  withConstant<kNearest, kBlock3x3>(formulas::kindOf(latents.grid.taps), [&](auto kind) HWY_ATTR {
    scatterTaps(Footprints<kind>(layout, latents, texels), segment, samples.count, latents.grid.features,
                gradients.from(0, latents.firstColumn), sums);
  });
}
