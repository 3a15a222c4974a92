#pragma once

#include <optional>

#include "backends/cuda/slice_scatter.hpp"

namespace minidxnn::cuda {

/// The shared memory of scatterLevel for a model's only grid; or 0 if the pass must scatter that grid by itself.
int levelScatterBytes(const GridComponent& grid, int sharedBytes);

/// The launches that add up the gradients of a model's only grid, from the planes that a pass has left. The coarse
/// levels go to kernels/level_scatter.cuh, and the others to kernels/slice_scatter.cu.
class GridScatter {
 public:
  /// `source` is that of the pass, whose plan must scatter by level.
  GridScatter(Gpu& gpu, const KernelSource& source, const GridComponent& grid, const KernelPlan& plan);

  void run(const PassArguments& arguments, PendingLevels& pending, Stream stream) const;

 private:
  std::size_t coarseLevels(std::size_t batch) const;

  const Gpu& gpu_;
  const GridComponent& grid_;
  Kernel byLevel_;
  std::optional<SliceScatter> bySlice_;
};

}  // namespace minidxnn::cuda
