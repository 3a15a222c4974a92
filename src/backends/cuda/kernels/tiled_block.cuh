#pragma once

// What the threads that train on one block of a tiled texture share.

#include "product.cuh"
#include "tiled_arguments.hpp"

namespace minidxnn::cuda {

using namespace tiled;

constexpr int kTiledWarps = kTiledThreads / kWarpSize;
/// A warp takes a band's texels in a square of this side.
constexpr int kPatchSide = 4;
static_assert(kTiledWarps * kStripSamples == kBandTexels && kPatchSide * kBands == kBlockHeight, "a band is a row");

/// A block has eight tiles, and two cells of the base.
constexpr int placesAcross(int level) { return level == kBase ? 2 : 4; }
constexpr int placesDown(int level) { return level == kBase ? 1 : 2; }
constexpr int kMostGroups = 8 * kPlanes;  ///< In a level.

/// Where a cell of a level's window lies. Level 0 has no ring here. The pitches of 4 modulo 8 spread two rows of a
/// patch over all banks.
constexpr int cellIndex(int level, int x, int y) {
  return x + (level == 0 ? 36 * (y - 1) : level == 1 ? 576 + 20 * y : level == 2 ? 776 + 12 * y : 848 + 4 * y);
}
constexpr int kCells = cellIndex(kBase, 0, windowHeight(kBase));
/// Likewise in the windows of levels 0 and 1 that the taps read.
constexpr int tapIndex(int level, int x, int y) { return x + (level == 0 ? 40 * y : 720 + 20 * y); }
constexpr int kTaps = tapIndex(1, 0, windowHeight(1));

/// A band's activations, as products read them: 128 halves for each texel.
constexpr int kStagedStride = 128 / kCoreSide * kCoreBytes;

using Octet = Run<Half, 8>;

struct Bounds {
  int left, top, right, bottom;  ///< The last is inside.

  INLINE int clampX(int x) const { return min(max(x, left), right); }
  INLINE int clampY(int y) const { return min(max(y, top), bottom); }
};

struct BlockMemory {
  TiledLayers layers;
  union alignas(16) {
    unsigned char staged[kBandTexels / kCoreSide * kStagedStride];
    /// The planes' gradients, for each column of the coarse levels' cells and each row of texels.
    Octet rowSums[2][kBlockWidth][kBlockHeight + 1];
  };
  alignas(16) MipSettings settings;
  alignas(16) OutputScale outputs[kPlanes];
  float tapScales[2][kTapFeatures];
  alignas(16) Bounds inside[kLevels];  ///< The cells of each window that lie in the mip.
  float errors[kTiledWarps][kPlanes];
  /// The block's own groups, as kPlanes times the place plus the feature. Those with bits come first, and the others
  /// run backwards from the end. No result depends on their order.
  unsigned char groups[kLevels][kMostGroups];
  unsigned firstGroups[kLevels][8];  ///< Of each place, among its level's.
  struct {
    int withBits;
    int without;
    int taken[2];  ///< By the warps, while they read and while they move.
  } counts[kLevels];

  struct alignas(16) Cleared {
    /// The latents as they are seen, in codes, which a half holds exactly. Each gives way to its plane's gradient.
    Octet cells[2][kCells];
    Run<Half, kTapFeatures> taps[kTaps];
    int tapGradients[kTapFeatures][kTaps];
    int gainSums[kLevels][kPlanes];
    int bits;
  } sums;
};
static_assert(sizeof(BlockMemory) <= kTiledSharedBytes, "every GPU since Ampere gives a block 99 KB");

INLINE BlockMemory& blockMemory() { return sharedAt<BlockMemory>(0); }

INLINE int offsetOf(const void* place) { return static_cast<const unsigned char*>(place) - sharedMemory; }

/// This lane's two of eight features.
INLINE Half2& pairIn(Octet& octet) { return *reinterpret_cast<Half2*>(octet.at + laneColumn()); }

/// Sixteen rows of sixteen features, as two operands on the right of a product. A lane names row laneIndex() % 16, and
/// the upper lanes its second octet.
INLINE void loadOctets(Half2 (&cores)[4], const Octet& row) {
  loadQuad<true>(cores, offsetOf(&row) - laneIndex() % kCoreSide * 16, 0, 0);
}

}  // namespace minidxnn::cuda
