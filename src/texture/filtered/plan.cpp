#include "texture/filtered/plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "decoder/filtered_layout.hpp"

namespace minidxnn::filtered {

static_assert(kTextures == decoder::kLatentTextures && kHidden == decoder::kFilteredHidden &&
                  kMaxOutputs == decoder::kFilteredMaxOutputs && kInputGain == decoder::kLatentGain,
              "the trainer's network is the format's");

namespace {

/// From 16 bits per texel down.
constexpr auto kLadder = std::to_array<Shifts>({{0, 0, 0, 0},
                                                {0, 0, 0, 1},
                                                {0, 0, 1, 1},
                                                {0, 0, 1, 2},
                                                {0, 1, 1, 1},
                                                {0, 1, 1, 2},
                                                {0, 1, 2, 2},
                                                {0, 2, 2, 3},
                                                {1, 1, 1, 1},
                                                {1, 1, 1, 2},
                                                {1, 1, 2, 2},
                                                {1, 2, 2, 3},
                                                {2, 2, 2, 2},
                                                {2, 2, 3, 3},
                                                {2, 3, 3, 4},
                                                {3, 3, 4, 4},
                                                {4, 4, 5, 5}});

Shifts suited(Shifts shifts, const Problem& problem) {
  // A GPU picks a level by a texture's own size, which rounding up to a block would change too much below this.
  const auto [shorter, longer] = std::minmax(problem.mips[0].width, problem.mips[0].height);
  const auto side = static_cast<unsigned>(std::min(longer, 2 * shorter));
  const int largest = std::max(static_cast<int>(std::bit_width(side)) - 4, 0);
  for (int texture = 0; texture < kTextures; ++texture) {
    shifts[texture] = texture < problem.maskCount ? 0 : std::min(shifts[texture], largest);
  }
  return shifts;
}

}  // namespace

std::vector<Shifts> shiftChoices(const Problem& problem) {
  std::vector<Shifts> choices;
  for (const Shifts& rung : kLadder) {
    const Shifts shifts = suited(rung, problem);
    if (std::ranges::find(choices, shifts) == choices.end()) choices.push_back(shifts);
  }
  return choices;
}

Shifts defaultShifts(const Problem& problem) {
  // The latents of a small texture cost little beside its network.
  if (problem.mips[0].width * problem.mips[0].height <= 64 * 64) return {};
  return suited(problem.paddedOutputs > 12 ? Shifts{0, 0, 1, 1} : Shifts{0, 1, 1, 2}, problem);
}

void layOutTargets(Problem& problem, int width, int height, int mips) {
  // A latent texture that was rounded up to whole blocks can have levels past the last mip. They learn that mip.
  problem.mipCount = mips == 1 ? 1 : std::min(mips + 2, kMaxMips);
  int texels = 0;
  float shares = 0;
  for (int index = 0; index < problem.mipCount; ++index) {
    TargetMip& mip = problem.mips[index];
    shares += index == 0 ? 1 : 0.05F * std::pow(0.8F, static_cast<float>(index - 1));
    mip = {std::max(width >> index, 1), std::max(height >> index, 1), index < mips ? texels : texels - 1, shares};
    if (index < mips) texels += mip.width * mip.height;
  }
  for (TargetMip& mip : problem.mips) mip.cumulativeShare /= shares;
}

void layOutLatents(Problem& problem, const Shifts& shifts) {
  int levels = 0;
  problem.blockCount = 0;
  for (int texture = 0; texture < kTextures; ++texture) {
    const decoder::LatentShape shape(problem.mips[0].width, problem.mips[0].height, problem.mipCount > 1,
                                     shifts[texture]);
    for (std::uint32_t level = 0; level < shape.levels(); ++level) {
      problem.levels[levels++] = {static_cast<int>(shape.width(level)), static_cast<int>(shape.height(level)),
                                  static_cast<int>(shape.blocksAcross(level)), problem.blockCount, texture};
      problem.blockCount += static_cast<int>(shape.blocks(level));
    }
    problem.shifts[texture] = shifts[texture];
    problem.firstLevel[texture + 1] = levels;
  }
}

}  // namespace minidxnn::filtered
