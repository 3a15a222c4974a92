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

using Network = mininn::TrainingLayerDataRefImpl<NETWORK_SHAPE, GRADIENT_TYPE, BIASED, ByteAddressBuffer, F16,
                                                 GRADIENT_TYPE, SUM_TYPE, F16, NETWORK_TAIL>;
using EncodedGradient = mininn::LongVector<float, Encoding::SIZE>;

float lossWeight(int output) { return asfloat(g_lossWeights.Load(4 * output)); }

// dLoss/d(logit) of one output.
float deltaOf(int output, float logit, float target) {
  const float slope = formulas::activationSlope<float, OUTPUT_ACTIVATION>(OUTPUT_ACTIVATION, logit, OUTPUT_PARAMETER);
  if (g_pass.lossKind == kGradientsGiven) return target * slope;
  return lossWeight(output) * slope *
         formulas::lossSlope<float>(g_pass.lossKind, outputOf(logit), target, g_pass.lossConstant);
}

struct ScaledLoss {
  float scale;

  Floats gradient(Floats logits, Floats targets) {
    Floats deltas;
    UNROLL for (int i = 0; i < OUTPUT_COUNT; ++i) deltas.set(i, scale * deltaOf(i, logits.get(i), targets.get(i)));
    return deltas;
  }
};

// The loss and the peak gradient of a thread's samples.
struct Tally {
  float loss;
  uint peak;  // The bits of positive floats are in their order.

  void add(Floats logits, Outputs::Sample targets, bool real) {
    UNROLL for (int i = 0; i < OUTPUT_COUNT; ++i) {
      const float target = (float)targets.get(i);
      const float delta = deltaOf(i, logits.get(i), target);
      if (isFinite(delta)) peak = max(peak, asuint(delta) & 0x7FFFFFFFu);
      if (real && g_pass.lossKind != kGradientsGiven) {
        loss += lossWeight(i) *
                formulas::lossValue<float>(g_pass.lossKind, outputOf(logits.get(i)), target, g_pass.lossConstant);
      }
    }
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
  UNROLL for (int column = 0; column < Encoding::SIZE; ++column) finite = finite && isFinite(gradient.get(column));
  if (!finite) g_scales.InterlockedOr(g_pass.scaleOffset + kOverflowedAt, 1u);
  SET_TABLE_GRADIENTS
#endif
  mininn::LongVector<float, INPUT_COUNT> byInput = encoder.backward(gradient, input);
  if (g_pass.inputGradientBytes == 0) return;
  for (int i = 0; i < INPUT_COUNT; ++i) {
    const uint offset = g_pass.inputGradientOffset + (index * INPUT_COUNT + i) * g_pass.inputGradientBytes;
    if (g_pass.inputGradientBytes == 2) {
      storeHalf(g_inputGradients, offset, (half)(byInput.get(i) / scale));
    } else {
      storeFloat(g_inputGradients, offset, byInput.get(i) / scale);
    }
  }
}

// Returns the tally with this sample in it.
Tally train(uint place, uint replica, Tally tally) {
  const uint index = min(place, g_pass.samples - 1);
  const bool real = index == place;
  const bool adds = real && g_pass.trial == 0;
  const Inputs::Sample input = Inputs::load(g_inputs, g_pass.inputOffset, index);
  const Outputs::Sample targets = Outputs::load(g_outputs, g_pass.outputOffset, index);

  Encoding encoding = makeEncoding();
  Network network = makeNetwork<Network>();
  network.setWeightGradientCache(g_replicas, uint2(GRADIENT_MATRIX_SIZES), replica);
  network.setBiasGradientCache(g_replicas, replica + REPLICA_BIAS_OFFSET);
  ScaledLoss loss = {adds ? scaleFactor(g_scales, g_pass.scaleOffset) * SUM_HEADROOM : 0.0f};
  Floats logits;
  const EncodedGradient gradient = mininn::forwardBackward(logits, encoding.forward(input), targets, loss, network);

  tally.add(logits, targets, real);
  if (adds) finishSample(gradient, input, index, loss.scale);
  return tally;
}

KERNEL(GROUP_SIZE) {
  const uint replica = group % REPLICA_COUNT * REPLICA_BYTES;
  Tally tally = {0.0f, 0u};
#if MINIDXNN_WAVE_OWNS_GRADIENTS
  for (uint first = group * GROUP_SIZE; first < g_pass.samples; first += g_pass.samplesPerTurn) {
    tally = train(first + thread, replica, tally);
  }
#else
  tally = train(group * GROUP_SIZE + thread, replica, tally);
#endif
  tally.report(replica + REPLICA_LOSS_OFFSET);
}
