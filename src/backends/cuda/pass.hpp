#pragma once

#include <optional>

#include "backends/cuda/gpu.hpp"
#include "backends/cuda/grid_scatter.hpp"
#include "backends/cuda/sample_sort.hpp"

namespace minidxnn::cuda {

/// The memory that passes work in. It only grows, so that a loop allocates on its first round alone.
struct Workspace {
  DeviceArray<std::byte> scratch;
  DeviceArray<float> partialGradients;
  DeviceArray<WarpReport> reports;

  void* reserveScratch(const Gpu& gpu, std::size_t bytes) {
    scratch.reserve(gpu, bytes);
    return scratch.data();
  }
};

/// The kernels that take a batch through one model, for one kind of call.
class Pass {
 public:
  Pass(Gpu& gpu, const ModelLayout& model, const PackedLayout& packed, const PassKind& kind);

  /// Queues the pass, after filling in the arguments that point into the workspace. Returns where it leaves the
  /// gradients, if it computes any.
  GradientArguments run(PassArguments arguments, Workspace& workspace, Stream stream) const;

 private:
  std::size_t blocksFor(std::size_t batch) const;
  /// The blocks that share each of `jobs` level-by-level jobs, so that all make one wave.
  std::size_t blocksPerJob(std::size_t jobs) const;
  /// The same call on `count` of its samples.
  PassArguments slice(PassArguments arguments, std::size_t first, std::size_t count) const;
  void runInference(PassArguments arguments, Workspace& workspace, Stream stream) const;
  GradientArguments reserveResults(PassArguments& arguments, std::size_t blocks, std::size_t partials,
                                   Workspace& workspace) const;
  GradientArguments runFusedTraining(PassArguments arguments, Workspace& workspace, Stream stream) const;
  GradientArguments runGeneralTraining(PassArguments arguments, Workspace& workspace, Stream stream) const;

  const Gpu& gpu_;
  const ModelLayout& model_;
  const PackedLayout& packed_;
  PassKind kind_;
  KernelPlan plan_;
  Kernel main_;
  Kernel second_;  ///< gatherLevel or sumWeightGradients, where the plan has one.
  std::optional<GridScatter> scatter_;
  std::optional<SampleSort> sort_;
  std::size_t residentBlocks_;
};

}  // namespace minidxnn::cuda
