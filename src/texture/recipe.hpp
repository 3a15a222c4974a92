#pragma once

// Everything that the encoder chooses for a texture.

#include <cstdint>
#include <vector>

#include "minidxnn/compress.hpp"
#include "minidxnn/training_config.hpp"
#include "texture/targets.hpp"

namespace minidxnn {

/// How a model is trained. Shares are of the steps.
struct Regimen {
  int steps = 0;
  int batch = 0;
  float layerRate = 0.02F;
  float latentRate = 0.03F;
  float beta1 = 0.9F;
  float beta2 = 0.99F;
  ScheduleKind schedule = ScheduleKind::Cosine;
  float warmupShare = 0.01F;
  float finalRateFactor = 0.005F;
  float noise = 0.85F;
  float settleStartShare = 0.7F;
  float settleEndShare = 0.97F;
  bool sparse = false;
};

/// The model of a material with these grids and hidden layers.
ModelConfig textureModel(const Targets& material, std::vector<LatentGrid> grids, std::vector<int> hidden);

/// The file sizes between which a larger budget buys a larger model.
struct SizeRange {
  std::uint64_t smallest = 0;
  std::uint64_t largest = 0;
};
SizeRange sizeRange(const Targets& material, DecoderSize decoder);

/// Models whose files take at most `budget` bytes, which must be at least the smallest size. Each suits another kind of
/// content, and the first suits most.
std::vector<ModelConfig> candidateModels(const Targets& material, std::uint64_t budget, DecoderSize decoder);

Regimen regimenFor(const ModelConfig& model, Preset preset);

/// How candidates are tried: on a mosaic `side` texels square.
struct AuditionPlan {
  int side = 0;
  Regimen regimen;
  /// Coarse latents take longer to show their worth, so each bit of the fine grid counts this many decibels against it.
  double handicapPerBit = 0;
};
AuditionPlan auditionPlanFor(Preset preset);

}  // namespace minidxnn
