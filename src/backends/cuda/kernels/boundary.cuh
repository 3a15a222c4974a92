#pragma once

// What passes between two segments of a model, through global memory. On the way up it is the lower one's outputs. The
// upper one then replaces those by their gradients; under a piecewise linear activation, by the deltas.
//
// Each strip of samples is stored as the warp's registers hold it, 16 bytes of each lane at a time.

#include "layer.cuh"

namespace minidxnn::cuda {

template <int kColumns>
struct Boundary {
  using Values = Rows<Half2, kColumns>;

  /// A strip past the end of the batch reads as zero.
  static INLINE Values load(void* array, unsigned firstSample, unsigned batch) {
    Values values{};
    forEachQuad(array, firstSample, batch, [&](int strip, int core, const Quad& stored) {
      const Quad quad = stored;
      UNROLL for (int i = 0; i < 4; ++i) values.at[strip][core + i / 2][i % 2] = quad.at[i];
    });
    return values;
  }

  static INLINE void store(void* array, unsigned firstSample, unsigned batch, const Values& values) {
    forEachQuad(array, firstSample, batch, [&](int strip, int core, Quad& stored) {
      Quad quad;
      UNROLL for (int i = 0; i < 4; ++i) quad.at[i] = values.at[strip][core + i / 2][i % 2];
      stored = quad;
    });
  }

  /// Starts to bring a warp's samples into the L2 cache.
  static INLINE void prefetch(void* array, unsigned firstSample, unsigned batch) {
    if (firstSample + kWarpSamples > batch) return;
    constexpr int kBytes = kWarpSamples * kColumns * sizeof(Half);
    const char* const first = static_cast<char*>(array) + 2ULL * kColumns * firstSample;
    if constexpr (kWgmma) {
      if (laneIndex() == 0) asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(first), "n"(kBytes));
    } else {
      UNROLL for (int line = 0; line < kBytes; line += kWarpSize * 64) {
        if (const int own = line + laneIndex() * 64; own < kBytes) {
          asm volatile("prefetch.global.L2 [%0];" ::"l"(first + own));
        }
      }
    }
  }

 private:
  using Quad = Run<Half2, 4>;

  template <typename Visit>
  static INLINE void forEachQuad(void* array, unsigned firstSample, unsigned batch, Visit visit) {
    UNROLL for (int strip = 0; strip < kStrips; ++strip) {
      const unsigned sample = firstSample + strip * kStripSamples;
      if (sample >= batch) return;
      Quad* const own = reinterpret_cast<Quad*>(static_cast<Half*>(array) + 1ULL * kColumns * sample) + laneIndex();
      UNROLL for (int core = 0; core < kColumns / kCoreSide; core += 2) visit(strip, core, own[core / 2 * kWarpSize]);
    }
  }
};

using BoundaryBelow = Boundary<kInputColumns>;
using BoundaryAbove = Boundary<kLayers[kLastLayer].rows>;

}  // namespace minidxnn::cuda
