#pragma once

#include "backends/cuda/gpu.hpp"

namespace minidxnn::cuda {

/// A larger batch is sorted in parts, so that the list, which is written at random, stays in the L2 cache.
inline constexpr std::size_t kMostToSort = 1 << 22;

/// Whether sorting so many unordered samples saves the grid's gather far more sectors than it moves itself.
bool repaysSorting(const GridComponent& grid, std::size_t batch);

/// The launches that list a batch's samples in spatial order. kernels/sample_sort.cuh explains them.
class SampleSort {
 public:
  /// `source` is that of the pass, whose plan must sort samples.
  SampleSort(Gpu& gpu, const KernelSource& source, const GridComponent& grid);

  /// Queues the sort, and returns where in `scratch` it leaves the list.
  SortedSamples run(const PassArguments& arguments, DeviceArray<std::byte>& scratch, Stream stream) const;

 private:
  const Gpu& gpu_;
  const GridComponent& grid_;
  Kernel fillBins_;
  Kernel startBins_;
  Kernel listSamples_;
};

}  // namespace minidxnn::cuda
