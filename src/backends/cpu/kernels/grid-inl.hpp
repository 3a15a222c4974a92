// Dense grids and hash grids. Included by kernels.cpp.
//
// Entries and weights are worked out for a whole tile, with a lane for each sample. The table is then read sample by
// sample, with a lane for each feature: that takes one load for an entry, where a gather takes one for each feature.

/// The corners of the cells that hold a tile's samples, one level at a time.
template <int kAxes>
struct Corners {
  static constexpr int kCount = 1 << kAxes;

  float units[kAxes][kTile]{};
  float fractions[kAxes][kTile];
  unsigned offsets[kCount][kTile];  ///< Of the entry's first feature, among the encoding's parameters.
  float weights[kCount][kTile];

  Corners(const EncodingLayout& layout, Samples samples) {
    const bool wrap = layout.wrap;
    for (int s = 0; s < samples.count; ++s) {
      for (int axis = 0; axis < kAxes; ++axis) units[axis][s] = unitCoordinate(samples.inputs[s * kAxes + axis], wrap);
    }
  }

  HWY_NOINLINE void locate(const EncodingLayout& layout, const GridLevel level) {
    const auto features = static_cast<unsigned>(layout.features);
    const auto first = static_cast<unsigned>(level.offset);
    withConstant<0, 3>(2 * layout.wrap + level.hashed, [&](auto mode) HWY_ATTR {
      constexpr bool kWrap = decltype(mode)::value / 2 != 0;
      constexpr bool kHashed = decltype(mode)::value % 2 != 0;
      for (int s = 0; s < kTile; ++s) {
        GridSpan<float> spans[kAxes];
        HWY_UNROLL(3)
        for (int axis = 0; axis < kAxes; ++axis) {
          spans[axis] = gridSpan(units[axis][s], level.resolution, kWrap);
          fractions[axis][s] = spans[axis].fraction;
        }
        HWY_UNROLL(8)
        for (int corner = 0; corner < kCount; ++corner) {
          unsigned vertex[3]{};
          float weight = 1;
          HWY_UNROLL(3)
          for (int axis = 0; axis < kAxes; ++axis) {
            vertex[axis] = isUpper(corner, axis) ? spans[axis].upper : spans[axis].lower;
            weight *= isUpper(corner, axis) ? spans[axis].fraction : 1 - spans[axis].fraction;
          }
          const unsigned entry = gridEntry(vertex[0], vertex[1], vertex[2], level.resolution, level.entries, kHashed);
          offsets[corner][s] = first + entry * features;
          weights[corner][s] = weight;
        }
      }
    });
  }

  /// Corners that differ only in x mostly share a cache line.
  HWY_INLINE void prefetch(const float* tables) const {
    for (int corner = 0; corner < kCount; corner += 2) {
      for (const unsigned offset : offsets[corner]) hwy::Prefetch(tables + offset);
    }
  }

  static constexpr bool isUpper(int corner, int axis) { return (corner >> axis & 1) != 0; }
};

/// Calls function(corners, vector), where `vector` has the widest type whose lanes divide the features.
template <typename Function>
HWY_INLINE void withGridShape(const EncodingLayout& layout, Samples samples, const Function& function) {
  withConstant<1, 3>(samples.width, [&](auto axes) HWY_ATTR {
    Corners<axes> corners(layout, samples);
    if (layout.features % 4 == 0) return function(corners, Vector<hn::CappedTag<float, 4>>(0));
    if (layout.features % 2 == 0) return function(corners, Vector<hn::CappedTag<float, 2>>(0));
    return function(corners, Vector<hn::CappedTag<float, 1>>(0));
  });
}

inline void encodeGrid(const EncodingLayout& layout, const float* tables, Samples samples, Rows encoded) {
  withGridShape(layout, samples, [&layout, tables, samples, encoded](auto& corners, auto zero) HWY_ATTR {
    using Features = decltype(zero);
    for (std::size_t level = 0; level < layout.levels.size(); ++level) {
      corners.locate(layout, layout.levels[level]);
      if (layout.levels[level].hashed) corners.prefetch(tables);
      for (int feature = 0; feature < layout.features; feature += Features::kLanes) {
        const float* table = tables + feature;
        const Rows column = encoded.from(0, level * layout.features + feature);
        for (int s = 0, count = samples.count; s < count; ++s) {
          Features sum = zero;
          for (int corner = 0; corner < corners.kCount; ++corner) {
            sum = multiplyAdd(Features(corners.weights[corner][s]), Features::load(table + corners.offsets[corner][s]),
                              sum);
          }
          sum.store(column[s]);
        }
      }
    }
  });
}

inline void scatterGrid(const EncodingLayout& layout, const TableSegment& segment, Samples samples,
                        const float* gradients, float* sums) {
  withGridShape(layout, samples, [&](auto& corners, auto zero) HWY_ATTR {
    using Features = decltype(zero);
    corners.locate(layout, layout.levels[segment.part]);
    const auto first = static_cast<unsigned>(segment.first);
    const auto owned = static_cast<unsigned>(segment.count);
    for (int feature = 0; feature < layout.features; feature += Features::kLanes) {
      const ConstRows column{gradients + feature, static_cast<std::size_t>(layout.features)};
      float* const table = sums + feature;
      for (int s = 0, count = samples.count; s < count; ++s) {
        const Features gradient = Features::load(column[s]);
        for (int corner = 0; corner < corners.kCount; ++corner) {
          const unsigned at = corners.offsets[corner][s] - first;
          if (at >= owned) continue;
          multiplyAdd(Features(corners.weights[corner][s]), gradient, Features::load(table + at)).store(table + at);
        }
      }
    }
  });
}

/// Adds one level's part of dL/d(unit coordinates). `gradients` start at the level's first column.
template <int kAxes>
void addLevelSlopes(const Corners<kAxes>& corners, const float* tables, ConstRows gradients, int count, int features,
                    float cells, float (&slopes)[kAxes][kTile]) {
  for (int corner = 0; corner < corners.kCount; ++corner) {
    float pulls[kTile]{};  // dL/d(the corner's weight)
    for (int feature = 0; feature < features; ++feature) {
      for (int s = 0; s < count; ++s) pulls[s] += gradients[s][feature] * tables[corners.offsets[corner][s] + feature];
    }
    for (int axis = 0; axis < kAxes; ++axis) {
      for (int s = 0; s < kTile; s += kLanes) {
        Floats slope(corners.isUpper(corner, axis) ? cells : -cells);
        for (int other = 0; other < kAxes; ++other) {
          const Floats fraction = Floats::load(corners.fractions[other] + s);
          if (other != axis) slope = slope * (corners.isUpper(corner, other) ? fraction : Floats(1) - fraction);
        }
        multiplyAdd(slope, Floats::load(pulls + s), Floats::load(slopes[axis] + s)).store(slopes[axis] + s);
      }
    }
  }
}

inline void gridInputGradients(const EncodingLayout& layout, const float* tables, Samples samples, ConstRows gradients,
                               float* inputGradients) {
  withConstant<1, 3>(samples.width, [&](auto axes) HWY_ATTR {
    constexpr int kAxes = axes;
    Corners<kAxes> corners(layout, samples);
    float slopes[kAxes][kTile]{};
    for (std::size_t level = 0; level < layout.levels.size(); ++level) {
      corners.locate(layout, layout.levels[level]);
      addLevelSlopes(corners, tables, gradients.from(0, level * layout.features), samples.count, layout.features,
                     static_cast<float>(gridCells(layout.levels[level].resolution, layout.wrap)), slopes);
    }
    for (int i = 0; i < samples.count * kAxes; ++i) {
      inputGradients[i] = slopes[i % kAxes][i / kAxes] * unitCoordinateSlope(samples.inputs[i], layout.wrap);
    }
  });
}
