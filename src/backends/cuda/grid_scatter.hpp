#pragma once

#include "backends/cuda/gpu.hpp"

namespace minidxnn::cuda {

/// The launches that add up the gradients of a model's only grid, level by level, from the planes that a pass has left.
/// kernels/level_scatter.cuh and kernels/large_scatter.cuh explain them.
class GridScatter {
 public:
  /// `source` is that of the pass, whose plan must scatter by level.
  GridScatter(Gpu& gpu, const KernelSource& source, const GridComponent& grid, const KernelPlan& plan);

  void run(const PassArguments& arguments, Stream stream) const;

 private:
  /// How many of the first levels of a large grid are summed in shared memory.
  std::size_t coarseLevels(std::size_t batch) const;
  /// A block for each column of so many levels, and as many of those as make one wave.
  void runInShared(std::size_t levels, const PassArguments& arguments, Stream stream) const;

  const Gpu& gpu_;
  const GridComponent& grid_;
  bool large_;
  Kernel inShared_;
  Kernel inGlobal_;
};

}  // namespace minidxnn::cuda
