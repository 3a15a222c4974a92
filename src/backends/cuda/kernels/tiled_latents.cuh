#pragma once

// From a block's latents to its planes, and from the planes' gradients back.

#include "tiled_block.cuh"

namespace minidxnn::cuda {

constexpr int kAllCells = windowCells(0) + kCoarseCells;
constexpr unsigned kNoGroup = 0xFFFFFFFF;
constexpr float kGroupSumScale = 65536;

INLINE int ownCells(int level) { return kBlockTexels >> 2 * cellShift(level); }
INLINE int firstCoarseCell(int level) { return level == 1 ? 0 : windowCells(1) + (level == 2 ? 0 : windowCells(2)); }
INLINE int firstCoarseColumn(int level) { return level == 1 ? 0 : windowWidth(1) + (level == 2 ? 0 : windowWidth(2)); }

/// One cell of a block's windows. Its own come first, group by group, and then the rings.
struct Cell {
  int level = 0;
  int x;
  int y;
  int slot = -1;  ///< Which of the block's own groups holds it.
  int features;   ///< 0 if it is outside the mip.
  bool isShrunk;  ///< In this epoch already.
  unsigned group;
  unsigned long long latent;

  INLINE Cell(int index, Block block, const Layout& layout) {
    constexpr int kAllOwn = 512 + 128 + 32 + 2;
    if (index < kAllOwn) {
      for (; index >= ownCells(level); ++level) index -= ownCells(level);
      const int shift = groupShift(level);
      const int place = index >> 2 * shift;
      const int mask = (1 << shift) - 1;
      x = 1 + (place % 4 << shift) + (index & mask);
      y = 1 + (place / 4 << shift) + (index >> shift & mask);
      slot = 8 * level + place;
    } else {
      for (index -= kAllOwn; index >= windowCells(level) - ownCells(level); ++level)
        index -= windowCells(level) - ownCells(level);
      const int width = windowWidth(level);
      const int side = index - 2 * width;
      x = side >= 0 ? side % 2 * (width - 1) : index < width ? index : index - width;
      y = side >= 0 ? 1 + side / 2 : index < width ? 0 : windowHeight(level) - 1;
    }
    isShrunk = comesAfter(block, x == 0 || x == windowWidth(level) - 1, y == 0 || y == windowHeight(level) - 1);
    const Bounds inside = blockMemory().inside[level];
    features = inside.clampX(x) == x && inside.clampY(y) == y ? layout.features[level] : 0;
    const int shift = groupShift(level);
    const int column = block.x * (windowWidth(level) - 2) + x - 1;
    const int row = block.y * (windowHeight(level) - 2) + y - 1;
    const Grid& grid = layout.mip[block.mip].places(level);
    const unsigned place = grid.first + (row >> shift) * grid.across + (column >> shift);
    const int mask = (1 << shift) - 1;
    group = static_cast<unsigned>(layout.groupAt(level, place));
    latent = layout.latentAt(level, place) + ((row & mask) << shift) + (column & mask);
  }

  INLINE GroupView view(Group of, int feature, const Phase& phase) const {
    GroupView result = viewOf(of, level, phase);
    if (isShrunk) result.growth = 1 / blockMemory().settings.shrinks[level][feature];
    return result;
  }

  INLINE Half& plane(int feature) const { return blockMemory().sums.planes[feature / 8][y - 1][x - 1].at[feature % 8]; }

  /// Calls visit(feature, group, latent, the latent's index). The next feature's are on their way meanwhile.
  template <typename Visit>
  INLINE void forEachFeature(const TiledArguments& arguments, Visit visit) const {
    if (features == 0) return;
    const float2* groups = reinterpret_cast<const float2*>(arguments.groups + group);
    unsigned long long index = latent;
    float2 nextGroup = groups[0];
    Latent nextLatent = arguments.latents[index];
    for (int feature = 0; feature < features; ++feature, index += groupCells(level)) {
      const Group current{nextGroup.x, nextGroup.y};
      const Latent currentLatent = nextLatent;
      if (feature + 1 < features) {
        nextGroup = groups[feature + 1];
        nextLatent = arguments.latents[index + groupCells(level)];
      }
      visit(feature, current, currentLatent, index);
    }
  }
};

INLINE void readLatents(const TiledArguments& arguments, Block block) {
  BlockMemory& memory = blockMemory();
  for (int index = threadIdx.x; index < kAllCells; index += kTiledThreads) {
    const Cell cell(index, block, arguments.layout);
    if (cell.slot >= 0) memory.groupOf[cell.slot] = cell.features > 0 ? cell.group : kNoGroup;
    float* const coarse =
        memory.coarse[cell.level == 0 ? 0 : firstCoarseCell(cell.level) + cell.y * windowWidth(cell.level) + cell.x];
    if (cell.level > 0) {
      UNROLL for (int quad = 0; quad < kPlanes / 4; ++quad) reinterpret_cast<float4*>(coarse)[quad] = {};
    }
    cell.forEachFeature(arguments, [&](int feature, Group group, Latent latent, unsigned long long at) {
      if (group.width == 0) return;
      const float value =
          see(latent, static_cast<unsigned>(at), cell.view(group, feature, arguments.phase), arguments.phase).value;
      const float scaled = value * memory.settings.gains[cell.level][feature];
      if (cell.level > 0) {
        coarse[feature] = scaled;
      } else if (cell.slot >= 0) {
        cell.plane(feature) = toHalf(scaled);
      }
      if (cell.level < 2 && feature < kTapFeatures)
        memory.sums.taps[tapIndex(cell.level, cell.x, cell.y)].at[feature] =
            toHalf(value * memory.tapScales[cell.level][feature]);
    });
  }
}

/// Adds the coarse levels to the planes, which hold level 0.
INLINE void blendPlanes(int planes, bool clamps, bool rounds) {
  BlockMemory& memory = blockMemory();
  for (int texel = threadIdx.x; texel < kBlockTexels; texel += kTiledThreads) {
    const int x = texel % kBlockWidth;
    const int y = texel / kBlockWidth;
    int cells[kBase][4];
    float weights[kBase][4];
    UNROLL for (int level = 1; level < kLevels; ++level) {
      const Bounds inside = memory.inside[level];
      const int left = static_cast<int>(windowPosition(level, x));
      const int top = static_cast<int>(windowPosition(level, y));
      const float across = windowPosition(level, x) - left;
      const float down = windowPosition(level, y) - top;
      UNROLL for (int tap = 0; tap < 4; ++tap) {
        cells[level - 1][tap] =
            firstCoarseCell(level) + inside.clampY(top + tap / 2) * windowWidth(level) + inside.clampX(left + tap % 2);
        weights[level - 1][tap] = (tap % 2 == 0 ? 1 - across : across) * (tap / 2 == 0 ? 1 - down : down);
      }
    }
    for (int first = 0; first < planes; first += 4) {
      auto& stored = *reinterpret_cast<Run<Half, 4>*>(memory.sums.planes[first / 8][y][x].at + first % 8);
      Run<Half, 4> halves = stored;
      float sums[4];
      UNROLL for (int i = 0; i < 4; ++i) sums[i] = toFloat(halves.at[i]);
      UNROLL for (int tap = 0; tap < 4 * kBase; ++tap) {
        const auto cell = *reinterpret_cast<const Run<float, 4>*>(memory.coarse[cells[tap / 4][tap % 4]] + first);
        UNROLL for (int i = 0; i < 4; ++i) sums[i] += weights[tap / 4][tap % 4] * cell.at[i];
      }
      UNROLL for (int i = 0; i < 4; ++i) halves.at[i] =
          toHalf(within(rounds ? roundedToUnit(sums[i]) : sums[i], clamps ? kLargestPlane : 6e4F));
      stored = halves;
    }
  }
}

/// Calls visit(texel, weight) for the texels, along one axis, that blend a cell. An outer cell also stands for those
/// beyond it.
template <typename Visit>
INLINE void forEachBlended(int level, int cell, int firstCell, int lastCell, int texels, Visit visit) {
  const int half = 1 << cellShift(level) >> 1;
  const float perTexel = 0.5F / half;
  const int first = max((2 * cell - 3) * half, 0);
  float position = (first + 0.5F) * perTexel + 0.5F;
  for (int texel = first; texel < min((2 * cell + 1) * half, texels); ++texel, position += perTexel)
    visit(texel, 1 - fabsf(fminf(fmaxf(position, firstCell), lastCell) - cell));
}

INLINE void sumRows() {
  BlockMemory& memory = blockMemory();
  const int y = laneIndex() % kBlockHeight;
  const int octet = laneIndex() / kBlockHeight;
  for (int column = warpIndex(); column < kBlockWidth; column += kTiledThreads / kWarpSize) {
    const int level = column < firstCoarseColumn(2) ? 1 : column < firstCoarseColumn(kBase) ? 2 : kBase;
    const Bounds inside = memory.inside[level];
    float sums[8] = {};
    forEachBlended(level, column - firstCoarseColumn(level), inside.left, inside.right, kBlockWidth,
                   [&](int x, float weight) {
                     const Run<Half, 8> gradients = memory.sums.planes[octet][y][x];
                     UNROLL for (int i = 0; i < 8; ++i) sums[i] += weight * toFloat(gradients.at[i]);
                   });
    UNROLL for (int i = 0; i < 8; ++i) memory.rowSums[8 * octet + i][y][column] = sums[i];
  }
}

INLINE void moveLatents(const TiledArguments& arguments, Block block) {
  BlockMemory& memory = blockMemory();
  const Phase& phase = arguments.phase;
  for (int index = threadIdx.x; index < kAllCells; index += kTiledThreads) {
    const Cell cell(index, block, arguments.layout);
    const Bounds inside = memory.inside[cell.level];
    const unsigned peers = __match_any_sync(kAllLanes, cell.slot);
    const bool leads = __ffs(peers) - 1 == laneIndex();
    cell.forEachFeature(arguments, [&](int feature, Group group, Latent latent, unsigned long long at) {
      if (group.width == 0 && (cell.slot < 0 || phase.relaxed == 0)) return;
      float gradient = 0;
      if (cell.level > 0) {
        forEachBlended(cell.level, cell.y, inside.top, inside.bottom, kBlockHeight, [&](int y, float weight) {
          gradient += weight * memory.rowSums[feature][y][firstCoarseColumn(cell.level) + cell.x];
        });
      } else if (cell.slot >= 0) {
        gradient = toFloat(cell.plane(feature));
      }
      const GroupView view = cell.view(group, feature, phase);
      const Seen seen = see(latent, static_cast<unsigned>(at), view, phase);
      gradient *= memory.settings.gains[cell.level][feature];
      if (cell.level < 2 && feature < kTapFeatures)
        gradient += memory.sums.tapGradients[feature][tapIndex(cell.level, cell.x, cell.y)] *
                    (memory.tapScales[cell.level][feature] / kTapSumScale);
      const float push = pushOf(gradient, view);
      if (cell.slot < 0) {
        atomicAdd(arguments.latents + at, nudgeOf(push * seen.slope, phase));
        return;
      }
      arguments.latents[at] = move(latent, static_cast<unsigned>(at), push * seen.slope,
                                   memory.settings.shrinks[cell.level][feature], view, phase);
      const Leverage leverage = leverageOf(latent, seen.value, view);
      const int square = __reduce_add_sync(peers, __float2int_rn(push * push * kGroupSumScale));
      const int pressure = __reduce_add_sync(peers, __float2int_rn(-push * leverage.byReach * kGroupSumScale));
      const int gain =
          __reduce_add_sync(peers, __float2int_rn(within(gradient * leverage.byStep, 500) * kGainSumScale));
      if (leads) {
        atomicAdd(&memory.sums.gainSums[cell.level][feature], gain);
        atomicAdd(&memory.sums.groupSums[cell.slot][feature][0], square);
        atomicAdd(&memory.sums.groupSums[cell.slot][feature][1], pressure);
      }
    });
  }
}

INLINE void adaptGroups(const TiledArguments& arguments) {
  BlockMemory& memory = blockMemory();
  int bits = 0;
  for (int index = threadIdx.x; index < kOwnGroups * kPlanes; index += kTiledThreads) {
    const int slot = index / kPlanes;
    const int feature = index % kPlanes;
    const int level = slot / 8;
    if (memory.groupOf[slot] == kNoGroup || feature >= arguments.layout.features[level]) continue;
    const unsigned at = memory.groupOf[slot] + feature;
    Group group = arguments.groups[at];
    if (group.width == 0 && arguments.phase.relaxed == 0) continue;
    const float perCell = 1 / (kGroupSumScale * groupCells(level));
    const int* sums = memory.sums.groupSums[slot][feature];
    group = adapt(group, level, sums[0] * perCell, sums[1] * perCell, arguments.phase);
    arguments.groups[at] = group;
    bits += __float2int_rn(group.width * groupCells(level) * kBitSumScale);
  }
  bits = __reduce_add_sync(kAllLanes, bits);
  if (laneIndex() == 0) atomicAdd(&memory.sums.bits, bits);
}

}  // namespace minidxnn::cuda
