#pragma once

// Plans the pass of a model that does not fit on a multiprocessor, whose weights then stream through shared memory.

#include "backends/cuda/kernel_plan.hpp"

namespace minidxnn::cuda {

/// There is one for every model. It leaves the level-by-level kernels to the caller.
KernelPlan planStreamedKernel(const ModelLayout& model, const PackedLayout& packed, const PassKind& kind,
                              const GpuLimits& limits);

}  // namespace minidxnn::cuda
