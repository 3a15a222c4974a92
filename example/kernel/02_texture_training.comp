// Adds a batch's gradients, for the squared error, to buffers that start at zero. common.hlsli lists the macros.
// A kernel of optimizer.hlsl then takes the step, and clears them.
//
//   dxc -T cs_6_10 -enable-16bit-types -I include -E trainingF16Kernel -D... 02_texture_training.comp
//
// Gradients lie as their parameters do. With LinAlg that should be OuterProductOptimal, which is layout 4.

#include "common.hlsli"

CONSTANTS(TrainingConstants, g_constants, b0);
BUFFER(ByteAddressBuffer, g_weights, t0);
BUFFER(ByteAddressBuffer, g_biases, t1);
BUFFER(ByteAddressBuffer, g_inputs, t2);
BUFFER(ByteAddressBuffer, g_targets, t3);
BUFFER(RWByteAddressBuffer, g_weightGradients, u0);
BUFFER(RWByteAddressBuffer, g_biasGradients, u1);
BUFFER(RWByteAddressBuffer, g_logits, u2);          // For each sample, as large as all the biases.
BUFFER(RWByteAddressBuffer, g_inputGradients, u3);  // For an encoding with parameters of its own.
BUFFER(RWByteAddressBuffer, g_losses, u4);          // A float for each sample.

template <typename T>
void train(uint task) {
  if (task >= MINIDXNN_NUM_TASKS) return;

  mininn::TrainingLayerDataRefImpl<SHAPE_AND_WEIGHTS(T), COMPONENT(T), MINIDXNN_HAS_BIAS != 0, ByteAddressBuffer,
                                   COMPONENT(T), COMPONENT(T), COMPONENT(T), COMPONENT(T),
                                   ACTIVATIONS_AND_ALIGNMENTS(T)> network;
  network.setWeightData(g_weights, g_constants.matrixSize);
  network.setBiasData(g_biases);
  network.setWeightGradientCache(g_weightGradients, g_constants.matrixSize);
  network.setBiasGradientCache(g_biasGradients);

  // The forward pass leaves each layer's logits for the backward pass, so each sample needs a place of its own.
  const uint logitBytes =
      (MINIDXNN_NUM_LAYERS - 1) * bytesOf<T>(MINIDXNN_HIDDEN_LAYER_DIMENSIONS, MINIDXNN_BIAS_VECTOR_ALIGNMENT) +
      bytesOf<T>(MINIDXNN_OUTPUT_DIMENSION, MINIDXNN_BIAS_VECTOR_ALIGNMENT);
  network.setLogitsCache(g_logits, task * logitBytes);

  const uint inputOffset = task * bytesOf<T>(MINIDXNN_INPUT_DIMENSION);
  const mininn::LongVector<T, MINIDXNN_INPUT_DIMENSION> input =
      mininn::loadVector<T, MINIDXNN_INPUT_DIMENSION>(g_inputs, inputOffset);
  const mininn::LongVector<T, MINIDXNN_OUTPUT_DIMENSION> target =
      mininn::loadVector<T, MINIDXNN_OUTPUT_DIMENSION>(g_targets, task * bytesOf<T>(MINIDXNN_OUTPUT_DIMENSION));

  mininn::LongVector<T, MINIDXNN_OUTPUT_DIMENSION> output;
  mininn::forward(output, input, network);

  const mininn::losses::Loss loss = mininn::losses::l2(g_constants.lossScale);
  g_losses.Store(4 * task, asuint(loss.value(output, target)));
  mininn::storeVector(g_inputGradients, inputOffset, mininn::backward(loss.gradient(output, target), input, network));
}

ENTRY_POINT(trainingF16Kernel) { train<half>(task); }
ENTRY_POINT(trainingF32Kernel) { train<float>(task); }

// So that one program has all the entry points of training. It takes the registers after those above.
#ifndef __cplusplus
#include "optimizer.hlsl"
#endif
