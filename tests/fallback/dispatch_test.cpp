#include "minidxnn/cpp/dispatch.hpp"

#include <memory>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "minidxnn/cpp/hlsl_compat.hpp"
#include "support/test_support.hpp"

namespace {

using minidxnn::ArgumentError;
using minidxnn::cpp::dispatch;
using minidxnn::cpp::ShaderFault;
using minidxnn::cpp::ThreadIds;
using testing::Each;
using testing::ElementsAre;

groupshared uint partialSums[64];

TEST(Dispatch, RunsEachThreadOnceWithItsSystemValues) {
  std::vector<int> visits(8 * 6 * 10);
  dispatch({.groups = {2, 3, 2}, .threads = {4, 2, 5}}, [&](const ThreadIds& id) {
    EXPECT_TRUE(all(id.dispatchThreadId == id.groupId * uint3(4, 2, 5) + id.groupThreadId));
    EXPECT_EQ(id.groupIndex, dot(id.groupThreadId, uint3(1, 4, 8)));
    ++visits.at(dot(id.dispatchThreadId, uint3(1, 8, 48)));
  });
  EXPECT_THAT(visits, Each(1));
  dispatch({.groups = {0}}, [](const ThreadIds&) { FAIL(); });
}

TEST(Dispatch, BarriersOrderGroupsharedMemoryAcrossWaves) {
  for (const uint waveSize : {4, 32, 128}) {
    std::vector<uint> totals(3);
    dispatch({.groups = {3}, .threads = {64}, .waveSize = waveSize}, [&](const ThreadIds& id) {
      partialSums[id.groupIndex] = id.dispatchThreadId.x;
      for (uint step = 32; step > 0; step /= 2) {
        GroupMemoryBarrierWithGroupSync();
        if (id.groupIndex < step) InterlockedAdd(partialSums[id.groupIndex], partialSums[id.groupIndex + step]);
      }
      if (id.groupIndex == 0) totals[id.groupId.x] = partialSums[0];
    });
    EXPECT_THAT(totals, ElementsAre(2016, 2016 + 4096, 2016 + 8192));
  }
}

TEST(Dispatch, WaveIntrinsicsSeeTheirOwnWave) {
  int finished = 0;
  dispatch({.threads = {12}, .waveSize = 8}, [&](const ThreadIds& id) {
    const uint i = id.groupIndex;
    const uint first = i / 8 * 8;
    const uint lanes = i < 8 ? 8 : 4;
    EXPECT_TRUE(WaveGetLaneCount() == 8 && WaveGetLaneIndex() == i % 8 && GetGroupWaveIndex() == i / 8);
    EXPECT_EQ(GetGroupWaveCount(), 2U);
    EXPECT_THAT(WaveActiveSum(half2(i, 1)).data, ElementsAre(i < 8 ? 28 : 38, lanes));
    EXPECT_EQ(WaveActiveMin(i), first);
    EXPECT_EQ(WaveActiveMax(i), first + lanes - 1);
    EXPECT_EQ(WaveActiveProduct(2U), 1U << lanes);
    EXPECT_EQ(WavePrefixSum(3U), 3 * (i - first));
    EXPECT_EQ(WavePrefixProduct(2U), 1U << (i - first));
    EXPECT_EQ(WaveReadLaneFirst(i), first);
    EXPECT_EQ(WaveReadLaneAt(i, i % 8 ^ 1), i ^ 1);
    EXPECT_EQ(WaveIsFirstLane(), i == first);
    EXPECT_EQ(WaveActiveBallot(i % 2 == 1).x, i < 8 ? 0xAAU : 0xAU);
    EXPECT_EQ(WaveActiveAnyTrue(i == 9), i >= 8);
    EXPECT_EQ(WaveActiveAllTrue(i != 9), i < 8);
    EXPECT_THAT(WaveActiveAllEqual(uint2(first, i)).data, ElementsAre(true, false));
    ++finished;
  });
  EXPECT_EQ(finished, 12);
}

TEST(Dispatch, LanesThatReturnedOrWaitAtABarrierAreInactive) {
  std::vector<uint> counts(8);
  dispatch({.threads = {8}, .waveSize = 8}, [&](const ThreadIds& id) {
    if (id.groupIndex >= 5) counts[id.groupIndex] = WaveActiveCountBits(true);
    GroupMemoryBarrierWithGroupSync();
    if (id.groupIndex >= 2) return;
    counts[id.groupIndex] = WaveActiveCountBits(true);
  });
  EXPECT_THAT(counts, ElementsAre(2, 2, 0, 0, 0, 3, 3, 3));
}

TEST(Dispatch, OutsideOneAThreadIsAWaveOfItsOwn) {
  EXPECT_EQ(WaveGetLaneCount(), 1U);
  EXPECT_EQ(WaveActiveSum(5), 5);
  EXPECT_TRUE(WaveIsFirstLane());
}

void runEightThreads(void (*shader)(uint)) {
  dispatch({.groups = {2}, .threads = {8}, .waveSize = 4}, [&](const ThreadIds& id) { shader(id.groupIndex); });
}

void skipBarrier(uint thread) {
  if (thread != 6) GroupMemoryBarrierWithGroupSync();
}

void useTwoBarriers(uint thread) {
  if (thread < 4) GroupMemoryBarrierWithGroupSync();
  if (thread >= 4) GroupMemoryBarrierWithGroupSync();
}

void partForIntrinsic(uint thread) {
  if (thread == 1) WaveActiveMax(thread);
  WaveActiveSum(thread);
}

void readReturnedLane(uint thread) {
  if (thread != 2) WaveReadLaneAt(thread, 2);
}

TEST(Dispatch, NamesTheThreadThatDoesNotCome) {
  EXPECT_THROWS_WITH(runEightThreads(skipBarrier), ShaderFault,
                     "thread 0 is here, but thread 6 has returned [uniform-flow]");
  EXPECT_THROWS_WITH(runEightThreads(useTwoBarriers), ShaderFault, "thread 4 waits at GroupMemoryBarrierWithGroupSync");
  EXPECT_THROWS_WITH(runEightThreads(partForIntrinsic), ShaderFault, "cannot tell which of the two comes first");
  EXPECT_THROWS_WITH(runEightThreads(readReturnedLane), ShaderFault, "reads lane 2, which is not an active lane");
}

TEST(Dispatch, AnExceptionUnwindsEveryThreadAndReachesTheCaller) {
  for (const uint thrower : {0, 5, 7}) {
    const auto held = std::make_shared<int>();
    const auto shader = [&](const ThreadIds& id) {
      const std::vector<std::shared_ptr<int>> onStack = {held};
      GroupMemoryBarrierWithGroupSync();
      if (id.groupId.x == 1 && id.groupIndex == thrower) throw std::logic_error("from the shader");
      GroupMemoryBarrierWithGroupSync();
      EXPECT_EQ(id.groupId.x, 0U);
    };
    EXPECT_THROWS_WITH(dispatch({.groups = {3}, .threads = {8}}, shader), std::logic_error, "from the shader");
    EXPECT_EQ(held.use_count(), 1);
  }
}

TEST(Dispatch, RefusesShapesThatD3D12Refuses) {
  const auto nothing = [](const ThreadIds&) {};
  EXPECT_THROWS_WITH(dispatch({.threads = {64, 32}}, nothing), ArgumentError, "64x32x1");
  EXPECT_THROWS_WITH(dispatch({.threads = {0}}, nothing), ArgumentError, "1 to 1024");
  EXPECT_THROWS_WITH(dispatch({.groups = {65536}}, nothing), ArgumentError, "65535");
  EXPECT_THROWS_WITH(dispatch({.waveSize = 24}, nothing), ArgumentError, "power of two");
  EXPECT_THROWS_WITH(dispatch({}, [&](const ThreadIds&) { dispatch({}, nothing); }), ArgumentError, "cannot call");
}

}  // namespace
