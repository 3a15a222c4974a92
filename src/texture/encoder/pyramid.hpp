#pragma once

// Splitting a plane among the levels, from the base to the finest: each takes what the coarser ones have left.

#include <functional>

#include "texture/encoder/components.hpp"

namespace minidxnn::encoder {

class Pyramid {
 public:
  /// Gets a group's share of the plane, and leaves in its place what the group will hold. It runs on several threads.
  using TakeGroup = std::function<void(int level, unsigned place, std::span<float> cells)>;

  Pyramid(const Layout& layout, const PartTargets& targets, const Components& components, cpu::ThreadPool& pool);

  /// Goes no finer than `finestLevel`.
  void split(int mip, int plane, int finestLevel, const TakeGroup& take);

 private:
  float* row(int shift, int y) { return &images_[shift][static_cast<std::size_t>(y) * (width_ >> shift)]; }
  void halve(int shift);
  void subtractCoarser(int mip, int level, int y, std::vector<float>& scratch);

  const Layout& layout_;
  const PartTargets& targets_;
  const Components& components_;
  cpu::ThreadPool& pool_;
  int width_ = 0;  ///< Of whole blocks, like the height.
  int height_ = 0;
  std::array<std::vector<float>, tiled::cellShift(kBase) + 1> images_;
  std::vector<std::vector<float>> scratch_;
};

}  // namespace minidxnn::encoder
