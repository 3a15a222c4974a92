#pragma once

// The gradients of a grid whose levels each fit in shared memory, where atomic additions are an order of magnitude
// faster than in global memory. The backward pass leaves its samples as planes, and a second kernel gives each feature
// of each level to a few blocks. slice_scatter.cu takes the same planes for larger levels.
//
// There is first a plane of coordinates for each of the grid's axes, then one of Half2 gradients for each
// pair of encoded values.

#include "grid_encoding.cuh"

#if MINIDXNN_SCATTER_BY_LEVEL

namespace minidxnn::cuda {

using Grid = GridEncoding<0>;  // It is the only grid.

template <int kColumns>
INLINE void writePlanes(const PassArguments& pass, unsigned firstSample, const Coordinates (&inputs)[kStrips],
                        const Rows<Half2, kColumns>& gradients) {
  UNROLL for (int strip = 0; strip < kStrips; ++strip) {
    const Grid::Point point = Grid::coordinatesOf(inputs[strip]);
    UNROLL for (int axis = 0; axis < Grid::kAxes; ++axis) {
      if (!isSecondLane())
        plane<float>(pass, axis)[firstSample + strip * kStripSamples + laneSample()] = point.at[axis];
    }
  }
  forEachPair<kColumns>([&](int strip, int core, int lower) {
    const int pair = (core * kCoreSide + laneColumn()) / 2;
    plane<Half2>(pass, Grid::kAxes + pair)[firstSample + sampleOf(strip, lower)] = gradients.at[strip][core][lower];
  });
}

INLINE Grid::Point pointInPlanes(const PassArguments& pass, unsigned sample) {
  Grid::Point point;
  UNROLL for (int axis = 0; axis < Grid::kAxes; ++axis) point.at[axis] = plane<float>(pass, axis)[sample];
  return point;
}

INLINE float gradientInPlanes(const PassArguments& pass, int level, int feature, unsigned sample) {
  const unsigned column = Grid::kFirstColumn + level * Grid::kFeatures + feature;
  return toFloat(part(plane<Half2>(pass, Grid::kAxes + column / 2)[sample], column % 2));
}

/// What block (x, y) takes: a share x of the samples, for the grid's column y. It has a 32-bit sum in shared memory for
/// each entry of that column's level.
class ColumnShare {
 public:
  /// Clears the sums. A barrier must follow.
  explicit INLINE ColumnShare(const PassArguments& pass) : pass_(pass), level_(kLevels[blockIdx.y / Grid::kFeatures]) {
    for (unsigned entry = threadIdx.x; entry < level_.shape.entries; entry += kLevelThreads) *ownSum(entry) = 0;
  }

  INLINE int* ownSum(unsigned entry) const { return &sharedAt<int>(0) + entry; }
  INLINE long long* wholeSum(unsigned entry) const {
    return pass_.tableGradients + level_.offset + blockIdx.y % Grid::kFeatures + entry * Grid::kFeatures;
  }

  /// Samples often come in the image's order. Giving each thread a run of them keeps a warp's lanes in different cells.
  template <typename Visit>
  INLINE void forEachRun(Visit visit) const {
    const int column = Grid::kFirstColumn + blockIdx.y;
    for (unsigned run = blockIdx.x * kLevelThreads + threadIdx.x; run < pass_.planeLength / kScatterRun;
         run += gridDim.x * kLevelThreads) {
      const auto pairs =
          reinterpret_cast<const Run<Half2, kScatterRun>*>(plane<Half2>(pass_, Grid::kAxes + column / 2))[run];
      float gradients[kScatterRun];
      UNROLL for (int i = 0; i < kScatterRun; ++i) gradients[i] = toFloat(part(pairs.at[i], column % 2));
      visit(run, gradients);
    }
  }

  /// Calls add(entry, gradient, weight) for each vertex of each sample.
  template <typename Add>
  INLINE void forEachAddition(Add add) const {
    Grid::withKnownIndexing(level_, [&](const Level& level) { forEachAddition(level, add); });
  }

  /// Adds the block's sums, whose fractions are `missingBits` shorter, to those in global memory.
  INLINE void handIn(int missingBits) const {
    __syncthreads();
    for (unsigned entry = threadIdx.x; entry < level_.shape.entries; entry += kLevelThreads) {
      const long long sum = *ownSum(entry);
      addToSum(wholeSum(entry), sum * (1LL << missingBits));
    }
  }

 private:
  template <typename Add>
  INLINE void forEachAddition(const Level& level, Add add) const {
    forEachRun([&](unsigned run, const float* gradients) {
      Run<float, kScatterRun> axes[Grid::kAxes];
      UNROLL for (int axis = 0; axis < Grid::kAxes; ++axis) {
        axes[axis] = reinterpret_cast<const Run<float, kScatterRun>*>(plane<float>(pass_, axis))[run];
      }
      UNROLL for (int i = 0; i < kScatterRun; ++i) {
        Grid::Point point;
        UNROLL for (int axis = 0; axis < Grid::kAxes; ++axis) point.at[axis] = axes[axis].at[i];
        const auto visit = [&](const Grid::Corner& corner) { add(corner.entry, gradients[i], corner.weight()); };
        Grid::forEachCorner(level, point, false, visit);
        Grid::forEachCorner(level, point, true, visit);
      }
    });
  }

  const PassArguments& pass_;
  const Level level_;
};

extern "C" __global__ void __launch_bounds__(kLevelThreads) scatterLevel(const __grid_constant__ PassArguments pass) {
  const ColumnShare share(pass);
  awaitEarlierKernels();

  // No entry can receive more than all the block's gradients together, which bounds the bits that 32 leave for a
  // fraction.
  float total = 0;
  share.forEachRun([&](unsigned /*run*/, const float* gradients) {
    UNROLL for (int i = 0; i < kScatterRun; ++i) total += fabsf(gradients[i]);
  });
  total = reduceBlock(total, Sum{});
  if (!isFinite(total)) return;  // The backward pass has reported it.
  const int fractionBits = min(kFixedPointBits, 30 - (static_cast<int>(__float_as_uint(total) >> 23) - 126));
  const float toFixedPoint = __uint_as_float(static_cast<unsigned>(fractionBits + 127) << 23);

  share.forEachAddition([&](unsigned entry, float gradient, float weight) {
    atomicAdd(share.ownSum(entry), __float2int_rn(gradient * toFixedPoint * weight));
  });
  share.handIn(kFixedPointBits - fractionBits);
}

}  // namespace minidxnn::cuda

#endif
