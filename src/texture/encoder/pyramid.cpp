#include "texture/encoder/pyramid.hpp"

#include <algorithm>

namespace minidxnn::encoder {

using namespace tiled;

Pyramid::Pyramid(const Layout& layout, const PartTargets& targets, const Components& components, cpu::ThreadPool& pool)
    : layout_(layout),
      targets_(targets),
      components_(components),
      pool_(pool),
      scratch_(pool.threads(), std::vector<float>(layout.mip[0].blocks.across * kBlockWidth + 4)) {
  for (std::size_t shift = 0; shift < images_.size(); ++shift)
    images_[shift].resize(countOf(layout.mip[0].blocks) * kBlockTexels >> 2 * shift);
}

// The filter is near the least-squares inverse of bilinear blending, whose taps are 2/3, 0, -2/9 and so on.
void Pyramid::halve(int shift) {
  constexpr float kFar = -0.09F;
  constexpr float kNear = 0.5F - kFar;
  const int width = width_ >> shift;
  const int height = height_ >> shift;
  const int rowsPerTask = kBlockHeight >> (shift + 1);
  pool_.forEach(height_ / kBlockHeight, [&](std::size_t task, int thread) {
    float* const sums = scratch_[thread].data() + 2;
    for (int y = static_cast<int>(task) * rowsPerTask, end = y + rowsPerTask; y < end; ++y) {
      const float* const above = row(shift, std::max(2 * y - 2, 0));
      const float* const near = row(shift, 2 * y);
      const float* const below = row(shift, std::min(2 * y + 3, height - 1));
      for (int x = 0; x < width; ++x) sums[x] = kNear * (near[x] + near[x + width]) + kFar * (above[x] + below[x]);
      sums[-2] = sums[0];
      sums[width + 1] = sums[width - 1];
      float* const half = row(shift + 1, y);
      for (int x = 0; x < width / 2; ++x)
        half[x] = kNear * (sums[2 * x] + sums[2 * x + 1]) + kFar * (sums[2 * x - 2] + sums[2 * x + 3]);
    }
  });
}

void Pyramid::subtractCoarser(int mip, int level, int y, std::vector<float>& scratch) {
  float* const values = row(cellShift(level), y);
  const int width = layout_.mip[mip].places(level).across << groupShift(level);
  for (int coarser = level + 1; coarser < kLevels; ++coarser) {
    const int shift = cellShift(coarser) - cellShift(level);
    const Grid& places = layout_.mip[mip].places(coarser);
    const int cells = places.across << groupShift(coarser);
    const int half = 1 << shift >> 1;
    const float perCell = 0.5F / static_cast<float>(half);
    const auto weightAt = [&](int position) {
      return (static_cast<float>((position + half) & (2 * half - 1)) + 0.5F) * perCell;
    };
    const int next = (y + half) >> shift;
    const float* const above = row(cellShift(coarser), std::max(next - 1, 0));
    const float* const below = row(cellShift(coarser), std::min(next, (places.down << groupShift(coarser)) - 1));
    float* const blended = scratch.data();
    const float down = weightAt(y);
    for (int x = 0; x < cells; ++x) blended[x + 1] = above[x] + down * (below[x] - above[x]);
    blended[0] = blended[1];
    blended[cells + 1] = blended[cells];
    for (int phase = 0; phase < 2 * half; ++phase) {
      const float across = weightAt(phase);
      const float* cell = blended + ((phase + half) >> shift);
      for (int x = phase; x < width; x += 2 * half, ++cell) values[x] -= cell[0] + across * (cell[1] - cell[0]);
    }
  }
}

void Pyramid::split(int mip, int plane, int finestLevel, const TakeGroup& take) {
  width_ = layout_.mip[mip].blocks.across * kBlockWidth;
  height_ = layout_.mip[mip].blocks.down * kBlockHeight;
  forEachBlock(layout_, mip, pool_, [&](Block block, int /*thread*/) {
    PartTargets::OfBlock targets;
    targets_.read(block, targets.data());
    components_.project(targets, layout_.outputs, plane, row(0, block.y * kBlockHeight) + block.x * kBlockWidth,
                        width_);
  });
  for (int shift = 0; shift < cellShift(kBase); ++shift) halve(shift);

  for (int level = kBase; level >= finestLevel; --level) {
    const Grid& places = layout_.mip[mip].places(level);
    const int side = 1 << groupShift(level);
    const int stride = width_ >> cellShift(level);
    pool_.forEach(places.down, [&](std::size_t down, int thread) {
      const int top = static_cast<int>(down) * side;
      for (int y = top; y < top + side; ++y) subtractCoarser(mip, level, y, scratch_[thread]);
      std::array<float, kTexels> cells;
      for (int across = 0; across < places.across; ++across) {
        float* const corner = row(cellShift(level), top) + across * side;
        for (int y = 0; y < side; ++y) std::copy_n(corner + y * stride, side, &cells[y * side]);
        take(level, places.first + down * places.across + across, std::span(cells).first(side * side));
        for (int y = 0; level > finestLevel && y < side; ++y) std::copy_n(&cells[y * side], side, corner + y * stride);
      }
    });
  }
}

}  // namespace minidxnn::encoder
