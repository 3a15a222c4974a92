#pragma once

// The weights of a model that is too large for shared memory. They pass through a ring there, once for each tile of
// samples that a block takes, in the order of kProducts.

#include "layer.cuh"
#include "ring.cuh"
#include "stream_plan.cuh"

// For a lambda that may be long. A real call would send registers through memory, and make ptxas run each wgmma alone.
#define INLINE_LAMBDA __attribute__((always_inline))

namespace minidxnn::cuda {

/// A launch gives a block as few warps as let the batch fill the GPU.
INLINE unsigned blockSamples() { return blockDim.x / kWarpSize * kWarpSamples; }

/// Calls visit(firstSample) for this warp's part of each of the block's tiles, even a part past the batch's end.
template <typename Visit>
INLINE void forEachTile(const PassArguments& pass, Visit visit) {
  const unsigned warpOffset = warpIndex() * kWarpSamples;
  for (unsigned tile = blockIdx.x * blockSamples(); tile < pass.batch; tile += gridDim.x * blockSamples()) {
    visit(tile + warpOffset);
  }
}

/// The items of the ring: each chunk of each product, for each tile.
class WeightChunks {
 public:
  explicit INLINE WeightChunks(const PassArguments& pass) : pass_(pass), tile_(blockIdx.x * blockSamples()) {}

  INLINE bool done() const { return tile_ >= pass_.batch; }

  INLINE Item next() {
    const StreamedProduct& product = kProducts[product_];
    const int rows = min(product.chunkRows, product.rows - row_);
    const Half* const matrix = (product.transposed ? pass_.transposedWeights : pass_.weights) + product.weights;
    const Item item{{matrix + row_ * product.depth, kChunkBiasBytes, 2 * rows * product.depth},
                    {pass_.weights + product.biases + row_, 0, kHasBias && !product.transposed ? 2 * rows : 0}};
    row_ += rows;
    if (row_ == product.rows) {
      row_ = 0;
      ++product_;
    }
    if (product_ == kProductCount) {
      product_ = 0;
      tile_ += gridDim.x * blockSamples();
    }
    return item;
  }

 private:
  const PassArguments& pass_;
  unsigned tile_;
  int product_ = 0;
  int row_ = 0;
};

/// Calls visit.operator()<kFirst, kCount>() for the rows of each of a product's chunks.
template <int kProduct, int kFirst = 0, typename Visit>
INLINE void forEachChunk(Visit visit) {
  constexpr int kLeft = kProducts[kProduct].rows - kFirst;
  constexpr int kCount = kLeft < kProducts[kProduct].chunkRows ? kLeft : kProducts[kProduct].chunkRows;
  visit.template operator()<kFirst, kCount>();
  if constexpr (kCount < kLeft) forEachChunk<kProduct, kFirst + kCount>(visit);
}

/// The same as a loop, which is far quicker to compile: it calls visit.operator()<kCount>(first).
template <int kProduct, typename Visit>
INLINE void loopOverChunks(Visit visit) {
  constexpr int kChunkRows = kProducts[kProduct].chunkRows;
  constexpr int kRest = kProducts[kProduct].rows % kChunkRows;
  constexpr int kEnd = kProducts[kProduct].rows - kRest;
  _Pragma("unroll 1") for (int first = 0; first < kEnd; first += kChunkRows) {
    visit.template operator()<kChunkRows>(first);
  }
  if constexpr (kRest > 0) visit.template operator()<kRest>(kEnd);
}

/// The whole block makes it, and every warp then takes every product in turn.
class WeightStream {
 public:
  explicit INLINE WeightStream(const PassArguments& pass) : ring_(WeightChunks(pass)) {}

  /// The next chunk, which has `kCount` rows of a product that is shaped like number `kProduct`.
  template <int kProduct, typename Pair, int kCount>
  INLINE Rows<Pair, kCount> multiplyChunk(Rows<Half2, kProducts[kProduct].depth>& left) {
    constexpr bool kBiased = kHasBias && !kProducts[kProduct].transposed;
    constexpr int kRowStride = kProducts[kProduct].depth / kCoreSide * kCoreBytes;
    const int stage = ring_.acquire();
    Rows<Pair, kCount> sums;
    if (kBiased) setToBiases(sums, &sharedAt<Half>(stage));
    startProduct<kBiased>(sums, left, Operand<false>{stage + kChunkBiasBytes, kCoreBytes, kRowStride});
    finishProduct(sums);
    ring_.release();
    return sums;
  }

  /// All the chunks of the next product, which is number `kProduct`, in fp32.
  template <int kProduct>
  INLINE Rows<float2, kProducts[kProduct].rows> multiply(Rows<Half2, kProducts[kProduct].depth> left) {
    Rows<float2, kProducts[kProduct].rows> sums;
    forEachChunk<kProduct>([&]<int kFirst, int kCount>() INLINE_LAMBDA {
      setColumns<kFirst>(sums, multiplyChunk<kProduct, float2, kCount>(left));
    });
    return sums;
  }

 private:
  Ring<WeightChunks, kWeightRing.stages, kWeightRing.stageBytes> ring_;
};

}  // namespace minidxnn::cuda
