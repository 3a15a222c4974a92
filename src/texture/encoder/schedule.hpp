#pragma once

// How long each preset trains, and what happens when.

#include "minidxnn/compress.hpp"
#include "texture/encoder/layout.hpp"

namespace minidxnn::encoder {

/// The most neurons that a preset has time for.
std::array<int, 2> mostNeurons(Preset preset);

/// How many decibels training usually adds to the linear fit.
double expectedGain(Preset preset);

/// Times are shares of the whole. Widths are learnt first, then drawn to a palette; then the layers are rounded, and
/// last the latents.
class Schedule {
 public:
  Schedule(Preset preset, const Layout& layout);

  int epochs() const { return epochs_; }
  int stepsPerEpoch() const { return stepsPerEpoch_; }
  int bandsPerGradient() const { return bandsPerGradient_; }

  /// The epochs before which the palette is fitted. After the last, widths are whole.
  const std::vector<int>& paletteEpochs() const { return paletteEpochs_; }
  bool learnsWidths(int epoch) const { return epoch < paletteEpochs_.back(); }
  /// The first with rounded planes and activations.
  int roundingEpoch() const { return roundingEpoch_; }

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
  int epochs_;
  int stepsPerEpoch_;
  int bandsPerGradient_;
  int roundingEpoch_;
  std::vector<int> paletteEpochs_;
};

}  // namespace minidxnn::encoder
