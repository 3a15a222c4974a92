#pragma once

// What the threads that train on one block of a tiled texture share.

#include "rows.cuh"
#include "tiled_arguments.hpp"

namespace minidxnn::cuda {

using namespace tiled;

constexpr int windowCells(int level) { return windowWidth(level) * windowHeight(level); }
constexpr int kCoarseCells = windowCells(1) + windowCells(2) + windowCells(kBase);
/// A block has eight tiles, each a group in three levels, and two cells of the base.
constexpr int kOwnGroups = 3 * 8 + 2;
/// A band's activations, as products read them: 160 halves for each texel.
constexpr int kStagedStride = 160 / kCoreSide * kCoreBytes;

struct Bounds {
  int left, top, right, bottom;  ///< The last is inside.

  INLINE int clampX(int x) const { return min(max(x, left), right); }
  INLINE int clampY(int y) const { return min(max(y, top), bottom); }
};

struct BlockMemory {
  TiledLayers layers;
  /// Each stage has this to itself. The odd strides spread a warp's accesses over the banks.
  union alignas(16) {
    float coarse[kCoarseCells][kPlanes + 4];  ///< Times their gains.
    unsigned char staged[kBandTexels / kCoreSide * kStagedStride];
    float rowSums[kPlanes][kBlockHeight][kBlockWidth + 1];  ///< The planes' gradients, for each column of cells.
  };
  MipSettings settings;
  OutputScale outputs[kPlanes];
  float tapScales[2][kTapFeatures];
  Bounds inside[kLevels];  ///< The cells of each window that lie in the mip.
  unsigned groupOf[kOwnGroups];
  float errors[kTiledThreads / kWarpSize][kPlanes];

  struct alignas(16) Cleared {
    /// Eight planes to a run. Each gives way to its gradient.
    Run<Half, 8> planes[2][kBlockHeight][kBlockWidth + 1];
    /// The windows of levels 0 and 1.
    Run<Half, kTapFeatures> taps[windowCells(0) + windowCells(1)];
    int tapGradients[kTapFeatures][windowCells(0) + windowCells(1)];
    int groupSums[kOwnGroups][kPlanes][2];
    int gainSums[kLevels][kPlanes];
    int bits;
  } sums;
};
static_assert(sizeof(BlockMemory) <= kTiledSharedBytes, "every GPU since Ampere gives a block 99 KB");

INLINE BlockMemory& blockMemory() { return sharedAt<BlockMemory>(0); }

INLINE int offsetOf(const void* place) { return static_cast<const unsigned char*>(place) - sharedMemory; }

INLINE int tapIndex(int level, int x, int y) { return level * windowCells(0) + y * windowWidth(level) + x; }

}  // namespace minidxnn::cuda
