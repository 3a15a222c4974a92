#pragma once

// From the levels' cells to the planes, and from the planes' gradients back. Bilinear weights are exact as halves, so
// both are products on the tensor cores.

#include "tiled_block.cuh"

namespace minidxnn::cuda {

INLINE float tent(float distance) { return fmaxf(1 - fabsf(distance), 0); }

/// The planes of the patch whose first texel is (left, top). It reads at most 4 x 4 cells of a level.
INLINE Rows<float2, kPlanes> blendPatch(int left, int top, int planes) {
  BlockMemory& memory = blockMemory();
  const int x = left + laneRow() % kPatchSide;
  const int y = top + laneRow() / kPatchSide;
  const auto gainsOf = [&](int level, int core) {
    return *reinterpret_cast<const float2*>(memory.settings.gains[level] + core * kCoreSide + laneColumn());
  };
  Half2 weights[kLevels][4];
  Half2 cells[kLevels][4];
  UNROLL for (int level = 1; level < kLevels; ++level) {
    const int shift = cellShift(level);
    const int firstX = (left + (1 << shift >> 1)) >> shift;
    const int firstY = (top + (1 << shift >> 1)) >> shift;
    // Levels 1 and 2 look the same from every patch.
    const int period = level == kBase ? kBlockWidth : kPatchSide;
    const auto distance = [&](int first, int texel) {
      return windowPosition(level, first % period + texel) - ((first % period + (1 << shift >> 1)) >> shift);
    };
    const float across = distance(left & -kPatchSide, laneRow() % kPatchSide) - laneColumn() % 4;
    const float down = distance(top & -kPatchSide, laneRow() / kPatchSide) - laneColumn() / 4;
    const Half2 pair = toHalf2(float2{tent(across), tent(across - 1)});
    UNROLL for (int i = 0; i < 4; ++i) weights[level][i] =
        pair * splat(tent(down + i % 2 * 2.0F / (1 << shift) - i / 2 * 2));
    const Bounds inside = memory.inside[level];
    loadOctets(cells[level],
               memory.sums.cells[laneIndex() / 16][cellIndex(level, inside.clampX(firstX + laneIndex() % 4),
                                                             inside.clampY(firstY + laneIndex() / 4 % 4))]);
  }
  Rows<float2, kPlanes> sums{};
  UNROLL for (int core = 0; core < 2; ++core) {
    if (core > 0 && planes <= kCoreSide) break;
    auto& pairs = sums.at[0][core];
    UNROLL for (int lower = 0; lower < 2; ++lower) {
      pairs[lower] =
          toFloat2(pairIn(memory.sums.cells[core][cellIndex(0, x + 1, y + 1 + 2 * lower)])) * gainsOf(0, core);
    }
    UNROLL for (int level = 1; level < kLevels; ++level) {
      float2 blended[2] = {};
      mma(blended, weights[level], cells[level] + 2 * core);
      UNROLL for (int lower = 0; lower < 2; ++lower) pairs[lower] =
          pairs[lower] + blended[lower] * gainsOf(level, core);
    }
  }
  return sums;
}

/// The gradient of a cell is stored in this unit. So it is a mean of its texels', which cannot overflow a half.
constexpr float gradientUnit(int level) { return level == 0 ? 1 : 4 << 2 * cellShift(level); }

/// The windows of the coarse levels have as many columns together as a block has.
constexpr int firstCoarseColumn(int level) {
  return level == 1 ? 0 : windowWidth(1) + (level == 2 ? 0 : windowWidth(2));
}
INLINE int levelOfColumn(int column) {
  return column < firstCoarseColumn(2) ? 1 : column < firstCoarseColumn(kBase) ? 2 : kBase;
}

/// What two neighbouring texels give a cell, along one axis. An outer cell also stands for those beyond it.
INLINE Half2 sharesOf(int level, int cell, int firstCell, int lastCell, int texel) {
  const float perTexel = level == 1 ? 0.5F : level == 2 ? 0.25F : 1.0F / 16;
  const auto share = [&](float centre) {
    return 0.5F * perTexel * tent(fminf(fmaxf(centre * perTexel + 0.5F, firstCell), lastCell) - cell);
  };
  return toHalf2(float2{share(texel + 0.5F), share(texel + 1.5F)});
}

/// A warp sums four rows of texels for half of the columns.
INLINE void sumAcross() {
  BlockMemory& memory = blockMemory();
  const int warp = warpIndex();
  Half2 shares[2][4];
  UNROLL for (int lower = 0; lower < 2; ++lower) {
    const int column = warp % 2 * 16 + lower * kCoreSide + laneRow();
    const int level = levelOfColumn(column);
    const Bounds inside = memory.inside[level];
    UNROLL for (int core = 0; core < 4; ++core) {
      shares[core / 2][core % 2 * 2 + lower] = sharesOf(level, column - firstCoarseColumn(level), inside.left,
                                                        inside.right, core * kCoreSide + laneColumn());
    }
  }
  UNROLL for (int row = 0; row < 4; ++row) {
    const int y = warp / 2 * 4 + row;
    float2 sums[2][2] = {};
    UNROLL for (int half = 0; half < 2; ++half) {
      Half2 gradients[4];
      loadOctets(gradients, memory.sums.cells[laneIndex() / 16][cellIndex(0, 16 * half + laneIndex() % 16 + 1, y + 1)]);
      UNROLL for (int core = 0; core < 2; ++core) mma(sums[core], shares[half], gradients + 2 * core);
    }
    forEachPair<kPlanes>([&](int, int core, int lower) {
      pairIn(memory.rowSums[core][warp % 2 * 16 + lower * kCoreSide + laneRow()][y]) = toHalf2(sums[core][lower]);
    });
  }
}

/// A warp sums four columns for all rows of cells.
INLINE void sumDown() {
  BlockMemory& memory = blockMemory();
  const int warp = warpIndex();
  UNROLL for (int pair = 0; pair < 2; ++pair) {
    const int first = 4 * warp + 2 * pair;
    const int level = levelOfColumn(first);
    const Bounds inside = memory.inside[level];
    Half2 shares[4];
    UNROLL for (int i = 0; i < 4; ++i) {
      shares[i] =
          sharesOf(level, i % 2 * kCoreSide + laneRow(), inside.top, inside.bottom, i / 2 * kCoreSide + laneColumn());
    }
    UNROLL for (int column = first; column < first + 2; ++column) {
      Half2 gradients[4];
      loadOctets(gradients, memory.rowSums[laneIndex() / 16][column][laneIndex() % 16]);
      float2 sums[2][2] = {};
      UNROLL for (int core = 0; core < 2; ++core) mma(sums[core], shares, gradients + 2 * core);
      forEachPair<kPlanes>([&](int, int core, int lower) {
        const int y = lower * kCoreSide + laneRow();
        if (y <= inside.bottom)
          pairIn(memory.sums.cells[core][cellIndex(level, column - firstCoarseColumn(level), y)]) =
              toHalf2(sums[core][lower]);
      });
    }
  }
}

}  // namespace minidxnn::cuda
