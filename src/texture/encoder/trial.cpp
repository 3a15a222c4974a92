#include "texture/encoder/trial.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "backends/cpu/processor.hpp"
#include "backends/cpu/tiled_trainer.hpp"

namespace minidxnn::encoder {
namespace {

using namespace tiled;

/// In the order of a Disagreement.
using Results = std::array<std::vector<double>, 7>;

Results resultsOf(const Trial& trial, tiled::Trainer& trainer) {
  trainer.start(trial.step, trial.weights, 0, blockCount(trial.layout));
  const StepResult result = trainer.finish();
  Results results;
  auto& [weights, gains, errors, bits, highest, latents, groups] = results;
  weights.assign(result.weightGradients.begin(), result.weightGradients.end());
  for (const MipSums& mip : result.mips) {
    for (const auto& level : mip.gainGradients) gains.insert(gains.end(), level.begin(), level.end());
    errors.insert(errors.end(), mip.squaredErrors.begin(), mip.squaredErrors.end());
    bits.push_back(mip.bits);
  }
  highest.assign(result.highest.begin(), result.highest.end());
  const std::vector<Group> adapted = trainer.groups();
  for (std::size_t i = 0; i < adapted.size(); ++i) {
    groups.push_back(adapted[i].width - trial.groups[i].width);
    groups.push_back(adapted[i].meanSquare / trial.groups[i].meanSquare - 1);
  }
  const std::vector<Latent> moved = trainer.takeLatents();
  for (std::size_t i = 0; i < moved.size(); ++i) {
    latents.push_back(valueOf(moved[i]) - valueOf(trial.latents[i]));
    latents.push_back(momentumOf(moved[i]));
  }
  return results;
}

double relativeError(std::span<const double> found, std::span<const double> expected) {
  double error = 0;
  double length = 1e-12;
  for (std::size_t i = 0; i < found.size(); ++i) {
    error += (found[i] - expected[i]) * (found[i] - expected[i]);
    length += expected[i] * expected[i];
  }
  return std::sqrt(error / length);
}

}  // namespace

Trial::Trial(const Layout& shape) : layout(shape), targets(blockCount(shape) * shape.outputs * kBlockTexels) {
  std::mt19937 random(1);
  const auto between = [&](float low, float high) { return low + (high - low) * fractionOf(random()); };
  for (std::uint16_t& target : targets)
    target = static_cast<std::uint16_t>(std::clamp(between(-2e3F, 7e4F), 0.0F, 65535.0F));
  for (int level = 0; level < kLevels; ++level) {
    for (std::size_t i = layout.firstGroup[level]; i < layout.firstGroup[level + 1]; ++i) {
      groups.push_back({level == kBase ? 3 : std::max(between(-0.5F, 3), 0.0F), kFirstSquare});
      const float reach = reachOf(groups.back().width);
      for (int cell = 0; cell < groupCells(level); ++cell) latents.push_back(withValue(between(-reach, reach)));
    }
  }
  packing = Packing(layout, groups, true);
  for (const LayerSpan& layer : layerSpans(layout)) {
    const float reach = 2 / std::sqrt(static_cast<float>(layer.columns));
    for (int i = 0; i < layer.neurons * layer.columns; ++i) weights.push_back(between(-reach, reach));
  }

  step.phase = {.seed = 5,
                .relaxed = 1,
                .noise = 1,
                .sharpness = 1,
                .overshoot = 1,
                .rate = 0.5F,
                .momentum = 0.5F,
                .widthRate = 0.02F,
                .bitsPerLoss = 24};
  step.bandsPerGradient = 1;
  for (auto& scales : step.tapScales) std::ranges::generate(scales, [&] { return between(0.2F, 0.5F); });
  std::ranges::fill(step.outputs, OutputScale{-1, 1, 2.0F / 255, 0.1F});
  for (MipSettings& mip : step.mips) {
    for (auto& gains : mip.gains) std::ranges::generate(gains, [&] { return between(0.2F, 0.6F); });
    for (auto& shrinks : mip.shrinks) std::ranges::generate(shrinks, [&] { return between(0.9F, 1.1F); });
    std::ranges::generate(mip.lossWeights, [&] { return between(0.5F, 2); });
  }
}

void Trial::read(Block block, std::uint16_t* to) const {
  const Grid& blocks = layout.mip[block.mip].blocks;
  const std::size_t size = layout.outputs * kBlockTexels;
  std::copy_n(&targets[(blocks.first + block.y * blocks.across + block.x) * size], size, to);
}

Trial::Disagreement Trial::compareWithCpu(const std::function<std::unique_ptr<tiled::Trainer>(Problem)>& make) const {
  const Results found = resultsOf(*this, *make(problem()));
  const Results expected = resultsOf(*this, *cpu::makeTiledTrainer(1, cpu::supportedPaths().back(), problem()));
  const auto error = [&](int part) { return relativeError(found[part], expected[part]); };
  return {error(0), error(1), error(2), error(3), error(4), error(5), error(6)};
}

Layout trialLayout(int width, int height, int mips, int outputs, const Shape& shape) {
  Layout layout = layoutFor(width, height, mips, outputs);
  std::ranges::copy(shape.hidden, layout.hidden);
  layout.liveInputs = liveInputsOf(layout, shape);
  return layout;
}

}  // namespace minidxnn::encoder
