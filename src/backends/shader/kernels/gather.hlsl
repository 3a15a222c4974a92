// Sums in fp32 the replicas that backward.hlsl added to, and clears them. A thread for each word: a number's place in
// its layout does not matter.

#include "numbers.hlsli"

CONSTANTS(GatherArguments, g_gather);
WRITE_BUFFER(g_replicas, 0);
WRITE_BUFFER(g_gradients, 1);
WRITE_BUFFER(g_scales, 2);

void deliver(uint offset, float sum) {
  if (g_gather.continues != 0) sum += loadFloat(g_gradients, offset);
  if (!isFinite(sum)) g_scales.InterlockedOr(g_gather.scaleOffset + kOverflowedAt, 1u);
  storeFloat(g_gradients, offset, sum);
}

void gatherWord(uint offset) {
  const bool isLoss = offset == g_gather.replicaLossOffset;
  const bool halves = g_gather.halves != 0 && !isLoss;
  // Two loops, so that no store keeps the loads from being in flight together.
  float first = 0.0f;
  float second = 0.0f;
  for (uint i = 0; i < g_gather.replicas; ++i) {
    const uint word = g_replicas.Load(i * g_gather.replicaBytes + offset);
    first += halves ? f16tof32(word) : asfloat(word);
    second += f16tof32(word >> 16);
  }
  for (uint j = 0; j < g_gather.replicas; ++j) g_replicas.Store(j * g_gather.replicaBytes + offset, 0u);

  deliver(isLoss ? g_gather.lossOffset : (halves ? 2 * offset : offset), first);
  if (halves) deliver(2 * offset + 4, second);
}

KERNEL(kThreads) {
  for (uint i = group * kThreads + thread; i <= g_gather.replicaLossOffset / 4; i += kMaxGroups * kThreads) {
    gatherWord(4 * i);
  }
}
