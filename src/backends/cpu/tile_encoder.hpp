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
  const float* directions = nullptr;  ///< For second derivatives: one for each input.

  std::size_t tiles() const { return divideUp(size, kTile); }
  /// Empty past the end.
  Samples tile(std::size_t index) const {
    if (index >= tiles()) return {};
    const std::size_t first = index * kTile;
    return {inputs + first * width, static_cast<int>(std::min<std::size_t>(kTile, size - first)), width,
            directions != nullptr ? directions + first * width : nullptr};
  }
};

/// The encoding's parameters as a call reads them.
struct Tables {
  const float* values = nullptr;       ///< With a line to spare at the end.
  const LatentPhase* phase = nullptr;  ///< Set if latents have yet to get their noise.
};

/// The gradients of those entries of a grid's segment that a batch read, each entry once.
struct SparseGradients {
  std::vector<unsigned> places;  ///< Of each entry's first feature, within the segment.
  std::vector<float> gradients;  ///< Entry after entry.
  PaddedFloats sums;             ///< Room for a segment, all zero between calls.
};

class TileEncoder {
 public:
  /// Both arguments must outlive it.
  TileEncoder(const Kernels& kernels, const EncodingLayout& layout);

  /// Parts of the tables that together hold every parameter once.
  const std::vector<TableSegment>& segments() const { return segments_; }
  /// How many of the encoded values, from the first on, hold all that depend on the tables.
  int trainedColumns() const { return trainedColumns_; }

  /// Prepares for the two passes over a batch.
  void reserve(const Batch& batch);

  /// `forScatter` is set in the first pass.
  void encode(const Batch& batch, std::size_t tile, Tables tables, Rows encoded, bool forScatter);
  /// The first pass. Returns a bound on what the tile adds to the gradient of any one parameter.
  float keepGradients(const Batch& batch, std::size_t tile, ConstRows gradients);
  /// The second pass. `sums` has room for the segment, and with latents a line to spare.
  void scatter(const Batch& batch, const TableSegment& segment, float* sums) const;
  /// Whether the batch reads so little of the segment that scatterSparsely is quicker.
  bool readsLittle(const Batch& batch, const TableSegment& segment) const;
  /// The same sums, in a time that follows the batch and not the segment. Entries whose gradients are zero are left
  /// out.
  void scatterSparsely(const Batch& batch, const TableSegment& segment, SparseGradients& result) const;

  /// Stores dL/d(inputs) of a tile.
  void inputGradients(Samples samples, Tables tables, ConstRows gradients, float* result) const;

  // Only these look at the directions. The tangents are the derivatives of the encoded values along them.
  void encodeTangents(Samples samples, Tables tables, Rows tangents) const;
  /// As keepGradients, beside which every tile of a batch with directions needs it. The second pass adds up both.
  float keepTangentGradients(const Batch& batch, std::size_t tile, ConstRows tangentGradients);
  /// Adds what the tangents' gradients give to dL/d(inputs).
  void addCurvatures(Samples samples, Tables tables, ConstRows tangentGradients, float* inputGradients) const;

 private:
  float* keptOf(const PaddedFloats& kept, std::size_t tile) const {
    return kept.data() + tile * kTile * trainedColumns_;
  }
  void encodeComponents(Samples samples, Tables tables, Rows encoded) const;
  void addInputGradients(Samples samples, Tables tables, ConstRows gradients, float* result) const;
  float keepLevels(int samples, ConstRows gradients, float* kept) const;
  void addGridGradients(const Batch& batch, const TableSegment& segment, float* sums, unsigned* touched) const;

  const Kernels& kernels_;
  const EncodingLayout& layout_;
  std::vector<TableSegment> segments_;
  int trainedColumns_ = 0;
  /// Tile by tile. Within a tile, latents go sample by sample; grids go level by level and then sample by sample.
  PaddedFloats kept_;
  PaddedFloats keptOfTangents_;
  std::vector<RowsRead> rowsRead_;  ///< [tile][latent grid]
};

}  // namespace minidxnn::cpu
