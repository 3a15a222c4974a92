#pragma once

// What the host plans for a streamed pass, and the kernels follow. NVRTC compiles this too, so it includes nothing.

namespace minidxnn::cuda {

/// A ring in shared memory starts with its barriers, which are 16 bytes for each stage.
constexpr int kRingHeaderBytes = 128;
constexpr int kMostRingStages = kRingHeaderBytes / 16;

struct RingShape {
  int stages;
  int stageBytes;

  constexpr int bytes() const { return kRingHeaderBytes + stages * stageBytes; }
};

/// In a ring of weights, a stage has this much room for a chunk's biases, and then its weights.
constexpr int kChunkBiasBytes = 256;

/// x M', for a matrix M of cores that passes through the ring in chunks of whole rows.
struct StreamedProduct {
  bool transposed;  ///< Whether M is among the transposed weights. It then has no biases.
  int weights;      ///< The first slot of M.
  int biases;
  int rows;
  int depth;      ///< The columns of M.
  int chunkRows;  ///< The last chunk may have fewer.
};

/// A layer's part of a record has its deltas, then if it is hidden its outputs, and then under a piecewise linear
/// activation so many columns for a bit of each output.
constexpr int kSignColumns = 16;

/// A block of sumWeightGradients has so many warps, and sums one tile of a layer's gradient.
constexpr int kGradientWarps = 8;

struct GradientTile {
  int rows;
  int columns;
  int warpsDown;  ///< How many of the warps share out the rows; the rest of the factor, the columns.
};

struct GradientJob {
  int tile;          ///< Which of the plan's shapes it has.
  int deltaRecord;   ///< The column of the records that has the deltas of its first row,
  int inputRecord;   ///< and the inputs of its first column.
  int weights;       ///< The slot of its first weight.
  int layerColumns;  ///< Of the whole matrix.
  int biases;        ///< The slot of its first bias; -1 if there are none, or another job has them.
};

constexpr int kTransposeThreads = 256;

}  // namespace minidxnn::cuda
