#pragma once

// Training on one block of a tiled texture, compiled once for each instruction set.

#include <string_view>

#include "backends/cpu/kernels.hpp"
#include "backends/tiled/trainer.hpp"

namespace minidxnn::cpu {

/// Rows of a band's activations: an odd number of cache lines.
inline constexpr int kBandStride = tiled::kBandTexels + kLine;

/// One thread's memory. Matrices have rows to spare, as products need.
struct alignas(64) BlockScratch {
  /// Level 0's window.
  static constexpr int kFineStride = 48;
  using Fine = float[tiled::windowHeight(0)][kFineStride];
  /// The other levels' windows, along the diagonal of one matrix, so that one product blends them all.
  static constexpr int kCoarseRows = 20;
  using Coarse = float[kCoarseRows][tiled::kBlockWidth];
  using Plane = float[tiled::kBlockHeight][tiled::kBlockWidth];

  struct alignas(64) Windows {
    Fine fine[tiled::kPlanes];
    Coarse coarse[tiled::kPlanes];
  };
  Windows seen;
  Windows slopes;
  Windows gradients;
  /// The planes, each of which gives way to its gradient.
  Plane planes[tiled::kPlanes];
  /// Level 1's first features with each cell twice along a row, so that a tap is a shifted row.
  Fine doubled[tiled::kTapFeatures];
  /// What the taps of levels 0 and 1 add to the gradients; the latter doubled likewise.
  Fine tapGradients[2][tiled::kTapFeatures];
  Coarse blended;

  /// The second layer's neurons, the inputs and a row of ones; then the first's, and ones; then the outputs.
  struct alignas(64) Band {
    float last[tiled::kDefaultShape.hidden[1] + tiled::kInputs + 8][kBandStride];
    float first[tiled::kDefaultShape.hidden[0] + 8][kBandStride];
    float outputs[tiled::kPlanes + 4][kBandStride];
  };
  Band values;
  Band deltas;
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
  const std::uint16_t* targets;
  tiled::Latent* latents;
  tiled::Group* groups;
};

using TrainBlock = void (*)(const BlockJob& job, tiled::Block block, BlockScratch& scratch, BlockResult& result);

/// For one of supportedPaths().
TrainBlock trainBlockFor(std::string_view path);

}  // namespace minidxnn::cpu
