#pragma once

#include "backends/backend.hpp"
#include "backends/cuda/gpu.hpp"

namespace minidxnn::cuda {

// Both need a Gpu::Scope.
std::unique_ptr<detail::BackendTrainer> makeTrainer(Gpu& gpu, const ModelLayout& layout, const TrainingConfig& config,
                                                    const TrainerState& state);
std::unique_ptr<detail::BackendImage> makeImage(Gpu& gpu, const TexelData& texels);

}  // namespace minidxnn::cuda
