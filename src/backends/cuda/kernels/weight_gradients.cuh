#pragma once

// The sums of delta' x that a team of warps keeps in registers for the whole batch.

#include "layer.cuh"
#include "product.cuh"

namespace minidxnn::cuda {

constexpr int kTeamSamples = kTeamWarps * kWarpSamples;
constexpr int kTeamRows = kTeamWarps * kWarpRows;

/// One warp's share of a layer's gradient, in tiles of 16 x 16. The team's warps stand in `warpsDown` rows: a warp has
/// every warpsDown-th row of tiles, and an unbroken stretch of their columns.
template <int kLayer>
class LayerGradient {
 public:
  /// Starts adding the gradient of the team's samples. The bias gradient is that of a weight whose input is 1, and
  /// `inputs` has a core of ones before its first column.
  INLINE void startAdding(SharedRows deltas, SharedRows inputs, int warp) {
    const Operand<true> left{deltas.offset, deltas.stride, kCoreBytes};
    const auto right = Operand<true>{inputs.offset, inputs.stride, kCoreBytes}.from(2 * columnTile(warp, 0), 0);
    if constexpr (kShape.wgmmaGradient) {
      addByWgmma(left, right, warp);
    } else {
      addByMma(left, right, warp);
    }
  }

  /// Calls visit(slot, sum) with a float2 for two neighbouring weights, and a float for a bias.
  template <typename Visit>
  INLINE void forEachSum(int warp, Visit visit) {
    // Slots are spelt as one of these plus a constant, which costs no register.
    const int firstRow = 16 * rowTile(warp, 0);
    const int firstWeight =
        kShape.weights + coreIndex(firstRow, 16 * columnTile(warp, 0), kShape.columns) + 2 * laneIndex();
    const int firstBias = kShape.biases + firstRow + columnInMemory(laneRow(), 16);
    forEachCore([&](int down, int core, int lower) {
      const int row = 16 * kWarpsDown * down + kCoreSide * lower;
      const float2 sum = sums_[down][core][lower];
      if (!hasRow(warp, down)) return;
      if (core < kBiasCores) {
        if (columnTile(warp, 0) == 0 && laneColumn() == 0) visit(firstBias + columnInMemory(row, 16), sum.x);
      } else if (hasColumn(warp, (core - kBiasCores) / 2)) {
        visit(firstWeight + coreIndex(row, kCoreSide * (core - kBiasCores), kShape.columns), sum);
      }
    });
  }

  INLINE void pinSums() {
    if constexpr (kShape.wgmmaGradient)
      forEachCore([&](int down, int core, int lower) { pin(sums_[down][core][lower]); });
  }

 private:
  static constexpr Layer kShape = kLayers[kLayer];
  static constexpr int kWarpsDown = kShape.warpsDown;
  static constexpr int kWarpsAcross = kTeamWarps / kWarpsDown;
  static constexpr int kRowTiles = kShape.rows / 16;
  static constexpr int kColumnTiles = kShape.columns / 16;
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
        UNROLL for (int depth = 0; depth < kTeamRows / kCoreSide; depth += 2) {
          wgmmaAddTransposed(sums_[down], left.from(2 * rowTile(warp & ~3, down), depth).descriptor(),
                             right.from(-kBiasCores, depth).descriptor());
        }
      }
    });
  }

  INLINE void addByMma(Operand<true> left, Operand<true> right, int warp) {
    if (!hasRow(warp, 0) || !hasColumn(warp, 0)) return;
    const Half2 ones[2]{kHalfOnes, kHalfOnes};
    UNROLL for (int depth = 0; depth < kTeamRows / kCoreSide; depth += 2) {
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

/// The same for layer `kLayer` and all that follow it.
template <int kLayer = 0>
struct WeightGradients : LayerGradient<kLayer>, WeightGradients<kLayer + 1> {
  template <typename Visit>
  INLINE void forEachLayer(Visit visit) {
    visit(static_cast<LayerGradient<kLayer>&>(*this));
    WeightGradients<kLayer + 1>::forEachLayer(visit);
  }
};

template <>
struct WeightGradients<kLayerCount> {
  template <typename Visit>
  INLINE void forEachLayer(Visit /*visit*/) {}
};

}  // namespace minidxnn::cuda
