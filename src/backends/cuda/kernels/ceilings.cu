// Work that does nothing but fill the tensor cores, or the memory bus. The numbers are random, because zeros draw less
// power and so run at a higher clock.

#include "product.cuh"

namespace minidxnn::cuda {

INLINE Half2 randomPair(unsigned index) {
  const auto uniform = [&](unsigned key) { return formulas::centredUniform(formulas::randomBits(key, index)); };
  return toHalf2(float2{uniform(1), uniform(2)});
}

/// `rounds` products of each warp's samples with a square matrix.
extern "C" __global__ void __launch_bounds__(kCeilingThreads, 1) multiplyRepeatedly(int rounds, unsigned* sink) {
  for (int pair = threadIdx.x; pair < kCeilingWidth * kCeilingWidth / 2; pair += kCeilingThreads) {
    sharedAt<Half2>(4 * pair) = randomPair(pair);
  }
  publishShared();
  __syncthreads();
  awaitEarlierKernels();

  const Operand<false> matrix{0, kCoreBytes, kCeilingWidth / kCoreSide * kCoreBytes};
  Rows<Half2, kCeilingWidth> samples;
  forEachPair<kCeilingWidth>([&](int strip, int core, int lower) {
    samples.at[strip][core][lower] = randomPair(((threadIdx.x * kStrips + strip) * kCeilingWidth + core) * 2 + lower);
  });
  unsigned mix = 0;
  for (int round = 0; round < rounds; ++round) {
    Rows<Half2, kCeilingWidth> sums;
    startProduct<false>(sums, samples, matrix);
    finishProduct(sums);
    // The compiler drops a product whose result is never used.
    forEachPair<kCeilingWidth>(
        [&](int strip, int core, int lower) { mix ^= lower == 0 ? sums.at[strip][core][0].bits : 0; });
  }
  sink[blockIdx.x * kCeilingThreads + threadIdx.x] = mix;
}

/// One thread for each 16 bytes.
extern "C" __global__ void copyWords(const uint4* from, uint4* to) {
  awaitEarlierKernels();
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  to[index] = from[index];
}

}  // namespace minidxnn::cuda
