#pragma once

#include <optional>

#include "backends/cuda/gpu.hpp"
#include "backends/cuda/grid_scatter.hpp"
#include "backends/cuda/sample_sort.hpp"

namespace minidxnn::cuda {

/// The memory that passes work in. It only grows, so that a loop allocates on its first round alone.
struct Workspace {
  DeviceArray<std::byte> scratch;
  DeviceArray<std::byte> records;
  DeviceArray<unsigned short> transposedWeights;
  DeviceArray<float> partialGradients;
  DeviceArray<WarpReport> reports;
  PendingLevels pendingLevels;

  void* reserveScratch(const Gpu& gpu, std::size_t bytes) {
    scratch.reserve(gpu, bytes);
    return scratch.data();
  }

  /// Points `arguments` at room for the reports of so many warps, and for so many partial sums of `slots` gradients.
  GradientArguments reserveResults(const Gpu& gpu, PassArguments& arguments, std::size_t warps, std::size_t partials,
                                   std::size_t slots);
};

/// The kernels that take a batch through one model, for one kind of call.
class Pass {
 public:
  Pass(Gpu& gpu, const ModelLayout& model, const PackedLayout& packed, const PassKind& kind);

  /// Queues the pass, after filling in the arguments that point into the workspace. Returns where it leaves the
  /// gradients, if it computes any.
  GradientArguments run(PassArguments arguments, Workspace& workspace, Stream stream) const;

 private:
  /// How a launch of the main kernel takes a batch.
  struct Launch {
    Kernel kernel;
    std::size_t tile;  ///< The samples that a team of warps takes at once.
    std::size_t blocks;
  };

  Launch launchFor(std::size_t batch) const;
  /// The blocks that share each of `jobs` level-by-level jobs, so that all make one wave.
  std::size_t blocksPerJob(std::size_t jobs) const;
  void runInference(PassArguments arguments, Workspace& workspace, Stream stream) const;
  GradientArguments reserveResults(PassArguments& arguments, const Launch& launch, std::size_t partials,
                                   Workspace& workspace) const;
  /// Queues the main kernel of a training pass, and then those that scatter by level.
  void runThereAndBack(PassArguments arguments, const Launch& launch, Workspace& workspace, Stream stream) const;
  GradientArguments runFusedTraining(PassArguments arguments, Workspace& workspace, Stream stream) const;
  GradientArguments runStreamedTraining(const StreamPlan& plan, PassArguments arguments, Workspace& workspace,
                                        Stream stream) const;

  const Gpu& gpu_;
  const ModelLayout& model_;
  const PackedLayout& packed_;
  PassKind kind_;
  KernelPlan plan_;
  Kernel main_;
  Kernel gather_;  ///< gatherLevel, where the plan has it.
  std::optional<GridScatter> scatter_;
  std::optional<SampleSort> sort_;
  Kernel transpose_;  ///< This and the next are those of streamed training.
  Kernel sumGradients_;
  std::size_t residentBlocks_;
};

}  // namespace minidxnn::cuda
