#pragma once

// One step on random latents and weights, which any two devices must agree on. A GPU's driver that gets the kernels
// wrong would otherwise spoil a texture, and say nothing.

#include <functional>
#include <memory>

#include "texture/encoder/layout.hpp"

namespace minidxnn::encoder {

struct Trial final : tiled::Targets {
  explicit Trial(const Layout& shape);

  void read(tiled::Block block, std::uint16_t* to) const override;
  std::vector<std::uint16_t> all() const override { return targets; }
  tiled::Problem problem() const { return {layout, this, &packing, shuffledBlocks(layout, 0), latents, groups}; }

  /// Each is the length of a device's error over that of the CPU's result.
  struct Disagreement {
    double weightGradients;
    double gainGradients;
    double errors;
    double bits;
    double highest;
    double latents;  ///< Of their changes, as is the next.
    double groups;
  };
  Disagreement compareWithCpu(const std::function<std::unique_ptr<tiled::Trainer>(tiled::Problem)>& make) const;

  Layout layout;
  std::vector<std::uint16_t> targets;
  std::vector<tiled::Latent> latents;
  std::vector<tiled::Group> groups;
  tiled::Packing packing;
  std::vector<float> weights;
  tiled::Step step{};
};

/// With a profile's whole network, and as many outputs as features in each level.
Layout trialLayout(int width, int height, int mips, int outputs, const tiled::Shape& shape);

}  // namespace minidxnn::encoder
