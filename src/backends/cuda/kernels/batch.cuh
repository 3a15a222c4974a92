#pragma once

// Between the caller's arrays and registers.

#include "model_plan.cuh"
#include "rows.cuh"

namespace minidxnn::cuda {

/// A sample past the end of the batch reads the last one instead. It then needs no predicate on its way through the
/// network, and cannot overflow where no real sample does.
INLINE unsigned long long readableSample(unsigned sample, unsigned batch) { return min(sample, batch - 1); }

/// The sample that a pass takes at a place in its batch. Places past the end stay there.
INLINE unsigned sampleAt(const PassArguments& pass, unsigned place) {
  if (!kSortsSamples || pass.sorted.count == nullptr || place >= *pass.sorted.count) return place;
  return pass.sorted.samples[place];
}

/// An array of `kWidth` numbers for each sample, seen as `kColumns` in the order of columnInMemory(..., kGroup).
template <typename Number, int kWidth, int kColumns, int kGroup>
struct BatchArray {
  using Pair = PairOf<Number>;
  using Values = Rows<Pair, kColumns>;

  /// Padding reads as zero.
  static INLINE Values load(const void* array, unsigned firstSample, unsigned batch) {
    Values values;
    if (kSecondOrder) values = {};
    forEachShare([&](int strip, int lower, int core, int column) {
      const Number* source = static_cast<const Number*>(array) +
                             readableSample(firstSample + sampleOf(strip, lower), batch) * kWidth + column;
      Share share{};
      if constexpr (kWholeShares) {
        if (isReal(column)) share = *reinterpret_cast<const Share*>(source);
      } else {
        const auto number = [&](int i) { return isReal(column + i) ? source[i] : Number{}; };
        UNROLL for (int i = 0; i < kSharePairs; ++i) share.at[i] = join(number(2 * i), number(2 * i + 1));
      }
      UNROLL for (int i = 0; i < kSharePairs; ++i) values.at[strip][core + i][lower] = share.at[i];
    });
    return values;
  }

  /// Starts to bring a warp's samples into the L2 cache, which takes no register.
  static INLINE void prefetch(const void* array, unsigned firstSample, unsigned batch) {
    constexpr int kSectorNumbers = 32 / sizeof(Number);
    UNROLL for (int number = 0; number < kWarpSamples * kWidth; number += kWarpSize * kSectorNumbers) {
      const int own = number + laneIndex() * kSectorNumbers;
      if (own >= kWarpSamples * kWidth || firstSample + kWarpSamples > batch) return;
      asm volatile(
          "prefetch.global.L2 [%0];" ::"l"(static_cast<const Number*>(array) + 1ULL * firstSample * kWidth + own));
    }
  }

  static INLINE void store(const PassArguments& pass, void* array, unsigned firstSample,
                           const Rows<float2, kColumns>& values) {
    forEachShare([&](int strip, int lower, int core, int column) {
      const unsigned long long sample = sampleAt(pass, firstSample + sampleOf(strip, lower));
      if (sample >= pass.batch) return;
      Number* destination = static_cast<Number*>(array) + sample * kWidth + column;
      Share share;
      UNROLL for (int i = 0; i < kSharePairs; ++i) share.at[i] = toPairOf<Number>(values.at[strip][core + i][lower]);
      if constexpr (kWholeShares) {
        if (isReal(column)) *reinterpret_cast<Share*>(destination) = share;
      } else {
        UNROLL for (int i = 0; i < 2 * kSharePairs; ++i) {
          if (isReal(column + i)) destination[i] = part(share.at[i / 2], i % 2);
        }
      }
    });
  }

 private:
  // A lane's share of one group of one sample.
  static constexpr int kSharePairs = kGroup / kCoreSide;
  using Share = Run<Pair, kSharePairs>;
  static constexpr bool kWholeShares = kArraysAligned && kWidth % 2 == 0;

  static INLINE bool isReal(int column) { return kWidth == kColumns || column < kWidth; }

  template <typename Visit>
  static INLINE void forEachShare(Visit visit) {
    UNROLL for (int strip = 0; strip < kSampleStrips; ++strip) {
      UNROLL for (int lower = 0; lower < 2; ++lower) {
        UNROLL for (int group = 0; group < kColumns; group += kGroup) {
          visit(strip, lower, group / kCoreSide, group + laneColumn() * kSharePairs);
        }
      }
    }
  }
};

}  // namespace minidxnn::cuda
