#pragma once

// The encodings, behind one interface.
//
// Table gradients take two passes, so that they need no atomics and have one order of summation. The first, tile by
// tile, keeps the gradients of the encoded values. In the second each thread takes a segment of the tables, and adds
// up what falls into it, sample after sample.

#include <cstddef>
#include <vector>

#include "backends/cpu/kernels.hpp"

namespace minidxnn::cpu {

/// The inputs of a call, cut into tiles.
struct Batch {
  const float* inputs = nullptr;
  std::size_t size = 0;
  int width = 0;

  std::size_t tiles() const { return divideUp(size, kTile); }
  /// Empty past the end.
  Samples tile(std::size_t index) const {
    if (index >= tiles()) return {};
    const std::size_t first = index * kTile;
    return {inputs + first * width, static_cast<int>(std::min<std::size_t>(kTile, size - first)), width};
  }
};

/// The encoding's parameters as a call reads them.
struct Tables {
  const float* values = nullptr;       ///< With a line to spare at the end.
  const LatentPhase* phase = nullptr;  ///< Set if latents have yet to get their noise.
};

class TileEncoder {
 public:
  /// Both arguments must outlive it.
  TileEncoder(const Kernels& kernels, const EncodingLayout& layout);

  /// Parts of the tables that together hold every parameter once.
  const std::vector<TableSegment>& segments() const { return segments_; }
  /// How many of the encoded values, from the first on, depend on the tables.
  int trainedColumns() const;

  /// Prepares for the two passes over a batch.
  void reserve(const Batch& batch);

  /// `forScatter` is set in the first pass.
  void encode(const Batch& batch, std::size_t tile, Tables tables, Rows encoded, bool forScatter);
  /// The first pass. Returns a bound on what the tile adds to the gradient of any one parameter.
  float keepGradients(const Batch& batch, std::size_t tile, ConstRows gradients);
  /// The second pass. `sums` has room for the segment, and a line to spare.
  void scatter(const Batch& batch, const TableSegment& segment, float* sums) const;

  /// Stores dL/d(inputs) of a tile.
  void inputGradients(Samples samples, Tables tables, ConstRows encoded, ConstRows gradients, float* result) const;

 private:
  float* keptGradients(std::size_t tile) const { return kept_.data() + tile * kTile * trainedColumns(); }

  const Kernels& kernels_;
  const EncodingLayout& layout_;
  std::vector<TableSegment> segments_;
  /// Tile by tile. Within a tile, latents go sample by sample; grids go level by level and then sample by sample.
  PaddedFloats kept_;
  std::vector<RowsRead> rowsRead_;  ///< [tile][latent grid]
};

}  // namespace minidxnn::cpu
