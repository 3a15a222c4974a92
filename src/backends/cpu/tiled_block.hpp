#pragma once

// Training on one block of a tiled texture, compiled once for each instruction set.

#include <string_view>

#include "backends/cpu/kernels.hpp"
#include "backends/tiled/trainer.hpp"

namespace minidxnn::cpu {

/// Rows of a band's activations: an odd number of cache lines.
inline constexpr int kBandStride = tiled::kBandTexels + kLine;

// A feature's windows lie together. Level 0's starts just before a cache line, so that the block's own cells are
// aligned. Level 2's and the base's lie along the diagonal of one matrix, so that one product blends both.
inline constexpr int kFineStride = tiled::kBlockWidth + kLine;
inline constexpr int kCoarseColumns = kLine;
inline constexpr int kCoarseRows = 12;
constexpr int windowStride(int level) { return level == 0 ? kFineStride : level == 1 ? 2 * kLine : kCoarseColumns; }
constexpr int firstCoarseRow(int level) {
  return (level > 2 ? tiled::windowHeight(2) : 0) + (level > tiled::kBase ? tiled::windowHeight(tiled::kBase) : 0);
}
constexpr int firstCoarseColumn(int level) {
  return (level > 2 ? tiled::windowWidth(2) : 0) + (level > tiled::kBase ? tiled::windowWidth(tiled::kBase) : 0);
}
inline constexpr int kMiddleAt = tiled::windowHeight(0) * kFineStride + kLine;
inline constexpr int kCoarseAt = kMiddleAt + tiled::windowHeight(1) * windowStride(1);
inline constexpr int kWindowFloats = kCoarseAt + kCoarseRows * kCoarseColumns;

constexpr int cellAt(int level, int feature, int x, int y) {
  const int first = level == 0 ? kLine - 1 : level == 1 ? kMiddleAt : kCoarseAt;
  return feature * kWindowFloats + first + (firstCoarseRow(level) + y) * windowStride(level) +
         firstCoarseColumn(level) + x;
}

/// Those of a block's groups in one level that are trained.
struct alignas(64) OwnGroups {
  static constexpr int kMost = tiled::kBlockTexels / tiled::kTexels * tiled::kPlanes;
  using Floats = float[kMost];

  struct Place {
    tiled::Group* group;
    tiled::Latent* latents;
    unsigned index;  ///< Of the first latent in the layout, which picks its noise.
    int cell;        ///< The first among the windows.
    int feature;
  };
  Place places[kMost];
  Floats widths, meanSquares;
  Floats reaches, befores, afters, noises, normalisers;  ///< Of their views.
  Floats squares, pressures;                             ///< Summed over their latents.
  float values[kMost * tiled::kTexels];
  float slopes[kMost * tiled::kTexels];
  int count;
};

/// The cells of other blocks that a block reads in one level, if they have any bits. Level 1 can have the most.
struct alignas(64) Ring {
  static constexpr int kMost = 2 * (tiled::windowWidth(1) + tiled::windowHeight(1) - 2) * tiled::kPlanes;
  using Floats = float[kMost];

  tiled::Latent* places[kMost];
  tiled::Latent latents[kMost];  ///< And then their nudges.
  unsigned indices[kMost];
  int cells[kMost];
  Floats widths, meanSquares, shrinks;
  Floats values;  ///< And then their gradients.
  Floats slopes;
  int count;
};

/// One thread's memory, which starts as zeros. Matrices have rows to spare, as products need.
struct alignas(64) BlockScratch {
  using Plane = float[tiled::kBlockHeight][tiled::kBlockWidth];
  /// Level 1's window with each cell twice along a row, so that a tap is a shifted row. Features without taps share the
  /// last.
  using Doubled = float[tiled::kTapFeatures + 1][tiled::windowHeight(1)][kFineStride];

  OwnGroups own[tiled::kLevels];
  Ring rings[tiled::kLevels];
  float seen[tiled::kPlanes * kWindowFloats];
  float gradients[tiled::kPlanes * kWindowFloats];
  float listed[OwnGroups::kMost * tiled::kTexels];  ///< The gradients of one level's own groups.
  /// The planes, each of which gives way to its gradient.
  Plane planes[tiled::kPlanes];
  std::uint16_t targets[tiled::kPlanes][tiled::kBlockTexels];
  Doubled doubled;
  Doubled doubledGradients;  ///< What the taps add.
  /// One plane's rows of each level, blended across. Each follows a cache line of zeros.
  float blended[tiled::windowHeight(1) + kCoarseRows][kFineStride];

  /// The second layer's neurons, the inputs and a row of ones; then the first's, and ones. Among the deltas, the
  /// outputs' take the place of those last ones.
  struct alignas(64) Band {
    float last[tiled::kDefaultShape.hidden[1] + tiled::kInputs + 8][kBandStride];
    float first[tiled::kDefaultShape.hidden[0] + tiled::kPlanes + 4][kBandStride];
  };
  Band values;
  Band deltas;
  float outputs[tiled::kPlanes + 4][kBandStride];
};

/// What one block adds to a step.
struct BlockResult {
  std::vector<float> weightGradients;
  tiled::MipSums sums;
  std::array<float, tiled::kMaxHidden> highest{};
};

struct BlockJob {
  const Kernels* kernels;
  const tiled::Layout* layout;
  const tiled::Step* step;
  const float* weights;  ///< With four rows to spare.
  /// Likewise, for each input, its weights in the first layer and then in the last: one product gives its gradient.
  const float* inputWeights;
  const tiled::Targets* targets;
  const tiled::Packing* packing;
  tiled::Latent* latents;
  tiled::Group* groups;
};

using TrainBlock = void (*)(const BlockJob& job, tiled::Block block, BlockScratch& scratch, BlockResult& result);

/// For one of supportedPaths().
TrainBlock trainBlockFor(std::string_view path);

}  // namespace minidxnn::cpu
