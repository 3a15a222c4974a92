#pragma once

// A sparse step of few samples through a grid's larger levels, from the planes of level_scatter.cuh. Its cost follows
// the batch and not the table: one kernel adds to the sums in global memory, and the other visits the same sums again.

#include "level_scatter.cuh"
#include "optimizer_state.cuh"

namespace minidxnn::cuda {

/// What a thread takes in level firstLevel + blockIdx.y: one feature of a sample's corners on one side along x.
/// Neighbouring lanes then share their sectors.
struct FeatureShare {
  static constexpr int kCorners = Grid::kSideCorners;

  INLINE FeatureShare(const PassArguments& pass, int firstLevel) {
    const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned sample = thread / (2 * Grid::kFeatures);
    const unsigned feature = thread % Grid::kFeatures;
    const int index = firstLevel + blockIdx.y;
    const unsigned readable = readableSample(sample, pass.batch);
    const float gradient = sample < pass.batch ? gradientInPlanes(pass, index, feature, readable) : 0;
    const Level level = kLevels[index];
    const bool upperX = thread / Grid::kFeatures % 2 != 0;
    int made = 0;
    Grid::forEachCorner(level, pointInPlanes(pass, readable), upperX, [&](const Grid::Corner& corner) {
      parameters[made] = level.offset + corner.entry * Grid::kFeatures + feature;
      amounts[made++] = __float2ll_rn(inFixedPoint(gradient, corner.weight()));
    });
  }

  unsigned parameters[kCorners];  ///< Among the tables'.
  long long amounts[kCorners];
};

extern "C" __global__ void addFewSamples(const __grid_constant__ PassArguments pass, int firstLevel) {
  awaitEarlierKernels();
  const FeatureShare share(pass, firstLevel);
  UNROLL for (int i = 0; i < share.kCorners; ++i) addToSum(pass.tableGradients + share.parameters[i], share.amounts[i]);
}

/// Of the threads that added to a sum, whichever comes first takes it and updates the parameter.
extern "C" __global__ void updateFewSamples(const __grid_constant__ PassArguments pass, int firstLevel,
                                            const __grid_constant__ SliceResults results) {
  awaitEarlierKernels();
  const FeatureShare share(pass, firstLevel);
  auto* const sums = reinterpret_cast<unsigned long long*>(pass.tableGradients);
  TableSteps<FeatureShare::kCorners> steps(results.model, results.optimizer, *results.scale);
  long long taken[FeatureShare::kCorners];
  UNROLL for (int i = 0; i < share.kCorners; ++i) {
    taken[i] = share.amounts[i] != 0 ? atomicExch(sums + share.parameters[i], 0) : 0;
  }
  UNROLL for (int i = 0; i < share.kCorners; ++i) steps.set(i, share.parameters[i], static_cast<float>(taken[i]));
  steps.take();
}

}  // namespace minidxnn::cuda
