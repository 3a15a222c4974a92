// What network_kernels.hlsli reads and writes.

static const float kHiddenFrequency = 3.0f;
static const float kOutputFrequency = 0.5f;

struct NetworkBuffers {
  ByteAddressBuffer weights;
  ByteAddressBuffer biases;
  ByteAddressBuffer inputs;
  ByteAddressBuffer targets;
  RWByteAddressBuffer outputs;
  RWByteAddressBuffer logits;
  RWByteAddressBuffer weightGradients;
  RWByteAddressBuffer biasGradients;
  RWByteAddressBuffer inputGradients;
  uint2 matrixSize;
  uint2 gradientMatrixSize;
  uint startOffset;  // Of the weights, the biases and their gradients.
  uint logitsBytes;  // Of one sample.
};
