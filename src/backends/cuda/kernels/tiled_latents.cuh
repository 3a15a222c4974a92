#pragma once

// Reading a block's latents into its windows, and moving them by the gradients that come back there. A few lanes share
// each of the block's own groups, and a thread takes one cell of the rings.

#include "tiled_blending.cuh"

namespace minidxnn::cuda {

constexpr int ringCells(int level) { return 2 * (windowWidth(level) + windowHeight(level)) - 4; }
constexpr int kCoarseRing = ringCells(1) + ringCells(2) + ringCells(kBase);

/// The number of a block's own tile, or cell of the base, or -1 if that lies outside the mip.
INLINE int placeOf(const Layout& layout, Block block, int level, int own) {
  const Grid& grid = layout.mip[block.mip].places(level);
  const int column = block.x * placesAcross(level) + own % 4;
  const int row = block.y * placesDown(level) + own / 4;
  return column < grid.across && row < grid.down ? static_cast<int>(grid.first) + row * grid.across + column : -1;
}

/// Two warps take a level.
INLINE void listGroups(const TiledArguments& arguments, Block block) {
  static_assert(kTiledWarps == 2 * kLevels && kMostGroups == 4 * kWarpSize, "each thread has two groups");
  BlockMemory& memory = blockMemory();
  const Layout& layout = arguments.layout;
  const int level = warpIndex() / 2;
  const int first = threadIdx.x % (2 * kWarpSize);
  float widths[2];
  UNROLL for (int i = 0; i < 2; ++i) {
    const int own = first / kPlanes + 4 * i;
    const int place = level == kBase && own >= placesAcross(kBase) ? -1 : placeOf(layout, block, level, own);
    const int feature = first % kPlanes;
    if (feature == 0) memory.firstGroups[level][own] = place * layout.features[level];
    widths[i] = place >= 0 && feature < layout.features[level]
                    ? arguments.groups[layout.groupAt(level, place) + feature].width
                    : -1;
  }
  const auto append = [&](int& count, bool firstWanted, bool secondWanted, int origin, int direction) {
    const unsigned masks[2]{__ballot_sync(kAllLanes, firstWanted), __ballot_sync(kAllLanes, secondWanted)};
    int at = laneIndex() == 0 ? atomicAdd(&count, __popc(masks[0]) + __popc(masks[1])) : 0;
    at = __shfl_sync(kAllLanes, at, 0);
    UNROLL for (int i = 0; i < 2; at += __popc(masks[i++])) {
      if ((masks[i] >> laneIndex() & 1) != 0)
        memory.groups[level][origin + direction * (at + __popc(masks[i] & ((1U << laneIndex()) - 1)))] =
            first + 2 * kWarpSize * i;
    }
  };
  append(memory.counts[level].withBits, widths[0] > 0, widths[1] > 0, 0, 1);
  if (arguments.phase.relaxed != 0)
    append(memory.counts[level].without, widths[0] == 0, widths[1] == 0, kMostGroups - 1, -1);
}

/// Compiled for each kind of phase, since half of the work on a latent falls away in a relaxed one.
template <bool kRelaxed>
class BlockLatents {
 public:
  INLINE BlockLatents(const TiledArguments& arguments, Block block)
      : arguments_(arguments), memory_(blockMemory()), block_(block), phase_(arguments.phase) {
    phase_.relaxed = kRelaxed;
  }

  INLINE void read() const {
    forEachOfRing([&](int level, int x, int y, int feature, const GroupView& view, Latent latent, Index index) {
      show(level, x, y, feature, level > 0, seenOf(latent, index, view).value);
    });
    readOwn<0>();
    readOwn<1>();
    readOwn<2>();
    readOwn<kBase>();
  }

  INLINE void move() const {
    forEachOfRing([&](int level, int x, int y, int feature, const GroupView& view, Latent latent, Index index) {
      const float push = pushOf(gradientOf(level, x, y, feature, level > 0), view);
      atomicAdd(arguments_.latents + index, nudgeOf(push * seenOf(latent, index, view).slope, phase_));
    });
    int bits = moveOwn<0>();
    bits += moveOwn<1>();
    bits += moveOwn<2>();
    bits += moveOwn<kBase>();
    bits = __reduce_add_sync(kAllLanes, bits);
    if (laneIndex() == 0) atomicAdd(&memory_.sums.bits, bits);
  }

 private:
  using Index = unsigned long long;

  /// What one lane has of a group.
  template <int kLevel>
  struct Column {
    static constexpr int kSide = 1 << groupShift(kLevel);

    bool exists;  ///< A warp's last lanes may only repeat another group.
    int feature;
    int x;
    int top;
    Group* stored;
    Group group;
    Index first;
    Latent latents[kSide];
  };

  INLINE GroupView viewIn(Group group, int level) const {
    // An index into the copy would move it out of its registers.
    GroupView view = viewOf(group, 0, phase_);
    view.settled = kRelaxed ? -__int_as_float(0x7F800000) : arguments_.phase.settled[level];
    return view;
  }

  INLINE Seen seenOf(Latent latent, Index index, const GroupView& view) const {
    if (kRelaxed) return {within(withNoise(latent, static_cast<unsigned>(index), view, phase_), view.after), 1};
    return see(latent, static_cast<unsigned>(index), view, phase_);
  }

  INLINE Half& cellAt(int level, int x, int y, int feature) const {
    return memory_.sums.cells[feature / 8][cellIndex(level, x, y)].at[feature % 8];
  }

  INLINE void show(int level, int x, int y, int feature, bool isBlended, float value) const {
    if (isBlended) cellAt(level, x, y, feature) = toHalf(value);
    if (level < 2 && feature < kTapFeatures)
      memory_.sums.taps[tapIndex(level, x, y)].at[feature] = toHalf(value * memory_.tapScales[level][feature]);
  }

  INLINE float gradientOf(int level, int x, int y, int feature, bool isBlended) const {
    float gradient = isBlended ? toFloat(cellAt(level, x, y, feature)) *
                                     (gradientUnit(level) * memory_.settings.gains[level][feature])
                               : 0;
    if (level < 2 && feature < kTapFeatures)
      gradient += memory_.sums.tapGradients[feature][tapIndex(level, x, y)] *
                  (memory_.tapScales[level][feature] / kTapSumScale);
    return gradient;
  }

  /// Calls visit(level, x, y, feature, view, latent, its index) for those features of this thread's cell that have
  /// bits.
  template <typename Visit>
  INLINE void forEachOfRing(Visit visit) const {
    // The coarse rings have whole warps, as they have more features.
    constexpr int kFirstFine = divideUp(kCoarseRing, kWarpSize) * kWarpSize;
    int along = threadIdx.x;
    const int level = along >= kFirstFine                   ? 0
                      : along < ringCells(1)                ? 1
                      : along < ringCells(1) + ringCells(2) ? 2
                                                            : kBase;
    along -= level == 0 ? kFirstFine : level == 1 ? 0 : ringCells(1) + (level == 2 ? 0 : ringCells(2));
    const int width = windowWidth(level);
    const int side = along - 2 * width;
    const int x = side >= 0 ? side % 2 * (width - 1) : along < width ? along : along - width;
    const int y = side >= 0 ? 1 + side / 2 : along < width ? 0 : windowHeight(level) - 1;
    const Bounds inside = memory_.inside[level];
    if (along >= ringCells(level) || inside.clampX(x) != x || inside.clampY(y) != y) return;

    const Layout& layout = arguments_.layout;
    const bool isShrunk = comesAfter(block_, x == 0 || x == width - 1, y == 0 || y == windowHeight(level) - 1);
    const int shift = groupShift(level);
    const int column = block_.x * (width - 2) + x - 1;
    const int row = block_.y * (windowHeight(level) - 2) + y - 1;
    const Grid& grid = layout.mip[block_.mip].places(level);
    const unsigned place = grid.first + (row >> shift) * grid.across + (column >> shift);
    const int mask = (1 << shift) - 1;
    const float2* groups = reinterpret_cast<const float2*>(arguments_.groups + layout.groupAt(level, place));
    const Index latent = layout.latentAt(level, place) + ((row & mask) << shift) + (column & mask);
    const int features = min(layout.features[level], level == 0 ? kNeighbourFeatures : kPlanes);

    constexpr int kAtOnce = kNeighbourFeatures;
    for (int first = 0; first < features; first += kAtOnce) {
      float2 own[kAtOnce];
      Latent latents[kAtOnce];
      UNROLL for (int i = 0; i < kAtOnce; ++i) {
        own[i] = first + i < features ? groups[first + i] : float2{};
        latents[i] = first + i < features ? arguments_.latents[latent + (first + i << 2 * shift)] : 0;
      }
      UNROLL for (int i = 0; i < kAtOnce; ++i) {
        if (own[i].x == 0) continue;
        GroupView view = viewIn({own[i].x, own[i].y}, level);
        if (isShrunk) view.growth = 1 / memory_.settings.shrinks[level][first + i];
        visit(level, x, y, first + i, view, latents[i], latent + (first + i << 2 * shift));
      }
    }
  }

  /// Calls visit(column) with whole warps, each of which takes the next groups of the list when it is free.
  template <int kLevel, typename Visit>
  INLINE void forEachColumn(bool moves, Visit visit) const {
    constexpr int kSide = Column<kLevel>::kSide;
    auto& counts = memory_.counts[kLevel];
    const int withBits = counts.withBits;
    const int count = withBits + (kRelaxed && moves ? counts.without : 0);
    const Layout& layout = arguments_.layout;
    while (true) {
      const int taken =
          __shfl_sync(kAllLanes, laneIndex() == 0 ? atomicAdd(&counts.taken[moves], kWarpSize / kSide) : 0, 0);
      if (taken >= count) return;
      Column<kLevel> column;
      column.exists = taken + laneIndex() / kSide < count;
      const int listed = column.exists ? taken + laneIndex() / kSide : taken;
      const unsigned entry = memory_.groups[kLevel][listed < withBits ? listed : kMostGroups - 1 + withBits - listed];
      const int own = entry / kPlanes;
      column.feature = entry % kPlanes;
      const unsigned index = memory_.firstGroups[kLevel][own] + column.feature;
      column.x = 1 + own % 4 * kSide + laneIndex() % kSide;
      column.top = 1 + own / 4 * kSide;
      column.stored = arguments_.groups + layout.firstGroup[kLevel] + index;
      const float2 group = *reinterpret_cast<const float2*>(column.stored);
      column.group = {group.x, group.y};
      column.first = layout.firstLatent[kLevel] + Index{index} * (kSide * kSide) + laneIndex() % kSide;
      const Latent* const latents = arguments_.latents + column.first;
      UNROLL for (int row = 0; row < kSide; ++row) column.latents[row] = latents[row * kSide];
      visit(column);
    }
  }

  template <int kLevel>
  INLINE void readOwn() const {
    constexpr int kSide = Column<kLevel>::kSide;
    forEachColumn<kLevel>(false, [&](const Column<kLevel>& column) {
      if (!column.exists) return;
      const GroupView view = viewIn(column.group, kLevel);
      UNROLL for (int row = 0; row < kSide; ++row) {
        show(kLevel, column.x, column.top + row, column.feature, true,
             seenOf(column.latents[row], column.first + row * kSide, view).value);
      }
    });
  }

  /// Returns this lane's share of the bits.
  template <int kLevel>
  INLINE int moveOwn() const {
    constexpr int kSide = Column<kLevel>::kSide;
    int bits = 0;
    forEachColumn<kLevel>(true, [&](const Column<kLevel>& column) {
      const GroupView view = viewIn(column.group, kLevel);
      const float shrink = memory_.settings.shrinks[kLevel][column.feature];
      float gradients[kSide];
      UNROLL for (int row = 0; row < kSide; ++row) gradients[row] =
          gradientOf(kLevel, column.x, column.top + row, column.feature, true);
      Latent* const latents = arguments_.latents + column.first;
      float square = 0;
      float pressure = 0;
      float gain = 0;
      UNROLL for (int row = 0; row < kSide; ++row) {
        const Latent latent = column.latents[row];
        const Index index = column.first + row * kSide;
        const Seen seen = seenOf(latent, index, view);
        const float push = pushOf(gradients[row], view);
        const Latent moved = tiled::move(latent, static_cast<unsigned>(index), push * seen.slope, shrink, view, phase_);
        if (column.exists) latents[row * kSide] = moved;
        const Leverage leverage = leverageOf(latent, seen.value, view);
        square += push * push;
        if (kRelaxed) pressure -= push * leverage.byReach;
        gain += gradients[row] * leverage.byStep;
      }
      UNROLL for (int distance = 1; distance < kSide; distance *= 2) {
        square += __shfl_xor_sync(kAllLanes, square, distance);
        if (kRelaxed) pressure += __shfl_xor_sync(kAllLanes, pressure, distance);
        gain += __shfl_xor_sync(kAllLanes, gain, distance);
      }
      if (!column.exists || laneIndex() % kSide != 0) return;
      constexpr float kCount = kSide * kSide;
      const Group adapted = adapt(column.group, kLevel, square / kCount, pressure / kCount, phase_);
      *reinterpret_cast<float2*>(column.stored) = {adapted.width, adapted.meanSquare};
      bits += __float2int_rn(adapted.width * (kCount * kBitSumScale));
      atomicAdd(&memory_.sums.gainSums[kLevel][column.feature],
                __float2int_rn(within(gain, 500 * kCount) * kGainSumScale));
    });
    return bits;
  }

  const TiledArguments& arguments_;
  BlockMemory& memory_;
  Block block_;
  Phase phase_;
};

}  // namespace minidxnn::cuda
