// The forward and backward passes, with a thread for each sample. Those past the end repeat the last with no gradient.
//
// Groups add the layers' gradients and the loss to replicas, which gather.hlsl then sums. With
// MINIDXNN_WAVE_OWNS_GRADIENTS each group has its own, and takes many samples in turn. Otherwise they share the replicas
// out, as atomics on one address wait for each other. A table's gradients are spread out already.

// A sum over the wave saves most atomics; but in C++ a wave intrinsic costs far more than they.
#ifndef __cplusplus
#define MINIDXNN_USE_WAVE_REDUCED_VECTOR_ACC 1
#endif

#include "model.hlsli"

READ_BUFFER(g_lossWeights, 2);
WRITE_BUFFER(g_inputGradients, 2);
WRITE_BUFFER(g_replicas, 3);
WRITE_BUFFER(g_gradients, 4);
WRITE_BUFFER(g_scales, 5);

// Atomics need byte addresses.
#if defined(__spirv__) && MINIDXNN_WAVE_OWNS_GRADIENTS
using GradientBuffer = RWStructuredBuffer<uint4>;
WRITE_FOURS(g_layerGradients, 3);
#else
using GradientBuffer = RWByteAddressBuffer;
#define g_layerGradients g_replicas
#endif

static const mininn::CacheMethod kBiases = (mininn::CacheMethod)BIASED;
using Network = mininn::LayerDataRefImpl<LAYER_COUNT, HIDDEN_WIDTH,
                                         mininn::CACHE, ParameterBuffer, F16, dx::linalg::MatrixLayout::WEIGHT_LAYOUT,
                                         mininn::CACHE, GradientBuffer, GRADIENT_TYPE,
                                         kBiases, ParameterBuffer, F16,
                                         kBiases, GradientBuffer, GRADIENT_TYPE,
                                         SUM_TYPE, mininn::NO_CACHE, RWByteAddressBuffer, F16, NETWORK_TAIL>;
using EncodedGradient = mininn::LongVector<float, Encoding::SIZE>;

// Gives the scaled gradients of the loss, and tallies the loss and the peak gradient of a thread's samples.
struct Tally {
  float loss;
  uint peak;  // The bits of positive floats are in their order.
  // Of the present sample.
  float scale;
  bool real;

  // dLoss/d(logit) of one output.
  float deltaOf(int kind, int index, float logit, float target) {
    const float slope = formulas::activationSlope<float, OUTPUT_ACTIVATION>(OUTPUT_ACTIVATION, logit, OUTPUT_PARAMETER);
    float delta = target * slope;
    if (kind != kGradientsGiven) {
      const float weight = asfloat(g_lossWeights.Load(4 * index));
      const float output = outputOf(logit);
      const float value = weight * formulas::lossValue<float>(kind, output, target, g_pass.lossConstant);
      loss += real ? value : 0.0f;
      delta = weight * slope * formulas::lossSlope<float>(kind, output, target, g_pass.lossConstant);
    }
    peak = max(peak, isFinite(delta) ? asuint(delta) & 0x7FFFFFFFu : 0u);
    return scale * delta;
  }

  Floats deltasOf(int kind, Floats logits, Floats targets) {
    Floats deltas;
    MININN_EACH_VALUE(i, OUTPUT_COUNT, deltas.set(i, deltaOf(kind, i, logits.get(i), targets.get(i))));
    return deltas;
  }

  // The usual loss takes no branch for each output, which with 16 of them saves a tenth of a step on an H100.
  Floats gradient(Floats logits, Floats targets) {
    if (OUTPUT_COUNT > 4 && g_pass.lossKind == formulas::kL2) return deltasOf(formulas::kL2, logits, targets);
    return deltasOf(g_pass.lossKind, logits, targets);
  }

  // Every lane of a wave calls it.
  void report(uint lossOffset) {
#ifndef __cplusplus
    loss = WaveActiveSum(loss);
    peak = WaveActiveMax(peak);
    if (!WaveIsFirstLane()) return;
#endif
    g_scales.InterlockedMax(g_pass.scaleOffset + (g_pass.trial != 0 ? kPeakGradientAt : kSeenGradientAt), peak);
    const mininn::LongVector<float, 1> term = {loss};
    if (g_pass.trial == 0) mininn::impl::atomicAddVector(g_replicas, lossOffset, term);
  }
};

// Carries the gradient through the encoding, into its table and to the inputs.
void finishSample(EncodedGradient gradient, Inputs::Sample input, uint index, float scale) {
  Encoding encoder = makeEncoding();
#ifdef SET_TABLE_GRADIENTS
  bool finite = true;
  MININN_EACH_VALUE(column, Encoding::SIZE, finite = finite && isFinite(gradient.get(column)));
  if (!finite) g_scales.InterlockedOr(g_pass.scaleOffset + kOverflowedAt, 1u);
  SET_TABLE_GRADIENTS
#endif
  mininn::LongVector<float, INPUT_COUNT> byInput = encoder.backward(gradient, input);
  if (g_pass.inputGradientBytes == 0) return;
  MININN_LOOP for (int i = 0; i < INPUT_COUNT; ++i) {
    const uint offset = g_pass.inputGradientOffset + (index * INPUT_COUNT + i) * g_pass.inputGradientBytes;
    if (g_pass.inputGradientBytes == 2) {
      storeHalf(g_inputGradients, offset, (half)(byInput.get(i) / scale));
    } else {
      storeFloat(g_inputGradients, offset, byInput.get(i) / scale);
    }
  }
}

// Returns the tally with this sample in it.
Tally train(uint place, uint replica, float scale, Tally tally) {
  const uint index = min(place, g_pass.samples - 1);
  const bool real = index == place;
  const bool adds = real && g_pass.trial == 0;
  const Inputs::Sample input = Inputs::load(g_inputs, g_pass.inputOffset, index);
  const Outputs::Sample targets = Outputs::load(g_outputs, g_pass.outputOffset, index);

  Encoding encoding = makeEncoding();
  Network network = makeNetwork<Network>();
  network.setWeightGradientCache(g_layerGradients, uint2(GRADIENT_MATRIX_SIZES), replica);
  network.setBiasGradientCache(g_layerGradients, replica + REPLICA_BIAS_OFFSET);
  tally.scale = adds ? scale : 0.0f;
  tally.real = real;
#ifdef SET_TABLE_GRADIENTS
  const bool toInput = true;
#else
  const bool toInput = g_pass.inputGradientBytes != 0;
#endif
  Floats logits;
  const EncodedGradient gradient = mininn::impl::convert<float>(
      mininn::impl::bothPasses(logits, encoding.forward(input), targets, tally, network, toInput));
  if (adds && toInput) finishSample(gradient, input, index, scale);
  return tally;
}

KERNEL(GROUP_SIZE) {
  const uint replica = group % REPLICA_COUNT * REPLICA_BYTES;
  const float scale = scaleFactor(g_scales, g_pass.scaleOffset) * SUM_HEADROOM;
  Tally tally = {0.0f, 0u, 0.0f, false};
#if MINIDXNN_WAVE_OWNS_GRADIENTS
  for (uint first = group * GROUP_SIZE; first < g_pass.samples; first += g_pass.samplesPerTurn) {
    tally = train(first + thread, replica, scale, tally);
  }
#else
  tally = train(group * GROUP_SIZE + thread, replica, scale, tally);
#endif
  tally.report(replica + REPLICA_LOSS_OFFSET);
}
