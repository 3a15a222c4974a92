#ifndef MINIDXNN_EXAMPLE_LAYER_ARGUMENTS_HLSLI
#define MINIDXNN_EXAMPLE_LAYER_ARGUMENTS_HLSLI

// What layer_kernels.hlsl reads and writes. The backward kernel finds the outputs' gradients in place of the outputs,
// and replaces the inputs with theirs.
struct LayerArguments {
  ByteAddressBuffer weights;
  ByteAddressBuffer biases;
  RWByteAddressBuffer weightGradients;
  RWByteAddressBuffer biasGradients;
  RWByteAddressBuffer inputs;
  RWByteAddressBuffer logits;
  RWByteAddressBuffer outputs;
  int activation;
};

#endif
