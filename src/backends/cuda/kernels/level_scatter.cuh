#pragma once

// The gradients of a grid whose levels each fit in shared memory, where atomic additions are an order of magnitude
// faster than in global memory. The backward pass leaves its samples as planes, and a second kernel gives each feature
// of each level to a few blocks.
//
// There is first a plane of unit coordinates for each axis, then one of Half2 gradients for each
// pair of encoded values.

#include "grid_encoding.cuh"

namespace minidxnn::cuda {

template <int kColumns>
INLINE void writePlanes(const PassArguments& pass, unsigned firstSample, const Coordinates (&inputs)[kStrips],
                        const Rows<Half2, kColumns>& gradients) {
  UNROLL for (int strip = 0; strip < kStrips; ++strip) {
    const Coordinates unit = unitCoordinates(inputs[strip]);
    UNROLL for (int axis = 0; axis < kInputs; ++axis) {
      if (!isSecondLane()) plane<float>(pass, axis)[firstSample + strip * kStripSamples + laneSample()] = unit.at[axis];
    }
  }
  forEachPair<kColumns>([&](int strip, int core, int lower) {
    const int pair = (core * kCoreSide + laneColumn()) / 2;
    plane<Half2>(pass, kInputs + pair)[firstSample + sampleOf(strip, lower)] = gradients.at[strip][core][lower];
  });
}

#if MINIDXNN_SCATTER_BY_LEVEL

/// Block (x, y) takes a share x of the samples, for encoded value y.
extern "C" __global__ void __launch_bounds__(kLevelThreads) scatterLevel(const __grid_constant__ PassArguments pass) {
  const int column = blockIdx.y;
  const Level level = kLevels[column / kFeatures];
  int* const sums = &sharedAt<int>(0);
  for (unsigned entry = threadIdx.x; entry < level.entries; entry += kLevelThreads) sums[entry] = 0;
  awaitEarlierKernels();

  // Samples often come in the image's order. Giving each thread a run of them keeps a warp's lanes in different cells.
  const auto forEachRun = [&](auto visit) {
    for (unsigned run = blockIdx.x * kLevelThreads + threadIdx.x; run < pass.planeLength / kScatterRun;
         run += gridDim.x * kLevelThreads) {
      const auto pairs =
          reinterpret_cast<const Run<Half2, kScatterRun>*>(plane<Half2>(pass, kInputs + column / 2))[run];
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
    Run<float, kScatterRun> axes[kInputs];
    UNROLL for (int axis = 0; axis < kInputs; ++axis) {
      axes[axis] = reinterpret_cast<const Run<float, kScatterRun>*>(plane<float>(pass, axis))[run];
    }
    UNROLL for (int i = 0; i < kScatterRun; ++i) {
      Coordinates unit;
      UNROLL for (int axis = 0; axis < kInputs; ++axis) unit.at[axis] = axes[axis].at[i];
      const auto add = [&](const Corner& corner, int /*others*/) {
        atomicAdd(sums + corner.entry, __float2int_rn(gradients[i] * toFixedPoint * corner.weight()));
      };
      forEachCorner(level, unit, false, add);
      forEachCorner(level, unit, true, add);
    }
  });
  __syncthreads();

  auto* const gradients =
      reinterpret_cast<unsigned long long*>(pass.tableGradients) + level.offset + column % kFeatures;
  for (unsigned entry = threadIdx.x; entry < level.entries; entry += kLevelThreads) {
    const long long sum = sums[entry];
    if (sum != 0) atomicAdd(gradients + entry * kFeatures, sum * (1LL << (kFixedPointBits - fractionBits)));
  }
}

#endif

}  // namespace minidxnn::cuda
