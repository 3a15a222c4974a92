#pragma once

// A part as a linear codec: components, split among the levels. It tells what any prices would cost and give before
// anything is trained, and it is where training starts.

#include "texture/encoder/components.hpp"
#include "texture/encoder/recipe.hpp"
#include "texture/encoder/steering.hpp"
#include "texture/encoder/tile_costs.hpp"

namespace minidxnn::encoder {

/// Some of a texture's outputs, with all that is known of them from the start.
struct Part {
  std::size_t firstOutput = 0;
  std::span<const Output> outputs;
  Layout layout{};
  int paletteSize = 1;
  PartTargets targets;
};

/// The quantisers that some prices call for.
struct Quantizers {
  std::vector<PerFeature<float>> steps;       ///< For each mip, in a plane's units.
  std::vector<PerFeature<float>> leastSteps;  ///< Any finer would clip too much.
  std::array<int, kPlanes> baseWidths{};
};

class LinearFit {
 public:
  /// Keeps a reference to the part, whose features may be cut later. The components suit the present prices.
  LinearFit(const Part& part, const Recipe& recipe, const Steering& steering, bool integer, cpu::ThreadPool& pool);

  const Components& components() const { return components_; }

  /// The base takes at most `mostBaseBits` in all.
  Quantizers quantizersFor(const Steering& steering, double mostBaseBits) const;

  /// From a sample of tiles. Adds to the outcome, and returns each feature's bits, with every mip counted as if it were
  /// a tenth as large as mip 0 or more.
  PerFeature<double> estimate(const Steering& steering, const Quantizers& quantizers, Outcome& outcome) const;

  /// Every group of the part, with a width that may be a fraction.
  std::vector<tiled::Group> groups(const Steering& steering, const Quantizers& quantizers) const;

 private:
  std::array<PlaneInTile, kPlanes> planesOf(const Steering& steering, const Quantizers& quantizers, int mip) const;
  void temper(std::span<tiled::Group> groups, int mip) const;
  double importance(const Steering& steering, int mip, int feature) const;

  const Part& part_;
  Recipe recipe_;
  bool integer_;
  cpu::ThreadPool& pool_;
  Layout whole_;  ///< With every feature in every level.
  Components components_;
  std::vector<std::array<std::vector<TileShares>, kPlanes>> samples_;  ///< [mip][feature]
  std::vector<PerFeature<float>> leastSteps_;
  std::array<float, kPlanes> basePeaks_{};
};

/// Sets the latents that come closest to the components, each level making up for the rounding of the coarser ones.
void fitLatents(const Part& part, const Components& components, const Quantizers& quantizers,
                std::span<const tiled::Group> groups, const tiled::Packing& packing, cpu::ThreadPool& pool,
                std::span<tiled::Latent> latents);

}  // namespace minidxnn::encoder
