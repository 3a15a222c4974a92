#pragma once

#include "backends/cuda/gpu.hpp"

namespace minidxnn::cuda {

/// The memory that passes work in. It only grows, so that a loop allocates on its first round alone.
struct Workspace {
  DeviceArray<std::byte> scratch;
  DeviceArray<float> partialGradients;
  DeviceArray<WarpReport> reports;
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
  Kernel second_;  ///< scatterLevel or sumWeightGradients, where the plan has one.
  std::size_t residentBlocks_;
};

}  // namespace minidxnn::cuda
