// The kSums of one chunk of random samples. A group's first kChunk threads take a sample each, and then all add up.

#include "filtered_training.hlsli"

// The spare column puts each row in another bank.
groupshared float g_rows[kRows][kChunk + 1];

void keepRow(int row, int thread, float value) { g_rows[row][thread] = value; }

#include "filtered_network.hlsli"

KERNEL(kFilteredThreads) {
  const int chunk = g_filtered.first + (int)group;
  const int own = (int)thread;
  if (own < kChunk) {
    const training::Problem problem = training::theProblem();
    const training::Arrays arrays = SUBSET_ZERO(training::Arrays);
    backpropagate(problem, training::randomSample<kMaxOutputs>(problem, arrays, training::theDraw(), chunk * kChunk + own),
                  own);
  }
  GroupMemoryBarrierWithGroupSync();

  for (int sum = own; sum < kSums; sum += kFilteredThreads) {
    const RowPair pair = rowsOfSum(sum);
    float total = 0;
    for (int i = 0; i < kChunk; ++i) total += g_rows[pair.first][i] * g_rows[pair.second][i];
    g_chunkSums.Store<float>(4 * (chunk * kSums + sum), total);
  }
}
