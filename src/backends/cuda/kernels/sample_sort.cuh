#pragma once

// Inference through a large grid, for a large batch in no spatial order.
//
// Each sample of such a batch fetches sectors of its own from the L2 cache at nearly every level, and that sets the
// pace. So three small kernels first sort the samples' numbers into the bins of a lattice, and the pass takes them in
// that order: a warp's samples then share their sectors at all but the finest levels. The order depends on timing, and
// no sample's result depends on the order.

#include "grid_encoding.cuh"

#if MINIDXNN_SORT_SAMPLES

namespace minidxnn::cuda {

using Grid = GridEncoding<0>;  // It is the only grid.

/// Coordinates outside [0, 1) wrap round.
INLINE unsigned binOf(const Coordinates& input, const SortArguments& sort) {
  const Grid::Point point = Grid::coordinatesOf(input);
  unsigned bin = 0;
  UNROLL for (int axis = Grid::kAxes - 1; axis >= 0; --axis) {
    const unsigned side = axis == 0 ? sort.binsAlongX : sort.binsAcross;
    const float fraction = point.at[axis] - floorf(point.at[axis]);
    bin = bin * side + min(static_cast<unsigned>(fraction * side), side - 1);
  }
  return bin;
}

/// Gives each sample a place within its bin; but leaves the bins empty if most samples lie near the next one already.
extern "C" __global__ void __launch_bounds__(kSortThreads)
    fillBins(const __grid_constant__ PassArguments pass, const SortArguments sort) {
  awaitEarlierKernels();
  const int jumps = Grid::probeDistanceToNext(pass) * sort.binsAcross > 4;
  if (reduceWarp(jumps, Sum{}) <= kWarpSize / 2) return;

  const unsigned lane = laneIndex();
  for (unsigned sample = blockIdx.x * kSortThreads + threadIdx.x; sample - lane < pass.batch;
       sample += gridDim.x * kSortThreads) {
    const bool real = sample < pass.batch;
    const unsigned bin = binOf(loadCoordinates(pass, sample), sort);
    // Lanes that share a bin add once, or a batch padded with one point would queue at its counter.
    const unsigned peers = __match_any_sync(kAllLanes, real ? bin : ~0U);
    const unsigned peersBefore = __popc(peers & ((1U << lane) - 1));
    const unsigned first = real && peersBefore == 0 ? atomicAdd(sort.bins + bin, __popc(peers)) : 0;
    const unsigned rank = __shfl_sync(kAllLanes, first, __ffs(peers) - 1) + peersBefore;
    if (real) sort.places[sample] = {bin, rank};
  }
}

/// Turns the bins' counts into their starts. A block's bins stay together, and blocks follow each other as they come.
extern "C" __global__ void __launch_bounds__(kSortThreads) startBins(const SortArguments sort) {
  __shared__ unsigned blockStart;
  awaitEarlierKernels();
  unsigned& bin = sort.bins[blockIdx.x * kSortThreads + threadIdx.x];
  const unsigned count = bin;
  const unsigned start = sumBefore(count);
  if (threadIdx.x == kSortThreads - 1) blockStart = atomicAdd(sort.sorted.count, start + count);
  __syncthreads();
  bin = blockStart + start;
}

extern "C" __global__ void __launch_bounds__(kSortThreads) listSamples(const SortArguments sort) {
  awaitEarlierKernels();
  const unsigned count = *sort.sorted.count;
  for (unsigned sample = blockIdx.x * kSortThreads + threadIdx.x; sample < count; sample += gridDim.x * kSortThreads) {
    const PlaceInBin place = sort.places[sample];
    sort.sorted.samples[sort.bins[place.bin] + place.rank] = sample;
  }
}

}  // namespace minidxnn::cuda

#endif
