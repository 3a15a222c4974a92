#include "texture/encoder/recipe.hpp"

#include <algorithm>
#include <cmath>

namespace minidxnn::encoder {
namespace {

/// A preset has fewer epochs for a larger texture, whose layers get their steps from fewer. A
/// material is given a little more time than a single image.
double epochsFor(Preset preset, double texels, int outputs, double bitsPerSample) {
  const double side = std::sqrt(texels);
  if (preset == Preset::Draft) return std::clamp(11000 / side, 6.0, 16.0);
  if (preset == Preset::Fast)
    return std::clamp(std::min((63000 + 1000 * std::clamp(outputs, 3, 9)) / side, 1e8 / texels), 24.0, 400.0);
  // A budget below the usual one also asks for less time.
  const double share = std::min(std::cbrt(bitsPerSample / 0.65), 1.0);
  return std::clamp(share * 3.4e9 / texels, 560.0, 3200.0) * (preset == Preset::Best ? 8 : 1);
}

}  // namespace

bool Recipe::learnsWidths() const { return epochs > 28; }

Recipe recipeFor(Preset preset, double texels, int outputs, double bitsPerSample) {
  const auto epochs = static_cast<int>(epochsFor(preset, texels, outputs, bitsPerSample));
  // An evolution strategy found the values for 9, 50 and 1200 epochs, on crops of a material, an atlas and a
  // photograph.
  const double place = std::clamp(
      epochs < 50 ? std::log(epochs / 50.0) / std::log(50.0 / 9) : std::log(epochs / 50.0) / std::log(1200.0 / 50),
      -1.0, 1.0);
  const auto at = [&](double few, double some, double many) {
    return static_cast<float>(some * std::pow((place < 0 ? few : many) / some, std::abs(place)));
  };
  const float root = std::sqrt(static_cast<float>(epochs));
  Recipe recipe{.epochs = epochs,
                .layerSteps = preset == Preset::Draft  ? 400
                              : preset == Preset::Fast ? 2500
                                                       : 1400,
                .mostNeurons = preset == Preset::Draft  ? std::array{8, 8}
                               : preset == Preset::Fast ? (texels < 1 << 17 ? std::array{48, 24} : std::array{32, 16})
                                                        : std::array{64, 32},
                .step = at(3, 2.3, 2.03),
                .baseStep = at(0.4, 0.8, 1),
                .tilt = at(0.6, 0.5, 1.08),
                .contrast = std::min(at(1.25, 0.62, 0.55), 1.0F),
                .gainToCome = at(1.5, 3, 5),
                .tapScale = at(3.4, 1, 1),
                .relaxedNoise = at(1.43, 1.43, 0.87),
                .relaxedOvershoot = at(0.32, 0.32, 1.3),
                .widthRate = at(0.21, 0.21, 0.47) / root,
                .gainRate = at(0.09, 0.09, 0.046) / root,
                .hardeningGain = at(2.6, 2.6, 1),
                .lastNoise = at(0.22, 0.2, 0.49),
                .firstRamp = at(1.9, 1.37, 1.4),
                .lastRamp = at(0.44, 0.25, 0.24),
                .overshoot = at(0.05, 0.09, 0.25),
                .settling = at(0.18, 0.1, 0.137),
                .latentRate = at(0.4, 2.85, 3.6) / std::sqrt(root),
                .lastLatentRate = at(0.9, 0.19, 0.1),
                .forgetting = std::min(at(0.68, 0.35, 0.43), 1.0F),
                .layerRate = at(0.016, 0.012, 0.0145),
                .outputRate = at(0.06, 0.08, 0.134)};
  // A whole texture's larger batches bear more than a crop's. This gave a large atlas 0.2 dB, and a photograph 0.1.
  if (preset >= Preset::Balanced) recipe.layerRate = static_cast<float>(1.7 * recipe.layerRate);
  if (preset == Preset::Fast && !recipe.learnsWidths()) {
    // So few epochs end little above the linear fit. At high rates that is held back by its least steps, which a few
    // sharp edges set for all tiles, and by the rounding of the layers, which the latents need time to make up for.
    // On a mosaic of an atlas these gave 1.1 dB at 14 bits and 0.2 dB at 6, and changed two noisy materials by 0.1 dB.
    recipe.step *= 1.1F;
    recipe.leastSteps = {0.7F, 0.4F};
    recipe.rounding = 0.65;
  }
  return recipe;
}

}  // namespace minidxnn::encoder
