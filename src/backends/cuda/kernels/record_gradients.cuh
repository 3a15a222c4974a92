#pragma once

// The weight gradients of a streamed pass: delta' x over its records.
//
// Reading the records from memory sets the pace, so mma.sync serves on Hopper too. The blocks that need the same
// columns of the same samples run at the same time, so that all but one find them in the L2 cache.

#include "gradient_share.cuh"
#include "records.cuh"
#include "ring.cuh"

namespace minidxnn::cuda {

/// The items of the ring: a job's deltas and inputs in every gridDim.y-th group of the records.
template <int kRows, int kColumns>
class RecordGroups {
 public:
  INLINE RecordGroups(const PassArguments& pass, const GradientJob& job) : pass_(pass), job_(job) {}

  INLINE bool done() const { return group_ * (kGroupRows / kWarpRows * kWarpSamples) >= pass_.batch; }

  INLINE Item next() {
    const char* const group = recordGroup(pass_, group_);
    group_ += gridDim.y;
    return {{group + job_.deltaRecord * kColumnBytes, 0, kRows * kColumnBytes},
            {group + job_.inputRecord * kColumnBytes, kRows * kColumnBytes, kColumns * kColumnBytes}};
  }

 private:
  const PassArguments& pass_;
  const GradientJob& job_;
  unsigned group_ = blockIdx.y;
};

INLINE bool isFinite(float2 pair) { return isFinite(pair.x + pair.y); }

template <int kRows, int kColumns, int kWarpsDown>
INLINE void sumTile(const PassArguments& pass, const GradientJob& job) {
  using Groups = RecordGroups<kRows, kColumns>;
  const auto operandAt = [](int offset) { return Operand<true>{offset, kCoreBytes, kCoreSide * kColumnBytes}; };
  const int warp = warpIndex();
  Groups groups(pass, job);
  Ring<Groups, kRecordRing.stages, kRecordRing.stageBytes> ring(groups);
  GradientShare<kRows, kColumns, kGradientWarps, kWarpsDown, kGroupRows, false> share;
  for (; !groups.done(); groups.next()) {
    const int stage = ring.acquire();
    share.startAdding(operandAt(stage), operandAt(stage + kRows * kColumnBytes), warp);
    publishShared();  // It also keeps these reads ahead of the bulk copy that will overwrite them.
    ring.release();
  }

  float* const partial = pass.partialGradients + static_cast<unsigned long long>(blockIdx.y) * kPackedSlots;
  bool finite = true;
  const auto forEachSum = [&](auto visit) {
    share.forEachSum(warp, job.weights, job.layerColumns, job.biases, [&]<typename Value>(int slot, Value& sum) {
      if (sizeof(Value) == sizeof(float2) || job.biases >= 0) visit(*reinterpret_cast<Value*>(partial + slot), sum);
    });
  };
  // All loads come before the first store, which the compiler will not move them across.
  if (pass.continues) forEachSum([](const auto& stored, auto& sum) { sum = stored + sum; });
  forEachSum([&](auto& stored, const auto& sum) {
    stored = sum;
    finite &= isFinite(sum);
  });
  if (!finite) atomicOr(&pass.scale->overflowed, 1);
}

template <int kTile = 0>
INLINE void runJob(const PassArguments& pass, const GradientJob& job) {
  if constexpr (kTile < kGradientTileCount) {
    constexpr GradientTile kShape = kGradientTiles[kTile];
    if (job.tile == kTile) return sumTile<kShape.rows, kShape.columns, kShape.warpsDown>(pass, job);
    runJob<kTile + 1>(pass, job);
  }
}

/// Block (x, y) does job x for a share y of the samples, and writes that part of partial sum y.
extern "C" __global__ void __launch_bounds__(kGradientWarps* kWarpSize, 1)
    sumWeightGradients(const __grid_constant__ PassArguments pass) {
  const GradientJob job = kGradientJobs[blockIdx.x];
  awaitEarlierKernels();
  runJob(pass, job);
}

}  // namespace minidxnn::cuda
