// The filtered profile's training. The arithmetic is in backends/filtered, and a thread takes one sample or one block.

#include "filtered/problem.hpp"
#include "filtered_plan.cuh"
#include "prelude.cuh"

namespace minidxnn::formulas {

using namespace filtered;
using cuda::awaitEarlierKernels;

#define FILTERED_INLINE INLINE
#define FILTERED_UNROLL UNROLL

/// With one copy, the compiler keeps the forward pass's weights in registers for the backward pass, and spills them.
constexpr int kBackwardCopy = kParameters;

INLINE float multiplyAdd(float a, float b, float addend) { return fmaf(a, b, addend); }
INLINE float ifPositive(float test, float then, float otherwise) { return test > 0 ? then : otherwise; }

INLINE Quad multiplyAdd(float factor, Quad quad, Quad sum) {
  UNROLL for (int i = 0; i < 4; ++i) sum.at[i] = fmaf(factor, quad.at[i], sum.at[i]);
  return sum;
}

INLINE Quad loadCodes(const Arrays& arrays, int texel, int outputs, int first) {
  const unsigned short* codes = arrays.targets + static_cast<long long>(texel) * outputs + first;
  const ushort4 four = *reinterpret_cast<const ushort4*>(codes);
  return {
      {static_cast<float>(four.x), static_cast<float>(four.y), static_cast<float>(four.z), static_cast<float>(four.w)}};
}

/// Two sums share a 64-bit atomic, so a negative lower one has borrowed from the upper.
INLINE void addRounded(QuadSum& sum, float factor, const Quad& quad) {
  UNROLL for (int i = 0; i < 4; i += 2) {
    const long long lower = __float2int_rn(factor * quad.at[i]);
    const long long upper = __float2int_rn(factor * quad.at[i + 1]);
    atomicAdd(reinterpret_cast<unsigned long long*>(sum.at + i),
              static_cast<unsigned long long>((upper << 32) + lower));
  }
}

INLINE Quad toFloats(QuadSum sum) {
  Quad quad;
  UNROLL for (int i = 0; i < 4; ++i) quad.at[i] = static_cast<float>(sum.at[i] + (i % 2 == 1 && sum.at[i & 2] < 0));
  return quad;
}

#include "filtered/samples-inl.hpp"
// Each needs those before it.
#include "filtered/network-inl.hpp"
// Likewise.
#include "filtered/blocks-inl.hpp"
#include "filtered/update-inl.hpp"

INLINE int threadNumber() { return blockIdx.x * blockDim.x + threadIdx.x; }

/// Every thread must call it.
INLINE const float* shareNetwork(const Arrays& arrays) {
  __shared__ __align__(16) float network[2 * kParameters];
  for (int i = threadIdx.x; i < kParameters; i += blockDim.x)
    network[i] = network[kBackwardCopy + i] = arrays.network[i];
  __syncthreads();
  return network;
}

extern "C" __global__ void sumTexels(const __grid_constant__ Problem problem, const Arrays arrays, const Draw draw) {
  awaitEarlierKernels();
  const float* network = shareNetwork(arrays);
  int index = threadNumber();
  int mip = 0;
  for (; mip < problem.mipCount && index >= problem.mips[mip].width * problem.mips[mip].height; ++mip) {
    index -= problem.mips[mip].width * problem.mips[mip].height;
  }
  if (mip == problem.mipCount) return;

  const int width = problem.mips[mip].width;
  const Probe probe = probeOfTexel(problem, draw, mip, index % width, index / width);
  Sample<kPlannedOutputs> sample{};
  addProbe(problem, arrays, probe, 1, sample);
  float rows[kRows];
  putSample(sample, [&](int row, float value) { rows[row] = value; });
  backpropagate<kPlannedOutputs>(problem, network, rows);
  float slopes[kLatents];
  latentSlopes<kPlannedOutputs>(network, rows, slopes);
  UNROLL for (int texture = 0; texture < kTextures; ++texture) {
    scatter(problem, arrays, probe, texture,
            {{slopes[3 * texture], slopes[3 * texture + 1], slopes[3 * texture + 2], 1}});
  }
}

extern "C" __global__ void updateBlocks(const __grid_constant__ Problem problem, const Arrays arrays,
                                        const __grid_constant__ BlockStep step) {
  awaitEarlierKernels();
  if (threadNumber() < problem.blockCount) updateBlock(problem, arrays, step, threadNumber());
}

/// A block's first kChunk threads take a sample each, and then all of them add up.
extern "C" __global__ void __launch_bounds__(4 * kChunk)
    sumChunks(const __grid_constant__ Problem problem, const Arrays arrays, const Draw draw) {
  awaitEarlierKernels();
  const float* network = shareNetwork(arrays);
  __shared__ float shared[kRows][kChunk + 1];  // The spare column puts each row in another bank.
  if (threadIdx.x < kChunk) {
    float rows[kRows] = {};
    putSample(randomSample<kPlannedOutputs>(problem, arrays, draw, blockIdx.x * kChunk + threadIdx.x),
              [&](int row, float value) { rows[row] = value; });
    backpropagate<kPlannedOutputs>(problem, network, rows);
    UNROLL for (int row = 0; row < kRows; ++row) shared[row][threadIdx.x] = rows[row];
  }
  __syncthreads();
  for (int sum = threadIdx.x; sum < kSums; sum += blockDim.x) {
    if (!isUsed(sum, kPlannedOutputs)) continue;
    const RowPair pair = rowsOfSum(sum);
    float total = 0;
    UNROLL for (int i = 0; i < kChunk; ++i) total = fmaf(shared[pair.first][i], shared[pair.second][i], total);
    arrays.chunkSums[blockIdx.x * kSums + sum] = total;
  }
}

/// A warp for each sum.
extern "C" __global__ void finishSums(const __grid_constant__ Problem problem, const Arrays arrays, const int chunks,
                                      float* means) {
  awaitEarlierKernels();
  const int sum = threadNumber() / cuda::kWarpSize;
  if (sum >= kSums) return;
  float total = 0;
  for (int chunk = cuda::laneIndex(); chunk < chunks; chunk += cuda::kWarpSize)
    total += arrays.chunkSums[chunk * kSums + sum];
  total = cuda::reduceWarp(total, cuda::Sum{});
  if (cuda::laneIndex() == 0) means[sum] = total / static_cast<float>(chunks * kChunk);
}

extern "C" __global__ void packBlocks(const __grid_constant__ Problem problem, const Arrays arrays,
                                      unsigned long long* packed) {
  awaitEarlierKernels();
  if (threadNumber() < problem.blockCount) packed[threadNumber()] = packBlock(arrays.blocks[threadNumber()]);
}

}  // namespace minidxnn::formulas
