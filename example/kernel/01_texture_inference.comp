// Runs a network on a batch of samples, such as the coordinates of a texture's pixels. common.hlsli lists the macros.
//
//   dxc -T cs_6_10 -enable-16bit-types -I include -E inferenceF16Kernel -D... 01_texture_inference.comp

#include "common.hlsli"

CONSTANTS(InferenceConstants, g_constants, b0);
BUFFER(ByteAddressBuffer, g_weights, t0);
BUFFER(ByteAddressBuffer, g_biases, t1);
BUFFER(ByteAddressBuffer, g_inputs, t2);
BUFFER(RWByteAddressBuffer, g_outputs, u0);

template <typename T>
void infer(uint task) {
  if (task >= MINIDXNN_NUM_TASKS) return;

  // A descriptor holds no data. Its type is the network's shape, and its members say where the buffers are.
  mininn::InferenceLayerDataRefImpl<SHAPE_AND_WEIGHTS(T), MINIDXNN_HAS_BIAS != 0, ByteAddressBuffer, COMPONENT(T),
                                    COMPONENT(T), ACTIVATIONS_AND_ALIGNMENTS(T)> network;
  network.setWeightData(g_weights, g_constants.matrixSize);
  network.setBiasData(g_biases);

  const mininn::LongVector<T, MINIDXNN_INPUT_DIMENSION> input =
      mininn::loadVector<T, MINIDXNN_INPUT_DIMENSION>(g_inputs, task * bytesOf<T>(MINIDXNN_INPUT_DIMENSION));
  mininn::LongVector<T, MINIDXNN_OUTPUT_DIMENSION> output;
  mininn::forward(output, input, network);
  mininn::storeVector(g_outputs, task * bytesOf<T>(MINIDXNN_OUTPUT_DIMENSION), output);
}

ENTRY_POINT(inferenceF16Kernel) { infer<half>(task); }
ENTRY_POINT(inferenceF32Kernel) { infer<float>(task); }
