#pragma once

#include <cstdint>
#include <vector>

#include "backends/filtered/problem.hpp"
#include "texture/material.hpp"

namespace minidxnn::filtered {

/// A material as the trainer takes it, whatever the sizes of its latents.
struct Targets {
  /// Throws ArgumentError for a material that the profile cannot hold.
  explicit Targets(const Material& material);

  /// The pooled PSNR at which the trainer has this loss.
  double psnrOf(double loss) const;

  Problem problem;  ///< With no latents yet. Its maskCount is of the masks that must be exact, which come first.
  /// For each texel of each mip, those of the padded outputs.
  std::vector<std::uint16_t> codes;
  /// With each channel's scale and offset.
  std::vector<TextureMap> maps;
  int outputs = 0;
  /// For each mask, counted or not, the least value that passes its test.
  std::vector<float> cutoffs;

 private:
  double lossAtZeroDecibels_ = 0;
};

}  // namespace minidxnn::filtered
