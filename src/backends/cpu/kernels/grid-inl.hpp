// Grids of trained features. Included by kernels.cpp.
//
// Entries and weights are worked out for a whole tile, with a lane for each sample. The table is then read sample by
// sample, with a lane for each feature: that takes one load for an entry, where a gather takes one for each feature.

/// A tile's samples along one axis of a grid, one level at a time.
struct GridAxis {
  alignas(kLine * sizeof(float)) float inputs[kTile]{};
  float coordinates[kTile];
  unsigned vertices[2][kTile];  ///< The lower and the upper one.
  float fractions[kTile];
  float factors[3][2][kTile];  ///< gridFactor, by order and then by vertex.

  /// Returns whether every sample has a place.
  HWY_NOINLINE bool load(const GridComponent& grid, Samples samples, int axis) {
    samples.gather(samples.inputs, grid.firstInput + axis, inputs);
    int placed = 0;
    withConstant<kClamped, kStaggered>(grid.placement, [&](auto placement) HWY_ATTR {
      for (int s = 0; s < kTile; ++s) coordinates[s] = gridCoordinate(inputs[s], placement);
      for (const float input : inputs) placed += hasPlace(input, placement) ? 1 : 0;
    });
    return placed == kTile;
  }

  /// Sets the factors of order 0.
  HWY_NOINLINE void locate(const GridComponent& grid, const LevelShape level) {
    withConstant<0, 8>(3 * grid.placement + grid.interpolation, [&](auto mode) HWY_ATTR {
      constexpr int kInterpolation = decltype(mode)::value % 3;
      for (int s = 0; s < kTile; ++s) {
        const GridSpan<float> span = gridSpan(coordinates[s], level, decltype(mode)::value / 3, kInterpolation);
        vertices[0][s] = span.lower;
        vertices[1][s] = span.upper;
        fractions[s] = span.fraction;
        factors[0][0][s] = gridFactor(span.fraction, 0.0F, kInterpolation, false, 0);
        factors[0][1][s] = gridFactor(span.fraction, 0.0F, kInterpolation, true, 0);
      }
    });
  }

  /// Sets the others, up to an order.
  HWY_NOINLINE void differentiate(const GridComponent& grid, float cells, int highest) {
    float rates[kTile];
    const int placement = grid.placement;
    for (int s = 0; s < kTile; ++s) rates[s] = cells * gridCoordinateSlope(inputs[s], placement);
    for (int s = 0; s < kTile; s += kLanes) {
      for (int order = 1; order <= highest; ++order) {
        const Floats upper =
            gridFactor(Floats::load(fractions + s), Floats::load(rates + s), grid.interpolation, true, order);
        (-upper).store(factors[order][0] + s);
        upper.store(factors[order][1] + s);
      }
    }
  }
};

/// The corners of the cells that hold a tile's samples, one level at a time.
template <int kAxes>
class Corners {
 public:
  static constexpr int kCount = 1 << kAxes;

  alignas(kLine * sizeof(float)) unsigned offsets[kCount][kTile];  ///< Of the entry's first feature, among the
                                                                   ///< encoding's parameters.
  float weights[kCount][kTile];  ///< Or their derivatives along the directions, if the samples have any.

  Corners(const GridComponent& grid, Samples samples) : grid_(grid), directed_(samples.directions != nullptr) {
    for (int axis = 0; axis < kAxes; ++axis) {
      if (!axes_[axis].load(grid, samples, axis)) allPlaced_ = false;
      if (!directed_) continue;
      std::fill_n(directions_[axis], kTile, 0.0F);
      samples.gather(samples.directions, grid.firstInput + axis, directions_[axis]);
    }
  }

  /// `withSlopes` prepares for addInputGradients instead of `weights`.
  HWY_NOINLINE void locate(const GridLevel& level, bool withSlopes = false) {
    const auto shape = std::bit_cast<LevelShape>(static_cast<const formulas::LevelShape&>(level));
    const int order = static_cast<int>(withSlopes) + static_cast<int>(directed_);
    for (GridAxis& axis : axes_) {
      axis.locate(grid_, shape);
      if (order > 0) axis.differentiate(grid_, shape.cells, order);
    }
    findEntries(shape, static_cast<unsigned>(level.offset));
    for (int corner = 0; corner < kCount && directed_ && !withSlopes; ++corner) {
      for (int s = 0; s < kTile; s += kLanes) weightSlope<true>(corner, -1, s).store(weights[corner] + s);
    }
  }

  /// Adds dL/d(inputs), given dL/d(weights).
  HWY_NOINLINE void addInputGradients(const float (&pulls)[kCount][kTile], float (&sums)[kAxes][kTile]) const {
    withConstant<0, 1>(directed_, [&](auto directed) HWY_ATTR {
      for (int axis = 0; axis < kAxes; ++axis) {
        for (int s = 0; s < kTile; s += kLanes) {
          Floats sum = Floats::load(sums[axis] + s);
          HWY_UNROLL(16)
          for (int corner = 0; corner < kCount; ++corner) {
            sum = multiplyAdd(weightSlope<directed != 0>(corner, axis, s), Floats::load(pulls[corner] + s), sum);
          }
          sum.store(sums[axis] + s);
        }
      }
    });
  }

  /// Makes NaN of the columns of each sample that has no place in the grid.
  void markUnplaced(int count, Rows encoded) const {
    for (int s = 0; s < count && !allPlaced_; ++s) {
      for (const GridAxis& axis : axes_) {
        if (!hasPlace(axis.inputs[s], grid_.placement)) std::fill_n(encoded[s] + grid_.firstColumn, grid_.columns, NAN);
      }
    }
  }

  /// Corners that differ only in x mostly share a cache line.
  HWY_INLINE void prefetch(const float* tables) const {
    for (int corner = 0; corner < kCount; corner += 2) {
      for (const unsigned offset : offsets[corner]) hwy::Prefetch(tables + offset);
    }
  }

 private:
  static constexpr int side(int corner, int axis) { return corner >> axis & 1; }

  /// The derivative of a corner's weight by an input, or by none for -1; and then along the directions.
  template <bool kDirected>
  HWY_INLINE Floats weightSlope(int corner, int input, int s) const {
    // By the product rule, one axis at a time.
    Floats product(1);
    Floats tangent(0);
    HWY_UNROLL(4)
    for (int axis = 0; axis < kAxes; ++axis) {
      const int order = axis == input ? 1 : 0;
      const Floats factor = Floats::load(axes_[axis].factors[order][side(corner, axis)] + s);
      if constexpr (kDirected) {
        const Floats slope = Floats::load(axes_[axis].factors[order + 1][side(corner, axis)] + s);
        tangent = multiplyAdd(product * slope, Floats::load(directions_[axis] + s), tangent * factor);
      }
      product = product * factor;
    }
    return kDirected ? tangent : product;
  }

  /// Sets the weights, and the offsets to offsetOf(gridIndex).
  template <bool kIsHashed, typename OffsetOf>
  HWY_INLINE void combineAxes(unsigned resolution, const OffsetOf offsetOf) {
    for (int s = 0; s < kTile; ++s) {
      HWY_UNROLL(16)
      for (int corner = 0; corner < kCount; ++corner) {
        unsigned vertex[kMostAxes]{};
        float weight = 1;
        HWY_UNROLL(4)
        for (int axis = 0; axis < kAxes; ++axis) {
          vertex[axis] = axes_[axis].vertices[side(corner, axis)][s];
          weight *= axes_[axis].factors[0][side(corner, axis)][s];
        }
        offsets[corner][s] = offsetOf(gridIndex(vertex[0], vertex[1], vertex[2], vertex[3], resolution, kIsHashed));
        weights[corner][s] = weight;
      }
    }
  }

  HWY_INLINE void findEntries(const LevelShape level, unsigned first) {
    const auto features = static_cast<unsigned>(grid_.features);
    if (level.indexing == kHashed) {
      return combineAxes<true>(level.resolution, [=](unsigned index) HWY_ATTR {
        return first + entryOfIndex(index, level.entries, kHashed) * features;
      });
    }
    // A division has no vector form, so the other levels keep their indices at first. Most need none.
    const bool direct = level.indexing == kDirect;
    combineAxes<false>(level.resolution, [start = direct ? first : 0, stride = direct ? features : 1](unsigned index)
                                             HWY_ATTR { return start + index * stride; });
    if (direct) return;
    for (auto& corner : offsets) {
      unsigned highest = 0;
      for (const unsigned index : corner) highest = std::max(highest, index);
      if (level.indexing == kCollapsed || highest >= level.entries) {
        for (unsigned& index : corner) index = entryOfIndex(index, level.entries, level.indexing);
      }
      for (unsigned& entry : corner) entry = first + entry * features;
    }
  }

  const GridComponent& grid_;
  bool directed_;
  GridAxis axes_[kAxes];
  float directions_[kAxes][kTile];
  bool allPlaced_ = true;
};

/// Calls function(corners, vector), where `vector` has the widest type whose lanes divide the features.
template <typename Function>
HWY_INLINE void withGridShape(const GridComponent& grid, Samples samples, const Function& function) {
  withConstant<1, kMostAxes>(grid.inputs, [&](auto axes) HWY_ATTR {
    Corners<axes> corners(grid, samples);
    if (grid.features % 4 == 0) return function(corners, Vector<hn::CappedTag<float, 4>>(0));
    if (grid.features % 2 == 0) return function(corners, Vector<hn::CappedTag<float, 2>>(0));
    return function(corners, Vector<hn::CappedTag<float, 1>>(0));
  });
}

inline void encodeGrid(const GridComponent& grid, const float* tables, Samples samples, Rows encoded) {
  withGridShape(grid, samples, [&grid, tables, samples, encoded](auto& corners, auto zero) HWY_ATTR {
    using Features = decltype(zero);
    for (std::size_t level = 0; level < grid.levels.size(); ++level) {
      corners.locate(grid.levels[level]);
      if (grid.levels[level].indexing == kHashed) corners.prefetch(tables);
      for (int feature = 0; feature < grid.features; feature += Features::kLanes) {
        const float* table = tables + feature;
        const Rows column = encoded.from(0, grid.firstColumn + level * grid.features + feature);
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
    corners.markUnplaced(samples.count, encoded);
  });
}

inline void scatterGrid(const GridComponent& grid, const TableSegment& segment, Samples samples, const float* gradients,
                        float* sums, unsigned* touched) {
  withGridShape(grid, samples, [&](auto& corners, auto zero) HWY_ATTR {
    using Features = decltype(zero);
    corners.locate(grid.levels[segment.level]);
    const auto first = static_cast<unsigned>(segment.first);
    const auto owned = static_cast<unsigned>(segment.count);
    for (int s = 0; touched != nullptr && s < samples.count; ++s) {
      for (int corner = 0; corner < corners.kCount; ++corner) {
        const unsigned at = *touched++ = corners.offsets[corner][s] - first;
        if (at < owned) hwy::Prefetch(sums + at);
      }
    }
    for (int feature = 0; feature < grid.features; feature += Features::kLanes) {
      const ConstRows column{gradients + feature, static_cast<std::size_t>(grid.features)};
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

/// Adds one level's part of dL/d(inputs). `gradients` start at the level's first column.
template <int kAxes>
void addLevelSlopes(const Corners<kAxes>& corners, const float* tables, ConstRows gradients, int count, int features,
                    float (&sums)[kAxes][kTile]) {
  float pulls[Corners<kAxes>::kCount][kTile]{};  // dL/d(each corner's weight)
  for (int feature = 0; feature < features; ++feature) {
    for (int s = 0; s < count; ++s) {
      const float gradient = gradients[s][feature];
      for (int corner = 0; corner < corners.kCount; ++corner) {
        pulls[corner][s] += gradient * tables[corners.offsets[corner][s] + feature];
      }
    }
  }
  corners.addInputGradients(pulls, sums);
}

inline void addGridInputGradients(const GridComponent& grid, const float* tables, Samples samples, ConstRows gradients,
                                  float* inputGradients) {
  withConstant<1, kMostAxes>(grid.inputs, [&](auto axes) HWY_ATTR {
    constexpr int kAxes = axes;
    Corners<kAxes> corners(grid, samples);
    float sums[kAxes][kTile]{};
    for (std::size_t level = 0; level < grid.levels.size(); ++level) {
      corners.locate(grid.levels[level], /*withSlopes=*/true);
      addLevelSlopes(corners, tables, gradients.from(0, grid.firstColumn + level * grid.features), samples.count,
                     grid.features, sums);
    }
    for (int s = 0; s < samples.count; ++s) {
      for (int axis = 0; axis < kAxes; ++axis)
        inputGradients[s * samples.width + grid.firstInput + axis] += sums[axis][s];
    }
  });
}
