#pragma once

// A part's latents, regrouped for texture.hlsl.

#include "decoder/tiled_texture.hpp"
#include "texture/shader/buffer.hpp"

namespace minidxnn::texture_buffer {

/// How four features of a cell are packed.
struct Group {
  std::uint32_t shiftsAndStart = 0;
  std::uint32_t mask = 0;
};
static_assert(sizeof(Group) == kGroupBytes, "it is stored as it is");

/// What every pass of a part says about its latents.
struct PartPlaces {
  std::uint32_t records = 0;
  std::uint32_t entryBytes = 0;
  Record groups{};
  Record palette{};
  std::array<Group, kPassWidth / 4> base{};
};

/// Writes the palette, and the latents of the coded mips from `firstMip` on.
PartPlaces writePart(const decoder::TiledTexture& texture, const decoder::StoredPart& part, std::uint32_t firstMip,
                     Writer& out);

}  // namespace minidxnn::texture_buffer
