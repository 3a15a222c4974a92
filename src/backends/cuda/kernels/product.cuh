#pragma once

// Matrix products on the tensor cores: mma.sync everywhere, or Hopper's wgmma.
//
// A wgmma product is shared by four neighbouring warps, which must all make the call, and runs in the background. So a
// product is started, and finished later; with mma.sync the first step does all the work.

#include "rows.cuh"
#include "wgmma_shapes.cuh"

namespace minidxnn::cuda {

/// A matrix of cores in shared memory as an operand. Its depth is the dimension that a product sums over.
template <bool kDepthDownRows>
struct Operand {
  int offset;
  int depthStride;  ///< Bytes from one core to the next along the depth.
  int outerStride;  ///< Likewise along the other dimension.

  /// The part that starts so many cores further on.
  INLINE Operand from(int outerCores, int depthCores) const {
    return {offset + outerCores * outerStride + depthCores * depthStride, depthStride, outerStride};
  }

  /// 16 x 16 values, as mma.sync takes them on the left.
  INLINE void loadLeft(Half2* cores) const { loadQuad<kDepthDownRows>(cores, offset, outerStride, depthStride); }
  /// 16 x 16 values, as two operands on the right.
  INLINE void loadRight(Half2* cores) const { loadQuad<kDepthDownRows>(cores, offset, depthStride, outerStride); }

  /// As wgmma takes it: unswizzled, and all in units of 16 bytes. It starts so many cores along the depth, which is a
  /// single addition even where the offset is not a constant.
  INLINE unsigned long long descriptor(int depthCores = 0) const {
    const unsigned low = (sharedAddress(0) & 0x3FFFF) / 16 + static_cast<unsigned>(offset) / 16 +
                         (depthStride / 16 << 16) + depthCores * depthStride / 16;
    return low | static_cast<unsigned long long>(outerStride / 16) << 32;
  }
};

/// sums (16 x 8) += left (16 x 16) right (16 x 8).
INLINE void mma(Half2 (&sums)[2], const Half2* left, const Half2* right) {
  asm("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};"
      : "+r"(sums[0].bits), "+r"(sums[1].bits)
      : "r"(left[0].bits), "r"(left[1].bits), "r"(left[2].bits), "r"(left[3].bits), "r"(right[0].bits),
        "r"(right[1].bits));
}

INLINE void mma(float2 (&sums)[2], const Half2* left, const Half2* right) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, "
      "%3};"
      : "+f"(sums[0].x), "+f"(sums[0].y), "+f"(sums[1].x), "+f"(sums[1].y)
      : "r"(left[0].bits), "r"(left[1].bits), "r"(left[2].bits), "r"(left[3].bits), "r"(right[0].bits),
        "r"(right[1].bits));
}

/// Keeps the compiler from moving work on a value across this point, since it cannot see wgmma use it in the
/// background.
INLINE void pin(Half2& value) { asm volatile("" : "+r"(value.bits)::"memory"); }
INLINE void pin(float2& value) { asm volatile("" : "+f"(value.x), "+f"(value.y)::"memory"); }

template <typename Pair, int kColumns>
INLINE void pin(Rows<Pair, kColumns>& rows) {
  forEachPair<kColumns>([&](int strip, int core, int lower) { pin(rows.at[strip][core][lower]); });
}

/// Brackets the wgmma instructions of one product.
template <typename Issue>
INLINE void issueWgmma(Issue issue) {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  issue();
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/// Waits for all products but the last `kStillRunning` that were started.
template <int kStillRunning>
INLINE void awaitProducts() {
  if constexpr (kWgmma) asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kStillRunning) : "memory");
}

/// Lets products read what this thread has written to shared memory. A barrier must follow.
INLINE void publishShared() {
  if constexpr (kWgmma) asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/// Starts sums = left right, or if `kAdds` sums += left right. Neither may change until finishProduct.
template <bool kAdds, typename Pair, int kColumns, int kDepth, bool kDepthDownRows>
INLINE void startProduct(Rows<Pair, kColumns>& sums, Rows<Half2, kDepth>& left, Operand<kDepthDownRows> right) {
  if constexpr (kWgmma) {
    pin(left);
    if (kAdds) pin(sums);
    issueWgmma([&] {
      UNROLL for (int strip = 0; strip < kStrips; ++strip) {
        if (!kAdds) wgmmaAssign<kDepthDownRows>(sums.at[strip], left.at[strip][0], right.descriptor());
        UNROLL for (int depth = kAdds ? 0 : 2; depth < kDepth / kCoreSide; depth += 2) {
          wgmmaAdd<kDepthDownRows>(sums.at[strip], left.at[strip][depth], right.descriptor(depth));
        }
      }
    });
  } else {
    constexpr int kCores = kColumns / kCoreSide;
    if (!kAdds) sums = {};
    UNROLL for (int depth = 0; depth < kDepth / kCoreSide; depth += 2) {
      UNROLL for (int core = 0; core < kCores; core += 2) {
        Half2 cores[4];
        right.from(core, depth).loadRight(cores);
        UNROLL for (int strip = 0; strip < kStrips; ++strip) {
          mma(sums.at[strip][core], left.at[strip][depth], cores);
          if (core + 1 < kCores) mma(sums.at[strip][(core + 1) % kCores], left.at[strip][depth], cores + 2);
        }
      }
    }
  }
}

/// Makes `sums` ready, given that `kStartedSince` products were started after theirs.
template <int kStartedSince = 0, typename Pair, int kColumns>
INLINE void finishProduct(Rows<Pair, kColumns>& sums) {
  awaitProducts<kStartedSince>();
  if constexpr (kWgmma) pin(sums);
}

}  // namespace minidxnn::cuda
