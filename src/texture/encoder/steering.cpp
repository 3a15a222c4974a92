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

/// A map that the linear fit gets for nothing, along with the others, would be lost in training if its errors were
/// free. For the same floor, they cost at least this share of any other map's.
constexpr double kLeastShare = 0.35;

constexpr double kMostMipBoost = 7;
constexpr double kEagerness = 1.5;

/// The price at which codes lie this far apart.
double priceOfStep(double step) { return 9 / (step * step); }

double decibels(double meanSquare) { return -10 * std::log10(std::max(meanSquare, 1e-12)); }

}  // namespace

Steering::Steering(const Outputs& outputs, int mips, bool integer)
    : outputs_(outputs),
      integer_(integer),
      floors_(outputs.maps.size()),
      eagerness_(outputs.maps.size(), kEagerness),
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

void Steering::steerToFloor(std::size_t map, double rise) {
  const double price = std::pow(10, *floors_[map] / 10);
  double least = -8;
  double most = 0;
  for (const Output& output : outputs_.list) {
    if (holdsFloors_ && output.map != map && floors_[output.map])
      least = std::max(
          least, boosts_[0][output.map] + std::log(kLeastShare) + kPerDecibel * (*floors_[map] - *floors_[output.map]));
    if (output.map != map) continue;
    // A floor that is out of reach must not drive its map's emphasis up for ever, and the others' quality down.
    most = std::max(most, std::log(std::min(highestPrice(output), kMostForFloor * price) / output.weight) - level_);
  }
  // Within a budget, the common level must be able to make up for it.
  if (!exactly_ && bits_) most = std::min(most, 5.0);
  boosts_[0][map] = std::clamp(boosts_[0][map] + kPerDecibel * rise, exactly_ ? std::min(least, most) : 0, most);
}

void Steering::correct(const Outcome& outcome, double gainToCome, bool hardening) {
  // What narrower codes lose does not all come back, so a little to spare is kept.
  constexpr double kSpare = 0.6;
  for (std::size_t map = 0; map < floors_.size(); ++map) {
    for (int mip = 1; hardening && mip < std::ssize(boosts_); ++mip) {
      const double shortfall = mipShortfall(outcome, mip, map) + 0.3 + raiseOf(mip, map);
      boosts_[mip][map] =
          std::min(boosts_[mip][map] + kPerDecibel * std::clamp(kEagerness * shortfall, 0.0, 6.0), kMostMipBoost);
    }
    if (!floors_[map]) continue;
    const double shortfall = *floors_[map] - psnrOf(outcome, 0, map) - gainToCome;
    if (!hardening) {
      steerToFloor(map, std::clamp(0.6 * shortfall, -3.0, 3.0));
    } else if (shortfall < 0) {
      steerToFloor(map, std::clamp(shortfall + kSpare, -3.0, 0.0));
    } else {
      steerToFloor(map, std::min(shortfall * eagerness_[map], 6.0));
      // A map whose tiles have few bits can answer with as little as a third of what is asked.
      if (shortfall > 0.15) eagerness_[map] *= 1.35;
    }
  }
}

void Steering::update(const Outcome& outcome, double gain, double lead, double gainToCome) {
  for (std::size_t map = 0; map < floors_.size(); ++map) {
    // Where widths lag, a floor is approached with care.
    if (floors_[map] && (lead == 0 || !holdsFloors_))
      steerToFloor(map, gain * std::clamp((lead > 0 ? 0.5 : 1) * (*floors_[map] - psnrOf(outcome, 0, map) - gainToCome),
                                          -8.0, 8.0));
    for (int mip = 1; mip < std::ssize(boosts_); ++mip) {
      const double shortfall = mipShortfall(outcome, mip, map, gainToCome) + (kMipMargin + raiseOf(mip, map));
      boosts_[mip][map] =
          std::clamp(boosts_[mip][map] + gain * kPerDecibel * std::clamp(shortfall, -8.0, 8.0), 0.0, kMostMipBoost);
    }
  }
  if (!bits_) return;
  // The size grows about as the square root of the price.
  const double shortfall = 2 * std::clamp(std::log((*bits_ + 1) / (outcome.bits + 1)), -1.0, 1.0);
  level_ = std::clamp(level_ + gain * shortfall, 0.0, 24.0);
  lead_ = std::clamp(lead * shortfall, -1.0, 1.0);
}

}  // namespace minidxnn::encoder
