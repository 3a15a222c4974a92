// One step of the texture encoder on blocks of one colour. backends/tiled/problem.hpp explains the scheme. Every sum
// across threads is in fixed point or in a fixed order, so a seed always gives the same bytes.

#include "tiled_latents.cuh"
#include "tiled_network.cuh"

namespace minidxnn::cuda {

template <typename T>
INLINE void copyWords(T& to, const T& from) {
  static_assert(sizeof(T) <= 4 * kTiledThreads, "a thread copies one word");
  if (threadIdx.x < sizeof(T) / 4)
    reinterpret_cast<int*>(&to)[threadIdx.x] = __ldg(reinterpret_cast<const int*>(&from) + threadIdx.x);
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
  publishShared();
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
  const bool relaxed = arguments.phase.relaxed != 0;
  if (threadIdx.x < kLevels) blockMemory().counts[threadIdx.x] = {};
  __syncthreads();
  listGroups(arguments, block);
  prepare(arguments, block);
  __syncthreads();
  relaxed ? BlockLatents<true>(arguments, block).read() : BlockLatents<false>(arguments, block).read();
  __syncthreads();

  float errors[kOutputSlots] = {};
  _Pragma("unroll 1") for (int band = 0; band < kBands; ++band) {
    BandNetwork(arguments, block, band)
        .train(teachesLayers(band, block, arguments.phase.seed, arguments.step.bandsPerGradient), errors);
  }
  UNROLL for (int slot = 0; slot < kOutputSlots; ++slot) {
    UNROLL for (int distance = 4; distance < kWarpSize; distance *= 2) errors[slot] +=
        __shfl_xor_sync(kAllLanes, errors[slot], distance);
    if (laneRow() == 0) blockMemory().errors[threadIdx.x / kWarpSize][4 * slot + laneIndex()] = errors[slot];
  }
  __syncthreads();

  sumAcross();
  __syncthreads();
  sumDown();
  __syncthreads();
  relaxed ? BlockLatents<true>(arguments, block).move() : BlockLatents<false>(arguments, block).move();
  __syncthreads();
  report(arguments, block);
}

}  // namespace minidxnn::cuda
