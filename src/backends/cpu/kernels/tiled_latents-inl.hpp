// From a block's latents to its planes, and from the planes' gradients back. Included by tiled_block.cpp.

inline constexpr int kCoarseRows = BlockScratch::kCoarseRows;

/// Where a level's window starts in its matrix.
constexpr int firstRow(int level) { return level <= 1 ? 0 : firstRow(level - 1) + windowHeight(level - 1); }
constexpr int firstColumn(int level) { return level <= 1 ? 0 : firstColumn(level - 1) + windowWidth(level - 1); }

/// The bilinear weights of the coarse windows' columns and rows.
struct alignas(64) Blends {
  float across[kBlockWidth][kBlockWidth]{};            ///< [column][x]
  float acrossTransposed[kBlockWidth][kBlockWidth]{};  ///< [x][column]
  float down[kBlockHeight][kCoarseRows]{};             ///< [y][row]

  constexpr Blends() {
    for (int level = 1; level < kLevels; ++level) {
      for (int x = 0; x < kBlockWidth; ++x) {
        const auto cell = static_cast<int>(windowPosition(level, x));
        const float next = windowPosition(level, x) - static_cast<float>(cell);
        for (int i = 0; i < 2; ++i) {
          const int column = firstColumn(level) + cell + i;
          across[column][x] = acrossTransposed[x][column] = i == 0 ? 1 - next : next;
          if (x < kBlockHeight) down[x][firstRow(level) + cell + i] = i == 0 ? 1 - next : next;
        }
      }
    }
  }
};
inline constexpr Blends kBlends;

template <int kCount>
HWY_INLINE float sumOf(const float (&values)[kCount]) {
  const hn::CappedTag<float, std::min(kCount, 16)> tag;
  auto sum = hn::Zero(tag);
  for (int i = 0; i < kCount; i += static_cast<int>(hn::Lanes(tag))) sum = hn::Add(sum, hn::LoadU(tag, values + i));
  return hn::GetLane(hn::SumOfLanes(tag, sum));
}

inline void multiply(const BlockJob& job, const Product& product) {
  Lookahead none;
  job.kernels->multiply(product, none);
}

class BlockLatents {
 public:
  BlockLatents(const BlockJob& job, Block block, BlockScratch& scratch)
      : job_(job), layout_(*job.layout), block_(block), scratch_(scratch), gains_(job.step->mips[block.mip].gains) {
    planes_ = *std::max_element(layout_.features, layout_.features + kLevels);
  }

  void read() const {
    for (int feature = 0; feature < planes_; ++feature) {
      std::memset(scratch_.seen.coarse[feature], 0, sizeof(BlockScratch::Coarse));
      readLevel<0>(feature);
      readLevel<1>(feature);
      readLevel<2>(feature);
      readLevel<kBase>(feature);
      blend(feature);
    }
    for (int feature = 0; feature < std::min(layout_.features[1], kTapFeatures); ++feature) {
      for (int y = 0; y < windowHeight(1); ++y) {
        for (int x = 0; x < 2 * windowWidth(1); ++x)
          scratch_.doubled[feature][y][x] = scratch_.seen.coarse[feature][y][x / 2];
      }
    }
    std::memset(scratch_.tapGradients, 0, sizeof scratch_.tapGradients);
  }

  void update(MipSums& sums) const {
    for (int feature = 0; feature < planes_; ++feature) {
      unblend(feature);
      updateLevel<0>(feature, sums);
      updateLevel<1>(feature, sums);
      updateLevel<2>(feature, sums);
      updateLevel<kBase>(feature, sums);
    }
  }

 private:
  /// The cells of a window that lie in the mip. The others stand for the nearest of these.
  struct Extent {
    int left, top, right, bottom;
  };

  Extent extentOf(int level) const {
    const Grid& grid = layout_.mip[block_.mip].places(level);
    const int x = block_.x * (windowWidth(level) - 2) - 1;
    const int y = block_.y * (windowHeight(level) - 2) - 1;
    return {x < 0 ? 1 : 0, y < 0 ? 1 : 0, std::min(windowWidth(level), (grid.across << groupShift(level)) - x),
            std::min(windowHeight(level), (grid.down << groupShift(level)) - y)};
  }

  static Rows windowOf(BlockScratch::Windows& windows, int level, int feature) {
    if (level == 0) return {windows.fine[feature][0], BlockScratch::kFineStride};
    return {&windows.coarse[feature][firstRow(level)][firstColumn(level)], kBlockWidth};
  }

  /// Calls visit(outside, inside) for each cell beyond the mip, and the cell that it stands for.
  template <typename Visit>
  HWY_INLINE void forEachOutside(int level, Rows window, const Visit& visit) const {
    const Extent in = extentOf(level);
    if (in.right - in.left == windowWidth(level) && in.bottom - in.top == windowHeight(level)) return;
    for (int y = 0; y < windowHeight(level); ++y) {
      float* const inside = window[std::clamp(y, in.top, in.bottom - 1)];
      for (int x = 0; x < windowWidth(level); ++x) {
        float& nearest = inside[std::clamp(x, in.left, in.right - 1)];
        if (&nearest != &window[y][x]) visit(window[y][x], nearest);
      }
    }
  }

  /// Calls own(group, first latent, x, y) for each of the block's groups, whose first cell is at (x, y) in the window,
  /// and other(view, latent, x, y) for each cell of the ring that has any bits.
  template <int kLevel, typename Own, typename Other>
  HWY_INLINE void forEachGroup(int feature, const Own& own, const Other& other) const {
    constexpr int kGroupSide = 1 << groupShift(kLevel);
    constexpr int kAcross = (windowWidth(kLevel) - 2) / kGroupSide;
    constexpr int kDown = (windowHeight(kLevel) - 2) / kGroupSide;
    const Grid& grid = layout_.mip[block_.mip].places(kLevel);
    for (int row = block_.y > 0 ? -1 : 0; row <= kDown && block_.y * kDown + row < grid.down; ++row) {
      for (int column = block_.x > 0 ? -1 : 0; column <= kAcross && block_.x * kAcross + column < grid.across;
           ++column) {
        const unsigned place = grid.first + (block_.y * kDown + row) * grid.across + block_.x * kAcross + column;
        const std::size_t group = layout_.groupAt(kLevel, place) + feature;
        const std::size_t first = layout_.latentAt(kLevel, place) + feature * groupCells(kLevel);
        const int left = column * kGroupSide + 1;
        const int top = row * kGroupSide + 1;
        if (row >= 0 && row < kDown && column >= 0 && column < kAcross) {
          own(group, first, left, top);
        } else if (job_.groups[group].width > 0) {
          GroupView view = viewOf(job_.groups[group], kLevel, job_.step->phase);
          if (comesAfter(block_, column < 0 || column == kAcross, row < 0 || row == kDown))
            view.growth = 1 / job_.step->mips[block_.mip].shrinks[kLevel][feature];
          for (int y = std::max(top, 0); y < std::min(top + kGroupSide, windowHeight(kLevel)); ++y) {
            for (int x = std::max(left, 0); x < std::min(left + kGroupSide, windowWidth(kLevel)); ++x)
              other(view, first + (y - top) * kGroupSide + x - left, x, y);
          }
        }
      }
    }
  }

  template <int kLevel>
  HWY_NOINLINE void readLevel(int feature) const {
    constexpr int kGroupSide = 1 << groupShift(kLevel);
    constexpr int kCells = groupCells(kLevel);
    if (feature >= layout_.features[kLevel]) return;
    if (kLevel == 0) std::memset(scratch_.seen.fine[feature], 0, sizeof(BlockScratch::Fine));
    const Phase phase = job_.step->phase;
    const Rows values = windowOf(scratch_.seen, kLevel, feature);
    const Rows slopes = windowOf(scratch_.slopes, kLevel, feature);
    const auto own = [&](std::size_t group, std::size_t first, int left, int top) HWY_ATTR {
      float value[kCells];
      float slope[kCells];
      if (job_.groups[group].width > 0) {
        const GroupView view = viewOf(job_.groups[group], kLevel, phase);
        const Latent* latents = job_.latents + first;
        for (unsigned i = 0; i < kCells; ++i) {
          const Seen seen = see(latents[i], static_cast<unsigned>(first) + i, view, phase);
          value[i] = seen.value;
          slope[i] = seen.slope;
        }
      } else {
        std::fill_n(value, kCells, 0.0F);
        std::fill_n(slope, kCells, 1.0F);
      }
      for (int y = 0; y < kGroupSide; ++y) {
        std::memcpy(values[top + y] + left, value + y * kGroupSide, kGroupSide * sizeof(float));
        std::memcpy(slopes[top + y] + left, slope + y * kGroupSide, kGroupSide * sizeof(float));
      }
    };
    forEachGroup<kLevel>(feature, own, [&](const GroupView& view, std::size_t index, int x, int y) HWY_ATTR {
      const Latent latent = std::atomic_ref(job_.latents[index]).load(std::memory_order_relaxed);
      const Seen seen = see(latent, static_cast<unsigned>(index), view, phase);
      values[y][x] = seen.value;
      slopes[y][x] = seen.slope;
    });
    forEachOutside(kLevel, values, [](float& outside, float& inside) HWY_ATTR { outside = inside; });
  }

  void blend(int feature) const {
    float down[kBlockHeight][kCoarseRows] = {};
    for (int level = 1; level < kLevels; ++level) {
      for (int y = 0; y < kBlockHeight; ++y) {
        const int row = firstRow(level) + static_cast<int>(windowPosition(level, y));
        for (int i = row; i < row + 2; ++i) down[y][i] = kBlends.down[y][i] * gains_[level][feature];
      }
    }
    BlockScratch::Plane& plane = scratch_.planes[feature];
    multiply(job_, {.rows = kCoarseRows,
                    .columns = kBlockWidth,
                    .depth = kBlockWidth,
                    .left = {scratch_.seen.coarse[feature][0], kBlockWidth},
                    .right = {kBlends.across[0], kBlockWidth},
                    .result = {scratch_.blended[0], kBlockWidth}});
    multiply(job_, {.rows = kBlockHeight,
                    .columns = kBlockWidth,
                    .depth = kCoarseRows,
                    .left = {down[0], kCoarseRows},
                    .right = {scratch_.blended[0], kBlockWidth},
                    .result = {plane[0], kBlockWidth}});
    if (feature >= layout_.features[0]) return;
    const float gain = gains_[0][feature];
    for (int y = 0; y < kBlockHeight; ++y) {
      for (int x = 0; x < kBlockWidth; ++x) plane[y][x] += gain * scratch_.seen.fine[feature][y + 1][x + 1];
    }
  }

  /// Each window's gradient, as if its gain were 1.
  void unblend(int feature) const {
    const BlockScratch::Plane& plane = scratch_.planes[feature];
    multiply(job_, {.rows = kCoarseRows,
                    .columns = kBlockWidth,
                    .depth = kBlockHeight,
                    .left = {kBlends.down[0], 1},
                    .leftStep = kCoarseRows,
                    .right = {plane[0], kBlockWidth},
                    .result = {scratch_.blended[0], kBlockWidth}});
    multiply(job_, {.rows = kCoarseRows,
                    .columns = kBlockWidth,
                    .depth = kBlockWidth,
                    .left = {scratch_.blended[0], kBlockWidth},
                    .right = {kBlends.acrossTransposed[0], kBlockWidth},
                    .result = {scratch_.gradients.coarse[feature][0], kBlockWidth}});
    if (feature >= layout_.features[0]) return;
    std::memset(scratch_.gradients.fine[feature], 0, sizeof(BlockScratch::Fine));
    for (int y = 0; y < kBlockHeight; ++y)
      std::memcpy(&scratch_.gradients.fine[feature][y + 1][1], plane[y], sizeof plane[y]);
  }

  /// Turns a window's gradient into that of its latents.
  template <int kLevel>
  HWY_INLINE void chain(int feature) const {
    const Rows gradients = windowOf(scratch_.gradients, kLevel, feature);
    const float gain = gains_[kLevel][feature];
    for (int y = 0; y < windowHeight(kLevel); ++y) {
      float* HWY_RESTRICT gradient = gradients[y];
      for (int x = 0; x < windowWidth(kLevel); ++x) gradient[x] *= gain;
      if constexpr (kLevel < 2) {
        if (feature >= kTapFeatures) continue;
        const float* HWY_RESTRICT taps = scratch_.tapGradients[kLevel][feature][y];
        for (int x = 0; x < windowWidth(kLevel); ++x)
          gradient[x] += kLevel == 0 ? taps[x] : taps[2 * x] + taps[2 * x + 1];
      }
    }
    forEachOutside(kLevel, gradients, [](float& outside, float& inside) HWY_ATTR { inside += outside; });
  }

  template <int kLevel>
  HWY_NOINLINE void updateLevel(int feature, MipSums& sums) const {
    constexpr int kGroupSide = 1 << groupShift(kLevel);
    constexpr int kCells = groupCells(kLevel);
    if (feature >= layout_.features[kLevel]) return;
    chain<kLevel>(feature);
    const float shrink = job_.step->mips[block_.mip].shrinks[kLevel][feature];
    const Rows values = windowOf(scratch_.seen, kLevel, feature);
    const Phase phase = job_.step->phase;
    const Rows gradients = windowOf(scratch_.gradients, kLevel, feature);
    const Rows slopes = windowOf(scratch_.slopes, kLevel, feature);
    const auto own = [&](std::size_t index, std::size_t first, int left, int top) HWY_ATTR {
      Group& group = job_.groups[index];
      if (group.width == 0 && phase.relaxed == 0) return;
      float value[kCells];
      float gradient[kCells];
      float slope[kCells];
      for (int y = 0; y < kGroupSide; ++y) {
        std::memcpy(value + y * kGroupSide, values[top + y] + left, kGroupSide * sizeof(float));
        std::memcpy(gradient + y * kGroupSide, gradients[top + y] + left, kGroupSide * sizeof(float));
        std::memcpy(slope + y * kGroupSide, slopes[top + y] + left, kGroupSide * sizeof(float));
      }
      const GroupView view = viewOf(group, kLevel, phase);
      Latent* latents = job_.latents + first;
      float squares[kCells];
      float pressures[kCells];
      for (unsigned i = 0; i < kCells; ++i) {
        const float push = pushOf(gradient[i], view);
        const Leverage leverage = leverageOf(latents[i], value[i], view);
        latents[i] = move(latents[i], static_cast<unsigned>(first) + i, push * slope[i], shrink, view, phase);
        value[i] = gradient[i] * leverage.byStep;
        squares[i] = push * push;
        pressures[i] = -push * leverage.byReach;
      }
      group = adapt(group, kLevel, sumOf(squares) / kCells, sumOf(pressures) / kCells, phase);
      sums.gainGradients[kLevel][feature] += sumOf(value);
      sums.bits += group.width * kCells;
    };
    forEachGroup<kLevel>(feature, own, [&](const GroupView& view, std::size_t index, int x, int y) HWY_ATTR {
      const Latent nudge = nudgeOf(pushOf(gradients[y][x], view) * slopes[y][x], phase);
      // Only a cell of the base is in the rings of two blocks of one colour.
      if constexpr (kLevel == kBase) {
        std::atomic_ref(job_.latents[index]).fetch_add(nudge, std::memory_order_relaxed);
      } else {
        job_.latents[index] += nudge;
      }
    });
  }

  const BlockJob& job_;
  const Layout& layout_;
  Block block_;
  BlockScratch& scratch_;
  const float (&gains_)[kLevels][kPlanes];
  int planes_;
};
