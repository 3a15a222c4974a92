#pragma once

// Dense grids and hash grids.

#include "encoding_lanes.cuh"

namespace minidxnn::cuda {

/// A vertex of the cell that holds a sample.
struct Corner {
  unsigned entry;
  float factors[kInputs];  ///< Its weight along each axis.

  INLINE float weight() const { return weightWithout(-1); }
  INLINE float weightWithout(int skippedAxis) const {
    float product = 1;
    UNROLL for (int axis = 0; axis < kInputs; ++axis) product *= axis == skippedAxis ? 1 : factors[axis];
    return product;
  }
};

/// A vertex along one axis, and its weight.
struct Vertex {
  unsigned index;
  float weight;
};

/// One end of formulas::gridSpan, for a coordinate below 1. Conversions between float and integer run at an eighth of
/// the rate of arithmetic, and would set the pace here; but a sum with 2^23, rounded down, has the floor in its last
/// bits.
INLINE Vertex vertexOf(float unit, unsigned resolution, bool upper) {
  constexpr float kWholeNumbers = 0x1p23F;
  const auto cells = static_cast<float>(formulas::gridCells(resolution, kWrap));
  const float shifted = __fmaf_rd(unit, cells, kWholeNumbers);
  const float fraction = fmaf(unit, cells, kWholeNumbers - shifted);
  const unsigned index = __float_as_uint(shifted) - __float_as_uint(kWholeNumbers) + (upper ? 1 : 0);
  return {kWrap && index == resolution ? 0 : index, fabsf((upper ? 0 : 1) - fraction)};
}

/// Calls visit(corner, others) for the corners on one side of the cell along x. Bit a - 1 of `others` says whether the
/// corner is the upper one along axis a.
template <typename Visit>
INLINE void forEachCorner(const Level& level, const Coordinates& unit, bool upperX, Visit visit) {
  UNROLL for (int others = 0; others < 1 << (kInputs - 1); ++others) {
    unsigned vertex[3]{};
    Corner corner;
    UNROLL for (int axis = 0; axis < kInputs; ++axis) {
      const bool upper = axis == 0 ? upperX : (others >> (axis - 1) & 1) != 0;
      const Vertex own = vertexOf(unit.at[axis], level.resolution, upper);
      vertex[axis] = own.index;
      corner.factors[axis] = own.weight;
    }
    corner.entry = formulas::gridEntry(vertex[0], vertex[1], vertex[2], level.resolution, level.entries, level.hashed);
    visit(corner, others);
  }
}

/// In [0, 1), so that every sample has an upper vertex.
INLINE Coordinates unitCoordinates(Coordinates input) {
  UNROLL for (int axis = 0; axis < kInputs; ++axis) {
    input.at[axis] = fminf(formulas::unitCoordinate(input.at[axis], kWrap), 1 - 0x1p-24F);
  }
  return input;
}

/// The kernels that work level by level exchange samples with a pass as planes of pass.planeLength words.
template <typename Word>
INLINE Word* plane(const PassArguments& pass, int index) {
  return static_cast<Word*>(pass.scratch) + static_cast<unsigned long long>(index) * pass.planeLength;
}

struct GridEncoding {
  static INLINE void encode(const PassArguments& pass, const Coordinates& input, const StagedSample& encoded) {
    const Coordinates unit = unitCoordinates(input);
    // All loads come before the first store, which the compiler will not move them across.
    Features<kFeatures> blends[kLevelCount]{};
    UNROLL for (int level = 0; level < kLevelCount; ++level) {
      forEachCorner(kLevels[level], unit, isSecondLane(), [&](const Corner& corner, int /*others*/) {
        blends[level].addWeighted(load(pass, level, corner), corner.weight());
      });
    }
    UNROLL for (int level = 0; level < kLevelCount; ++level) blends[level].addOtherLane();
    if (!isSecondLane()) encoded.storeAll(blends);
  }

  /// This lane's share of the input's gradient.
  static INLINE Coordinates inputGradient(const PassArguments& pass, const Coordinates& input,
                                          const StagedSample& gradients) {
    const Coordinates unit = unitCoordinates(input);
    Coordinates result{};
    UNROLL for (int level = 0; level < kLevelCount; ++level) {
      const auto cells = static_cast<float>(formulas::gridCells(kLevels[level].resolution, kWrap));
      forEachCorner(kLevels[level], unit, isSecondLane(), [&](const Corner& corner, int others) {
        const Features<kFeatures> features = load(pass, level, corner);
        float byWeight = 0;
        UNROLL for (int i = 0; i < kFeatures; ++i) {
          byWeight += toFloat(features[i]) * toFloat(gradients[level * kFeatures + i]);
        }
        const int uppers = others << 1 | isSecondLane();
        UNROLL for (int axis = 0; axis < kInputs; ++axis) {
          result.at[axis] += byWeight * corner.weightWithout(axis) * ((uppers >> axis & 1) != 0 ? cells : -cells);
        }
      });
    }
    UNROLL for (int axis = 0; axis < kInputs; ++axis) {
      result.at[axis] *= formulas::unitCoordinateSlope(input.at[axis], kWrap);
    }
    return result;
  }

  static INLINE void scatter(const PassArguments& pass, const Coordinates& input, const StagedSample& gradients) {
    const Coordinates unit = unitCoordinates(input);
    UNROLL for (int level = 0; level < kLevelCount; ++level) {
      forEachCorner(kLevels[level], unit, isSecondLane(), [&](const Corner& corner, int /*others*/) {
        scatterFeatures<kFeatures>(pass.tableGradients + kLevels[level].offset, corner.entry * kFeatures, gradients,
                                   level * kFeatures, corner.weight());
      });
    }
  }

 private:
  static INLINE Features<kFeatures> load(const PassArguments& pass, int level, const Corner& corner) {
    // Left to itself the compiler takes three instructions over this.
    const Half* entry;
    asm("mad.wide.u32 %0, %1, %2, %3;" : "=l"(entry) : "r"(corner.entry), "n"(2 * kFeatures), "l"(pass.tables));
    __builtin_assume(__isGlobal(entry));
    return Features<kFeatures>::load<kFeatureAlignment>(entry + kLevels[level].offset);
  }
};

}  // namespace minidxnn::cuda
