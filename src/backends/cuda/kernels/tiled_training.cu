// One step of the texture encoder on blocks of one colour. backends/tiled/problem.hpp explains the scheme. Every sum
// across threads is in fixed point or in a fixed order, so a seed always gives the same bytes.

#include "tiled_latents.cuh"
#include "tiled_network.cuh"

namespace minidxnn::cuda {

template <typename T>
INLINE void copyWords(T& to, const T& from) {
  for (int i = threadIdx.x; i < sizeof(T) / 4; i += kTiledThreads)
    reinterpret_cast<int*>(&to)[i] = reinterpret_cast<const int*>(&from)[i];
}

INLINE void prepare(const TiledArguments& arguments, Block block) {
  BlockMemory& memory = blockMemory();
  const Step& step = arguments.input->step;
  copyWords(memory.settings, step.mips[block.mip]);
  copyWords(memory.outputs, step.outputs);
  copyWords(memory.tapScales, step.tapScales);
  if (const int level = threadIdx.x; level < kLevels) {
    const Grid& grid = arguments.layout.mip[block.mip].places(level);
    const int right = (grid.across << groupShift(level)) - block.x * (windowWidth(level) - 2);
    const int bottom = (grid.down << groupShift(level)) - block.y * (windowHeight(level) - 2);
    memory.inside[level] = {block.x == 0 ? 1 : 0, block.y == 0 ? 1 : 0, min(right, windowWidth(level) - 1),
                            min(bottom, windowHeight(level) - 1)};
  }
  clearShared(offsetOf(&memory.sums), offsetOf(&memory.sums + 1));
  copyToShared<sizeof(TiledLayers)>(&arguments.input->layers);
}

INLINE void report(const TiledArguments& arguments, Block block) {
  BlockMemory& memory = blockMemory();
  TiledSums::Mip& sums = arguments.sums->mips[block.mip];
  const auto add = [](unsigned long long& sum, long long value) {
    if (value != 0) atomicAdd(&sum, static_cast<unsigned long long>(value));
  };
  const int level = threadIdx.x / kPlanes;
  const int index = threadIdx.x % kPlanes;
  if (level < kLevels) add(sums.gains[level][index], memory.sums.gainSums[level][index]);
  if (level == kLevels) {
    float error = 0;
    for (const auto& ofWarp : memory.errors) error += ofWarp[index];
    add(sums.errors[index], __float2ll_rn(error * kErrorSumScale));
  }
  if (threadIdx.x == kTiledThreads - 1) add(sums.bits, memory.sums.bits);
}

extern "C" __global__ void __launch_bounds__(kTiledThreads, 2)
    trainTiled(const __grid_constant__ TiledArguments arguments) {
  awaitEarlierKernels();
  const Block block = arguments.blocks[blockIdx.x];
  const Step& step = arguments.input->step;
  const int* features = arguments.layout.features;
  prepare(arguments, block);
  __syncthreads();
  readLatents(arguments, block);
  __syncthreads();
  blendPlanes(max(max(features[0], features[1]), max(features[2], features[kBase])), step.clampsPlanes != 0,
              step.rounds != 0);
  __syncthreads();

  float errors[4] = {};
  _Pragma("unroll 1") for (int band = 0; band < kBands; ++band) {
    BandNetwork(arguments, block, band)
        .train(teachesLayers(band, block, step.phase.seed, step.bandsPerGradient), errors);
  }
  UNROLL for (int i = 0; i < 4; ++i) {
    UNROLL for (int distance = 4; distance < kWarpSize; distance *= 2) errors[i] +=
        __shfl_xor_sync(kAllLanes, errors[i], distance);
    if (laneRow() == 0)
      blockMemory().errors[threadIdx.x / kWarpSize][i / 2 * kCoreSide + laneColumn() + i % 2] = errors[i];
  }
  __syncthreads();

  sumRows();
  __syncthreads();
  moveLatents(arguments, block);
  __syncthreads();
  adaptGroups(arguments);
  __syncthreads();
  report(arguments, block);
}

}  // namespace minidxnn::cuda
