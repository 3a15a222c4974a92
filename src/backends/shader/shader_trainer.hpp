#pragma once

#include "backends/backend.hpp"
#include "backends/shader/context.hpp"

namespace minidxnn::shader {

std::unique_ptr<detail::BackendTrainer> makeTrainer(Context& context, const ModelLayout& layout,
                                                    const TrainingConfig& config, const TrainerState& state);
std::unique_ptr<detail::BackendImage> makeImage(Context& context, const TexelData& texels);

}  // namespace minidxnn::shader
