// A training batch from an image.

#include "prelude.cuh"

namespace minidxnn::cuda {

/// One thread for each sample.
extern "C" __global__ void drawTexels(const DrawArguments image) {
  awaitEarlierKernels();
  const unsigned long long sample = blockIdx.x * blockDim.x + threadIdx.x;
  const formulas::DrawnTexel texel = formulas::drawTexel(image.draw, min(sample, image.batch - 1ULL));
  if (sample < image.batch) {
    float* const input = image.inputs + sample * image.inputCount;
    input[0] = texel.u;
    input[1] = texel.v;
    if (image.inputCount == 3) input[2] = static_cast<float>(texel.mip);
  }

  // The warp's targets lie side by side, so its lanes take them in that order.
  const unsigned long long firstSample = sample - laneIndex();
  const unsigned channels = image.channels;
  _Pragma("unroll 4") for (unsigned round = 0; round < channels; ++round) {
    const unsigned target = round * kWarpSize + laneIndex();
    const unsigned owner = target / channels;
    const unsigned channel = target % channels;
    const unsigned long long index = __shfl_sync(kAllLanes, texel.index, owner);
    const float code = __ldg(image.codes + index * channels + channel);
    const float value = __ldg(image.offset + channel) + __ldg(image.scale + channel) * code;
    if (firstSample + owner < image.batch) image.targets[firstSample * channels + target] = value;
  }
}

}  // namespace minidxnn::cuda
