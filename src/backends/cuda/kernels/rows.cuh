#pragma once

// A warp's samples, in registers and in shared memory.

#include "half.cuh"
#include "launch_plan.cuh"

namespace minidxnn::cuda {

/// In a second-order pass a warp has two strips: the values of its samples, and their tangents, which are the values'
/// derivatives along the pass's direction. Products treat the two alike, and a lane holds both of a pair.
constexpr int kSampleStrips = kSecondOrder ? 1 : kStrips;
constexpr int kWarpSamples = kSampleStrips * kStripSamples;
constexpr int kWarpRows = kStrips * kStripSamples;
constexpr int kValues = 0;
constexpr int kTangents = kStrips - 1;

/// Within an 8 x 8 core, a lane holds two neighbouring columns of one row.
INLINE int laneRow() { return laneIndex() / 4; }
INLINE int laneColumn() { return laneIndex() % 4 * 2; }

/// `kColumns` values of each of a warp's samples. The tensor cores take their left operand and give their result in
/// this same form, so one layer's output feeds the next without leaving its registers.
///
/// at[strip][core][lower] holds sample 16 strip + 8 lower + laneRow(), columns 8 core + laneColumn() and the next.
template <typename Pair, int kColumns>
struct Rows {
  Pair at[kStrips][kColumns / kCoreSide][2];
};

/// Calls visit(strip, core, lower) for each pair of a Rows<..., kColumns>.
template <int kColumns, typename Visit>
INLINE void forEachPair(Visit visit) {
  UNROLL for (int strip = 0; strip < kStrips; ++strip) {
    UNROLL for (int core = 0; core < kColumns / kCoreSide; ++core) {
      visit(strip, core, 0);
      visit(strip, core, 1);
    }
  }
}

/// Which of the warp's samples a pair belongs to.
INLINE int sampleOf(int strip, int lower) { return strip * kStripSamples + lower * kCoreSide + laneRow(); }

template <typename Pair, int kColumns>
INLINE Rows<Half2, kColumns> toHalves(const Rows<Pair, kColumns>& rows) {
  Rows<Half2, kColumns> result;
  forEachPair<kColumns>(
      [&](int strip, int core, int lower) { result.at[strip][core][lower] = toHalf2(rows.at[strip][core][lower]); });
  return result;
}

template <typename Pair, int kLeft, int kRight>
INLINE Rows<Pair, kLeft + kRight> sideBySide(const Rows<Pair, kLeft>& left, const Rows<Pair, kRight>& right) {
  Rows<Pair, kLeft + kRight> both;
  forEachPair<kLeft>(
      [&](int strip, int core, int lower) { both.at[strip][core][lower] = left.at[strip][core][lower]; });
  forEachPair<kRight>([&](int strip, int core, int lower) {
    both.at[strip][kLeft / kCoreSide + core][lower] = right.at[strip][core][lower];
  });
  return both;
}

template <int kFirst, int kCount, typename Pair, int kColumns>
INLINE Rows<Pair, kCount> columnsOf(const Rows<Pair, kColumns>& rows) {
  Rows<Pair, kCount> part;
  forEachPair<kCount>([&](int strip, int core, int lower) {
    part.at[strip][core][lower] = rows.at[strip][kFirst / kCoreSide + core][lower];
  });
  return part;
}

template <int kFirst, typename Pair, int kColumns, int kCount>
INLINE void setColumns(Rows<Pair, kColumns>& rows, const Rows<Pair, kCount>& part) {
  forEachPair<kCount>([&](int strip, int core, int lower) {
    rows.at[strip][kFirst / kCoreSide + core][lower] = part.at[strip][core][lower];
  });
}

template <typename Pair, int kColumns>
INLINE void addTo(Rows<float2, kColumns>& sums, const Rows<Pair, kColumns>& more) {
  forEachPair<kColumns>([&](int strip, int core, int lower) {
    sums.at[strip][core][lower] = sums.at[strip][core][lower] + toFloat2(more.at[strip][core][lower]);
  });
}

// Places in shared memory are byte offsets into this.
extern __shared__ __align__(128) unsigned char sharedMemory[];

template <typename T>
INLINE T& sharedAt(int offset) {
  return *reinterpret_cast<T*>(sharedMemory + offset);
}

INLINE unsigned sharedAddress(int offset) {
  return static_cast<unsigned>(__cvta_generic_to_shared(sharedMemory)) + offset;
}

/// The row that this lane names when a warp moves four cores, at offset + {0, near, far, near + far}.
INLINE unsigned quadAddress(int offset, int near, int far) {
  const int core = laneIndex() / 8;
  return sharedAddress(offset) + (core % 2 * near + core / 2 * far + laneIndex() % 8 * 16);
}

template <bool kTransposed>
INLINE void loadQuad(Half2* cores, int offset, int near, int far) {
  if constexpr (kTransposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(cores[0].bits), "=r"(cores[1].bits), "=r"(cores[2].bits), "=r"(cores[3].bits)
                 : "r"(quadAddress(offset, near, far))
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(cores[0].bits), "=r"(cores[1].bits), "=r"(cores[2].bits), "=r"(cores[3].bits)
                 : "r"(quadAddress(offset, near, far))
                 : "memory");
  }
}

INLINE void storeQuad(const Half2* cores, int offset, int near, int far) {
  if constexpr (kWgmma) {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%4], {%0, %1, %2, %3};"
                 :
                 : "r"(cores[0].bits), "r"(cores[1].bits), "r"(cores[2].bits), "r"(cores[3].bits),
                   "r"(quadAddress(offset, near, far))
                 : "memory");
  } else {
    UNROLL for (int core = 0; core < 4; ++core) {
      sharedAt<Half2>(offset + core % 2 * near + core / 2 * far + laneIndex() * 4) = cores[core];
    }
  }
}

/// A matrix of cores in shared memory, with a row for each sample.
struct SharedRows {
  int offset;
  int stride;  ///< Bytes from eight samples to the next eight.

  INLINE SharedRows from(int sample) const { return {offset + sample / kCoreSide * stride, stride}; }

  template <int kColumns>
  INLINE void store(const Rows<Half2, kColumns>& rows) const {
    forEachQuad<kColumns>(
        [&](int strip, int core, int at) { storeQuad(rows.at[strip][core], at, stride, kCoreBytes); });
  }

  /// Reads what this warp has stored.
  template <int kColumns>
  INLINE Rows<Half2, kColumns> load() const {
    __syncwarp();
    Rows<Half2, kColumns> rows;
    forEachQuad<kColumns>(
        [&](int strip, int core, int at) { loadQuad<false>(rows.at[strip][core], at, stride, kCoreBytes); });
    return rows;
  }

 private:
  template <int kColumns, typename Visit>
  INLINE void forEachQuad(Visit visit) const {
    UNROLL for (int strip = 0; strip < kStrips; ++strip) {
      UNROLL for (int core = 0; core < kColumns / kCoreSide; core += 2) {
        visit(strip, core, offset + 2 * strip * stride + core * kCoreBytes);
      }
    }
  }
};

/// The whole block sets shared memory to zero, from `first` to `end`.
INLINE void clearShared(int first, int end) {
  for (int offset = first + threadIdx.x * 16; offset < end; offset += blockDim.x * 16) sharedAt<uint4>(offset) = {};
}

/// Starts to copy 16 bytes to shared memory.
INLINE void startCopy(int offset, const void* source) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(sharedAddress(offset)), "l"(source) : "memory");
}

/// The whole block copies `kBytes` to the start of shared memory. A barrier must follow.
template <int kBytes>
INLINE void copyToShared(const void* source) {
  for (int offset = threadIdx.x * 16; offset < kBytes; offset += blockDim.x * 16) {
    startCopy(offset, static_cast<const char*>(source) + offset);
  }
  asm volatile("cp.async.wait_all;" ::: "memory");
}

}  // namespace minidxnn::cuda
