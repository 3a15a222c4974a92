#pragma once

// What a streamed training pass leaves in global memory: a matrix with a row for each sample or tangent, whose columns
// are the encoded input and then each layer's part.
//
// It is stored in groups of kGroupRows rows, and a group as cores, column by column. So a warp's store fills one core,
// which is a cache line, and any run of a group's columns is one stretch that the tensor cores read as it is.

#include "layer.cuh"
#include "stream_plan.cuh"

namespace minidxnn::cuda {

constexpr int kColumnBytes = kGroupRows * sizeof(Half);  ///< Of one group.

INLINE char* recordGroup(const PassArguments& pass, unsigned long long group) {
  return static_cast<char*>(pass.records) + group * (kRecordColumns * kColumnBytes);
}

/// A warp's rows, from some column on. A lane reads back only what it wrote itself, which needs no barrier.
class Record {
 public:
  static INLINE Record of(const PassArguments& pass, unsigned firstSample) {
    constexpr int kWarpsInGroup = kGroupRows / kWarpRows;
    const unsigned warp = firstSample / kWarpSamples;
    return Record(recordGroup(pass, warp / kWarpsInGroup) +
                  (warp % kWarpsInGroup * (kWarpRows / kCoreSide * kCoreBytes) + laneIndex() * 4));
  }

  INLINE Record from(int column) const { return Record(first_ + column * kColumnBytes); }

  template <int kColumns>
  INLINE void store(const Rows<Half2, kColumns>& rows) const {
    forEachPair<kColumns>(
        [&](int strip, int core, int lower) { at(strip, core, lower) = rows.at[strip][core][lower]; });
  }

  template <int kColumns>
  INLINE Rows<Half2, kColumns> load() const {
    Rows<Half2, kColumns> rows;
    forEachPair<kColumns>(
        [&](int strip, int core, int lower) { rows.at[strip][core][lower] = at(strip, core, lower); });
    return rows;
  }

  INLINE Half2& at(int strip, int core, int lower) const {
    return *reinterpret_cast<Half2*>(first_ + core * kCoreSide * kColumnBytes + (2 * strip + lower) * kCoreBytes);
  }

 private:
  explicit INLINE Record(char* first) : first_(first) {}

  char* first_;  ///< This lane's first pair.
};

/// The part of a warp's record for a hidden layer of `kRows` outputs.
template <int kRows>
struct LayerRecord {
  static constexpr int kColumns = 2 * kRows + (kPiecewiseLinear ? kSignColumns : 0);

  Record deltas;  ///< Until the backward pass, the slopes of an activation that is not piecewise linear.

  INLINE Record outputs() const { return deltas.from(kRows); }
  INLINE Record signs() const { return deltas.from(2 * kRows); }
  /// That of a layer so many further on, past layers of the same width.
  INLINE LayerRecord after(int layers) const { return {deltas.from(layers * kColumns)}; }
};

/// Which of a layer's outputs are positive. That tells the slopes of a piecewise linear activation, in a sixteenth of
/// the outputs' bytes. A word has the bits of 16 pairs: of the first values in its low half, and the second in its
/// high.
template <int kColumns>
class Signs {
 public:
  explicit INLINE Signs(const Rows<Half2, kColumns>& outputs) {
    forEachPair<kColumns>([&](int strip, int core, int lower) {
      if (strip >= kSampleStrips) return;
      const int pair = 2 * core + lower;
      words_[strip][pair / 16] |= maskOfPositive(outputs.at[strip][core][lower]) & kLowestBits << pair % 16;
    });
  }

  explicit INLINE Signs(Record record) {
    forEachWord(record, [](unsigned& word, Half2& stored) { word = stored.bits; });
  }

  /// Values that are positive where the outputs were, and otherwise zero.
  template <int kFirst, int kCount>
  INLINE Rows<Half2, kCount> likeOutputs() const {
    Rows<Half2, kCount> result;
    forEachPair<kCount>([&](int strip, int core, int lower) {
      const int pair = kFirst / 4 + 2 * core + lower;
      const unsigned word = words_[kSecondOrder ? kValues : strip][pair / 16];
      // A half with one bit set is positive, unless that is its sign.
      result.at[strip][core][lower] = {pair % 16 < 15 ? word & kLowestBits << pair % 16 : word >> 15 & kLowestBits};
    });
    return result;
  }

  INLINE void store(Record record) {
    forEachWord(record, [](unsigned& word, Half2& stored) { stored.bits = word; });
  }

 private:
  static constexpr unsigned kLowestBits = 0x00010001;
  static constexpr int kWords = divideUp(kColumns, 64);
  static_assert(kWords <= kSignColumns / 4, "a lane has a word for every four columns of a record");

  template <typename Visit>
  INLINE void forEachWord(Record record, Visit visit) {
    UNROLL for (int strip = 0; strip < kSampleStrips; ++strip) {
      UNROLL for (int word = 0; word < kWords; ++word) visit(words_[strip][word], record.at(strip, word / 2, word % 2));
    }
  }

  unsigned words_[kSampleStrips][kWords]{};
};

}  // namespace minidxnn::cuda
