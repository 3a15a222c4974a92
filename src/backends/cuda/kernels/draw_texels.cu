// A training batch from an image.

#include "prelude.cuh"

namespace minidxnn::cuda {

/// One thread for each sample.
extern "C" __global__ void drawTexels(const DrawArguments image) {
  awaitEarlierKernels();
  const unsigned long long sample = blockIdx.x * blockDim.x + threadIdx.x;
  if (sample >= image.batch) return;
  const formulas::DrawnTexel texel = formulas::drawTexel(image.draw, sample);
  float* const input = image.inputs + sample * image.inputCount;
  input[0] = texel.u;
  input[1] = texel.v;
  if (image.inputCount == 3) input[2] = static_cast<float>(texel.mip);
  const unsigned short* const codes = image.codes + static_cast<unsigned long long>(texel.index) * image.channels;
  for (int channel = 0; channel < image.channels; ++channel) {
    image.targets[sample * image.channels + channel] =
        __ldg(image.offset + channel) + __ldg(image.scale + channel) * __ldg(codes + channel);
  }
}

}  // namespace minidxnn::cuda
