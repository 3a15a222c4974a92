#pragma once

// The gradients of a grid whose finer levels do not fit in shared memory, from the planes of level_scatter.cuh.
//
// A pass that scatters by itself has the sums of all levels in use at once. When those outgrow the L2 cache, most of
// its atomic additions read and write DRAM at random. Here the levels take turns, so that only the first addition to a
// sector does. A coarse level by itself would queue its additions at a few addresses, so it is summed in shared memory
// first. Both kernels add up the very integers that the pass would, and their shares of the levels change no bit.

#include "level_scatter.cuh"

#if MINIDXNN_SCATTER_LARGE_GRID

namespace minidxnn::cuda {

/// Adds to a sum whose low part is in shared memory, which has no quick 64-bit addition. What that cannot hold goes
/// straight to `whole`.
INLINE void addWithCarry(int* low, long long* whole, float amount) {
  if (fabsf(amount) >= 0x1p31F) return addToSum(whole, __float2ll_rn(amount));
  const int added = __float2int_rn(amount);
  const int before = atomicAdd(low, added);
  const int after = static_cast<int>(static_cast<unsigned>(before) + static_cast<unsigned>(added));
  if (((before ^ after) & (added ^ after)) < 0) addToSum(whole, added < 0 ? -(1LL << 32) : 1LL << 32);
}

/// Block (x, y) takes a share x of the samples, for the grid's column y.
extern "C" __global__ void __launch_bounds__(kLevelThreads)
    scatterCoarseLevel(const __grid_constant__ PassArguments pass) {
  const ColumnShare share(pass);
  awaitEarlierKernels();
  __syncthreads();
  share.forEachAddition([&](unsigned entry, float gradient, float weight) {
    addWithCarry(share.ownSum(entry), share.wholeSum(entry), inFixedPoint(gradient, weight));
  });
  share.handIn(0);
}

/// Block (x, y) takes kFineSamples samples, for level firstLevel + y. Blocks start in the order of their numbers.
///
/// An atomic instruction costs by the sectors that it touches, so a sample has a lane for each feature of two entries
/// that are neighbours along x.
extern "C" __global__ void __launch_bounds__(kFineSamples)
    scatterFineLevel(const __grid_constant__ PassArguments pass, int firstLevel) {
  constexpr unsigned kSampleLanes = 2 * Grid::kFeatures;
  const int index = firstLevel + blockIdx.y;
  const Level level = kLevels[index];
  awaitEarlierKernels();
  _Pragma("unroll 4") for (unsigned round = 0; round < kSampleLanes; ++round) {
    const unsigned lane = round * kFineSamples + threadIdx.x;
    const unsigned sample = blockIdx.x * kFineSamples + lane / kSampleLanes;
    if (sample >= pass.batch) return;
    const unsigned feature = lane % Grid::kFeatures;
    const unsigned column = Grid::kFirstColumn + index * Grid::kFeatures + feature;
    const float gradient = toFloat(part(plane<Half2>(pass, Grid::kAxes + column / 2)[sample], column % 2));
    Grid::Point point;
    UNROLL for (int axis = 0; axis < Grid::kAxes; ++axis) point.at[axis] = plane<float>(pass, axis)[sample];
    Grid::forEachCorner(level, point, lane % kSampleLanes >= Grid::kFeatures, [&](const Grid::Corner& corner) {
      addToSum(pass.tableGradients + (level.offset + corner.entry * Grid::kFeatures + feature),
               __float2ll_rn(inFixedPoint(gradient, corner.weight())));
    });
  }
}

}  // namespace minidxnn::cuda

#endif
