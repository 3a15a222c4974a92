#include "texture/encoder/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "texture/encoder/tune.hpp"

namespace minidxnn::encoder {
namespace {

using namespace tiled;

/// 0 until `from`, and 1 from `to` on.
float ramp(double time, double from, double to) {
  return static_cast<float>(std::clamp((time - from) / (to - from), 0.0, 1.0));
}

float mix(float from, float to, float share) { return from + (to - from) * share; }

float cosine(double time) { return static_cast<float>(0.5 + 0.5 * std::cos(std::numbers::pi * time)); }

double epochsFor(Preset preset, double texels) {
  const double side = std::sqrt(texels);
  if (preset == Preset::Draft) return std::clamp(8000 / side, 5.0, 24.0);
  if (preset == Preset::Fast) return std::clamp(48000 / side, 20.0, 160.0);
  return std::clamp(4e9 / texels, 800.0, 2000.0) * (preset == Preset::Best ? 6 : 1);
}

}  // namespace

std::array<int, 2> mostNeurons(Preset preset) {
  const std::array<int, 2> most = preset == Preset::Draft  ? std::array{16, 12}
                                  : preset == Preset::Fast ? std::array{32, 16}
                                                           : std::array{64, 32};
  return {static_cast<int>(tune("h0", most[0])), static_cast<int>(tune("h1", most[1]))};
}

double expectedGain(Preset preset) { return preset == Preset::Draft ? 0.3 : preset == Preset::Fast ? 1.2 : 2; }

Schedule::Schedule(Preset preset, const Layout& layout)
    : epochs_(static_cast<int>(tune("epochs", epochsFor(preset, texelCount(layout))))) {
  // A step should fill a GPU, but the layers need a few thousand.
  const auto blocks = static_cast<double>(blockCount(layout));
  const double blocksPerStep = std::clamp<double>(
      blocks * epochs_ / tune("steps", preset == Preset::Draft ? 300 : 2000), 8, tune("mostBlocks", 1056));
  const double steps = blocks / blocksPerStep;
  stepsPerEpoch_ = steps < 1.5 ? 1 : steps < 3 ? 2 : kColours * static_cast<int>(std::lround(steps / kColours));
  bandsPerGradient_ = static_cast<int>(tune("bands", blocks / stepsPerEpoch_ < 24 ? 2 : 4));

  const int fits = epochs_ < tune("learnFrom", 200) ? 0 : static_cast<int>(tune("fits", epochs_ < 200 ? 3 : 6));
  for (int fit = 0; fit < fits; ++fit)
    paletteEpochs_.push_back(static_cast<int>(
        epochs_ * std::min(tune("palTo", 0.5), 0.7F) *
        mix(std::min(tune("palFrom", 0.55), 0.9F), 1, static_cast<float>(fit) / static_cast<float>(fits - 1))));
  if (fits == 0) paletteEpochs_.push_back(0);
  roundingEpoch_ = std::max(static_cast<int>(epochs_ * (1 - tune("roundLeft", 0.25))), paletteEpochs_.back() + 1);
}

Phase Schedule::phase(int epoch, std::uint64_t seed) const {
  const double time = (epoch + 1.0) / epochs_;
  const auto epochs = static_cast<float>(epochs_);
  const bool relaxed = learnsWidths(epoch);
  const float hardening = relaxed ? 0 : std::pow(ramp(epoch + 1, paletteEpochs_.back(), epochs_), tune("hardPower", 1));
  const int pair = tune("anti", 1) > 0 ? epoch / 2 : epoch;
  const float widthRate = std::min(tune("widthRate", 0.15) / std::sqrt(epochs), 0.1F);
  const float noise = relaxed ? tune("noiseRelaxed", 1) : mix(tune("noise", 0.92), tune("noiseEnd", 0.35), hardening);
  Phase phase{
      .seed = static_cast<unsigned>(((seed + 1) * 0xD1B54A32D192ED03 + pair) * 0x9E3779B97F4A7C15 >> 32),
      .relaxed = relaxed ? 1 : 0,
      .slack = std::min(tune("slack", 0), 0.5F),
      .noise = epoch % 2 == 0 ? noise : -noise,
      .sharpness = relaxed ? 1 : 1 / std::min(mix(tune("rampFrom", 1.5), tune("rampEnd", 0.3), hardening), 1.0F),
      .overshoot = relaxed ? tune("over", 0.25) : tune("overHard", 0.25),
      .rate = tune("rate", 1.2) * std::pow(epochs, -0.25F) * mix(tune("rateEnd", 0.33), 1, cosine(time)),
      .wideRate = tune("wide", 0) * std::pow(epochs, -0.25F) * std::pow(cosine(time), tune("widePower", 2)),
      .momentum = std::max(1 - tune("beta1m", epochs_ < 25 ? 0.8 : 0.25), 0.0F),
      .leastSquare = tune("least", 1),
      .widthRate = relaxed ? widthRate * ramp(time, 0.02, 0.06) : 0,
      .firstBitPrice = tune("firstBit", 0.4),
      .pull = relaxed && epoch >= paletteEpochs_.front()
                  ? std::min(widthRate * tune("pull", 6) *
                                 std::pow(ramp(epoch + 1, paletteEpochs_.front(), paletteEpochs_.back()),
                                          tune("pullPower", 2)),
                             0.5F)
                  : 0,
      .deadZone = tune("dead", 0) * ramp(time, 0.1, 0.3)};
  // The coarse levels go first, and the last epoch sees what a decoder will.
  const double last = 1 - 0.5 / epochs_;
  for (int level = 0; level < kLevels; ++level) {
    const double lead = tune("settleLead", 0.03) * level;
    phase.settled[level] = ramp(time, 1 - tune("settleFor", 0.12) - 1.0 / epochs_ - lead, std::min(0.995, last) - lead);
  }
  return phase;
}

float Schedule::layerRate(double epoch) const {
  const double time = epoch / epochs_;
  return tune("layerRate", 0.008) * ramp(epoch * stepsPerEpoch_ + 1, 0, 30) * mix(0.005F, 1, cosine(time));
}

double Schedule::roundedWeights(double epoch) const {
  return ramp(epoch, roundingEpoch_,
              roundingEpoch_ + (epochs_ - roundingEpoch_) * std::min(tune("roundFor", 0.45), 0.9F));
}

float Schedule::gainRate(int epoch) const {
  return (learnsWidths(epoch + 1) || epoch < tune("gainUntil", 0) * epochs_)
             ? std::min(tune("gainRate", 0.2) / std::sqrt(static_cast<float>(epochs_)), 0.03F) *
                   ramp((epoch + 1.0) / epochs_, 0.02, 0.06)
             : 0;
}

double Schedule::gainToCome(int epoch) const {
  return tune("toCome", 0.3) * (1 - ramp(epoch + 1.0, paletteEpochs_.back(), epochs_));
}

double Schedule::steeringGain(int epoch) const {
  return std::min(tune("steer", 1) / std::sqrt(epochs_), 0.2) * ramp((epoch + 1.0) / epochs_, 0.04, 0.08);
}

}  // namespace minidxnn::encoder
