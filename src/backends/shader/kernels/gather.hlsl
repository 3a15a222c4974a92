// Sums the replicas that backward.hlsl added to, and clears them. A thread for each number: a matrix's place in its
// layout does not matter.

#include "numbers.hlsli"

CONSTANTS(GatherArguments, g_gather);
WRITE_BUFFER(g_replicas, 0);
WRITE_BUFFER(g_matrixSums, 1);
WRITE_BUFFER(g_gradients, 2);
WRITE_BUFFER(g_scales, 3);

void gatherNumber(uint offset) {
  // Two loops, so that no store keeps the loads from being in flight together.
  float sum = 0.0f;
  for (uint i = 0; i < g_gather.replicas; ++i) sum += loadFloat(g_replicas, i * g_gather.replicaBytes + offset);
  for (uint j = 0; j < g_gather.replicas; ++j) g_replicas.Store(j * g_gather.replicaBytes + offset, 0u);

  if (!isFinite(sum)) g_scales.InterlockedOr(g_gather.scaleOffset + kOverflowedAt, 1u);
  if (offset < g_gather.matrixBytes) {
    storeFloat(g_matrixSums, offset, sum);
  } else {
    storeFloat(g_gradients, g_gather.vectorOffset + offset - g_gather.matrixBytes, sum);
  }
}

KERNEL(kThreads) {
  for (uint i = group * kThreads + thread; i < g_gather.replicaBytes / 4; i += kMaxGroups * kThreads) gatherNumber(4 * i);
}
