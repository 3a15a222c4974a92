// Nothing but multiply-adds in fp16, to measure the most that a device can do: of wave matrices on that path, and
// otherwise of pairs of halves. Each thread works on kChains sums, which do not wait for each other.

#include <minidxnn/hlsl/mlp.hlsl>

#include "arguments.hlsli"
#include "kernel.hlsli"

WRITE_BUFFER(g_results, 0);

static const int kRoundsPerTurn = 4;

KERNEL(kThreads) {
  // The compiler must not know these, nor that the sums are alike.
  const half factor = (half)(1.0f / (float)(1024 + group % 2));
  float total = 0.0f;
#if MININN_PATH == MININN_PATH_WAVE
  using namespace mininn::impl;
  using Sum = Held<half>::Type;
  // The tiles come from groupshared memory and return to it. Once a lane touches their elements, NVIDIA's driver takes
  // them apart and packs them again in every turn, which halves the rate.
  MININN_EACH(q, kTile / 4) {
    Panel<half>::setFour(thread, 4 * q, (vector<half, 4>)factor);
    Panel<Sum>::setFour(thread, 4 * q, (vector<Sum, 4>)(Sum)((float)thread * (float)factor));
  }
  GroupMemoryBarrierWithGroupSync();
  Tile<half, kLeft> left = Panel<half>::load<kLeft, kByRows>(0, 0);
  Tile<half, kRight> right = Panel<half>::load<kRight, kByRows>(0, 0);
  Tile<Sum, kSums> sums[kChains];
  MININN_EACH(i, kChains) sums[i] = Panel<Sum>::load<kSums, kByRows>(i * kTile % kThreads, 0);
  MININN_LOOP for (int turn = 0; turn < kRounds / kRoundsPerTurn; ++turn) {
    MININN_EACH(j, kRoundsPerTurn * kChains) addProduct<Sum>(sums[j % kChains], left, right);
  }
  MININN_EACH(k, kChains) {
    GroupMemoryBarrierWithGroupSync();
    Panel<Sum>::store<kByRows>(stripLine(0), 0, sums[k]);
    GroupMemoryBarrierWithGroupSync();
    total += (float)Panel<Sum>::getFour(thread, 0)[0];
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
