// The codec's quantised grids. Included by kernels.cpp.
//
// Cells are found for a whole tile, with a lane for each sample. Away from the edges a row of taps is one run of
// memory, both in the table and in the tile, so it moves as whole vectors. The last vector spills over: into columns
// that are written afterwards when encoding, and as zeros when scattering.

constexpr int kRunLanes = ShortFloats::kLanes;

/// The texels that a tile's samples select.
struct Texels {
  int x[kTile];
  int y[kTile];
  int mip[kTile];
  int count;

  Texels(const EncodingLayout& layout, Samples samples) : count(samples.count) {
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
  }

  /// Where the run of samples that share the mip of `first` ends. Texels drawn from an image make long runs.
  int endOfRun(int first) const {
    int end = first + 1;
    while (end < count && mip[end] == mip[first]) ++end;
    return end;
  }
};

/// The cells that a tile reads from one grid. Tap (i, j) of sample s starts at parameter rows.at[j][s] +
/// columns.at[i][s].
template <int kTaps>
struct Footprints {
  static constexpr int kSide = kTaps == kNearest ? 1 : (kTaps == kBlock3x3 ? 3 : 2);

  struct Axis {
    unsigned at[kSide][kTile];
    float fraction[kTile];

    HWY_INLINE float share(int tap, int s) const { return tap == 0 ? 1 - fraction[s] : fraction[s]; }
  };
  Axis columns;
  Axis rows;

  Footprints(const EncodingLayout& layout, const LatentGridLayout& latents, const Texels& texels) {
    const auto features = static_cast<unsigned>(latents.grid.features);
    for (int first = 0, end = 0; first < texels.count; first = end) {
      end = texels.endOfRun(first);
      const int mip = texels.mip[first];
      const int mipsBelow = mip % latents.grid.mipsPerTable;
      const LatentTable& table = latents.tables[mip / latents.grid.mipsPerTable];
      const auto locate = [=, log2CellSize = latents.log2CellSize, wrap = layout.wrap](
                              Axis& axis, const int* HWY_RESTRICT texel, int imageSize, int cells, unsigned origin,
                              unsigned stride) HWY_ATTR {
        const int tableSize = mipSize(imageSize, mip - mipsBelow);
        for (int s = first; s < end; ++s) {
          const LatentSpan span = latentSpan(texel[s], mipsBelow, tableSize, log2CellSize, kTaps);
          if (kTaps == kBilinear) axis.fraction[s] = span.fraction;
          for (int tap = 0; tap < kSide; ++tap) {
            axis.at[tap][s] = origin + latentCell(span.first + tap, cells, wrap) * stride;
          }
        }
      };
      locate(columns, texels.x, layout.imageWidth, table.cellsX, 0, features);
      locate(rows, texels.y, layout.imageHeight, table.cellsY, static_cast<unsigned>(table.offset),
             table.cellsX * features);
    }
  }

  /// Whether the taps of each row lie side by side in the table.
  HWY_INLINE bool contiguous(int s, int features) const {
    return columns.at[kSide - 1][s] - columns.at[0][s] == static_cast<unsigned>((kSide - 1) * features);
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
  const auto copyRun = [&](unsigned from, float* to, int length) HWY_ATTR {
    for (int i = 0; i < length; i += kRunLanes) latents(from + i).store(to + i);
  };
  for (int s = 0; s < count; ++s) {
    if constexpr (kTaps == kBilinear) {
      for (int feature = 0; feature < features; feature += kRunLanes) {
        ShortFloats sum(0);
        for (int j = 0; j < kSide; ++j) {
          for (int i = 0; i < kSide; ++i) {
            sum = multiplyAdd(ShortFloats(taps.rows.share(j, s) * taps.columns.share(i, s)),
                              latents(taps.rows.at[j][s] + taps.columns.at[i][s] + feature), sum);
          }
        }
        sum.store(encoded[s] + feature);
      }
    } else {
      const int cellsPerRun = taps.contiguous(s, features) ? kSide : 1;
      for (int j = 0; j < kSide; ++j) {
        for (int i = 0; i < kSide; i += cellsPerRun) {
          copyRun(taps.rows.at[j][s] + taps.columns.at[i][s], encoded[s] + (j * kSide + i) * features,
                  cellsPerRun * features);
        }
      }
    }
  }
}

void encodePhases(const Texels& texels, int inputs, Rows encoded) {
  static constexpr float kOneHot[kPhases][kPhases]{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {0, 0, 0, 1}};
  const int* const positions[]{texels.x, texels.y, texels.mip};
  for (int input = 0; input < inputs; ++input) {
    for (int s = 0; s < texels.count; ++s) {
      const unsigned phase = static_cast<unsigned>(positions[input][s]) % kPhases;
      std::memcpy(encoded[s] + input * kPhases, kOneHot[phase], sizeof kOneHot[phase]);
    }
  }
}

void encodeLatents(const EncodingLayout& layout, const float* tables, const LatentPhase* phase, Samples samples,
                   Rows encoded, RowsRead* rowsRead) {
  const Texels texels(layout, samples);
  for (const LatentGridLayout& latents : layout.grids) {
    withConstant<kNearest, kBlock3x3>(formulas::kindOf(latents.grid.taps), [&](auto kind) HWY_ATTR {
      const Footprints<kind> taps(layout, latents, texels);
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

void perturbLatents(const EncodingLayout& layout, const TableSegment& segment, const float* tables,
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
  const auto addRun = [](const float* from, float share, float* to, int length) HWY_ATTR {
    for (int i = 0; i < length; i += kRunLanes) {
      const ShortFloats gradient = ShortFloats::load(from + i).firstLanes(std::min(length - i, kRunLanes));
      multiplyAdd(gradient, ShortFloats(share), ShortFloats::load(to + i)).store(to + i);
    }
  };
  for (int s = 0; s < count; ++s) {
    const int cellsPerRun = kTaps != kBilinear && taps.contiguous(s, features) ? kSide : 1;
    for (int j = 0; j < kSide; ++j) {
      const std::size_t row = taps.rows.at[j][s] - segment.first;
      if (row >= segment.count) continue;
      for (int i = 0; i < kSide; i += cellsPerRun) {
        float* const cell = sums + row + taps.columns.at[i][s];
        if constexpr (kTaps == kBilinear) {
          addRun(gradients[s], taps.rows.share(j, s) * taps.columns.share(i, s), cell, features);
        } else {
          addRun(gradients[s] + (j * kSide + i) * features, 1, cell, cellsPerRun * features);
        }
      }
    }
  }
}

void scatterLatents(const EncodingLayout& layout, const TableSegment& segment, Samples samples, ConstRows gradients,
                    float* sums) {
  const Texels texels(layout, samples);
  const LatentGridLayout& latents = layout.grids[segment.part];
  withConstant<kNearest, kBlock3x3>(formulas::kindOf(latents.grid.taps), [&](auto kind) HWY_ATTR {
    scatterTaps(Footprints<kind>(layout, latents, texels), segment, samples.count, latents.grid.features,
                gradients.from(0, latents.firstColumn), sums);
  });
}
