#pragma once

// How long a preset trains, and the settings that suit that length.

#include <array>

#include "minidxnn/compress.hpp"

namespace minidxnn::encoder {

/// recipe.cpp has the values. Times are shares of the whole run, and distances are in codes.
struct Recipe {
  int epochs;
  int layerSteps;  ///< How many the layers should get in all.
  std::array<int, 2> mostNeurons;

  // The linear fit.
  float step;        ///< In level 0, as a multiple of the error that costs a bit.
  float baseStep;    ///< A further factor in the base.
  float tilt;        ///< The nth plane counts for n to minus this: the layers will predict much of it from the others.
  float contrast;    ///< How much of its distance from the mean a tile's first width keeps.
  float gainToCome;  ///< The decibels that training usually adds.
  float tapScale;
  /// Factors on the steps below which clipping costs more than finer codes gain: in level 0, and in the coarser levels,
  /// where the finer ones make up for it.
  std::array<float, 2> leastSteps{1, 1};

  // While widths are learnt.
  float relaxedNoise;
  float relaxedOvershoot;
  float widthRate;
  float gainRate;

  // Afterwards.
  float hardeningGain;  ///< The decibels that usually come from giving up that noise.
  float lastNoise;
  float firstRamp;  ///< The width of the slope between two codes.
  float lastRamp;
  float overshoot;
  float settling;
  double rounding = 0.78;  ///< When the layers' rounding begins.

  float latentRate;
  float lastLatentRate;  ///< As a share of that.
  float forgetting;      ///< 1 less the latents' momentum.
  float layerRate;
  float outputRate;  ///< A factor for the last layer, where a small change is a large error.

  /// In few epochs the linear fit's widths are better than what could be learnt: in 24, by 1.2 dB on a large
  /// atlas, though 0.2 dB worse on noise.
  bool learnsWidths() const;
};

/// `texels` are those of all coded mips, and `bitsPerSample` is the budget for each output of a texel of mip 0.
Recipe recipeFor(Preset preset, double texels, int outputs, double bitsPerSample = 1);

}  // namespace minidxnn::encoder
