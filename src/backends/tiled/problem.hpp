#pragma once

// What the encoder of the tiled profiles and the kernels that train for it agree on. NVRTC and DXC compile this too:
// see backends/subset.hpp.
//
// Kernels work on a block of texels at a time. They update the block's own latents at once, and add what the block
// wants of its neighbours' latents to their momentum, so no gradient is ever stored. Blocks that touch have different
// colours and never run together, which makes the result the same in any order.

#include "backends/subset.hpp"
#include "decoder/tiled_format.hpp"

namespace minidxnn {
namespace tiled {

inline constexpr int kBlockWidth = 32;
inline constexpr int kBlockHeight = 16;
inline constexpr int kBlockTexels = kBlockWidth * kBlockHeight;
inline constexpr int kColours = 4;
/// The network takes a block in this many bands of rows.
inline constexpr int kBands = 4;
inline constexpr int kBandTexels = kBlockTexels / kBands;
inline constexpr int kMaxMips = 15;

/// Training divides the format's inputs and activations by this, so that they and the weights are near 1.
inline constexpr float kUnit = 64;

/// A group is the latents of one feature and level in one place: a tile, or a cell of the base. They share a width.
constexpr int groupShift(int level) { return level == kBase ? 0 : 3 - level; }
constexpr int groupCells(int level) { return 1 << 2 * groupShift(level); }

/// The cells that a block reads in a level: its own, and a ring of its neighbours'.
constexpr int windowWidth(int level) { return (kBlockWidth >> cellShift(level)) + 2; }
constexpr int windowHeight(int level) { return (kBlockHeight >> cellShift(level)) + 2; }

/// Where texel `x` of a block lies in a level's window: the cell before it, plus the weight of the next.
constexpr float windowPosition(int level, int x) {
  return (static_cast<float>(x) + 0.5F) / static_cast<float>(1 << cellShift(level)) + 0.5F;
}

#ifdef __cplusplus
inline constexpr int kMaxHidden = kDefaultShape.hidden[0] + kDefaultShape.hidden[1];

struct Grid {
  int across;
  int down;
  unsigned first;  ///< How many the larger mips have.
};

struct MipLayout {
  int width;
  int height;
  Grid blocks;
  Grid tiles;
  Grid base;

  constexpr const Grid& places(int level) const { return level == kBase ? base : tiles; }
};

/// One part of a texture. Groups go level by level, then place by place, then feature by feature, and so do latents.
struct Layout {
  int outputs;
  int features[kLevels];
  int hidden[2];
  unsigned long long liveInputs;
  unsigned long long firstGroup[kLevels + 1];
  unsigned long long firstLatent[kLevels + 1];
  int mips;
  MipLayout mip[kMaxMips];

  constexpr unsigned long long groupAt(int level, unsigned place) const {
    return firstGroup[level] + 1ULL * place * features[level];
  }
  constexpr unsigned long long latentAt(int level, unsigned place) const {
    return firstLatent[level] + (1ULL * place * features[level] << 2 * groupShift(level));
  }
};
#endif

struct Block {
  unsigned short x;
  unsigned short y;
  unsigned short mip;
  unsigned short colour;
};

/// A target is 1 to 65534 from its channel's lowest value to its highest, or one of these, which must come back
/// exactly.
inline constexpr int kSolidLow = 0;
inline constexpr int kSolidHigh = 65535;
inline constexpr float kTargetSteps = 65533;

/// In the units of the network's output.
struct OutputScale {
  float low;
  float high;
  float quantum;  ///< From one sample to the next.
  float margin;   ///< How far beyond its end a solid target is aimed.
};

/// How latents are seen and moved in one step. Distances are in codes.
struct Phase {
  unsigned seed;
  /// Whether widths may be fractions. Noise alone then stands in for rounding.
  int relaxed;
  float noise;             ///< The width of the uniform noise; negative to mirror it.
  float sharpness;         ///< The slope between two codes; 1 is no rounding at all.
  float overshoot;         ///< How far a latent may lie outside its range.
  float settled[kLevels];  ///< The share of latents that are rounded for good.
  float rate;
  float momentum;
  float widthRate;
  float bitsPerLoss;  ///< What a unit of the loss is worth.
};

struct MipSettings {
  float gains[kLevels][kPlanes];    ///< From one code to the next, in a plane.
  float shrinks[kLevels][kPlanes];  ///< A factor on the latents, which makes up for a change in their gain.
  float lossWeights[kPlanes];       ///< The loss is half the sum of these times the squared errors.
};

struct Step {
  Phase phase;
  int clampsPlanes;
  int rounds;            ///< Whether planes and activations are rounded and clamped as an integer profile's.
  int measures;          ///< Whether to find each neuron's highest activation.
  int bandsPerGradient;  ///< One in this many bands adds to the layers' gradients: 1, 2 or 4.
  float tapScales[2][kTapFeatures];
  OutputScale outputs[kPlanes];
  MipSettings mips[kMaxMips];
};

// A GPU's sums are in fixed point, so that their order does not matter.
inline constexpr float kWeightSumScale = 512;
inline constexpr float kGainSumScale = 4096;
inline constexpr float kTapSumScale = 4096;
inline constexpr float kErrorSumScale = 1 << 20;
inline constexpr float kBitSumScale = 256;

}  // namespace tiled
}  // namespace minidxnn
