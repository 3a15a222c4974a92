#pragma once

// What a profile provides, and what it is given. The container, the maps, regions and the caller's buffers are the same
// for all: a profile checks its own tensors, and turns one tile into the values of the channels.

#include <cstdint>

#include "decoder/arena.hpp"
#include "decoder/container.hpp"
#include "decoder/json.hpp"
#include "decoder/kernels.hpp"
#include "minidxnn/decoder.h"

namespace minidxnn::decoder {

inline constexpr std::uint32_t kMaxMips = 15;
inline constexpr std::uint32_t kTileSide = 8;
inline constexpr std::uint32_t kTileTexels = kTileSide * kTileSide;

/// [channel][8 * row + column]. A texture uses one member or the other: see mdxn_info::exact.
union alignas(64) Tile {
  float values[MDXN_MAX_CHANNELS][kTileTexels];           ///< Finite.
  std::uint16_t samples[MDXN_MAX_CHANNELS][kTileTexels];  ///< Of an exact texture: each in its map's type.
};

/// The rows of a tile that are wanted. They lie within the mip. A profile fills whole pairs of rows, from an even
/// one; the texels past the mip's edges may be given any finite value.
struct TileRows {
  std::uint32_t mip = 0;
  std::uint32_t x = 0;  ///< Of the tile's top left texel: a multiple of 8.
  std::uint32_t y = 0;
  std::uint32_t first = 0;  ///< Within the tile.
  std::uint32_t end = 0;
};

/// How a channel follows from a network. With y = offset + scale * (that output, or 0 if there is none), its value is
/// y, or knee * sinh(y) if knee > 0, clamped to the channel's range.
struct ChannelCurve {
  std::int32_t output = -1;
  float scale = 0;
  float offset = 0;
  float knee = 0;
};

/// The sample that stands for 1.
inline std::int32_t topSample(mdxn_sample_type type) {
  return type == MDXN_UINT8 ? 255 : type == MDXN_UINT16 ? 65535 : 1;
}

inline std::uint32_t mipSide(std::uint32_t side, std::uint32_t mip) { return std::max(side >> mip, 1U); }

}  // namespace minidxnn::decoder

struct mdxn_texture {
  mdxn_info info = {};
  mdxn_channel channels[MDXN_MAX_CHANNELS] = {};
  minidxnn::decoder::ChannelCurve curves[MDXN_MAX_CHANNELS];
  minidxnn::decoder::Container file;
  minidxnn::decoder::Arena arena;
  const minidxnn::decoder::Kernels* kernels = nullptr;

  /// The profile's own, in the arena.
  const void* state = nullptr;
  /// It cannot fail: whatever opening has not checked, it must bear.
  void (*decodeTile)(const mdxn_texture& texture, const minidxnn::decoder::TileRows& rows,
                     minidxnn::decoder::Tile& tile) = nullptr;
};

namespace minidxnn::decoder {

/// Finds the size, the maps and the meanings already in `texture`. Sets `state`, `decodeTile`, `info.exact`,
/// `info.multiply_adds`, and each channel's curve and range. The file may be incomplete if info.first_mip is above 0.
using OpenProfile = bool(mdxn_texture& texture, const Json& config, Report& report);

OpenProfile openVersion1;
OpenProfile openTiled;
OpenProfile openFiltered;

}  // namespace minidxnn::decoder
