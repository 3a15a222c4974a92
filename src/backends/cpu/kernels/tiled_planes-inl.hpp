// From a block's windows to its planes, and from the planes' gradients back. Included by tiled_block.cpp.
//
// Each row of a window is blended across, and then the rows are blended down.

/// Where a level's rows start among those that are blended across.
constexpr int firstBlended(int level) { return level == 1 ? 0 : windowHeight(1) + firstCoarseRow(level); }

/// The bilinear weights.
struct alignas(64) Blends {
  float across[kCoarseColumns][kBlockWidth]{};            ///< Of level 2 and the base: [column][x].
  float acrossTransposed[kBlockWidth][kCoarseColumns]{};  ///< [x][column]
  float alternating[kFineStride]{};                       ///< Level 1's, of the cell before each x.
  float down[kLevels][kBlockHeight]{};                    ///< Of the row after each y.

  constexpr Blends() {
    for (int level = 1; level < kLevels; ++level) {
      for (int x = 0; x < kFineStride; ++x) {
        const auto cell = static_cast<int>(windowPosition(level, x));
        const float next = windowPosition(level, x) - static_cast<float>(cell);
        if (level == 1) alternating[x] = 1 - next;
        if (x < kBlockHeight) down[level][x] = next;
        for (int i = 0; i < 2 && level > 1 && x < kBlockWidth; ++i) {
          const int column = firstCoarseColumn(level) + cell + i;
          across[column][x] = acrossTransposed[x][column] = i == 0 ? 1 - next : next;
        }
      }
    }
  }
};
inline constexpr Blends kBlends;

constexpr int rowBefore(int level, int y) { return (y + (1 << cellShift(level) >> 1)) >> cellShift(level); }

inline void multiply(const BlockJob& job, const Product& product) {
  Lookahead none;
  job.kernels->multiply(product, none);
}

class BlockPlanes {
 public:
  BlockPlanes(const BlockJob& job, Block block, BlockScratch& scratch)
      : job_(job),
        features_(job.layout->features),
        planes_(*std::max_element(features_, features_ + kLevels)),
        scratch_(scratch),
        gains_(job.step->mips[block.mip].gains) {}

  void clear() const {
    for (int feature = 0; feature < planes_; ++feature) {
      const int first = feature < features_[0] ? 0 : kMiddleAt;
      std::fill_n(scratch_.seen + feature * kWindowFloats + first, kWindowFloats - first, 0.0F);
    }
    for (int feature = 0; feature < std::min(features_[0], kTapFeatures); ++feature)
      std::fill_n(scratch_.gradients + feature * kWindowFloats, kMiddleAt, 0.0F);
    std::memset(scratch_.doubledGradients, 0, sizeof scratch_.doubledGradients);
  }

  void blend() const {
    for (int feature = 0; feature < planes_; ++feature) blend(feature);
  }

  /// Completes the windows' gradients. Level 0's hold those of its taps already.
  void unblend() const {
    for (int feature = 0; feature < planes_; ++feature) unblend(feature);
  }

 private:
  using Tag = hn::ScalableTag<float>;

  HWY_NOINLINE void blend(int feature) const {
    const Tag tag;
    const Rows blended{scratch_.blended[0] + kLine, kFineStride};
    auto& doubled = scratch_.doubled[std::min(feature, kTapFeatures)];
    for (int y = 0; y < windowHeight(1); ++y) {
      const float* HWY_RESTRICT from = scratch_.seen + cellAt(1, feature, 0, y);
      float* HWY_RESTRICT to = doubled[y];
      for (int x = 0; x < kFineStride / 2; ++x) to[2 * x] = to[2 * x + 1] = from[x];
    }
    multiply(job_, {.rows = firstCoarseRow(kLevels),
                    .columns = kBlockWidth,
                    .depth = firstCoarseColumn(kLevels),
                    .left = {scratch_.seen + cellAt(2, feature, 0, 0), kCoarseColumns},
                    .right = {kBlends.across[0], kBlockWidth},
                    .result = blended.from(firstBlended(2), 0)});
    for (std::size_t x = 0; x < kBlockWidth; x += hn::Lanes(tag)) {
      const auto weight = hn::Load(tag, kBlends.alternating + x);
      const auto rowOf = [&](int level, int y) HWY_ATTR {
        const auto gain = hn::Set(tag, gains_[level][feature]);
        if (level > 1) return hn::Mul(gain, hn::Load(tag, blended[firstBlended(level) + y] + x));
        const auto next = hn::LoadU(tag, doubled[y] + x + 3);
        return hn::Mul(gain, hn::MulAdd(weight, hn::Sub(hn::LoadU(tag, doubled[y] + x + 1), next), next));
      };
      hn::Vec<Tag> above[kLevels];
      hn::Vec<Tag> below[kLevels];
      for (int level = 1; level < kLevels; ++level) above[level] = rowOf(level, 0), below[level] = rowOf(level, 1);
      const auto fineGain = hn::Set(tag, feature < features_[0] ? gains_[0][feature] : 0);
      HWY_UNROLL(16)
      for (int y = 0; y < kBlockHeight; ++y) {
        auto sum = hn::Mul(fineGain, hn::Load(tag, scratch_.seen + cellAt(0, feature, 1, y + 1) + x));
        HWY_UNROLL(3)
        for (int level = 1; level < kLevels; ++level) {
          if (y > 0 && rowBefore(level, y) > rowBefore(level, y - 1)) {
            above[level] = below[level];
            below[level] = rowOf(level, rowBefore(level, y) + 1);
          }
          sum = hn::MulAdd(hn::Set(tag, 1 - kBlends.down[level][y]), above[level], sum);
          sum = hn::MulAdd(hn::Set(tag, kBlends.down[level][y]), below[level], sum);
        }
        hn::Store(sum, tag, scratch_.planes[feature][y] + x);
      }
    }
  }

  HWY_NOINLINE void unblend(int feature) const {
    const Tag tag;
    const Rows blended{scratch_.blended[0] + kLine, kFineStride};
    for (std::size_t x = 0; x < kBlockWidth; x += hn::Lanes(tag)) {
      const auto store = [&](int level, int y, hn::Vec<Tag> row) HWY_ATTR {
        hn::Store(hn::Mul(row, hn::Set(tag, gains_[level][feature])), tag, blended[firstBlended(level) + y] + x);
      };
      hn::Vec<Tag> above[kLevels];
      hn::Vec<Tag> below[kLevels];
      for (int level = 1; level < kLevels; ++level) above[level] = below[level] = hn::Zero(tag);
      HWY_UNROLL(16)
      for (int y = 0; y < kBlockHeight; ++y) {
        const auto gradient = hn::Load(tag, scratch_.planes[feature][y] + x);
        HWY_UNROLL(3)
        for (int level = 1; level < kLevels; ++level) {
          if (y > 0 && rowBefore(level, y) > rowBefore(level, y - 1)) {
            store(level, rowBefore(level, y) - 1, above[level]);
            above[level] = below[level];
            below[level] = hn::Zero(tag);
          }
          above[level] = hn::MulAdd(hn::Set(tag, 1 - kBlends.down[level][y]), gradient, above[level]);
          below[level] = hn::MulAdd(hn::Set(tag, kBlends.down[level][y]), gradient, below[level]);
        }
        if (feature >= features_[0]) continue;
        float* const fine = scratch_.gradients + cellAt(0, feature, 1, y + 1) + x;
        const auto taps = feature < kTapFeatures ? hn::Load(tag, fine) : hn::Zero(tag);
        hn::Store(hn::MulAdd(hn::Set(tag, gains_[0][feature]), gradient, taps), tag, fine);
      }
      for (int level = 1; level < kLevels; ++level) {
        store(level, windowHeight(level) - 2, above[level]);
        store(level, windowHeight(level) - 1, below[level]);
      }
    }
    multiply(job_, {.rows = firstCoarseRow(kLevels),
                    .columns = kCoarseColumns,
                    .depth = kBlockWidth,
                    .left = blended.from(firstBlended(2), 0),
                    .right = {kBlends.acrossTransposed[0], kCoarseColumns},
                    .result = {scratch_.gradients + cellAt(2, feature, 0, 0), kCoarseColumns}});
    for (int y = 0; y < windowHeight(1) && feature < features_[1]; ++y) {
      // Zeros lie on both sides of a row.
      const float* HWY_RESTRICT row = blended[y];
      const float* HWY_RESTRICT taps = scratch_.doubledGradients[std::min(feature, kTapFeatures)][y];
      float doubled[kFineStride];
      for (int x = 0; x < kFineStride; ++x)
        doubled[x] = taps[x] + row[x - 1] + kBlends.alternating[x] * (row[x - 3] - row[x - 1]);
      float* HWY_RESTRICT to = scratch_.gradients + cellAt(1, feature, 0, y);
      for (int x = 0; x < kFineStride / 2; ++x) to[x] = doubled[2 * x] + doubled[2 * x + 1];
    }
  }

  const BlockJob& job_;
  const int* features_;
  int planes_;
  BlockScratch& scratch_;
  const float (&gains_)[kLevels][kPlanes];
};
