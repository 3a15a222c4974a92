#include "texture/training.hpp"

#include <algorithm>
#include <cmath>

#include "model/layout.hpp"
#include "support/rounding.hpp"

namespace minidxnn {
namespace {

constexpr int kProgressReports = 100;

TrainingConfig trainingConfigOf(const Regimen& regimen, const std::vector<float>& lossWeights, std::uint64_t seed) {
  const auto stepAt = [&](float share) { return static_cast<std::int64_t>(share * static_cast<float>(regimen.steps)); };
  return {.loss = {.weights = lossWeights},
          .optimizer = {.learningRate = regimen.layerRate,
                        .beta1 = regimen.beta1,
                        .beta2 = regimen.beta2,
                        .epsilon = 1e-15F,  // One latent's gradient, in a mean over a large batch, is near 1e-9.
                        .encodingRateFactor = regimen.latentRate / regimen.layerRate,
                        .sparseEncoding = regimen.sparse},
          .schedule = {regimen.schedule, stepAt(regimen.warmupShare), regimen.steps, regimen.finalRateFactor},
          .quantization = {regimen.noise, stepAt(regimen.settleStartShare), stepAt(regimen.settleEndShare)},
          .seed = seed};
}

/// In a few thousand steps the layers lag behind the latents, unless they learn this fast.
Regimen shortRegimen(int steps, int batch) {
  return {.steps = steps, .batch = batch, .layerRate = 0.04F, .latentRate = 0.05F, .beta2 = 0.95F};
}

}  // namespace

// Many small steps beat few large ones, but each step updates every latent, so a larger texture gets larger batches.
// Balanced draws the same number of texels for any size from 600 to 2200 square, and beyond that grows with the area.
Regimen regimenFor(const ModelConfig& model, Preset preset) {
  const auto& shape = std::get<QuantizedGridEncoding>(model.encoding);
  const auto texels = static_cast<double>(texelCount(shape.width, shape.height, shape.mips));
  const double side = std::sqrt(texels);
  const auto steps = static_cast<int>(std::clamp(2.4e7 / side, 11000.0, 40000.0));
  const double batch = std::max(32 * side, texels / 64);
  if (preset <= Preset::Fast)
    return shortRegimen(std::min(steps / 4, 4000), static_cast<int>(std::min(batch / 3, texels)));
  if (preset == Preset::Balanced) return {.steps = steps, .batch = static_cast<int>(std::min(batch, texels))};
  return {
      .steps = 8 * steps, .batch = static_cast<int>(std::min(batch, texels)), .layerRate = 0.01F, .latentRate = 0.02F};
}

AuditionPlan auditionPlanFor(Preset preset) {
  if (preset <= Preset::Fast) return {128, shortRegimen(700, 1536), 0.3};
  return {256, shortRegimen(preset == Preset::Best ? 12000 : 2500, 12288)};
}

Trainer train(const Device& device, const TrainingImage& image, const Model& start, const Regimen& regimen,
              const std::vector<float>& lossWeights, std::uint64_t seed, const TrainingProgress& progress) {
  Trainer trainer(device, start, trainingConfigOf(regimen, lossWeights, seed));
  const int stepsPerReport = divideUp(regimen.steps, kProgressReports);
  for (int done = 1; done <= regimen.steps; ++done) {
    trainer.step(image, regimen.batch);
    if (progress && (done % stepsPerReport == 0 || done == regimen.steps)) {
      progress(static_cast<double>(done) / regimen.steps, trainer.status().loss);
    }
  }
  return trainer;
}

}  // namespace minidxnn
