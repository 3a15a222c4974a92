#pragma once

// What the host and the kernels that train a filtered texture both read. NVRTC and DXC compile this file too: see
// backends/subset.hpp. docs/filtered.md explains the method.

#include "backends/subset.hpp"

namespace minidxnn {
namespace filtered {

inline constexpr int kTextures = 4;
inline constexpr int kLatents = 3 * kTextures;
inline constexpr int kHidden = 32;
inline constexpr int kMaxOutputs = 16;
inline constexpr int kMaxMips = 16;

/// A latent z, from 0 to 1, enters the network as kInputGain * (z - 0.5).
inline constexpr float kInputGain = 4;

// The features are a 1 for the biases, the latents, and the hidden units. A hidden unit has a weight for each of the
// first two kinds, and an output for all three. The parameters are the hidden units' rows and then the outputs'.
inline constexpr int kFirstHidden = 1 + kLatents;
inline constexpr int kFeatures = kFirstHidden + kHidden;
inline constexpr int kFirstOutputWeight = kHidden * kFirstHidden;
inline constexpr int kParameters = kFirstOutputWeight + kMaxOutputs * kFeatures;

/// The network's gradient is summed over this many samples, and then over those sums in order.
inline constexpr int kChunk = 64;
inline constexpr int kMaxChunks = 128;

/// The rows of values that the network's passes leave: the features, the loss's slope at each hidden unit and at each
/// output, and the loss.
inline constexpr int kHiddenSlopeRow = kFeatures;
inline constexpr int kOutputSlopeRow = kHiddenSlopeRow + kHidden;
inline constexpr int kLossRow = kOutputSlopeRow + kMaxOutputs;
inline constexpr int kRows = kLossRow + 1;

// The sums over samples, each of the product of two rows: a gradient for each parameter, the loss, and each pair of
// features.
inline constexpr int kLossSum = kParameters;
inline constexpr int kFirstProduct = kLossSum + 1;
inline constexpr int kProducts = kFeatures * (kFeatures + 1) / 2;
inline constexpr int kSums = kFirstProduct + kProducts;

struct RowPair {
  int first;
  int second;
};

static_assert(kFeatures % 2 == 1, "a feature with itself and the half that follow it, in a ring, is each pair once");
constexpr RowPair rowsOfSum(int sum) {
  RowPair pair = {0, 0};
  if (sum < kFirstOutputWeight) {
    pair.first = kHiddenSlopeRow + sum / kFirstHidden;
    pair.second = sum % kFirstHidden;
  } else if (sum < kFirstProduct) {
    pair.first = kOutputSlopeRow + (sum - kFirstOutputWeight) / kFeatures;
    pair.second = (sum - kFirstOutputWeight) % kFeatures;
  } else {
    pair.first = (sum - kFirstProduct) % kFeatures;
    pair.second = (pair.first + (sum - kFirstProduct) / kFeatures) % kFeatures;
  }
  return pair;
}

/// False for the gradients of outputs beyond this many.
constexpr bool isUsed(int sum, int outputs) {
  return sum < kFirstOutputWeight + outputs * kFeatures || sum >= kLossSum;
}

/// One mip of one latent texture. Its texels lie row by row, with room for whole blocks.
struct Level {
  int width;
  int height;
  int blocksAcross;
  int firstBlock;  ///< Its first texel's number is 16 times this.
  int texture;
};

struct TargetMip {
  int width;
  int height;
  int firstTexel;
  float cumulativeShare;  ///< Of the network's samples, which fall in this mip or a larger one.
};

/// The network should give lowest + range * code / 65535, where the code comes from the target. The range carries the
/// channel's weight, so the loss is the plain sum of squared errors.
struct OutputRule {
  float lowest;
  float range;
};

struct alignas(16) Quad {
  float at[4];
};

/// Sums in fixed point, which do not depend on their order.
struct alignas(16) QuadSum {
  int at[4];
};

inline constexpr int kBlockTexels = 16;
/// Each texel's place between the endpoints, and the endpoints' RGB and a spare, all from 0 to 1.
inline constexpr int kBlockParameters = kBlockTexels + 8;

/// With Adam's moments.
struct Block {
  float values[kBlockParameters];
  float moments1[kBlockParameters];
  float moments2[kBlockParameters];
};

/// What a block must keep as it is, so that a mask comes back exactly.
struct Pin {
  static constexpr int kNothing = 0;
  static constexpr int kGreens = 1;
  static constexpr int kGreensAndPlaces = 2;

  int kind;
  int greens[2];    ///< The endpoints' codes.
  unsigned places;  ///< Two bits for each texel.
};

/// How one step draws its samples.
struct Draw {
  unsigned key;
  float filteredShare;     ///< The rest lie at the centres of texels.
  float anisotropicShare;  ///< Of the filtered ones, in a step of the network.
};

struct AdamStep {
  float rate;
  float beta1;
  float beta2;
  float correction1 SUBSET_DEFAULT(1);  ///< 1 / (1 - beta1^t).
  float correction2 SUBSET_DEFAULT(1);
};

/// How near the places, or the endpoints, are to what BC1 can store.
struct Rounding {
  float rate;
  float noise;    ///< The width of the noise that stands for rounding, in steps.
  float capture;  ///< A value within this many steps of a storable one becomes it, for good.
};

/// What one pass over the blocks does with the gradients, before it clears them and expands the blocks anew.
struct BlockStep {
  unsigned key;
  /// If it is a texture's number, that one's blocks are fitted afresh, for a linear network, and the others are kept.
  /// If it is kTextures, all blocks are set to the middle. If it is negative, all take a step of Adam.
  int fit SUBSET_DEFAULT(-1);
  float curvature[3];  ///< Of the loss in each channel of the texture that is fitted.
  AdamStep adam;
  Rounding places;
  Rounding endpoints[kTextures];
  float skew[3];     ///< How much nearer to its endpoint than a third this step's GPU puts each channel.
  float texelNoise;  ///< Stands for the GPU's rounding.
};

// Shaders have their own of these two, which read buffers.
#ifdef __cplusplus
struct Problem {
  int paddedOutputs = 0;  ///< A multiple of 4. Each target texel has that many codes.
  OutputRule outputs[kMaxOutputs] = {};
  int mipCount = 0;
  TargetMip mips[kMaxMips] = {};
  bool tiles[2] = {};  ///< Along each axis, whether to train for a sampler that wraps as well as for one that clamps.

  int shifts[kTextures] = {};  ///< Mip m reads level m - shift of a texture, or its nearest.
  int firstLevel[kTextures + 1] = {};
  Level levels[kTextures * kMaxMips] = {};
  int blockCount = 0;

  /// Texture k < maskCount holds output masks[k] as it is, in its green. That output's weights are not trained.
  int maskCount = 0;
  int masks[kTextures] = {};
};

/// The arrays of a training, in a device's memory. All but the targets, the pins and the network start as zeros.
struct Arrays {
  const unsigned short* targets;
  const Pin* pins;  ///< One for each block of the textures that hold masks.
  Block* blocks;
  Quad* texels;        ///< What the blocks expand to in this step: RGB, and the place that gave it.
  QuadSum* gradients;  ///< For each of those: of RGB, and the weight of the samples that read it.
  const float* network;
  float* chunkSums;  ///< kSums for each chunk.
};
#endif

}  // namespace filtered
}  // namespace minidxnn
