// Adds up the first g_filtered.end chunks, with a thread for each of the kSums.

#include "filtered_training.hlsli"

KERNEL(kFilteredThreads) {
  const int sum = itemOf(group, thread);
  if (sum >= kSums) return;
  float total = 0;
  for (int chunk = 0; chunk < g_filtered.end; ++chunk) total += g_chunkSums.Load<float>(4 * (chunk * kSums + sum));
  g_results.Store<float>(4 * sum, total / (float)(g_filtered.end * kChunk));
}
