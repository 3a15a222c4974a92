#pragma once

// What happens when. Widths are learnt first, and then give way to a palette. Next the latents' rounding hardens, the
// layers are rounded, and last the latents settle.

#include "texture/encoder/layout.hpp"
#include "texture/encoder/recipe.hpp"

namespace minidxnn::encoder {

class Schedule {
 public:
  /// It `corrects` if floors decide the size.
  Schedule(const Recipe& recipe, const Layout& layout, bool corrects);

  const Recipe& recipe() const { return recipe_; }
  int stepsPerEpoch() const { return stepsPerEpoch_; }
  int bandsPerGradient() const { return bandsPerGradient_; }
  /// The layers descend along the sum of this many steps' gradients.
  int stepsPerDescent() const { return stepsPerDescent_; }
  /// Whether an epoch needs all results of the one before it. Otherwise a device may still be working on the last.
  bool waitsBefore(int epoch) const;

  /// The first with whole widths from a palette.
  int paletteEpoch() const { return paletteEpoch_; }
  /// The first with rounded planes and activations.
  int roundingEpoch() const { return roundingEpoch_; }

  bool corrects() const { return corrects_; }
  /// Whether the floors are probed before an epoch, and the prices corrected to meet them.
  bool correctsBefore(int epoch) const;
  /// How far the final PSNR is likely to be above that probe's.
  double gainAfterProbe(int epoch) const;

  /// Nothing learns in it, and it sees the latents about as a decoder would.
  tiled::Phase probe(int epoch, std::uint64_t seed) const;
  tiled::Phase phase(int epoch, std::uint64_t seed) const;
  /// These take an epoch and the share of it that is done.
  float layerRate(double epoch) const;
  double roundedWeights(double epoch) const;
  /// For the logarithms of the gains, and for the prices.
  float gainRate(int epoch) const;
  double steeringGain(int epoch) const;
  /// How far the final PSNR is likely to be above an epoch's.
  double gainToCome(int epoch) const;

 private:
  /// 0 while the layers know too little to judge anything by, and then 1.
  float readiness(int epoch) const;

  Recipe recipe_;
  bool corrects_;
  int stepsPerEpoch_;
  int bandsPerGradient_;
  int stepsPerDescent_;
  int paletteEpoch_;
  int roundingEpoch_;
};

}  // namespace minidxnn::encoder
