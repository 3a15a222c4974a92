// Sums in fp32 the replicas that backward.hlsl added to, in a fixed order, and clears them. A number's place in its
// layout does not matter. A group takes the same few bytes of every replica, and its teams share the replicas out, so
// that no thread waits for hundreds of loads in turn.

#include "numbers.hlsli"

CONSTANTS(GatherArguments, g_gather);
WRITE_FOURS(g_replicas, 0);
WRITE_BUFFER(g_gradients, 1);
WRITE_BUFFER(g_scales, 2);

static const uint kWords = kGatheredBytes / 4;
static const uint kTeamSize = kWords / 4;
static const uint kTeams = kThreads / kTeamSize;

// For each word, the sum of its floats or low halves, and that of its high halves.
groupshared float2 g_sums[kTeams][kWords];

void deliver(uint offset, float sum) {
  if (g_gather.continues != 0) sum += loadFloat(g_gradients, offset);
  if (!isFinite(sum)) g_scales.InterlockedOr(g_gather.scaleOffset + kOverflowedAt, 1u);
  storeFloat(g_gradients, offset, sum);
}

bool holdsHalves(uint offset) { return g_gather.halves != 0 && offset < g_gather.replicaLossOffset; }

void sumFourWords(uint start, uint team, uint word) {
  const uint offset = start + 4 * word;
  float2 sums[4];
  UNROLL for (int i = 0; i < 4; ++i) sums[i] = float2(0.0f, 0.0f);
  // Two loops, so that no store keeps the loads from being in flight together.
  for (uint replica = team; replica < g_gather.replicas; replica += kTeams) {
    const uint4 four = LOAD_FOUR(g_replicas, replica * g_gather.replicaBytes + offset);
    const uint words[4] = {four.x, four.y, four.z, four.w};
    UNROLL for (int j = 0; j < 4; ++j) {
      sums[j] += float2(holdsHalves(start) ? f16tof32(words[j]) : asfloat(words[j]), f16tof32(words[j] >> 16));
    }
  }
  for (uint cleared = team; cleared < g_gather.replicas; cleared += kTeams) {
    STORE_FOUR(g_replicas, cleared * g_gather.replicaBytes + offset, uint4(0u, 0u, 0u, 0u));
  }
  UNROLL for (int k = 0; k < 4; ++k) g_sums[team][word + k] = sums[k];
}

void deliverWord(uint start, uint word) {
  const uint offset = start + 4 * word;
  if (offset > g_gather.replicaLossOffset) return;
  float2 sum = float2(0.0f, 0.0f);
  for (uint team = 0; team < kTeams; ++team) sum += g_sums[team][word];
  const bool halves = holdsHalves(offset);
  deliver(offset == g_gather.replicaLossOffset ? g_gather.lossOffset : (halves ? 2 * offset : offset), sum.x);
  if (halves) deliver(2 * offset + 4, sum.y);
}

KERNEL(kThreads) {
  for (uint start = group * kGatheredBytes; start < g_gather.replicaBytes; start += kMaxGroups * kGatheredBytes) {
#ifdef __cplusplus
    // There a barrier costs far more than the sums, so one thread stands in for the group.
    if (thread != 0) return;
    for (uint each = 0; each < kThreads; ++each) sumFourWords(start, each / kTeamSize, each % kTeamSize * 4);
    for (uint word = 0; word < kWords; ++word) deliverWord(start, word);
#else
    sumFourWords(start, thread / kTeamSize, thread % kTeamSize * 4);
    GroupMemoryBarrierWithGroupSync();
    if (thread < kWords) deliverWord(start, thread);
    GroupMemoryBarrierWithGroupSync();
#endif
  }
}
