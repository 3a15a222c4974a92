#pragma once

// Choosing among layouts by training each briefly on a small sample of the material.

#include <vector>

#include "minidxnn/trainer.hpp"
#include "texture/recipe.hpp"

namespace minidxnn {

class Audition {
 public:
  /// Gathers a mosaic of the material's tiles, `side` texels square, in which busy areas count for more: they
  /// hold most of the error.
  Audition(const Device& device, const Targets& material, int side);

  /// The loss on the mosaic that a model of this layout reaches.
  double lossOf(ModelConfig model, const Regimen& regimen, std::uint64_t seed) const;

  /// A material with a side shorter than this has no audition.
  static constexpr int kTileSize = 32;

 private:
  Device device_;
  std::vector<float> lossWeights_;
  int side_;
  TrainingImage mosaic_;
};

}  // namespace minidxnn
