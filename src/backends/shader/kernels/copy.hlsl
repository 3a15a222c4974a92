// Copies a buffer, to measure bandwidth: on an H100, Vulkan's copy command reaches a quarter of the memory's.

#include "arguments.hlsli"
#include "kernel.hlsli"

READ_FOURS(g_from, 0);
WRITE_FOURS(g_to, 0);

KERNEL(kThreads) {
  const uint first = 16 * (group * kCopiesPerThread * kThreads + thread);
  uint4 words[kCopiesPerThread];
  UNROLL for (uint i = 0; i < kCopiesPerThread; ++i) words[i] = LOAD_FOUR(g_from, first + 16 * kThreads * i);
  UNROLL for (uint j = 0; j < kCopiesPerThread; ++j) STORE_FOUR(g_to, first + 16 * kThreads * j, words[j]);
}
