#pragma once

#include <functional>

#include "minidxnn/trainer.hpp"
#include "texture/recipe.hpp"

namespace minidxnn {

/// Takes the share of the steps that is done, and the latest loss.
using TrainingProgress = std::function<void(double fraction, double loss)>;

/// Trains `start` on `image`, until its latents have settled. Without `progress` it never waits for the device.
Trainer train(const Device& device, const TrainingImage& image, const Model& start, const Regimen& regimen,
              const std::vector<float>& lossWeights, std::uint64_t seed, const TrainingProgress& progress = {});

}  // namespace minidxnn
