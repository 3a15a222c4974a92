#pragma once

// What a TrainingConfig means for a given step. All of it is a function of the step's number, so a device needs no
// word back from earlier steps, and a checkpoint no generator state.

#include <cstddef>
#include <cstdint>
#include <vector>

#include "minidxnn/training_config.hpp"
#include "model/formulas.hpp"
#include "model/layout.hpp"

namespace minidxnn {

/// Throws ArgumentError if `config` cannot train a model with this many outputs.
void requireValid(const TrainingConfig& config, int outputs);

enum class RandomUse : std::uint32_t { Weights, Tables, LatentNoise, Texels };

/// The key, for formulas::randomBits, of one sequence among all that a seed gives.
std::uint32_t randomKey(std::uint64_t seed, RandomUse use, std::int64_t index);

/// The `constant` that the loss formulas take.
float lossConstant(const Loss& loss);
/// A factor for every output.
std::vector<float> lossWeights(const Loss& loss, int outputs);

double scheduleFactor(const Schedule& schedule, std::int64_t step);

struct StepRates {
  formulas::OptimizerRates<float> layers;
  formulas::OptimizerRates<float> encoding;
};
StepRates ratesAt(const TrainingConfig& config, const ModelLayout& layout, std::int64_t step);

/// The state of quantisation in a step. Latent i, counted among the encoding's parameters, is read as
/// latentInTraining(value, topCode, reach, noise * centredUniform(randomBits(key, i))).
struct LatentPhase {
  std::uint32_t key = 0;
  float noise = 0;
  float reach = 0;
};
LatentPhase latentPhaseAt(const TrainingConfig& config, std::int64_t step);

/// How a step draws `batch` texels, at least one, from an image.
formulas::TexelDraw texelDrawAt(const TrainingConfig& config, int width, int height, int mips, std::size_t batch,
                                std::int64_t step);

}  // namespace minidxnn
