#pragma once

// Sums of delta' x in registers.

#include "layer.cuh"
#include "product.cuh"

namespace minidxnn::cuda {

/// One warp's share of a gradient of `kRows` x `kColumns`, in tiles of 16 x 16. The `kWarps` warps stand in
/// `kWarpsDown` rows: a warp has every kWarpsDown-th row of tiles, and an unbroken stretch of their columns.
template <int kRows, int kColumns, int kWarps, int kWarpsDown, int kDepth, bool kByWgmma>
class GradientShare {
 public:
  /// Starts adding the gradient of `kDepth` samples or tangents. The bias gradient is that of a weight whose input is
  /// 1, so for wgmma `inputs` has a core of ones before its first column.
  INLINE void startAdding(Operand<true> left, Operand<true> inputs, int warp) {
    const auto right = inputs.from(2 * columnTile(warp, 0), 0);
    if constexpr (kByWgmma) {
      addByWgmma(left, right, warp);
    } else {
      addByMma(left, right, warp);
    }
  }

  /// Calls visit(slot, sum) with a float2 for two neighbouring weights, and a float for a bias. `weights` and
  /// `biases` are the first slots of each, and `layerColumns` those of the whole matrix.
  template <typename Visit>
  INLINE void forEachSum(int warp, int weights, int layerColumns, int biases, Visit visit) {
    // Slots are spelt as one of these plus a constant, which costs no register.
    const int firstRow = 16 * rowTile(warp, 0);
    const int firstWeight = weights + coreIndex(firstRow, 16 * columnTile(warp, 0), layerColumns) + 2 * laneIndex();
    const int firstBias = biases + firstRow + columnInMemory(laneRow(), 16);
    forEachCore([&](int down, int core, int lower) {
      const int row = 16 * kWarpsDown * down + kCoreSide * lower;
      float2& sum = sums_[down][core][lower];
      if (!hasRow(warp, down)) return;
      if (core < kBiasCores) {
        if (columnTile(warp, 0) == 0 && laneColumn() == 0) visit(firstBias + columnInMemory(row, 16), sum.x);
      } else if (hasColumn(warp, (core - kBiasCores) / 2)) {
        visit(firstWeight + coreIndex(row, kCoreSide * (core - kBiasCores), layerColumns), sum);
      }
    });
  }

  INLINE void pinSums() {
    if constexpr (kByWgmma) forEachCore([&](int down, int core, int lower) { pin(sums_[down][core][lower]); });
  }

 private:
  static constexpr int kWarpsAcross = kWarps / kWarpsDown;
  static constexpr int kRowTiles = kRows / 16;
  static constexpr int kColumnTiles = kColumns / 16;
  static constexpr int kTilesDown = divideUp(kRowTiles, kWarpsDown);
  static constexpr int kTilesAcross = divideUp(kColumnTiles, kWarpsAcross);
  static constexpr int kBiasCores = kHasBias ? 1 : 0;
  static constexpr int kCores = kBiasCores + 2 * kTilesAcross;

  static INLINE int rowTile(unsigned warp, int down) { return warp % kWarpsDown + down * kWarpsDown; }
  static INLINE int columnTile(unsigned warp, int across) {
    return (kWarpsAcross == 1 ? 0 : warp / kWarpsDown * kTilesAcross) + across;
  }
  static INLINE bool hasRow(int warp, int down) {
    return kRowTiles % kWarpsDown == 0 || rowTile(warp, down) < kRowTiles;
  }
  static INLINE bool hasColumn(int warp, int across) {
    return kColumnTiles % kWarpsAcross == 0 || columnTile(warp, across) < kColumnTiles;
  }

  template <typename Visit>
  static INLINE void forEachCore(Visit visit) {
    UNROLL for (int down = 0; down < kTilesDown; ++down) {
      UNROLL for (int core = 0; core < kCores; ++core) {
        visit(down, core, 0);
        visit(down, core, 1);
      }
    }
  }

  /// Four warps make 64 rows together. Each stretch of columns starts a core early, and so the first meets the ones.
  INLINE void addByWgmma(Operand<true> left, Operand<true> right, int warp) {
    issueWgmma([&] {
      UNROLL for (int down = 0; down < kTilesDown; ++down) {
        UNROLL for (int depth = 0; depth < kDepth / kCoreSide; depth += 2) {
          wgmmaAddTransposed(sums_[down], left.from(2 * rowTile(warp & ~3, down), depth).descriptor(),
                             right.from(-kBiasCores, depth).descriptor());
        }
      }
    });
  }

  INLINE void addByMma(Operand<true> left, Operand<true> right, int warp) {
    if (!hasRow(warp, 0) || !hasColumn(warp, 0)) return;
    const Half2 ones[2]{kHalfOnes, kHalfOnes};
    UNROLL for (int depth = 0; depth < kDepth / kCoreSide; depth += 2) {
      // A tile past the edge repeats the warp's first, and its sums are never read.
      Half2 deltas[kTilesDown][4];
      UNROLL for (int down = 0; down < kTilesDown; ++down) {
        left.from(2 * rowTile(warp, hasRow(warp, down) ? down : 0), depth).loadLeft(deltas[down]);
        if (kHasBias && depth / 2 % kStrips < kSampleStrips) mma(sums_[down][0], deltas[down], ones);
      }
      UNROLL for (int across = 0; across < kTilesAcross; ++across) {
        Half2 inputs[4];
        right.from(hasColumn(warp, across) ? 2 * across : 0, depth).loadRight(inputs);
        UNROLL for (int down = 0; down < kTilesDown; ++down) {
          mma(sums_[down][kBiasCores + 2 * across], deltas[down], inputs);
          mma(sums_[down][kBiasCores + 2 * across + 1], deltas[down], inputs + 2);
        }
      }
    }
  }

  float2 sums_[kTilesDown][kCores][2]{};
};

}  // namespace minidxnn::cuda
