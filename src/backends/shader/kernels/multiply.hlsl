// Nothing but multiply-adds in fp16, to measure the most that a device can do: of wave matrices on that path, and
// otherwise of pairs of halves. Each thread works on kChains sums, which do not wait for each other.

#include <minidxnn/hlsl/mlp.hlsl>

#include "arguments.hlsli"
#include "kernel.hlsli"

WRITE_BUFFER(g_results, 0);

KERNEL(kThreads) {
  // The compiler must not know these, nor that the sums are alike.
  const half factor = (half)(1.0f / (float)(1024 + group % 2));
  float total = 0.0f;
#if MININN_PATH == MININN_PATH_WAVE
  using namespace mininn::impl;
  using Sum = Held<half>::Type;
  Tile<half, kLeft> left;
  Tile<half, kRight> right;
  Tile<Sum, kSums> sums[kChains];
  left.fill(factor);
  right.fill(factor);
  MININN_EACH(i, kChains) sums[i].fill((Sum)((float)i * (float)factor));
  MININN_LOOP for (int turn = 0; turn < kRounds; ++turn) {
    MININN_EACH(j, kChains) addProduct<Sum>(sums[j], left, right);
  }
  MININN_EACH(k, kChains) {
    MININN_LOOP for (uint each = 0; each < sums[k].length(); ++each) total += (float)sums[k].get(each);
  }
#else
  half2 sums[kChains];
  MININN_EACH(i, kChains) sums[i] = half2((half)(float)(i + thread), (half)(float)(i + group % 8));
  MININN_LOOP for (int turn = 0; turn < kRounds / 8; ++turn) {
    MININN_EACH(j, 8 * kChains) sums[j % kChains] = sums[j % kChains] * factor + factor;
  }
  MININN_EACH(k, kChains) total += (float)sums[k].x + (float)sums[k].y;
#endif
  g_results.Store(4 * thread, asuint(total));
}
