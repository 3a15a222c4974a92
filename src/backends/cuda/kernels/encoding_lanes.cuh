#pragma once

// What the encodings share. Two neighbouring lanes work on each sample, and pass its encoded values to the tensor cores
// through shared memory. In a grid the two take neighbouring entries, which usually share a cache line; the cost of a
// gather is the number of lines that each instruction touches.

#include "model_plan.cuh"
#include "rows.cuh"

namespace minidxnn::cuda {

/// Which of a strip's samples this lane works on, and which of the two lanes it is.
INLINE int laneSample() { return laneIndex() / 2; }
INLINE bool isSecondLane() { return laneIndex() % 2 != 0; }

/// A sample's inputs, or their gradients.
struct Coordinates {
  float at[kInputs];
};

/// `kCount` features of a table entry; an odd count leaves the last half zero.
template <int kCount>
struct Features {
  static constexpr int kPairs = divideUp(kCount, 2);
  Half2 pairs[kPairs];

  /// `entry` is a multiple of `kAlignment` bytes.
  template <int kAlignment>
  static INLINE Features load(const Half* entry) {
    Features features;
    if constexpr (kAlignment >= 4) {
      const auto run = *reinterpret_cast<const Run<Half2, kPairs, kAlignment>*>(entry);
      UNROLL for (int i = 0; i < kPairs; ++i) features.pairs[i] = run.at[i];
    } else {
      UNROLL for (int i = 0; i < kPairs; ++i) {
        features.pairs[i] = join(entry[2 * i], 2 * i + 1 < kCount ? entry[2 * i + 1] : Half{});
      }
    }
    return features;
  }

  INLINE Half operator[](int feature) const { return part(pairs[feature / 2], feature % 2); }

  INLINE void addWeighted(const Features& other, float weight) {
    UNROLL for (int i = 0; i < kPairs; ++i) pairs[i] = multiplyAdd(other.pairs[i], splat(weight), pairs[i]);
  }

  /// Adds the share of the sample's other lane.
  INLINE void addOtherLane() {
    UNROLL for (int i = 0; i < kPairs; ++i) pairs[i] = pairs[i] + Half2{__shfl_xor_sync(kAllLanes, pairs[i].bits, 1)};
  }
};

/// The row of this lane's sample within a SharedRows.
class StagedSample {
 public:
  INLINE StagedSample(SharedRows rows, int strip)
      : offset_(rows.from(strip * kStripSamples + laneSample()).offset + laneSample() % kCoreSide * 16) {}

  INLINE Half& operator[](int column) const { return sharedAt<Half>(offsetOf(column)); }

  /// `kEvenColumn` says that `firstColumn` is even.
  template <bool kEvenColumn, int kCount>
  INLINE void store(int firstColumn, const Features<kCount>& features) const {
    if constexpr (kEvenColumn && kCount % 2 == 0) {
      UNROLL for (int i = 0; i < kCount; i += 2) sharedAt<Half2>(offsetOf(firstColumn + i)) = features.pairs[i / 2];
    } else {
      UNROLL for (int i = 0; i < kCount; ++i)(*this)[firstColumn + i] = features[i];
    }
  }

 private:
  INLINE int offsetOf(unsigned column) const {
    return offset_ + column / kCoreSide * kCoreBytes + column % kCoreSide * 2;
  }

  int offset_;
};

/// Adds `weight` times the gradients of `kCount` encoded values to those of a table entry.
template <int kCount>
INLINE void scatterFeatures(long long* entry, const StagedSample& gradients, int firstColumn, float weight) {
  UNROLL for (int i = 0; i < kCount; ++i) {
    const long long amount = __float2ll_rn(toFloat(gradients[firstColumn + i]) * (weight * (1 << kFixedPointBits)));
    if (amount != 0) atomicAdd(reinterpret_cast<unsigned long long*>(entry + i), amount);
  }
}

}  // namespace minidxnn::cuda
