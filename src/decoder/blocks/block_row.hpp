#pragma once

// Encoding a row of blocks. Each other file here says what a lane is for some processors, and includes block_row.inl.

#include <cstddef>
#include <cstdint>

#include "minidxnn/decoder.h"

namespace minidxnn::decoder {

/// The texels of a row of blocks lie this many words apart from one line to the next.
inline constexpr std::uint32_t kStripWidth = 64;
/// An encoder may read texels up to a multiple of this many blocks.
inline constexpr std::uint32_t kMostLanes = 8;

struct BlockRow {
  mdxn_block_format format;
  /// A word for each texel: four bytes for BC1 and BC7, two 16-bit integers for BC4 and BC5, and red and green as
  /// halves for BC6H.
  const std::uint32_t* texels;
  const std::uint32_t* blue;  ///< For BC6H, likewise.
  float cutoff;               ///< For BC1: an alpha below this, from 0 to 255, is transparent.
  std::uint32_t count;
  std::uint8_t* blocks;
};

constexpr std::size_t bytesOfBlock(mdxn_block_format format) {
  return format == MDXN_BC1 || format == MDXN_BC4 ? 8 : 16;
}

// All give the same bytes, because none fuses a multiplication with an addition.
void encodeBlocksPlainly(const BlockRow& row);
void encodeBlocksWithAvx2(const BlockRow& row);  ///< Plainly, in a build for another processor.

}  // namespace minidxnn::decoder
