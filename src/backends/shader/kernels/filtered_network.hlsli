// The filtered profile's network on one sample. The loops over its hidden units are rolled and keep nothing in arrays,
// so it needs few registers. The kernel first defines what it calls:
//   keepRow(row, thread, value)   with each of problem.hpp's kRows.

static const int kOutputQuads = kMaxOutputs / 4;

float4 weightsAt(int slot) { return g_network.Load<float4>(4 * slot); }

struct Slopes {
  float4 at[kTextures];
};

// Returns the loss's slope at each latent.
Slopes backpropagate(training::Problem problem, training::Sample<kMaxOutputs> given, int thread) {
  float4 inputs[kTextures];
  UNROLL for (int latent = 0; latent < kTextures; ++latent) {
    inputs[latent] = (training::fourOf(given.latents[latent]) - 0.5f) * kInputGain;
    inputs[latent].w = latent == 0 ? 1.0f : 0.0f;
  }
  UNROLL for (int feature = 0; feature < kFirstHidden; ++feature) {
    keepRow(feature, thread, inputs[slotOfFeature(feature) / 4][slotOfFeature(feature) % 4]);
  }

  float4 outputs[kOutputQuads];
  UNROLL for (int quad = 0; quad < kOutputQuads; ++quad) outputs[quad] = float4(0, 0, 0, 0);
  uint active = 0;
  for (int unit = 0; unit < kHidden; ++unit) {
    float sum = 0;
    UNROLL for (int i = 0; i < kTextures; ++i) sum += dot(weightsAt(unit * kSlotsPerUnit + 4 * i), inputs[i]);
    active |= (sum > 0 ? 1u : 0u) << unit;
    sum = max(sum, 0.0f);
    keepRow(kFirstHidden + unit, thread, sum);
    UNROLL for (int j = 0; j < kOutputQuads; ++j) outputs[j] += sum * weightsAt(unit * kSlotsPerUnit + kInputSlots + 4 * j);
  }

  // Each output gives way to its error.
  Slopes slopes = SUBSET_ZERO(Slopes);
  float loss = 0;
  UNROLL for (int output = 0; output < kMaxOutputs; ++output) {
    float error = 0;
    if (output < g_filtered.paddedOutputs) {
      float4 weights[kTextures];
      float sum = outputs[output / 4][output % 4];
      UNROLL for (int i = 0; i < kTextures; ++i) {
        weights[i] = weightsAt(kFirstOutputSlot + output * kInputSlots + 4 * i);
        sum += dot(weights[i], inputs[i]);
      }
      error = training::outputError<float>(sum, given.codes[output / 4].at[output % 4], problem.outputs[output]);
      UNROLL for (int j = 0; j < kTextures; ++j) slopes.at[j] += error * weights[j];
    }
    outputs[output / 4][output % 4] = error;
    loss += error * error;
    keepRow(kOutputSlopeRow + output, thread, error);
  }
  keepRow(kLossRow, thread, loss);

  for (int back = 0; back < kHidden; ++back) {
    float slope = 0;
    UNROLL for (int i = 0; i < kOutputQuads; ++i) {
      slope += dot(weightsAt(back * kSlotsPerUnit + kInputSlots + 4 * i), outputs[i]);
    }
    slope = (active >> back & 1) != 0 ? slope : 0.0f;
    keepRow(kHiddenSlopeRow + back, thread, slope);
    UNROLL for (int j = 0; j < kTextures; ++j) slopes.at[j] += slope * weightsAt(back * kSlotsPerUnit + 4 * j);
  }
  UNROLL for (int each = 0; each < kTextures; ++each) {
    slopes.at[each] = clamp(slopes.at[each] * kInputGain, -training::kLargestGradient, training::kLargestGradient);
  }
  return slopes;
}
