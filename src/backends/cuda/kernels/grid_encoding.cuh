#pragma once

// Grids of trained features.

#include "encoding_lanes.cuh"

namespace minidxnn::cuda {

/// The kernels that work level by level exchange samples with a pass as planes of pass.planeLength words.
template <typename Word>
INLINE Word* plane(const PassArguments& pass, int index) {
  return static_cast<Word*>(pass.scratch) + static_cast<unsigned long long>(index) * pass.planeLength;
}

/// Component number kIndex of kGrids. encoding.cuh explains the functions that every component has.
template <int kIndex>
struct GridEncoding {
  static constexpr int kFirstInput = kGrids[kIndex].firstInput;
  static constexpr int kAxes = kGrids[kIndex].inputs;
  static constexpr int kFirstColumn = kGrids[kIndex].firstColumn;
  static constexpr int kFeatures = kGrids[kIndex].features;
  static constexpr int kFirstLevel = kGrids[kIndex].firstLevel;
  static constexpr int kLevelCount = kGrids[kIndex].levels;
  static constexpr int kAlignment = kGrids[kIndex].alignment;
  static constexpr int kPlacement = kGrids[kIndex].placement;
  static constexpr int kInterpolation = kGrids[kIndex].interpolation;
  /// On each side of a cell along x. Of the nearest vertex's cell only the first corner has a weight.
  static constexpr int kSideCorners = kInterpolation == formulas::kNearestVertex ? 1 : 1 << (kAxes - 1);
  using Entry = Features<kFeatures>;

  /// A number for each axis.
  struct Point {
    float at[kAxes];
  };

  /// A vertex of the cell that holds a sample.
  struct Corner {
    unsigned entry;
    float factors[kAxes][3];  ///< Along each axis, its weight and two derivatives by the coordinate.

    INLINE float weight() const { return derivative(-1, -1); }
    /// Of the weight, by coordinates i and j; -1 stands for none.
    INLINE float derivative(int i, int j) const {
      float product = 1;
      UNROLL for (int axis = 0; axis < kAxes; ++axis) product *= factors[axis][(axis == i) + (axis == j)];
      return product;
    }
    INLINE float derivative(int i, Undirected /*direction*/) const { return derivative(i, -1); }
    INLINE float derivative(int i, const Point& direction) const {
      float sum = 0;
      UNROLL for (int j = 0; j < kAxes; ++j) sum += direction.at[j] * derivative(i, j);
      return sum;
    }
  };

  /// Unless the grid is staggered they lie in [0, 1), so that every sample has an upper vertex.
  static INLINE Point coordinatesOf(const Coordinates& input) {
    Point point;
    UNROLL for (int axis = 0; axis < kAxes; ++axis) {
      point.at[axis] = formulas::gridCoordinate(input.at[kFirstInput + axis], kPlacement);
      if (kPlacement != formulas::kStaggered) point.at[axis] = fminf(point.at[axis], 1 - 0x1p-24F);
    }
    return point;
  }

  /// How far one sample lies from the next, along the axis on which that is farthest. Each lane looks at another place
  /// in the batch.
  static INLINE float probeDistanceToNext(const PassArguments& pass) {
    const unsigned sample = laneIndex() * (pass.batch / kWarpSize) + 7 * laneIndex();  // Not at each row's end.
    const Coordinates one = loadCoordinates(pass, sample);
    const Coordinates next = loadCoordinates(pass, sample + 1);
    float distance = 0;
    UNROLL for (int axis = kFirstInput; axis < kFirstInput + kAxes; ++axis) {
      distance = fmaxf(distance, fabsf(one.at[axis] - next.at[axis]));
    }
    return distance;
  }

  /// What a blend starts from: zero, or NaN if an input has no place in the grid.
  static INLINE Entry startOf(const Coordinates& input) {
    bool placed = true;
    UNROLL for (int axis = 0; axis < kAxes; ++axis) placed &=
        formulas::hasPlace(input.at[kFirstInput + axis], kPlacement);
    Entry start;
    UNROLL for (int i = 0; i < Entry::kPairs; ++i) start.pairs[i] = {placed ? 0U : 0x7FFF7FFFU};
    return start;
  }

  /// Calls visit(corner) for the corners on one side of the cell along x.
  template <typename Visit>
  static INLINE void forEachCorner(const Level& level, const Point& point, bool upperX, Visit visit) {
    UNROLL for (int others = 0; others < kSideCorners; ++others) {
      unsigned vertex[formulas::kMostAxes]{};
      Corner corner;
      UNROLL for (int axis = 0; axis < kAxes; ++axis) {
        const bool upper = axis == 0 ? upperX : (others >> (axis - 1) & 1) != 0;
        const Vertex own = vertexOf(point.at[axis], level.shape, upper);
        vertex[axis] = own.index;
        corner.factors[axis][0] = fabsf((upper ? 0 : 1) - formulas::gridBlend(own.fraction, kInterpolation, 0));
        UNROLL for (int order = 1; order <= 2; ++order) {
          corner.factors[axis][order] =
              formulas::gridFactor(own.fraction, level.shape.cells, kInterpolation, upper, order);
        }
      }
      corner.entry = formulas::gridEntry(vertex[0], vertex[1], vertex[2], vertex[3], level.shape);
      visit(corner);
    }
  }

  /// For a level that is chosen at run time: asks once whether it is hashed, and not at every corner.
  template <typename Use>
  static INLINE void withKnownIndexing(Level level, Use use) {
    if (level.shape.indexing == formulas::kHashed) {
      level.shape.indexing = formulas::kHashed;
      use(level);
    } else {
      const bool collapsed = level.shape.indexing == formulas::kCollapsed;
      level.shape.indexing = kPlacement != formulas::kStaggered
                                 ? formulas::kDirect
                                 : (collapsed ? formulas::kCollapsed : formulas::kCyclic);
      use(level);
    }
  }

  /// Two corners that are neighbours along x.
  struct Edge {
    unsigned heavyEntry;
    unsigned lightEntry;
    float weight;      ///< Of both together.
    float lightShare;  ///< At most 1/2.

    INLINE float heavyWeight() const { return weight * (1 - lightShare); }
  };

  template <typename Visit>
  static INLINE void forEachEdge(const Level& level, const Point& point, Visit visit) {
    const float upperShare = formulas::gridBlend(vertexOf(point.at[0], level.shape, false).fraction, kInterpolation, 0);
    const bool upperIsHeavy = upperShare > 0.5F;
    unsigned lightEntries[kSideCorners];
    int edge = 0;
    forEachCorner(level, point, !upperIsHeavy, [&](const Corner& corner) { lightEntries[edge++] = corner.entry; });
    edge = 0;
    forEachCorner(level, point, upperIsHeavy, [&](const Corner& corner) {
      float weight = 1;
      UNROLL for (int axis = 1; axis < kAxes; ++axis) weight *= corner.factors[axis][0];
      visit(Edge{corner.entry, lightEntries[edge++], weight, fmaxf(upperIsHeavy ? 1 - upperShare : upperShare, 0)});
    });
  }

  static INLINE void encode(const PassArguments& pass, const Coordinates& input, Undirected /*direction*/,
                            const StagedSample& encoded) {
    const Point point = coordinatesOf(input);
    // All loads come before the first store, which the compiler will not move them across.
    Entry blends[kLevelCount];
    UNROLL for (int level = 0; level < kLevelCount; ++level) {
      blends[level] = startOf(input);
      forEachCorner(kLevels[kFirstLevel + level], point, isSecondLane(), [&](const Corner& corner) {
        blends[level].addWeighted(load(pass, level, corner), corner.weight());
      });
    }
    UNROLL for (int level = 0; level < kLevelCount; ++level) blends[level].addOtherLane();
    if (isSecondLane()) return;
    constexpr int kEnd = kFirstColumn + kLevelCount * kFeatures;
    if constexpr (kFirstColumn % kCoreSide == 0 && (kEnd % kCoreSide == 0 || kEnd == kEncodedColumns)) {
      encoded.storeAll(kFirstColumn, blends);
    } else {
      UNROLL for (int level = 0; level < kLevelCount; ++level) {
        encoded.store<kFirstColumn % 2 == 0>(kFirstColumn + level * kFeatures, blends[level]);
      }
    }
  }

  /// In fp32, because its terms are large and mostly cancel.
  static INLINE void encode(const PassArguments& pass, const Coordinates& input, const Coordinates& direction,
                            const StagedSample& encoded) {
    const Point point = coordinatesOf(input);
    const Point along = directionOf(input, direction);
    UNROLL for (int level = 0; level < kLevelCount; ++level) {
      float sums[kFeatures]{};
      forEachCorner(kLevels[kFirstLevel + level], point, isSecondLane(), [&](const Corner& corner) {
        const Entry features = load(pass, level, corner);
        UNROLL for (int i = 0; i < kFeatures; ++i) sums[i] += toFloat(features[i]) * corner.derivative(-1, along);
      });
      UNROLL for (int i = 0; i < kFeatures; ++i) {
        const float sum = sums[i] + __shfl_xor_sync(kAllLanes, sums[i], 1);
        if (!isSecondLane()) encoded[kFirstColumn + level * kFeatures + i] = toHalf(sum);
      }
    }
  }

  template <typename Direction>
  static INLINE void addInputGradient(const PassArguments& pass, const Coordinates& input, const Direction& direction,
                                      const StagedSample& gradients, Coordinates& share) {
    const Point point = coordinatesOf(input);
    const auto along = directionOf(input, direction);
    Point sums{};
    UNROLL for (int level = 0; level < kLevelCount; ++level) {
      forEachCorner(kLevels[kFirstLevel + level], point, isSecondLane(), [&](const Corner& corner) {
        const Entry features = load(pass, level, corner);
        float byWeight = 0;
        UNROLL for (int i = 0; i < kFeatures; ++i) {
          byWeight += toFloat(features[i]) * toFloat(gradients[kFirstColumn + level * kFeatures + i]);
        }
        UNROLL for (int axis = 0; axis < kAxes; ++axis) sums.at[axis] += byWeight * corner.derivative(axis, along);
      });
    }
    UNROLL for (int axis = 0; axis < kAxes; ++axis) share.at[kFirstInput + axis] +=
        sums.at[axis] * slopeAt(input, axis);
  }

  template <typename Direction>
  static INLINE void scatter(const PassArguments& pass, const Coordinates& input, const Direction& direction,
                             const StagedSample& gradients) {
    const Point point = coordinatesOf(input);
    const auto along = directionOf(input, direction);
    UNROLL for (int level = 0; level < kLevelCount; ++level) {
      forEachCorner(kLevels[kFirstLevel + level], point, isSecondLane(), [&](const Corner& corner) {
        scatterFeatures<kFeatures>(pass.tableGradients + kLevels[kFirstLevel + level].offset, corner.entry * kFeatures,
                                   gradients, kFirstColumn + level * kFeatures, corner.derivative(-1, along));
      });
    }
  }

 private:
  /// One end of formulas::gridSpan.
  struct Vertex {
    unsigned index;
    float fraction;
  };

  /// Conversions between float and integer run at an eighth of the rate of arithmetic, and would set the pace here; but
  /// for a coordinate in [0, 1) a sum with 2^23, rounded down, has the floor in its last bits.
  static INLINE Vertex vertexOf(float coordinate, const formulas::LevelShape& level, bool upper) {
    if constexpr (kPlacement == formulas::kStaggered || kInterpolation == formulas::kNearestVertex) {
      const formulas::GridSpan<float> span = formulas::gridSpan(coordinate, level, kPlacement, kInterpolation);
      return {upper ? span.upper : span.lower, span.fraction};
    } else {
      constexpr float kWholeNumbers = 0x1p23F;
      const float shifted = __fmaf_rd(coordinate, level.cells, kWholeNumbers);
      const unsigned index = __float_as_uint(shifted) - __float_as_uint(kWholeNumbers) + (upper ? 1 : 0);
      return {kPlacement == formulas::kWrapped && index == level.resolution ? 0 : index,
              fmaf(coordinate, level.cells, kWholeNumbers - shifted)};
    }
  }

  static INLINE float slopeAt(const Coordinates& input, int axis) {
    return formulas::gridCoordinateSlope(input.at[kFirstInput + axis], kPlacement);
  }

  /// How the coordinates move when the inputs move in a direction.
  static INLINE Point directionOf(const Coordinates& input, const Coordinates& direction) {
    Point along;
    UNROLL for (int axis = 0; axis < kAxes; ++axis) along.at[axis] =
        direction.at[kFirstInput + axis] * slopeAt(input, axis);
    return along;
  }
  static INLINE Undirected directionOf(const Coordinates& /*input*/, Undirected none) { return none; }

  static INLINE Entry load(const PassArguments& pass, int level, const Corner& corner) {
    // Left to itself the compiler takes three instructions over this.
    const Half* entry;
    asm("mad.wide.u32 %0, %1, %2, %3;" : "=l"(entry) : "r"(corner.entry), "n"(2 * kFeatures), "l"(pass.tables));
    __builtin_assume(__isGlobal(entry));
    return Entry::template load<kAlignment>(entry + kLevels[kFirstLevel + level].offset);
  }
};

}  // namespace minidxnn::cuda
