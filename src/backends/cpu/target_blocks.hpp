#pragma once

// The loops that the encoder runs over every block of its targets many times, on the fastest instruction set. They give
// the same results on any with fused multiply-adds.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "backends/tiled/problem.hpp"

namespace minidxnn::cpu {

/// Of an 8-bit sample this far above its channel's lowest. It is in fixed point, so that no instruction set differs.
constexpr std::uint16_t targetOf(int above, int span) {
  constexpr int kShift = 15;
  const int scale = (static_cast<int>(tiled::kTargetSteps) << kShift) / span;
  return static_cast<std::uint16_t>((above * scale + (3 << (kShift - 1))) >> kShift);
}

/// The part of an 8-bit image that a block covers. Texels beyond the image repeat the nearest.
struct SampleBlock {
  const std::uint8_t* first;
  std::size_t pitch;
  int channels;
  int columns;  ///< From the first to the image's edge, like the rows.
  int rows;
};

/// What becomes of one of its channels.
struct Widening {
  std::uint16_t* targets = nullptr;  ///< Null if nothing does.
  int lowest = 0;
  int highest = 0;
  const std::uint32_t* solid = nullptr;  ///< Null, or for each row a bit for each texel that must be exact.
};

void widenSamples(const SampleBlock& block, const std::array<Widening, 4>& channels);

/// Stores `offset` plus each output's target times its weight. A solid target counts as `solidMargin` further out.
void projectTargets(const std::uint16_t* targets, std::span<const float> weights, float offset, int solidMargin,
                    float* values, std::size_t stride);

}  // namespace minidxnn::cpu
