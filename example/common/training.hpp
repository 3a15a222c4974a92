#pragma once

#include <algorithm>
#include <cstdio>
#include <span>
#include <vector>

#include "common/options.hpp"
#include "common/texture.hpp"
#include "minidxnn/trainer.hpp"

namespace ex {

/// Sample after sample, as the library takes a batch.
struct Samples {
  std::size_t outputs = 0;
  std::vector<float> inputs;   ///< u and v.
  std::vector<float> targets;  ///< The grey level or the three colours, then a 0 for the filler.
};

/// Gives the model the starting parameters of MiniDXNN's examples, in place of the library's own, and draws their
/// samples: the two share one sequence of random numbers.
Samples prepare(minidxnn::Model& model, const Texture& texture, const Options& options);

/// Runs the epochs on a minidxnn::Trainer or a ShaderTrainer, and returns the trained model.
template <typename AnyTrainer>
minidxnn::Model train(AnyTrainer trainer, const Samples& samples, const Options& options) {
  const std::size_t count = samples.inputs.size() / 2;
  for (int epoch = 1; epoch <= options.epochs; ++epoch) {
    double lossSum = 0;
    for (std::size_t first = 0; first < count; first += options.batchSize) {
      const std::size_t batch = std::min<std::size_t>(options.batchSize, count - first);
      trainer.step(std::span(samples.inputs).subspan(2 * first, 2 * batch),
                   std::span(samples.targets).subspan(samples.outputs * first, samples.outputs * batch));
      // This waits for the device. A program that needs no loss can queue step after step.
      lossSum += trainer.status().loss * static_cast<double>(batch);
    }
    const double loss = lossSum / static_cast<double>(count) / options.lossScale;
    std::printf("Epoch [%d/%d], Loss: %.6f\n", epoch, options.epochs, loss);
    std::fflush(stdout);
  }
  if (const long long skipped = trainer.status().skippedSteps; skipped > 0) {
    std::printf("%lld steps overflowed and were skipped; lower the learning rate or the loss scale\n", skipped);
  }
  return trainer.model();
}

}  // namespace ex
