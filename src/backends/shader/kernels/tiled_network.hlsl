// The layers, forwards and backwards, on a batch of a block's texels. tiled_arguments.hlsli explains the scheme.
//
// A path provides kBatch and kNetworkThreads; loadRow, storeRow and storeHalves for four texels of a row; and:
//   multiply<RUN>(product, index, batch, thread)   calls finish(...) for each four texels of each row of the result;
//   addGradients(product, thread)                  calls addGradient(...) for each weight of a forward product.

#ifdef MINIDXNN_WAVE_SIZE
#include <minidxnn/hlsl/mlp.hlsl>
#endif
#include "tiled_block.hlsli"

READ_BUFFER(g_targets0, 4);
READ_BUFFER(g_targets1, 5);
READ_BUFFER(g_targets2, 6);
READ_BUFFER(g_targets3, 7);

struct Batch {
  uint index;  // Of its block, in this dispatch.
  BlockPlace block;
  int firstTexel;
};

void finish(Product product, int index, Batch batch, int row, int texel, float4 sums);

void addSum(uint offset, float gradient) {
  const int units = nearestInteger(gradient * kWeightSumScale);
  if (units != 0) g_sums.InterlockedAdd(offset, (uint)units);
}

void addGradient(uint index, float gradient) { addSum(kWeightSumsAt + 4 * index, gradient); }

#ifdef MINIDXNN_WAVE_SIZE
#include "tiled_products_wave.hlsli"
#else
#include "tiled_products_plain.hlsli"
#endif

static const int kFours = kBatch / 4;

// As shown, and times their loss weights.
groupshared float g_errors[kPlanes][kFours];

Product productAt(int index) { return productOf(g_tiled.rows, index); }

bool isInside(Batch batch, int texel) {
  const int inBlock = batch.firstTexel + texel;
  return inBlock % kBlockWidth < batch.block.width && inBlock / kBlockWidth < batch.block.height;
}

float4 activate(Batch batch, int row, int texel, float4 sums) {
  if (g_tiled.measures != 0) {
    float highest = 0;
    UNROLL for (int i = 0; i < 4; ++i) highest = max(highest, isInside(batch, texel + i) ? sums[i] : 0.0f);
    // The bits of positive floats are in their order. A stale load costs only an atomic.
    if (highest > asfloat(g_sums.Load(4 * row))) g_sums.InterlockedMax(4 * row, asuint(highest));
  }
  if (g_tiled.rounds != 0) {
    UNROLL for (int i = 0; i < 4; ++i) sums[i] = min(roundedToUnit(sums[i]), kLargestActivation);
  }
  return max(sums, 0.0f);
}

// The loss's gradient by an output.
float4 compare(Batch batch, int output, int texel, float4 values) {
  float4 gradients = float4(0, 0, 0, 0);
  if (output >= g_tiled.outputs) return gradients;
  const uint pair = batch.block.firstTarget + (uint)(output * kBlockTexels + batch.firstTexel + texel) / 2;
  uint2 targets;
  IN_BANK(pair, targets =, g_targets, Load2(offsetInBank(pair)))
  const OutputScale scale = g_step.Load<OutputScale>(kOutputScalesAt + output * sizeof(OutputScale));
  const float lossWeight = mipSetting(batch.block.mip, kLossWeightsAt, output);
  float squares = 0;
  UNROLL for (int i = 0; i < 4; ++i) {
    const SampleError error = errorOf(values[i], (int)(targets[i / 2] >> 16 * (i % 2) & 0xFFFFu), scale);
    const float weight = isInside(batch, texel + i) ? lossWeight : 0.0f;
    gradients[i] = within(weight * error.trained, 1e3f);
    squares += weight * error.shown * error.shown;
  }
  g_errors[output][texel / 4] = squares;
  return gradients;
}

// `row` counts within the result of product number `index`.
void finish(Product product, int index, Batch batch, int row, int texel, float4 sums) {
  const int ownRow = product.firstRow + row;
  if (index < kLayers) {
    sums += g_step.Load<float>(kBiasesAt + 4 * ownRow);
    if (index + 1 < kLayers) {
      sums = activate(batch, ownRow, texel, sums);
    } else {
      sums = compare(batch, row, texel, sums);
    }
    storeRow(ownRow, texel, sums);
  } else if (index + 1 < kProducts) {
    const float4 activations = loadRow(ownRow, texel);
    UNROLL for (int i = 0; i < 4; ++i) sums[i] = activations[i] > 0 ? sums[i] : 0.0f;
    storeRow(ownRow, texel, sums);
  } else if (row < g_tiled.inputs) {
    if (row < g_tiled.planes && g_tiled.clampsPlanes != 0) {
      const float4 plane = loadRow(ownRow, texel);
      UNROLL for (int i = 0; i < 4; ++i) sums[i] = planeGradient(sums[i], plane[i]);
    }
    storeInput(batch.index, row, batch.firstTexel + texel, sums);
  }
}

void addBiasGradients(Product layer, int thread) {
  for (int row = layer.firstRow + thread; row < layer.firstRow + layer.rows; row += kNetworkThreads) {
    float4 sums = float4(0, 0, 0, 0);
    for (int texel = 0; texel < kBatch; texel += 4) sums += loadRow(row, texel);
    addSum(kBiasSumsAt + 4 * row, sums.x + sums.y + sums.z + sums.w);
  }
}

// Four loads at a time, so that they overlap.
void loadInputs(Batch batch, uint thread) {
  const Product inputs = productAt(kProducts - 1);
  const int texel = (int)(thread % kFours) * 4;
  const int apart = kNetworkThreads / kFours;
  for (int first = (int)(thread / kFours); first < inputs.rows; first += 4 * apart) {
    uint2 fours[4];
    UNROLL for (int i = 0; i < 4; ++i) {
      const int row = min(first + i * apart, g_tiled.inputs - 1);
      fours[i] = loadInputWords(inputOffset(batch.index, row, batch.firstTexel + texel));
    }
    UNROLL for (int j = 0; j < 4; ++j) {
      const int row = first + j * apart;
      if (row < inputs.rows) storeHalves(inputs.firstRow + row, texel, fours[j] * (row < g_tiled.inputs ? 1u : 0u));
    }
  }
}

template <int RUN>
void takeProduct(int index, Batch batch, bool teaches, int thread) {
  if (index >= kLayers && teaches) {
    // Now this layer's neurons hold their gradients, and its sources still their values.
    const Product layer = productAt(kProducts - 1 - index);
    addGradients(layer, thread);
    addBiasGradients(layer, thread);
    GroupMemoryBarrierWithGroupSync();
  }
  multiply<RUN>(productAt(index), index, batch, thread);
  GroupMemoryBarrierWithGroupSync();
}

// Whatever decides whether a barrier is reached is the same for the whole group.
KERNEL(kNetworkThreads) {
  Batch batch;
  batch.index = group / (kBlockTexels / kBatch);
  batch.block = placeOfBlock(batch.index);
  batch.firstTexel = (int)(group % (kBlockTexels / kBatch)) * kBatch;
  const int own = (int)thread;

  if (!isInside(batch, 0)) {
    for (int item = own; item < g_tiled.inputs * kFours; item += kNetworkThreads) {
      storeInput(batch.index, item / kFours, batch.firstTexel + item % kFours * 4, float4(0, 0, 0, 0));
    }
    return;
  }
  loadInputs(batch, thread);
  // Other threads will write over the inputs in their buffer. A write after a read needs no barrier of that memory.
  GroupMemoryBarrierWithGroupSync();

  const bool teaches = teachesLayers(batch.firstTexel / kBandTexels, blockAt(batch.block), g_step.Load<Phase>(0).seed,
                                     g_tiled.bandsPerGradient);
#ifdef MINIDXNN_WAVE_SIZE
  // Not a loop, so that each holds only its own part of `finish`. The plain path would take far longer to compile.
  // In the default profile's network, with tiles of 16, these lengths give each wave at most one run.
  takeProduct<2>(0, batch, teaches, own);
  takeProduct<1>(1, batch, teaches, own);
  takeProduct<1>(2, batch, teaches, own);
  takeProduct<1>(3, batch, teaches, own);
  takeProduct<2>(4, batch, teaches, own);
  takeProduct<2>(5, batch, teaches, own);
#else
  for (int index = 0; index < kProducts; ++index) takeProduct<1>(index, batch, teaches, own);
#endif

  if (own >= g_tiled.outputs) return;
  float errors = 0;
  for (int each = 0; each < kFours; ++each) errors += g_errors[own][each];
  addToPlaneSum(batch.block.mip, own, kErrorSum, errors * kErrorSumScale);
}
