#pragma once

#include "backends/backend.hpp"
#include "backends/cuda/gpu.hpp"

namespace minidxnn::cuda {

/// Needs a Gpu::Scope.
std::unique_ptr<detail::BackendNetwork> makeNetwork(Gpu& gpu, const ModelLayout& layout);

}  // namespace minidxnn::cuda
