#pragma once

// The constants of the tiled profiles, which docs/texture-format.md specifies. The encoder's kernels include this too,
// so it uses no header, and keeps to what HLSL takes.

namespace minidxnn {
namespace tiled {

/// A tile is this many texels across, and names one entry of its part's palette of bit widths.
inline constexpr int kSide = 8;
inline constexpr int kTexels = kSide * kSide;
inline constexpr int kMaxPalette = 256;

/// Levels 0 to 2 take their widths from the palette. The last, the base, has the same widths everywhere.
inline constexpr int kLevels = 4;
inline constexpr int kBase = kLevels - 1;
inline constexpr int kMaxBits = 7;
inline constexpr int kMaxBaseBits = 8;

/// A level's cells are 2 to this power texels across.
constexpr int cellShift(int level) { return level == kBase ? 4 : level; }

/// The most features in a level, and the most outputs of a part.
inline constexpr int kPlanes = 16;

// The network's inputs: the planes, four cells of level 1, and eight neighbours in level 0. Each tap takes four inputs,
// of which a neighbour's last holds something else.
inline constexpr int kInputs = 64;
inline constexpr int kTapFeatures = 4;
inline constexpr int kFirstCellInput = 16;
inline constexpr int kFirstNeighbourInput = 32;
inline constexpr int kNeighbours = 8;
inline constexpr int kNeighbourFeatures = 3;

constexpr int neighbourX(int neighbour) { return (neighbour + neighbour / 4) % 3 - 1; }
constexpr int neighbourY(int neighbour) { return (neighbour + neighbour / 4) / 3 - 1; }

/// The input that follows a neighbour's features. The first four are the texel's own cell; then come the parities of x,
/// of y and of their sum, and the mip.
constexpr int extraInput(int index) { return kFirstNeighbourInput + kTapFeatures * index + kNeighbourFeatures; }

/// An odd position is this, an even one minus this, and each mip to the third adds this.
inline constexpr int kPositionInput = 32;

/// A plane is the sum of gain times value over the levels. A gain of 1 is stored as 2 to this power.
inline constexpr int kGainShift = 10;
/// Bilinear weights sum to 2 to this power.
inline constexpr int kBlendShift = 10;
/// A hidden neuron, or an 8-bit sample, is (sum * multiplier + addend) shifted right by this.
inline constexpr int kRescaleShift = 16;

/// Advice, and no rule: AVX2 is over twice as fast on a layer if, in every row, the positive weights of each bundle
/// add up to at most this, and the negative ones to at least minus this. Their products then add up in 16 bits.
inline constexpr int kMaxBundleSum = 128;
/// The bundle of a neuron, or of an input, by its number: 0, 1, 4 and 5 form one, and 2, 3, 6 and 7 the next.
constexpr int bundleOf(int number) { return number / 8 * 2 + number % 4 / 2; }

#ifdef __cplusplus
/// What a profile's shader has room for. A file may use less.
struct Shape {
  int hidden[2];
  unsigned long long inputs;  ///< A bit for each.
};

/// The planes, feature 0 of level 1, features 0 and 1 of the own cell and its four nearest neighbours, and two
/// parities.
inline constexpr unsigned long long kSmallInputs = 0x038B'30B8'1111'FFFF;

inline constexpr Shape kDefaultShape{{64, 32}, ~0ULL};
inline constexpr Shape kSmallShape{{24, 16}, kSmallInputs};
#endif

}  // namespace tiled
}  // namespace minidxnn
