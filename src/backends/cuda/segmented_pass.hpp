#pragma once

// Training a deep model whose gradients do not fit on a multiprocessor, but those of a few of its layers do.
//
// The model is cut into segments, and the fused kernels take each as if it were a model. All but the last run forward,
// and leave their outputs in global memory. Then each, from the last, runs forward again and back. That moves about
// half the bytes of a streamed pass's records, and those bytes set the pace.

#include <vector>

#include "backends/cuda/pass.hpp"

namespace minidxnn::cuda {

/// For each multiprocessor. A smaller batch is streamed, which takes fewer launches and fewer partial sums.
constexpr std::size_t kFewestSegmentedSamples = 256;

struct Segment {
  PackedLayout packed;
  KernelPlan forward;
  KernelPlan training;
};

/// From the first layers to the last. There are none if one kernel can do it all, or a streamed pass is better.
std::vector<Segment> planSegments(const ModelLayout& model, const PackedLayout& packed, const PassKind& kind,
                                  const GpuLimits& limits);

class SegmentedPass {
 public:
  SegmentedPass(Gpu& gpu, const ModelLayout& model, const PackedLayout& packed, const PassKind& kind,
                const std::vector<Segment>& segments);

  /// As Pass::run.
  GradientArguments run(PassArguments arguments, Workspace& workspace, Stream stream) const;

 private:
  struct Kernels {
    Kernel forward;  ///< The last segment has none.
    std::size_t forwardTile = 0;
    std::size_t forwardBlocks = 0;
    Kernel training;
    SegmentArguments arguments{};
    std::size_t columnsBelow = 0;  ///< Of all the boundaries before its own two.
    std::size_t columnsAbove = 0;  ///< The same with the one below it.
  };

  const Gpu& gpu_;
  const ModelLayout& model_;
  PassKind kind_;
  std::vector<Kernels> segments_;
  std::size_t largestTile_ = 0;
};

}  // namespace minidxnn::cuda
