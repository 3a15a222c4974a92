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

}  // namespace

Regimen regimenFor(const ModelConfig& model, Preset preset) {
  const auto& shape = std::get<QuantizedGridEncoding>(model.encoding);
  const auto texels = static_cast<double>(texelCount(shape.width, shape.height, shape.mips));
  Regimen regimen;
  if (preset == Preset::Fast) {
    regimen.steps = 2500;
    regimen.batch = static_cast<int>(std::min(texels, std::max(std::sqrt(texels) * 24, texels / 200)));
    regimen.layerRate = 0.01F;
    regimen.latentRate = 0.06F;
  } else {
    regimen.steps = preset == Preset::Best ? 128000 : 16000;
    regimen.batch = static_cast<int>(std::min(texels, std::max(65536.0, texels / 100)));
  }
  return regimen;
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
