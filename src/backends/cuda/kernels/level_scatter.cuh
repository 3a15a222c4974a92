#pragma once

// The gradients of a grid whose levels each fit in shared memory, where atomic additions are an order of magnitude
// faster than in global memory. The backward pass leaves its samples as planes, and a second kernel gives each feature
// of each level to a few blocks.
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

/// Block (x, y) takes a share x of the samples, for the grid's column y.
extern "C" __global__ void __launch_bounds__(kLevelThreads) scatterLevel(const __grid_constant__ PassArguments pass) {
  const int column = Grid::kFirstColumn + blockIdx.y;
  const Level level = kLevels[blockIdx.y / Grid::kFeatures];
  int* const sums = &sharedAt<int>(0);
  for (unsigned entry = threadIdx.x; entry < level.shape.entries; entry += kLevelThreads) sums[entry] = 0;
  awaitEarlierKernels();

  // Samples often come in the image's order. Giving each thread a run of them keeps a warp's lanes in different cells.
  const auto forEachRun = [&](auto visit) {
    for (unsigned run = blockIdx.x * kLevelThreads + threadIdx.x; run < pass.planeLength / kScatterRun;
         run += gridDim.x * kLevelThreads) {
      const auto pairs =
          reinterpret_cast<const Run<Half2, kScatterRun>*>(plane<Half2>(pass, Grid::kAxes + column / 2))[run];
      float gradients[kScatterRun];
      UNROLL for (int i = 0; i < kScatterRun; ++i) gradients[i] = toFloat(part(pairs.at[i], column % 2));
      visit(run, gradients);
    }
  };

  // No entry can receive more than all the block's gradients together, which bounds the bits that 32 leave for a
  // fraction.
  float total = 0;
  forEachRun([&](unsigned /*run*/, const float* gradients) {
    UNROLL for (int i = 0; i < kScatterRun; ++i) total += fabsf(gradients[i]);
  });
  total = reduceBlock(total, Sum{});
  if (!isFinite(total)) return;  // The backward pass has reported it.
  const int fractionBits = min(kFixedPointBits, 30 - (static_cast<int>(__float_as_uint(total) >> 23) - 126));
  const float toFixedPoint = __uint_as_float(static_cast<unsigned>(fractionBits + 127) << 23);

  forEachRun([&](unsigned run, const float* gradients) {
    Run<float, kScatterRun> axes[Grid::kAxes];
    UNROLL for (int axis = 0; axis < Grid::kAxes; ++axis) {
      axes[axis] = reinterpret_cast<const Run<float, kScatterRun>*>(plane<float>(pass, axis))[run];
    }
    UNROLL for (int i = 0; i < kScatterRun; ++i) {
      Grid::Point point;
      UNROLL for (int axis = 0; axis < Grid::kAxes; ++axis) point.at[axis] = axes[axis].at[i];
      const auto add = [&](const Grid::Corner& corner) {
        atomicAdd(sums + corner.entry, __float2int_rn(gradients[i] * toFixedPoint * corner.weight()));
      };
      Grid::forEachCorner(level, point, false, add);
      Grid::forEachCorner(level, point, true, add);
    }
  });
  __syncthreads();

  auto* const gradients =
      reinterpret_cast<unsigned long long*>(pass.tableGradients) + level.offset + blockIdx.y % Grid::kFeatures;
  for (unsigned entry = threadIdx.x; entry < level.shape.entries; entry += kLevelThreads) {
    const long long sum = sums[entry];
    if (sum != 0) atomicAdd(gradients + entry * Grid::kFeatures, sum * (1LL << (kFixedPointBits - fractionBits)));
  }
}

}  // namespace minidxnn::cuda

#endif
