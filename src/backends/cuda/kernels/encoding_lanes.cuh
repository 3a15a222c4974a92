#pragma once

// What the encodings share. Two neighbouring lanes work on each sample, and pass its encoded values to the tensor cores
// through shared memory. In a grid the two take neighbouring entries, which usually share a cache line; the cost of a
// gather is the number of lines that each instruction touches.

#include "batch.cuh"

namespace minidxnn::cuda {

/// Which of a strip's samples this lane works on, and which of the two lanes it is.
INLINE int laneSample() { return laneIndex() / 2; }
INLINE bool isSecondLane() { return laneIndex() % 2 != 0; }

/// A sample's inputs, or their gradients.
struct Coordinates {
  float at[kInputs];
};

/// Stands where a direction could, for the encoded values themselves.
struct Undirected {};
template <typename Direction>
constexpr bool kDirected = true;
template <>
constexpr bool kDirected<Undirected> = false;

INLINE Coordinates loadCoordinates(const PassArguments& pass, unsigned sample) {
  const InputNumber* const first =
      static_cast<const InputNumber*>(pass.inputs) + readableSample(sample, pass.batch) * kInputs;
  Coordinates input;
  if constexpr (kInputs == 2 && kArraysAligned) {
    const float2 both = toFloat2(*reinterpret_cast<const PairOf<InputNumber>*>(first));
    UNROLL for (int axis = 0; axis < kInputs; ++axis) input.at[axis] = part(both, axis);
  } else {
    UNROLL for (int axis = 0; axis < kInputs; ++axis) input.at[axis] = toFloat(first[axis]);
  }
  return input;
}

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

/// The row of a lane's sample within a strip in shared memory.
class StagedSample {
 public:
  INLINE StagedSample(SharedRows strip, unsigned lane)
      : strip_(strip), offset_(strip.offset + lane / 16 * strip.stride + lane / 2 % kCoreSide * 16) {}

  INLINE StagedSample ofLane(unsigned lane) const { return {strip_, lane}; }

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

  /// Fills the row from a multiple of eight on, eight values at a time, and pads the last eight with zeros.
  template <int kCount, int kGroups>
  INLINE void storeAll(int firstColumn, const Features<kCount> (&groups)[kGroups]) const {
    const auto value = [&](int column) {
      return column < kCount * kGroups ? groups[column / kCount][column % kCount] : Half{};
    };
    UNROLL for (int first = 0; first < kCount * kGroups; first += kCoreSide) {
      Run<Half2, 4> run;
      UNROLL for (int i = 0; i < 4; ++i) run.at[i] = join(value(first + 2 * i), value(first + 2 * i + 1));
      sharedAt<Run<Half2, 4>>(offsetOf(firstColumn + first)) = run;
    }
  }

 private:
  INLINE int offsetOf(unsigned column) const {
    return offset_ + column / kCoreSide * kCoreBytes + column % kCoreSide * 2;
  }

  SharedRows strip_;
  int offset_;
};

/// What a vertex of this weight adds to its sum, before it is rounded to a whole number.
INLINE float inFixedPoint(float gradient, float weight) { return gradient * (weight * (1 << kFixedPointBits)); }

INLINE void addToSum(long long* sum, long long amount) {
  if (amount != 0) atomicAdd(reinterpret_cast<unsigned long long*>(sum), amount);
}

/// Adds `weight` times the gradients of `kCount` encoded values to table[first] onwards. Every lane must call it.
///
/// An atomic instruction costs by the 32-byte sectors that it touches. So the warp deals its additions out afresh, with
/// neighbouring features in neighbouring lanes.
template <int kCount>
INLINE void scatterFeatures(long long* table, unsigned first, const StagedSample& gradients, int firstColumn,
                            float weight) {
  _Pragma("unroll 8") for (unsigned round = 0; round < kCount; ++round) {
    const unsigned addition = round * kWarpSize + laneIndex();
    const unsigned feature = addition % kCount;
    const auto ofOwner = [&](auto value) {
      return kCount == 1 ? value : __shfl_sync(kAllLanes, value, addition / kCount);
    };
    const float gradient = toFloat(gradients.ofLane(addition / kCount)[ofOwner(firstColumn) + feature]);
    addToSum(table + (ofOwner(first) + feature), __float2ll_rn(inFixedPoint(gradient, ofOwner(weight))));
  }
}

}  // namespace minidxnn::cuda
