#pragma once

// One part, from its linear fit to what a file stores.

#include <deque>
#include <future>

#include "backends/backend.hpp"
#include "texture/encoder/linear_fit.hpp"
#include "texture/encoder/network.hpp"
#include "texture/encoder/palette.hpp"
#include "texture/encoder/schedule.hpp"

namespace minidxnn::encoder {

/// What all parts of a texture share.
struct Workshop {
  detail::Backend& backend;
  cpu::ThreadPool& pool;
  const Schedule& schedule;
  const Steering& steering;
  bool integer;
  bool onHost;  ///< Whether it is the CPU that trains.
  std::uint64_t seed;
};

class PartTraining {
 public:
  /// Keeps references to the first two.
  PartTraining(const Workshop& shop, const Part& part, const LinearFit& fit, const Quantizers& quantizers);

  /// What the widths would take, as they are now.
  double bits() const { return bits_; }
  /// Gives each tile whole widths from a palette. Returns the bits that the part then takes, which are at most `bits`.
  double fitPalette(double bits);

  /// Makes the latents, and hands them to the device.
  void begin();
  void trainEpoch(int epoch, Outcome& outcome);

  /// Before an epoch: the errors that a decoder would make if training ended now.
  void probe(int epoch, Outcome& outcome);
  /// Then moves the codes as far closer or further apart as the prices have changed, and what each tile wants with
  /// them. fitPalette must follow.
  void requantize();

  /// Also gives the outputs' channels their curves.
  TiledPart finish(std::vector<TextureMap>& maps);

 private:
  using Sums = std::vector<tiled::MipSums>;  ///< For each mip. Here the squared errors are without their weights.

  struct Started {
    std::size_t step;  ///< In its epoch.
    std::vector<tiled::MipSettings> mips;
  };

  void prepareStep(int epoch);
  void startStep(const tiled::Step& step, std::span<const float> weights, std::size_t index);
  /// Stores the sums of the earliest step that is still running.
  tiled::StepResult finishStep(std::vector<Sums>& ofSteps);
  void gatherStep();
  void descend(double time);
  Sums report(const std::vector<Sums>& ofSteps, Outcome& outcome) const;
  double emphasisOf(int mip, int feature) const;
  void moveGains(const Sums& sums, float rate);

  // In part_storing.cpp, with finish.
  using TapGains = std::array<std::array<std::uint8_t, tiled::kTapFeatures>, 2>;
  TapGains tapGains() const;
  Units unitsOf(const TapGains& tapGains) const;
  std::vector<std::uint8_t> codesOf(const TiledPart& stored, std::span<const tiled::Latent> latents, int mip,
                                    int level) const;

  const Workshop& shop_;
  const Part& part_;
  const Layout& layout_;
  Components components_;
  Quantizers quantizers_;
  /// Fresh memory takes as long to clear as the groups take to choose, so a GPU's is cleared meanwhile.
  std::future<std::vector<tiled::Latent>> blankLatents_;
  std::vector<tiled::Group> groups_;  ///< Until the device has them.
  std::vector<float> wanted_;         ///< The widths before the palette, if the schedule corrects them.
  tiled::Packing packing_;
  double bits_ = 0;
  std::vector<double> firstPrices_;
  std::vector<float> outputScales_;  ///< From a share of its range to the network's output.
  Palette palette_;
  Network network_;
  tiled::Step step_{};
  std::vector<PerFeature<double>> gainSquares_;
  std::vector<std::array<double, kPlanes>> emphases_;  ///< Those that the gains suit.
  bool requantized_ = false;                           ///< Whether the step's shrinks come from that.
  std::deque<Started> running_;
  std::vector<Sums> latestSums_;  ///< Of each step of an epoch. While the last is running, it has the epoch before's.
  std::vector<float> pendingGradients_;
  int pendingSteps_ = 0;
  std::array<float, tiled::kMaxHidden> highest_{};
  std::unique_ptr<tiled::Trainer> trainer_;
};

}  // namespace minidxnn::encoder
