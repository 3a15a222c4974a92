#include "texture/encoder/steering.hpp"

#include <algorithm>
#include <cmath>

namespace minidxnn::encoder {
namespace {

/// An error falls about as its price rises.
constexpr double kPerDecibel = 0.2303;

/// Aimed at on top of a mip's floor, since the palette and the last epochs may favour mip 0.
constexpr double kMipMargin = 0.8;

/// A price of 0.72 over a mean squared error gives that error in theory. No floor gets more than this over it.
constexpr double kMostForFloor = 4;

/// The price at which codes lie this far apart.
double priceOfStep(double step) { return 9 / (step * step); }

double decibels(double meanSquare) { return -10 * std::log10(std::max(meanSquare, 1e-12)); }

}  // namespace

Steering::Steering(const Outputs& outputs, int mips, bool integer)
    : outputs_(outputs),
      integer_(integer),
      floors_(outputs.maps.size()),
      level_(std::log(priceOfStep(8.0 / 255))),
      boosts_(mips, std::vector<double>(outputs.maps.size())) {}

void Steering::aimAtFloors(std::vector<std::optional<double>> floors, bool exactly) {
  floors_ = std::move(floors);
  exactly_ = exactly;
}

void Steering::raiseMips(std::vector<std::vector<double>> raises) { raises_ = std::move(raises); }

double Steering::highestPrice(const Output& output) const {
  // Finer codes than these are lost in the rounding of samples, or of a GPU's halves.
  return priceOfStep(integer_ || output.type == SampleType::Uint8 ? 0.8 / 255 : output.range() / 4000);
}

double Steering::emphasis(int mip, std::size_t index) const {
  // Left to this, a smaller mip would fall far behind, so it is mostly steered to what it must reach.
  constexpr double kMipShare = 0.12;
  const Output& output = outputs_.list[index];
  return output.weight * std::exp(boosts_[0][output.map]) *
         (mip > 0 ? kMipShare * std::exp(boosts_[mip][output.map]) : 1);
}

double Steering::price(int mip, std::size_t index) const {
  return std::min(emphasis(mip, index) * std::exp(level_ + lead_), highestPrice(outputs_.list[index]));
}

double Steering::psnrOf(const Outcome& outcome, int mip, std::size_t map) const {
  double sum = 0;
  for (std::size_t i = 0; i < outputs_.list.size(); ++i) {
    if (outputs_.list[i].map == map) sum += outputs_.list[i].copies * outcome.errors[mip][i];
  }
  return decibels(sum / static_cast<double>(outputs_.maps[map].channels.size()));
}

double Steering::mipShortfall(const Outcome& outcome, int mip, std::size_t map, double gainToCome) const {
  return mipFloor(psnrOf(outcome, 0, map) + gainToCome) - gainToCome - psnrOf(outcome, mip, map);
}

double Steering::pooledPsnr(const Outcome& outcome) const {
  double sum = 0;
  double channels = 0;
  for (std::size_t i = 0; i < outputs_.list.size(); ++i) sum += outputs_.list[i].copies * outcome.errors[0][i];
  for (const TextureMap& map : outputs_.maps) channels += static_cast<double>(map.channels.size());
  return decibels(sum / channels);
}

void Steering::update(const Outcome& outcome, double gain, double lead, double gainToCome) {
  const auto steer = [&](double& boost, double shortfall, double least, double most) {
    boost = std::clamp(boost + gain * kPerDecibel * std::clamp(shortfall, -8.0, 8.0), least, most);
  };
  for (std::size_t map = 0; map < floors_.size(); ++map) {
    const double top = psnrOf(outcome, 0, map);
    // A floor that is out of reach must not drive its map's emphasis up for ever, and the others' quality down.
    const double enough = kMostForFloor * std::pow(10, floors_[map].value_or(0) / 10);
    double most = 0;
    for (const Output& output : outputs_.list) {
      if (output.map == map)
        most = std::max(most, std::log(std::min(highestPrice(output), enough) / output.weight) - level_);
    }
    // Within a budget, the common level must be able to make up for it.
    if (!exactly_ && bits_) most = std::min(most, 5.0);
    // Where widths lag, a floor is approached with care: nothing else bounds the size.
    if (floors_[map])
      steer(boosts_[0][map], (lead > 0 ? 0.5 : 1) * (*floors_[map] - top - gainToCome), exactly_ ? -8 : 0, most);
    for (int mip = 1; mip < std::ssize(boosts_); ++mip) {
      const double margin = kMipMargin + (raises_.empty() ? 0 : raises_[mip][map]);
      steer(boosts_[mip][map], mipShortfall(outcome, mip, map, gainToCome) + margin, 0, 7);
    }
  }
  if (!bits_) return;
  // The size grows about as the square root of the price.
  const double shortfall = 2 * std::clamp(std::log((*bits_ + 1) / (outcome.bits + 1)), -1.0, 1.0);
  level_ = std::clamp(level_ + gain * shortfall, 0.0, 24.0);
  lead_ = std::clamp(lead * shortfall, -1.0, 1.0);
}

}  // namespace minidxnn::encoder
