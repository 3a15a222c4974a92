// The entry point for one row of shapes.hlsli, which SHAPE_ROW holds. FUSED, SEPARATE, EACH or FORWARD says which
// calls it makes.

#include <minidxnn/hlsl/mlp.hlsl>

#include "network_buffers.hlsli"
#include "network_kernels.hlsli"

ByteAddressBuffer g_weights, g_biases, g_inputs, g_targets;
RWByteAddressBuffer g_outputs, g_logits, g_weightGradients, g_biasGradients, g_inputGradients;

cbuffer Sizes {
  uint2 g_matrixSize;
  uint2 g_gradientMatrixSize;
  uint g_startOffset;
  uint g_logitsBytes;
};

#define EXPANDED_KERNELS_OF(...) KERNELS_OF(__VA_ARGS__)
using Chosen = EXPANDED_KERNELS_OF(SHAPE_ROW);

#ifdef MINIDXNN_WAVE_SIZE
#ifndef __spirv__
[WaveSize(MINIDXNN_WAVE_SIZE)]
#endif
[numthreads(MINIDXNN_WAVE_SIZE * MINIDXNN_WAVES_PER_GROUP, 1, 1)]
#else
[numthreads(32, 1, 1)]
#endif
void main(uint index : SV_DispatchThreadID) {
  // Member by member: DXC's releases make invalid SPIR-V of buffers in braces.
  NetworkBuffers buffers;
  buffers.weights = g_weights;
  buffers.biases = g_biases;
  buffers.inputs = g_inputs;
  buffers.targets = g_targets;
  buffers.outputs = g_outputs;
  buffers.logits = g_logits;
  buffers.weightGradients = g_weightGradients;
  buffers.biasGradients = g_biasGradients;
  buffers.inputGradients = g_inputGradients;
  buffers.matrixSize = g_matrixSize;
  buffers.gradientMatrixSize = g_gradientMatrixSize;
  buffers.startOffset = g_startOffset;
  buffers.logitsBytes = g_logitsBytes;
#ifdef FUSED
  Chosen::forwardBackward(buffers, index);
#elif defined(EACH)
  Chosen::forwardEach(buffers, index);
#else
  Chosen::forward(buffers, index);
#endif
#ifdef SEPARATE
  Chosen::backward(buffers, index);
#endif
}
