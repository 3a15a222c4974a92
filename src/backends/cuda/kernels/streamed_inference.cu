// Inference in one kernel, for a model whose weights do not fit in shared memory. They stream past activations that
// never leave registers.

#include "streamed_forward.cuh"

namespace minidxnn::cuda {

extern "C" __global__ void __launch_bounds__(kBlockWarps* kWarpSize, 1)
    runPass(const __grid_constant__ PassArguments pass) {
  startStreamedPass();
  WeightStream stream(pass);
#if MINIDXNN_GATHER_BY_LEVEL
  const bool gathered = gathersByLevel(pass);
#endif
  const auto encode = [&](unsigned firstSample) INLINE_LAMBDA {
#if MINIDXNN_GATHER_BY_LEVEL
    if (gathered) return readPlanes<kInputColumns>(pass, firstSample);
#endif
    Input::prefetch(pass, firstSample + gridDim.x * blockSamples());
    return Input(pass, firstSample).operand(pass, ownStage());
  };
  forEachTile(pass, [&](unsigned firstSample) INLINE_LAMBDA {
    writeOutputs(pass, firstSample, Forward(stream, Record::of(pass, 0), encode(firstSample)).run());
  });
}

}  // namespace minidxnn::cuda
