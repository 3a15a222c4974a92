#pragma once

// Inference through a grid whose levels each fit in shared memory, for a large batch in no spatial order.
//
// Such a batch misses the L1 cache at nearly every vertex, and the L2 cache's bandwidth sets its pace. It is quicker to
// give each level to a few blocks of a first kernel, which leaves a plane of Half2 for each pair of encoded values. For
// ordered samples it is slower. Both kernels therefore judge the batch, in the same way; the results are the same bits.

#include "grid_encoding.cuh"

#if MINIDXNN_GATHER_BY_LEVEL

namespace minidxnn::cuda {

using Grid = GridEncoding<0>;  // It is the only component.

/// Whether, at 32 places in the batch, one sample's cells are mostly far from the next one's. Every lane must call it.
INLINE bool gathersByLevel(const PassArguments& pass) {
  if (pass.scratch == nullptr) return false;
  const float distance = Grid::probeDistanceToNext(pass);
  int misses = 0;
  UNROLL for (int level = 0; level < Grid::kLevelCount; ++level) {
    misses += kLevels[level].shape.entries * Grid::kFeatures * sizeof(Half) > kCachedLevelBytes &&
              distance * kLevels[level].shape.resolution > 4;
  }
  return reduceWarp(misses, Sum{}) > kWarpSize * Grid::kLevelCount / 2;
}

template <int kColumns>
INLINE Rows<Half2, kColumns> readPlanes(const PassArguments& pass, unsigned firstSample) {
  Rows<Half2, kColumns> values;
  forEachPair<kColumns>([&](int strip, int core, int lower) {
    const int column = core * kCoreSide + laneColumn();
    const auto sample = readableSample(firstSample + sampleOf(strip, lower), pass.batch);
    values.at[strip][core][lower] = column < kEncodedColumns ? plane<Half2>(pass, column / 2)[sample] : Half2{0};
  });
  return values;
}

/// Block (x, y) takes a share x of the samples, for level y.
extern "C" __global__ void __launch_bounds__(kLevelThreads) gatherLevel(const __grid_constant__ PassArguments pass) {
  awaitEarlierKernels();
  if (!gathersByLevel(pass)) return;

  using Entry = Grid::Entry;
  const Level level = kLevels[blockIdx.y];
  Half2* const table = &sharedAt<Half2>(0);
  _Pragma("unroll 8") for (unsigned pair = threadIdx.x; pair < level.shape.entries * Entry::kPairs;
                           pair += kLevelThreads) {
    table[pair] = reinterpret_cast<const Half2*>(pass.tables + level.offset)[pair];
  }
  __syncthreads();

  // Several samples at a time, so that their loads are in flight together.
  constexpr int kAtOnce = 4;
  Grid::withKnownIndexing(level, [&](const Level& known) {
    for (unsigned first = blockIdx.x * kAtOnce * kLevelThreads + threadIdx.x; first < pass.batch;
         first += gridDim.x * kAtOnce * kLevelThreads) {
      Coordinates inputs[kAtOnce];
      UNROLL for (int i = 0; i < kAtOnce; ++i) inputs[i] = loadCoordinates(pass, first + i * kLevelThreads);
      UNROLL for (int i = 0; i < kAtOnce; ++i) {
        Entry sides[2]{Grid::startOf(inputs[i]),
                       Grid::startOf(inputs[i])};  // As a sample's two lanes have them in GridEncoding.
        UNROLL for (int side = 0; side < 2; ++side) {
          Grid::forEachCorner(known, Grid::coordinatesOf(inputs[i]), side == 1, [&](const Grid::Corner& corner) {
            sides[side].addWeighted(Entry::load<Grid::kAlignment>(&sharedAt<Half>(0) + corner.entry * Grid::kFeatures),
                                    corner.weight());
          });
        }
        const unsigned sample = first + i * kLevelThreads;
        UNROLL for (int pair = 0; pair < Entry::kPairs; ++pair) {
          if (sample < pass.batch)
            plane<Half2>(pass, blockIdx.y * Entry::kPairs + pair)[sample] = sides[0].pairs[pair] + sides[1].pairs[pair];
        }
      }
    }
  });
}

}  // namespace minidxnn::cuda

#endif
