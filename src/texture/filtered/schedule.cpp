#include "texture/filtered/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "model/formulas.hpp"
#include "texture/filtered/optimizer.hpp"

// The rates and the moments of rounding were searched for on three materials. Halving or doubling any one of them cost
// less than 0.25 dB on two of those, and up to 0.6 dB on the third.

namespace minidxnn::filtered {
namespace {

/// The shares of samples that are filtered. More of them cost quality at the centres of texels, and gain it elsewhere.
struct Mix {
  float latents;
  float network;
  float anisotropic;
};

/// Without long anisotropic samples, the network bends where their means lie: they were 4 to 7 dB worse on bricks.
/// A renderer seldom samples a texel's centre. Giving those up costs 0.4 to 0.9 dB there, and gains 0.2 to 0.6 dB under
/// anisotropic filtering.
constexpr Mix kWithMips{1, 1, 0.8F};
/// A texture with no mips is drawn at about its own size.
constexpr Mix kWithoutMips{0.12F, 0.15F, 0};

/// From 0 at `begin` to 1 at `end`.
float ramp(float progress, float begin, float end) {
  return std::clamp((progress - begin) / (end - begin), 0.0F, 1.0F);
}

float decayed(float rate, float floor, float progress) {
  return rate * (floor + (0.5F + 0.5F * std::cos(std::numbers::pi_v<float> * progress)));
}

Rounding roundingAt(float progress, float rate, float begin, float end) {
  return {.rate = decayed(rate, 0.1F, progress),
          .noise = 1 - ramp(progress, begin, begin + 0.05F),
          .capture = 0.501F * std::pow(ramp(progress, begin, end), 0.65F)};
}

BlockStep blockStep(int pass, float progress, unsigned key) {
  BlockStep step{.key = key,
                 .adam = adamStep(0, 0.8F, 0.9F, pass),
                 .places = roundingAt(progress, 0.09F, 0.45F, 0.92F),
                 .texelNoise = 1.0F / 255};
  // The coarser textures settle last, and make up for the rounding of those before them.
  constexpr std::array<float, kTextures> kBegins{0.8F, 0.89F, 0.92F, 0.95F};
  for (int texture = 0; texture < kTextures; ++texture) {
    step.endpoints[texture] = roundingAt(progress, 0.027F, kBegins[texture], texture == 0 ? 0.89F : 0.98F);
  }
  // BC1 puts its inner colours at a third. AMD's GPUs use 21/64, and NVIDIA's about 5/16 for green.
  const float share = formulas::centredUniform(formulas::scramble(key)) + 0.5F;
  step.skew[0] = step.skew[2] = share * (1.0F / 3 - 21.0F / 64);
  step.skew[1] = share * (1.0F / 3 - 5.0F / 16);
  return step;
}

}  // namespace

Effort effortFor(Preset preset, const Problem& problem) {
  constexpr auto kEfforts = std::to_array<Effort>({{20, 16}, {80, 32}, {600, kMaxChunks}, {2400, kMaxChunks}});
  Effort effort = kEfforts.at(static_cast<std::size_t>(preset));
  effort.chunks = std::clamp(problem.mips[0].width * problem.mips[0].height / (16 * kChunk), 8, effort.chunks);
  return effort;
}

std::vector<float> train(Trainer& trainer, const Problem& problem, const LinearStart& start, const Effort& effort,
                         unsigned key, const std::function<void(double, double)>& report) {
  unsigned draws = 0;
  const auto nextKey = [&] { return formulas::randomBits(key, draws++); };

  Optimizer optimizer(problem, start.network);
  trainer.setNetwork(start.network);
  trainer.updateBlocks({.fit = kTextures});
  for (int texture = 0; texture < kTextures; ++texture) {
    trainer.sumGradients({nextKey(), 0});
    BlockStep step{.fit = texture};
    std::copy_n(start.curvatures[texture].begin(), 3, step.curvature);
    trainer.updateBlocks(step);
  }

  constexpr int kNetworkSteps = 6;
  const Mix mix = problem.mipCount > 1 ? kWithMips : kWithoutMips;
  for (int pass = 0; pass < effort.passes; ++pass) {
    const float progress = static_cast<float>(pass + 1) / static_cast<float>(effort.passes);
    trainer.sumGradients({nextKey(), mix.latents});
    trainer.updateBlocks(blockStep(pass, progress, nextKey()));
    float loss = 0;
    for (int step = 0; step < kNetworkSteps; ++step) {
      const std::vector<float> sums = trainer.sumNetwork({nextKey(), mix.network, mix.anisotropic}, effort.chunks);
      optimizer.step(sums, decayed(0.7F, 0.1F, progress), decayed(0.02F, 0.01F, progress));
      trainer.setNetwork(optimizer.network());
      loss += sums[kLossSum] / kNetworkSteps;
    }
    report(progress, loss);
  }
  return optimizer.network();
}

}  // namespace minidxnn::filtered
