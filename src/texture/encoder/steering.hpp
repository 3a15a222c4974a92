#pragma once

// What an error costs in bits, in each output and mip. One set of prices decides the size of the file, each map's
// quality and each mip's, so reaching a goal is a matter of steering them while the work goes on.

#include <algorithm>
#include <optional>
#include <vector>

#include "texture/encoder/outputs.hpp"

namespace minidxnn::encoder {

/// What the latents cost and give, by an estimate or in an epoch of training.
struct Outcome {
  double bits = 0;
  std::vector<std::vector<double>> errors;  ///< Mean squares: [mip][output].
};

/// The PSNR that a map's smaller mips must reach, if its mip 0 has this.
constexpr double mipFloor(double psnr) { return std::min(psnr - 3, 37.0); }

class Steering {
 public:
  /// `outputs` must outlive it.
  Steering(const Outputs& outputs, int mips, bool integer);

  /// For the latents' codes. Without it, only the floors change the size.
  void aimAtBits(std::optional<double> bits) { bits_ = bits; }
  /// A PSNR for mip 0 of any of the maps. If `exactly`, a map that does better gives up bits.
  void aimAtFloors(std::vector<std::optional<double>> floors, bool exactly);
  /// Decibels to add to what each smaller mip of each map aims at: [mip][map], or empty.
  void raiseMips(std::vector<std::vector<double>> raises);
  std::optional<double> bits() const { return bits_; }

  /// The bits that a squared error in one texel is worth.
  double price(int mip, std::size_t output) const;
  /// Its share of that which is not common to all.
  double emphasis(int mip, std::size_t output) const;

  /// Goes `gain` of the way to the goals. `lead` more of the way to the budget is gone only until the next call, which
  /// damps the swing of widths that follow slowly. The final PSNR is expected to be `gainToCome` above this outcome's.
  void update(const Outcome& outcome, double gain, double lead, double gainToCome);

  /// From now on, only `correct` steers towards the floors of mip 0.
  void holdFloors() { holdsFloors_ = true; }
  /// Goes all the way to the floors. A run that is `hardening` answers a price weakly, and has few chances left.
  void correct(const Outcome& outcome, double gainToCome, bool hardening);

  /// How far a smaller mip is below its floor.
  double mipShortfall(const Outcome& outcome, int mip, std::size_t map, double gainToCome = 0) const;
  /// Of mip 0, over all channels.
  double pooledPsnr(const Outcome& outcome) const;

 private:
  double highestPrice(const Output& output) const;
  double raiseOf(int mip, std::size_t map) const { return raises_.empty() ? 0 : raises_[mip][map]; }
  /// Raises a map's prices by some decibels, within their limits.
  void steerToFloor(std::size_t map, double rise);
  double psnrOf(const Outcome& outcome, int mip, std::size_t map) const;

  const Outputs& outputs_;
  bool integer_;
  std::optional<double> bits_;
  std::vector<std::optional<double>> floors_;
  std::vector<double> eagerness_;  ///< How far `correct` raises a map's prices for each decibel that it lacks.
  bool exactly_ = false;
  bool holdsFloors_ = false;
  std::vector<std::vector<double>> raises_;
  // Logarithms of factors on the prices.
  double level_;
  double lead_ = 0;
  std::vector<std::vector<double>> boosts_;  ///< [mip][map]. That of mip 0 counts in every mip.
};

}  // namespace minidxnn::encoder
