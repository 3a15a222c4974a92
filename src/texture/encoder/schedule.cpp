#include "texture/encoder/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace minidxnn::encoder {
namespace {

using namespace tiled;

/// 0 until `from`, and 1 from `to` on.
float ramp(double time, double from, double to) {
  return static_cast<float>(std::clamp((time - from) / (to - from), 0.0, 1.0));
}

float mix(float from, float to, float share) { return from + (to - from) * share; }

float cosine(double time) { return static_cast<float>(0.5 + 0.5 * std::cos(std::numbers::pi * time)); }

}  // namespace

Schedule::Schedule(const Recipe& recipe, const Layout& layout, bool corrects)
    : recipe_(recipe),
      corrects_(corrects),
      paletteEpoch_(recipe.learnsWidths() ? static_cast<int>(0.55 * recipe.epochs) : 0),
      roundingEpoch_(static_cast<int>(recipe.rounding * recipe.epochs)) {
  // Four times what an H100 runs at once.
  constexpr double kMostBlocks = 1056;
  const auto blocks = static_cast<double>(blockCount(layout));
  const double steps = blocks / std::clamp<double>(blocks * recipe.epochs / recipe.layerSteps, 8, kMostBlocks);
  stepsPerEpoch_ = steps < 1.5 ? 1 : steps < 3 ? 2 : kColours * static_cast<int>(std::lround(steps / kColours));
  const double blocksPerStep = blocks / stepsPerEpoch_;
  bandsPerGradient_ = blocksPerStep < 8 ? 1 : blocksPerStep < 16 ? 2 : 4;
  // More would take the host longer than the steps take a GPU, and gain nothing.
  constexpr int kAmpleDescents = 2000;
  stepsPerDescent_ = std::max(stepsPerEpoch_ * recipe.epochs / std::max(kAmpleDescents, recipe.layerSteps), 1);
}

bool Schedule::waitsBefore(int epoch) const {
  return epoch == 1 || epoch == paletteEpoch_ || epoch == roundingEpoch_ || epoch == recipe_.epochs ||
         correctsBefore(epoch);
}

bool Schedule::correctsBefore(int epoch) const {
  if (!corrects_) return false;
  if (epoch < paletteEpoch_) {
    // While the widths and gains still have the time to follow.
    const int stride = paletteEpoch_ / 5;
    return epoch % stride == 0 && epoch >= 2 * stride && epoch <= 4 * stride;
  }
  // The gains follow an epoch later, and then the neurons are measured before they are rounded.
  const int last = std::min(roundingEpoch_ - 2, static_cast<int>(0.75 * recipe_.epochs));
  const int stride = std::max(static_cast<int>(0.055 * recipe_.epochs), 3);
  return epoch <= last && (last - epoch) % stride == 0 && last - epoch < 3 * stride && epoch >= paletteEpoch_ + 2;
}

double Schedule::gainAfterProbe(int epoch) const {
  if (epoch < paletteEpoch_) return 1.5 * (paletteEpoch_ - epoch) / recipe_.epochs;
  // On six crops, the last probe was followed by 0.1 to 2.6 dB in a run of 64 epochs.
  return 0.45 + 2.5 * (roundingEpoch_ - 2 - epoch) / recipe_.epochs;
}

Phase Schedule::probe(int epoch, std::uint64_t seed) const {
  Phase still = phase(epoch, seed);
  still.rate = still.widthRate = 0;
  still.momentum = 1;
  still.noise = 0.3F;
  if (still.relaxed == 0) std::ranges::fill(still.settled, 1.0F);
  return still;
}

float Schedule::readiness(int epoch) const { return ramp((epoch + 1.0) / recipe_.epochs, 0.02, 0.06); }

Phase Schedule::phase(int epoch, std::uint64_t seed) const {
  const double time = (epoch + 1.0) / recipe_.epochs;
  const bool relaxed = epoch < paletteEpoch_;
  const float hardness = ramp(epoch + 1, paletteEpoch_, recipe_.epochs);
  const float noise = relaxed ? recipe_.relaxedNoise : mix(0.8F, recipe_.lastNoise, hardness);
  // Each noise is followed by its mirror image, which cancels most of it in the momentum.
  Phase phase{.seed = static_cast<unsigned>(((seed + 1) * 0xD1B54A32D192ED03 + epoch / 2) * 0x9E3779B97F4A7C15 >> 32),
              .relaxed = relaxed ? 1 : 0,
              .noise = epoch % 2 == 0 ? noise : -noise,
              .sharpness = relaxed ? 1 : 1 / std::min(mix(recipe_.firstRamp, recipe_.lastRamp, hardness), 1.0F),
              .overshoot = relaxed ? recipe_.relaxedOvershoot : recipe_.overshoot,
              .rate = recipe_.latentRate * mix(recipe_.lastLatentRate, 1, cosine(time)),
              .momentum = 1 - recipe_.forgetting,
              .widthRate = relaxed ? recipe_.widthRate * readiness(epoch) : 0};
  // The coarse levels go first, and the last epoch sees what a decoder will.
  const double last = std::min(1 - 0.5 / recipe_.epochs, 0.995);
  for (int level = 0; level < kLevels; ++level)
    phase.settled[level] = ramp(time + 0.03 * level, 1 - recipe_.settling - 1.0 / recipe_.epochs, last);
  return phase;
}

float Schedule::layerRate(double epoch) const {
  return recipe_.layerRate * ramp(epoch * stepsPerEpoch_ / stepsPerDescent_ + 1, 0, 30) *
         mix(0.005F, 1, cosine(epoch / recipe_.epochs));
}

double Schedule::roundedWeights(double epoch) const {
  return ramp(epoch, roundingEpoch_, roundingEpoch_ + 0.45 * (recipe_.epochs - roundingEpoch_));
}

float Schedule::gainRate(int epoch) const {
  return epoch + 1 < paletteEpoch_ ? recipe_.gainRate * readiness(epoch) : 0;
}

double Schedule::steeringGain(int epoch) const {
  return std::min(1.7 / std::sqrt(recipe_.epochs), 0.2) * readiness(epoch);
}

double Schedule::gainToCome(int epoch) const {
  const float early = 1 - ramp(epoch, -1, paletteEpoch_);
  return recipe_.hardeningGain * (1 - ramp(epoch + 1.0, paletteEpoch_, 0.3 * paletteEpoch_ + 0.7 * recipe_.epochs)) +
         5 * early * early;
}

}  // namespace minidxnn::encoder
