#pragma once

// A ring of stages at the start of shared memory, through which a block reads a sequence of items from global memory.
// The next few items are on their way while it works on one.
//
// With mma.sync all threads copy, by cp.async, and the block meets at a barrier before each item. On Hopper one thread
// orders bulk copies, and each stage has two mbarriers: the copies complete `full`, and the warps complete `empty`.
// Warpgroups then drift apart, so that one's activations overlap another's products.

#include "product.cuh"
#include "stream_types.hpp"

namespace minidxnn::cuda {

/// Bytes to copy into a stage. The address and both numbers are multiples of 16.
struct Piece {
  const void* source;
  int offset;  ///< Within the stage.
  int bytes;   ///< Only an item's second piece may have none.
};

struct Item {
  Piece first;
  Piece second;
};

/// An mbarrier. A phase ends when all have arrived and all expected bytes have landed, and the next then begins.
struct PhaseBarrier {
  unsigned address;

  INLINE void initialize(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals) : "memory");
  }

  INLINE void arrive() const { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory"); }

  INLINE void arriveAndExpect(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes) : "memory");
  }

  /// Waits for the end of the phase with this parity. The first has 0, so a new barrier lets 1 pass.
  INLINE void await(int parity) const {
    int ended;
    do {
      asm volatile(
          "{\n .reg .pred ended;\n mbarrier.try_wait.parity.shared::cta.b64 ended, [%1], %2;\n"
          " selp.b32 %0, 1, 0, ended;\n}"
          : "=r"(ended)
          : "r"(address), "r"(parity)
          : "memory");
    } while (ended == 0);
  }
};

/// `Items` has `bool done()`, and `Item next()`. Every thread of the block must acquire and release each item in turn,
/// to the last, so that no copy outlives the block.
template <typename Items, int kStages, int kStageBytes>
class Ring {
 public:
  /// The whole block makes it, once it may read global memory.
  explicit INLINE Ring(const Items& items) : items_(items) {
    if constexpr (kWgmma) {
      if (threadIdx.x == 0) {
        UNROLL for (int stage = 0; stage < kStages; ++stage) {
          full(stage).initialize(1);
          empty(stage).initialize(blockDim.x / kWarpSize);
        }
        publishShared();
      }
      __syncthreads();
    }
    _Pragma("unroll 1") for (int item = 0; item < kAhead; ++item) fill();
  }

  /// Waits for the next item, and returns the offset of its stage.
  INLINE int acquire() {
    if constexpr (kWgmma) {
      fill();
      full(reading_.stage).await(reading_.parity);
    } else {
      asm volatile("cp.async.wait_group %0;" ::"n"(kAhead - 1) : "memory");
      __syncthreads();  // All shares of this item have landed, and all warps have left the stage that is filled next.
      fill();
    }
    return offsetOf(reading_.stage);
  }

  /// The warp's reads of the stage, its products' included, must have finished.
  INLINE void release() {
    if constexpr (kWgmma) {
      __syncwarp();
      if (laneIndex() == 0) empty(reading_.stage).arrive();
    }
    reading_.advance();
  }

 private:
  static_assert(kStages >= 2 && kStages <= kMostRingStages, "a ring needs two stages, and room for their barriers");

  /// How far the copies are ahead. Hopper leaves the stage of the item before alone, so that the warp that orders the
  /// copies need not wait for the slowest.
  static constexpr int kAhead = kWgmma && kStages > 2 ? kStages - 2 : kStages - 1;

  struct Position {
    int stage = 0;
    int parity = 0;  ///< Of the number of times that it has gone round.

    INLINE void advance() {
      if (++stage < kStages) return;
      stage = 0;
      parity ^= 1;
    }
  };

  static INLINE int offsetOf(int stage) { return kRingHeaderBytes + stage * kStageBytes; }
  static INLINE PhaseBarrier full(int stage) { return {sharedAddress(16 * stage)}; }
  static INLINE PhaseBarrier empty(int stage) { return {sharedAddress(16 * stage + 8)}; }

  /// Starts to copy one more item, if there is one.
  INLINE void fill() {
    if constexpr (kWgmma) {
      if (!ordersCopies_ || items_.done()) return;
      const Item item = items_.next();
      empty(filling_.stage).await(filling_.parity ^ 1);
      __syncwarp();
      if (laneIndex() == 0) {
        full(filling_.stage).arriveAndExpect(item.first.bytes + item.second.bytes);
        copyInBulk(item.first);
        if (item.second.bytes > 0) copyInBulk(item.second);
      }
      __syncwarp();
    } else {
      if (!items_.done()) {
        const Item item = items_.next();
        copyTogether(item.first);
        copyTogether(item.second);
      }
      asm volatile("cp.async.commit_group;" ::: "memory");  // An empty group too, since acquire counts them.
    }
    filling_.advance();
  }

  INLINE void copyInBulk(const Piece& piece) const {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                 :
                 : "r"(sharedAddress(offsetOf(filling_.stage) + piece.offset)), "l"(piece.source), "r"(piece.bytes),
                   "r"(full(filling_.stage).address)
                 : "memory");
  }

  INLINE void copyTogether(const Piece& piece) const {
    _Pragma("unroll 1") for (int at = threadIdx.x * 16; at < piece.bytes; at += blockDim.x * 16) {
      startCopy(offsetOf(filling_.stage) + piece.offset + at, static_cast<const char*>(piece.source) + at);
    }
  }

  Items items_;
  Position reading_;
  Position filling_;
  const bool ordersCopies_ = warpIndex() == 0;
};

}  // namespace minidxnn::cuda
