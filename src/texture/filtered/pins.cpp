#include "texture/filtered/pins.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "support/rounding.hpp"

namespace minidxnn::filtered {
namespace {

/// Some GPUs put green's inner values this much of a block's range from the thirds.
constexpr float kLargestSkew = 0.025F;

Pin pinOf(const std::array<float, kBlockTexels>& values, float cutoff) {
  const auto [lowest, highest] = std::ranges::minmax(values);
  if (lowest > 0 && highest < 1 && (highest < cutoff || lowest >= cutoff)) return {};

  // The noise of a lossy original is not worth a block's places.
  constexpr float kNoise = 0.02F;
  if (lowest == 0 && highest < std::min(kNoise, cutoff)) return {Pin::kGreens, {0, 0}};
  if (highest == 1 && lowest >= std::max(1 - kNoise, cutoff)) return {Pin::kGreens, {63, 63}};

  // The ends are rounded outwards, which keeps each on its side of the cut-off.
  const auto greenOf = [](int code) { return static_cast<float>(code * 65 >> 4) / 255; };
  int first = 63;
  int second = 0;
  while (greenOf(first) > lowest) --first;
  while (greenOf(second) < highest) ++second;
  Pin pin{first == second ? Pin::kGreens : Pin::kGreensAndPlaces, {first, second}};

  const float start = greenOf(first);
  const float length = greenOf(second) - start;
  const float slack = kLargestSkew * length + 1.0F / 255;
  for (int i = 0; i < kBlockTexels && first != second; ++i) {
    int place = static_cast<int>(std::lround(3 * (values[i] - start) / length));
    const auto placed = [&] { return start + length * static_cast<float>(place) / 3; };
    while (values[i] >= cutoff && place < 3 && placed() - (place > 0 ? slack : 0) < cutoff) ++place;
    while (values[i] < cutoff && place > 0 && placed() + (place < 3 ? slack : 0) >= cutoff) --place;
    pin.places |= static_cast<unsigned>(place) << 2 * i;
  }
  return pin;
}

/// The mip's texel that a latent texel lies in. They are the same, unless the latents were rounded up to whole blocks.
int nearestTexel(int latent, int latentSize, int mipSize) {
  return (2 * std::min(latent, latentSize - 1) + 1) * mipSize / (2 * latentSize);
}

}  // namespace

std::vector<Pin> pinMasks(const Problem& problem, const Targets& targets) {
  std::vector<Pin> pins;
  for (int index = 0; index < problem.firstLevel[problem.maskCount]; ++index) {
    const Level& level = problem.levels[index];
    const TargetMip& mip = problem.mips[std::min(index - problem.firstLevel[level.texture], problem.mipCount - 1)];
    for (int block = 0; block < level.blocksAcross * divideUp(level.height, 4); ++block) {
      std::array<float, kBlockTexels> values{};
      for (int i = 0; i < kBlockTexels; ++i) {
        const int x = nearestTexel(block % level.blocksAcross * 4 + i % 4, level.width, mip.width);
        const int y = nearestTexel(block / level.blocksAcross * 4 + i / 4, level.height, mip.height);
        const std::size_t texel = mip.firstTexel + y * mip.width + x;
        values[i] =
            static_cast<float>(targets.codes[texel * problem.paddedOutputs + problem.masks[level.texture]]) / 65535;
      }
      pins.push_back(pinOf(values, targets.cutoffs[level.texture]));
    }
  }
  return pins;
}

}  // namespace minidxnn::filtered
