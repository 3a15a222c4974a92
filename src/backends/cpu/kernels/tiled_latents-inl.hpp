// From a block's latents to its windows, and from the windows' gradients back. Included by tiled_block.cpp.
//
// A level's groups and the cells of its ring are listed first, over all features, so that the arithmetic on them runs
// in whole vectors.

template <int kCount>
HWY_INLINE float sumOf(const float (&values)[kCount]) {
  const hn::CappedTag<float, std::min(kCount, 16)> tag;
  auto sum = hn::LoadU(tag, values);
  for (std::size_t i = hn::Lanes(tag); i < kCount; i += hn::Lanes(tag)) sum = hn::Add(sum, hn::LoadU(tag, values + i));
  return hn::GetLane(hn::SumOfLanes(tag, sum));
}

template <int kLevel>
class LevelLatents {
 public:
  LevelLatents(const BlockJob& job, Block block, BlockScratch& scratch)
      : job_(job),
        block_(block),
        scratch_(scratch),
        own_(scratch.own[kLevel]),
        ring_(scratch.rings[kLevel]),
        grid_(job.layout->mip[block.mip].places(kLevel)),
        features_(job.layout->features[kLevel]),
        shrinks_(job.step->mips[block.mip].shrinks[kLevel]) {}

  HWY_NOINLINE void list() const {
    own_.count = ring_.count = 0;
    if (features_ == 0) return;
    for (int row = block_.y > 0 ? -1 : 0; row <= kDown && block_.y * kDown + row < grid_.down; ++row) {
      for (int column = block_.x > 0 ? -1 : 0; column <= kAcross && block_.x * kAcross + column < grid_.across;
           ++column) {
        const bool across = column < 0 || column == kAcross;
        const bool down = row < 0 || row == kDown;
        if (across && down) {  // NOLINT(bugprone-branch-clone): the base's groups are single cells.
          listRing<1, 1>(column, row, comesAfter(block_, across, down));
        } else if (across) {
          listRing<1, kGroupSide>(column, row, comesAfter(block_, across, down));
        } else if (down) {
          listRing<kGroupSide, 1>(column, row, comesAfter(block_, across, down));
        } else {
          listOwn(column, row);
        }
      }
    }
  }

  /// Into windows that are zero.
  void read() const {
    readOwn();
    readRing();
    forEachOutside(scratch_.seen, [](float& outside, float& inside) HWY_ATTR { outside = inside; });
  }

  void update(MipSums& sums) const {
    forEachOutside(scratch_.gradients, [](float& outside, float& inside) HWY_ATTR { inside += outside; });
    updateOwn(sums);
    updateRing();
  }

 private:
  static constexpr int kGroupSide = 1 << groupShift(kLevel);
  static constexpr int kCells = groupCells(kLevel);
  static constexpr int kAcross = (windowWidth(kLevel) - 2) / kGroupSide;
  static constexpr int kDown = (windowHeight(kLevel) - 2) / kGroupSide;
  static constexpr int kStride = windowStride(kLevel);

  unsigned placeOf(int column, int row) const {
    return grid_.first + (block_.y * kDown + row) * grid_.across + block_.x * kAcross + column;
  }

  /// A bit for each of the first groups that has any bits.
  static unsigned withBits(const Group* groups, int count) {
    unsigned mask = 0;
    for (int i = 0; i < count; ++i) mask |= (groups[i].width > 0 ? 1U : 0U) << i;
    return mask;
  }

  HWY_INLINE void listOwn(int column, int row) const {
    const unsigned place = placeOf(column, row);
    Group* const groups = job_.groups + job_.layout->groupAt(kLevel, place);
    const auto index = static_cast<unsigned>(job_.layout->latentAt(kLevel, place));
    int count = own_.count;
    for (unsigned rest = job_.step->phase.relaxed != 0 ? (1U << features_) - 1 : withBits(groups, features_); rest != 0;
         rest &= rest - 1, ++count) {
      const int feature = std::countr_zero(rest);
      Latent* const latents = job_.latents + job_.packing->at(kLevel, place, feature);
      for (int i = 0; i < kCells; i += kLine) hwy::Prefetch(latents + i);
      own_.places[count] = {groups + feature, latents, index + feature * kCells,
                            cellAt(kLevel, feature, column * kGroupSide + 1, row * kGroupSide + 1), feature};
      own_.widths[count] = groups[feature].width;
      own_.meanSquares[count] = groups[feature].meanSquare;
    }
    own_.count = count;
  }

  /// The cells of a neighbour's groups that touch the block.
  template <int kColumns, int kRows>
  HWY_INLINE void listRing(int column, int row, bool hasShrunk) const {
    constexpr int kCount = kColumns * kRows;
    const unsigned place = placeOf(column, row);
    const Group* const groups = job_.groups + job_.layout->groupAt(kLevel, place);
    const int x = column < 0 ? kGroupSide - 1 : 0;
    const int y = row < 0 ? kGroupSide - 1 : 0;
    const auto index = static_cast<unsigned>(job_.layout->latentAt(kLevel, place)) + y * kGroupSide + x;
    int count = ring_.count;
    // In level 0, only the neighbours' taps read beyond a texel's own cell.
    for (unsigned rest = withBits(groups, kLevel == 0 ? std::min(features_, kNeighbourFeatures) : features_); rest != 0;
         rest &= rest - 1, count += kCount) {
      const int feature = std::countr_zero(rest);
      Latent* const first = job_.latents + job_.packing->at(kLevel, place, feature) + y * kGroupSide + x;
      const int cell = cellAt(kLevel, feature, column * kGroupSide + 1 + x, row * kGroupSide + 1 + y);
      const Group group = groups[feature];
      const float shrink = hasShrunk ? shrinks_[feature] : 1;
      constexpr int kStep = kRows > 1 ? kGroupSide : 1;
      for (int i = 0; i < kCount; ++i) {
        ring_.places[count + i] = first + i * kStep;
        ring_.indices[count + i] = index + feature * kCells + i * kStep;
        ring_.cells[count + i] = cell + i * (kRows > 1 ? kStride : 1);
        ring_.widths[count + i] = group.width;
        ring_.meanSquares[count + i] = group.meanSquare;
        ring_.shrinks[count + i] = shrink;
      }
    }
    ring_.count = count;
  }

  GroupView viewAt(int i, const Phase& phase) const {
    return {own_.reaches[i],
            own_.befores[i],
            own_.afters[i],
            own_.noises[i],
            phase.settled[kLevel],
            own_.normalisers[i],
            1};
  }

  HWY_NOINLINE void readOwn() const {
    const Phase phase = job_.step->phase;
    OwnGroups& own = own_;
    const int count = own.count;
    for (int i = 0; i < count; ++i) {
      const GroupView view = viewOf({own.widths[i], own.meanSquares[i]}, kLevel, phase);
      own.reaches[i] = view.reach;
      own.befores[i] = view.before;
      own.afters[i] = view.after;
      own.noises[i] = view.noise;
      own.normalisers[i] = view.normaliser;
    }
    for (int group = 0; group < count; ++group) {
      const GroupView view = viewAt(group, phase);
      const OwnGroups::Place place = own.places[group];
      float* HWY_RESTRICT values = own.values + group * kCells;
      float* HWY_RESTRICT slopes = own.slopes + group * kCells;
      HWY_UNROLL(1)
      for (int i = 0; i < kCells; ++i) {
        const Seen seen = see(place.latents[i], place.index + i, view, phase);
        values[i] = seen.value;
        slopes[i] = seen.slope;
      }
      for (int y = 0; y < kGroupSide; ++y)
        std::memcpy(scratch_.seen + place.cell + y * kStride, values + y * kGroupSide, kGroupSide * sizeof(float));
    }
  }

  HWY_NOINLINE void readRing() const {
    const Phase phase = job_.step->phase;
    Ring& ring = ring_;
    const int count = ring.count;
    for (int i = 0; i < count; ++i) ring.latents[i] = std::atomic_ref(*ring.places[i]).load(std::memory_order_relaxed);
    for (int i = 0; i < count; ++i) {
      GroupView view = viewOf({ring.widths[i], ring.meanSquares[i]}, kLevel, phase);
      view.growth = 1 / ring.shrinks[i];
      const Seen seen = see(ring.latents[i], ring.indices[i], view, phase);
      ring.values[i] = seen.value;
      ring.slopes[i] = seen.slope;
    }
    for (int i = 0; i < count; ++i) scratch_.seen[ring.cells[i]] = ring.values[i];
  }

  HWY_NOINLINE void updateOwn(MipSums& sums) const {
    const Phase phase = job_.step->phase;
    OwnGroups& own = own_;
    const int count = own.count;
    // All of them first: a vector cannot be loaded from several stores that are still under way.
    for (int group = 0; group < count; ++group) {
      const float* const window = scratch_.gradients + own.places[group].cell;
      for (int y = 0; y < kGroupSide; ++y)
        std::memcpy(scratch_.listed + group * kCells + y * kGroupSide, window + y * kStride,
                    kGroupSide * sizeof(float));
    }
    for (int group = 0; group < count; ++group) {
      const GroupView view = viewAt(group, phase);
      const OwnGroups::Place place = own.places[group];
      const float shrink = shrinks_[place.feature];
      Latent* HWY_RESTRICT latents = place.latents;
      const float* HWY_RESTRICT gradients = scratch_.listed + group * kCells;
      const float* HWY_RESTRICT values = own.values + group * kCells;
      const float* HWY_RESTRICT slopes = own.slopes + group * kCells;
      float byGain[kCells];
      float squares[kCells];
      float pressures[kCells];
      HWY_UNROLL(1)
      for (int i = 0; i < kCells; ++i) {
        const float push = pushOf(gradients[i], view);
        const Leverage leverage = leverageOf(latents[i], values[i], view);
        latents[i] = move(latents[i], place.index + i, push * slopes[i], shrink, view, phase);
        byGain[i] = gradients[i] * leverage.byStep;
        squares[i] = push * push;
        pressures[i] = -push * leverage.byReach;
      }
      own.squares[group] = sumOf(squares);
      own.pressures[group] = sumOf(pressures);
      sums.gainGradients[kLevel][place.feature] += sumOf(byGain);
    }
    for (int i = 0; i < count; ++i) {
      const Group adapted =
          adapt({own.widths[i], own.meanSquares[i]}, kLevel, own.squares[i] / kCells, own.pressures[i] / kCells, phase);
      own.widths[i] = adapted.width;
      own.meanSquares[i] = adapted.meanSquare;
    }
    float widths = 0;
    for (int i = 0; i < count; ++i) {
      *own.places[i].group = {own.widths[i], own.meanSquares[i]};
      widths += own.widths[i];
    }
    sums.bits += widths * kCells;
  }

  HWY_NOINLINE void updateRing() const {
    const Phase phase = job_.step->phase;
    Ring& ring = ring_;
    const int count = ring.count;
    for (int i = 0; i < count; ++i) ring.values[i] = scratch_.gradients[ring.cells[i]];
    for (int i = 0; i < count; ++i) {
      const GroupView view = viewOf({ring.widths[i], ring.meanSquares[i]}, kLevel, phase);
      ring.latents[i] = nudgeOf(pushOf(ring.values[i], view) * ring.slopes[i], phase);
    }
    for (int i = 0; i < count; ++i) {
      // Only a cell of the base is in the rings of two blocks of one colour.
      if constexpr (kLevel == kBase) {
        std::atomic_ref(*ring.places[i]).fetch_add(ring.latents[i], std::memory_order_relaxed);
      } else {
        *ring.places[i] += ring.latents[i];
      }
    }
  }

  /// Calls visit(outside, inside) for each cell beyond the mip, and the nearest within it, which it stands for.
  template <typename Visit>
  HWY_INLINE void forEachOutside(float* windows, const Visit& visit) const {
    const int right = std::min(windowWidth(kLevel), (grid_.across - block_.x * kAcross) * kGroupSide + 1);
    const int bottom = std::min(windowHeight(kLevel), (grid_.down - block_.y * kDown) * kGroupSide + 1);
    const int left = block_.x == 0 ? 1 : 0;
    const int top = block_.y == 0 ? 1 : 0;
    if (right - left == windowWidth(kLevel) && bottom - top == windowHeight(kLevel)) return;
    for (int feature = 0; feature < features_; ++feature) {
      const Rows window{windows + cellAt(kLevel, feature, 0, 0), kStride};
      for (int y = 0; y < windowHeight(kLevel); ++y) {
        float* const inside = window[std::clamp(y, top, bottom - 1)];
        if (left > 0) visit(window[y][0], inside[left]);
        for (int x = left; inside != window[y] && x < right; ++x) visit(window[y][x], inside[x]);
        for (int x = right; x < windowWidth(kLevel); ++x) visit(window[y][x], inside[right - 1]);
      }
    }
  }

  const BlockJob& job_;
  Block block_;
  BlockScratch& scratch_;
  OwnGroups& own_;
  Ring& ring_;
  const Grid& grid_;
  int features_;
  const float* shrinks_;
};
