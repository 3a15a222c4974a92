// The gradients of a grid's larger levels, from the planes of level_scatter.cuh.
//
// Atomic additions in global memory are slow, and their 64-bit sums would travel to DRAM and back. So a level's table
// is cut into slices whose sums fit in shared memory. A first kernel turns each tile of samples into notes of what to
// add, sorted by slice. A second gives each slice to one block, which adds up its notes from all tiles and runs the
// optimizer straight away. The order of the notes depends on timing, but the sums are of integers.
//
// The few amounts that fit neither a note nor 32 bits are "spilled" to the sums in global memory. Each slice has a word
// of marks, with a bit for each 32nd of it, so that those sums are read only where they may not be zero.

#include "few_samples.cuh"
#include "level_scatter.cuh"
#include "optimizer_state.cuh"
#include "slice_plan.cuh"

namespace minidxnn::cuda {

constexpr int kFeatures = Grid::kFeatures;
constexpr float kFixedPointOne = 1 << kFixedPointBits;

/// What a sample adds to two vertices that are neighbours along x. Hashed or not, their entries nearly always differ in
/// a run of low bits alone, and so lie in one slice.
struct alignas(Grid::Entry::kPairs % 2 == 1 ? 8 : 4) Note {
  /// From the top: 14 bits for the heavier vertex's entry within the slice, 4 for the length of that run, and 14 for
  /// the lighter vertex's share. That is an fp16 of at most 1/2, whose top two bits are zero.
  unsigned head;
  Grid::Entry gradient;  ///< Of both together.

  static INLINE unsigned headOf(unsigned entry, unsigned differingBits, float share) {
    return entry << 18 | __popc(differingBits) << 14 | toHalf(share);
  }
  INLINE unsigned heavyEntry() const { return head >> 18; }
  INLINE unsigned lightEntry() const { return heavyEntry() ^ ((1U << (head >> 14 & 15)) - 1); }
  INLINE float lightShare() const { return toFloat(static_cast<Half>(head & 0x3FFF)); }
};
static_assert(sizeof(Note) == kNoteBytes, "the host reserves the notes' memory");

/// Level number firstLevel + blockIdx.y, and its part of the arrays.
struct SlicedLevel {
  explicit INLINE SlicedLevel(const SliceArguments& all)
      : index(all.firstLevel + blockIdx.y), level(kLevels[index]), bits(kSliceBits[index]), all_(all) {}

  INLINE unsigned slices() const { return ((level.shape.entries - 1) >> bits) + 1; }
  INLINE Note* notes(unsigned tile) const { return static_cast<Note*>(all_.notes) + tileIndex(tile) * kTileNotes; }
  /// Where each slice's notes start among the tile's, and then where the last one's end.
  INLINE unsigned short* starts(unsigned tile) const { return all_.starts + tileIndex(tile) * (kMostSlices + 1); }
  INLINE unsigned* marks(unsigned slice) const { return all_.marks + index * kMostSlices + slice; }
  INLINE unsigned markOf(unsigned entry) const { return 1U << (entry >> (bits - 5) & 31); }
  INLINE void mark(unsigned entry) const { atomicOr(marks(entry >> bits), markOf(entry)); }
  INLINE long long* sums(unsigned entry) const { return all_.sums + (level.offset + entry * kFeatures); }

  /// Whether one note can name both of an edge's entries.
  INLINE bool pairs(const Grid::Edge& edge) const {
    const unsigned differing = edge.heavyEntry ^ edge.lightEntry;
    return (differing & ((differing + 1) | ~0U << bits)) == 0;
  }

  const int index;
  const Level level;
  const int bits;  ///< A slice has 2^bits entries.

 private:
  INLINE unsigned long long tileIndex(unsigned tile) const { return blockIdx.y * all_.tiles + tile; }

  const SliceArguments& all_;
};

/// One sample's notes for a level.
class SampleNotes {
 public:
  INLINE void load(const PassArguments& pass, int level, unsigned sample) {
    const unsigned readable = readableSample(sample, pass.batch);
    point_ = pointInPlanes(pass, readable);
    float peak = 0;
    UNROLL for (int feature = 0; feature < kFeatures; ++feature) {
      gradient_[feature] = gradientInPlanes(pass, level, feature, readable);
      peak = fmaxf(peak, fabsf(gradient_[feature]));
    }
    counts_ = sample < pass.batch && peak > 0;
    fits_ = peak * kFixedPointOne < 0x1p31F;
  }

  /// Works out the notes, counts them in their slices, and spills what they leave out.
  INLINE void make(const SlicedLevel& sliced, const Level& level, unsigned* counts) {
    if (!counts_) return;
    int made = 0;
    bool spills = !fits_;
    Grid::forEachEdge(level, point_, [&](const Grid::Edge& edge) {
      const bool paired = sliced.pairs(edge);
      spills |= !paired;
      Note& note = notes_[made];
      note.head = Note::headOf(edge.heavyEntry & ((1U << sliced.bits) - 1),
                               paired ? edge.heavyEntry ^ edge.lightEntry : 0, paired ? edge.lightShare : 0);
      UNROLL for (int i = 0; i < kFeatures; i += 2) {
        const float2 pair{gradient_[i], i + 1 < kFeatures ? gradient_[i + 1] : 0};
        note.gradient.pairs[i / 2] = toHalf2(pair * (paired ? edge.weight : edge.heavyWeight()));
      }
      slices_[made++] = edge.heavyEntry >> sliced.bits;
    });
    if (spills) spill(sliced, level);
    if (fits_) UNROLL for (const unsigned slice : slices_) atomicAdd(counts + slice, 1);
  }

  /// Puts each note in shared memory, at its slice's next place.
  INLINE void stage(unsigned* places) const {
    if (!counts_ || !fits_) return;
    unsigned own[Grid::kSideCorners];
    UNROLL for (int i = 0; i < Grid::kSideCorners; ++i) own[i] = atomicAdd(places + slices_[i], 1);
    UNROLL for (int i = 0; i < Grid::kSideCorners; ++i)(&sharedAt<Note>(0))[own[i]] = notes_[i];
  }

 private:
  INLINE void spill(const SlicedLevel& sliced, const Level& level) const {
    Grid::forEachEdge(level, point_, [&](const Grid::Edge& edge) {
      _Pragma("unroll 1") for (int heavy = 0; heavy < (!fits_ ? 2 : !sliced.pairs(edge)); ++heavy) {
        const unsigned entry = heavy ? edge.heavyEntry : edge.lightEntry;
        const float weight = heavy ? edge.heavyWeight() : edge.weight * edge.lightShare;
        UNROLL for (int i = 0; i < kFeatures; ++i) {
          addToSum(sliced.sums(entry) + i, __float2ll_rn(inFixedPoint(gradient_[i], weight)));
        }
        sliced.mark(entry);
      }
    });
  }

  Grid::Point point_;
  float gradient_[kFeatures];
  bool counts_;  ///< Whether the sample is real, and has a gradient.
  bool fits_;    ///< Whether its amounts have 32 bits.
  Note notes_[Grid::kSideCorners];
  unsigned slices_[Grid::kSideCorners];
};

/// Block (x, y) takes tile x of the samples from `firstSample` on.
extern "C" __global__ void __launch_bounds__(kNoteThreads, kNoteBlocks)
    writeNotes(const __grid_constant__ PassArguments pass, const __grid_constant__ SliceArguments all,
               unsigned firstSample) {
  constexpr int kOwnSlices = divideUp(kMostSlices + 1, kNoteThreads);
  __shared__ unsigned places[kOwnSlices * kNoteThreads];  // Each slice's count, and then its next free place.
  const SlicedLevel level(all);
  UNROLL for (int i = 0; i < kOwnSlices; ++i) places[i * kNoteThreads + threadIdx.x] = 0;
  awaitEarlierKernels();
  SampleNotes samples[kThreadSamples];
  UNROLL for (int i = 0; i < kThreadSamples; ++i) {
    samples[i].load(pass, level.index, firstSample + (blockIdx.x * kThreadSamples + i) * kNoteThreads + threadIdx.x);
  }
  __syncthreads();
  Grid::withKnownIndexing(level.level, [&](const Level& known) {
    UNROLL for (SampleNotes& sample : samples) sample.make(level, known, places);
  });
  __syncthreads();

  unsigned* const own = places + threadIdx.x * kOwnSlices;
  unsigned count = 0;
  UNROLL for (int i = 0; i < kOwnSlices; ++i) count += own[i];
  unsigned start = sumBefore(count);
  UNROLL for (int i = 0; i < kOwnSlices; ++i) {
    const unsigned slice = threadIdx.x * kOwnSlices + i;
    if (slice <= level.slices()) level.starts(blockIdx.x)[slice] = start;
    const unsigned next = start + own[i];
    own[i] = start;
    start = next;
  }
  __syncthreads();

  UNROLL for (const SampleNotes& sample : samples) sample.stage(places);
  __syncthreads();
  using Chunk = Run<unsigned, 4>;
  const unsigned chunks = divideUp(places[kMostSlices] * kNoteBytes, sizeof(Chunk));
  _Pragma("unroll 4") for (unsigned chunk = threadIdx.x; chunk < chunks; chunk += kNoteThreads) {
    reinterpret_cast<Chunk*>(level.notes(blockIdx.x))[chunk] = (&sharedAt<Chunk>(0))[chunk];
  }
}

/// Negative if the sum of the two does not fit in 32 bits.
INLINE int overflowBit(int before, int added) {
  const int after = static_cast<int>(static_cast<unsigned>(before) + static_cast<unsigned>(added));
  return (before ^ after) & (added ^ after);
}

/// The sums of slice blockIdx.x. Their low 32 bits are in shared memory, feature by feature.
class SliceSums {
 public:
  INLINE SliceSums(const SliceArguments& all, const SlicedLevel& level)
      : all_(all),
        level_(level),
        firstEntry_(blockIdx.x << level.bits),
        first(level.level.offset + firstEntry_ * kFeatures),
        count(min(1U << level.bits, level.level.shape.entries - firstEntry_) * kFeatures) {
    _Pragma("unroll 4") for (int offset = 16 * threadIdx.x; offset < kSumBytes; offset += 16 * kSliceThreads) {
      sharedAt<Run<int, 4>>(offset) = {};
    }
  }

  /// A group of lanes takes the slice's notes from one tile after another.
  INLINE void addNotes() {
    constexpr int kInFlight = kNoteBytes <= 8 ? 5 : (kNoteBytes <= 12 ? 3 : 2);
    const unsigned usualNotes = kTileNotes / level_.slices();
    const int groupBits = min(max(32 - __clz(usualNotes / kInFlight), 1), 5);
    const auto rangeOf = [&](unsigned tile) {
      const unsigned short* const starts = level_.starts(min(tile, all_.tiles - 1)) + blockIdx.x;
      return uint2{starts[0], starts[1]};
    };
    uint2 next = rangeOf(threadIdx.x >> groupBits);
    __syncthreads();
    for (unsigned tile = threadIdx.x >> groupBits; tile < all_.tiles; tile += kSliceThreads >> groupBits) {
      const uint2 range = next;
      next = rangeOf(tile + (kSliceThreads >> groupBits));
      const Note* const notes = level_.notes(tile);
      for (unsigned at = range.x + (threadIdx.x & ((1 << groupBits) - 1)); at < range.y; at += kInFlight << groupBits) {
        Note loaded[kInFlight];
        UNROLL for (int i = 0; i < kInFlight; ++i) loaded[i] = notes[min(at + (i << groupBits), range.y - 1)];
        UNROLL for (int i = 0; i < kInFlight; ++i) {
          if (at + (i << groupBits) < range.y) add(loaded[i]);
        }
      }
    }
    __syncthreads();
    marks_ = *static_cast<volatile unsigned*>(level_.marks(blockIdx.x));
  }

  /// The sum of the slice's parameter number `index`. It clears what was spilled there.
  INLINE long long take(unsigned index) const {
    if (!isMarked(index)) return lowOf(index);
    volatile long long& spilled = all_.sums[first + index];
    const long long more = spilled;
    if (more != 0) spilled = 0;
    return more + lowOf(index);
  }

  /// The same as a float. Converting 64 bits is slow.
  INLINE float takeRounded(unsigned index) const {
    return isMarked(index) ? static_cast<float>(take(index)) : static_cast<float>(lowOf(index));
  }

  INLINE void setMarks(unsigned marks) const {
    __syncthreads();
    if (threadIdx.x == 0 && marks != marks_) *level_.marks(blockIdx.x) = marks;
  }

 private:
  static INLINE int& low(unsigned entry, unsigned feature) { return (&sharedAt<int>(0))[feature * kSumStride + entry]; }
  static INLINE int lowOf(unsigned index) { return low(index / kFeatures, index % kFeatures); }
  INLINE bool isMarked(unsigned index) const { return (marks_ & level_.markOf(index / kFeatures)) != 0; }

  INLINE void add(const Note& note) const {
    const unsigned entries[2]{note.heavyEntry(), note.lightEntry()};
    const float light = note.lightShare() * kFixedPointOne;
    int amounts[2 * kFeatures];
    int before[2 * kFeatures];
    int overflows = 0;
    UNROLL for (int i = 0; i < 2 * kFeatures; ++i) {
      amounts[i] = __float2int_rn(toFloat(note.gradient[i / 2]) * (i % 2 == 0 ? kFixedPointOne - light : light));
      before[i] = atomicAdd(&low(entries[i % 2], i / 2), amounts[i]);
    }
    UNROLL for (int i = 0; i < 2 * kFeatures; ++i) overflows |= overflowBit(before[i], amounts[i]);
    if (overflows >= 0) return;
    UNROLL for (int i = 0; i < 2 * kFeatures; ++i) {
      if (overflowBit(before[i], amounts[i]) >= 0) continue;
      addToSum(level_.sums(firstEntry_ + entries[i % 2]) + i / 2, amounts[i] < 0 ? -(1LL << 32) : 1LL << 32);
      level_.mark(firstEntry_ + entries[i % 2]);
    }
  }

  const SliceArguments& all_;
  const SlicedLevel& level_;
  const unsigned firstEntry_;
  unsigned marks_ = 0;

 public:
  const unsigned first;  ///< Among the tables' parameters.
  const unsigned count;
};

INLINE void updateSlice(const SliceSums& sums, const SliceResults& results, const OptimizerArguments& optimizer) {
  constexpr int kInFlight = 4;
  TableSteps<kInFlight> steps(results.model, optimizer, *results.scale);
  // Warps start at whole cache lines, and the parameters before the first line come at the end.
  const unsigned end = divideUp(sums.count, kInFlight * kSliceThreads) * (kInFlight * kSliceThreads);
  const unsigned own = threadIdx.x + (0 - results.model.firstTableParameter - sums.first) % kWarpSize;
  for (unsigned base = 0; base < end; base += kInFlight * kSliceThreads) {
    UNROLL for (int i = 0; i < kInFlight; ++i) {
      const unsigned shifted = base + i * kSliceThreads + own;
      const unsigned index = min(shifted, shifted - end);
      if (index < sums.count) {
        steps.set(i, sums.first + index, sums.takeRounded(index));
      } else {
        steps.leaveOut(i);
      }
    }
    steps.take();
  }
}

/// Block (x, y) takes slice x.
extern "C" __global__ void __launch_bounds__(kSliceThreads, kSliceBlocks)
    sumSlices(const __grid_constant__ SliceArguments all, const __grid_constant__ SliceResults results) {
  const SlicedLevel level(all);
  if (blockIdx.x >= level.slices()) return;
  SliceSums sums(all, level);
  awaitEarlierKernels();
  sums.addNotes();
  if (results.use == SliceUse::Update && results.optimizer.kind == formulas::kAdam) {
    OptimizerArguments adam = results.optimizer;
    adam.kind = formulas::kAdam;  // So that this copy of the loop has no other optimizer's instructions.
    updateSlice(sums, results, adam);
  } else if (results.use == SliceUse::Update) {
    updateSlice(sums, results, results.optimizer);
  } else if (results.use == SliceUse::Collect) {
    float* const gradients = results.model.parameters + results.model.firstTableParameter + sums.first;
    const float factor = collectingFactor(*results.scale);
    _Pragma("unroll 4") for (unsigned index = threadIdx.x; index < sums.count; index += kSliceThreads) {
      gradients[index] = fromFixedPoint(sums.take(index)) * factor;
    }
  } else {
    for (unsigned index = threadIdx.x; index < sums.count; index += kSliceThreads) {
      if (const long long sum = sums.take(index); sum != 0) all.sums[sums.first + index] = sum;
    }
  }
  sums.setMarks(results.use == SliceUse::Keep ? ~0U : 0);
}

}  // namespace minidxnn::cuda
