// Each block as BC1.

#include "filtered_training.hlsli"

KERNEL(kFilteredThreads) {
  const int index = itemOf(group, thread);
  if (index >= g_filtered.end) return;
  const uint64_t bits = training::packBlock(g_blocks.Load<Block>((uint)index * sizeof(Block)));
  g_results.Store2(8 * index, uint2((uint)bits, (uint)(bits >> 32)));
}
