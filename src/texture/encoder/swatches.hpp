#pragma once

// The flat colours of a palette atlas. A whole face of a model may take its colour from one texel of it, but a swatch's
// sharp edges spoil the latents of their tiles. So what comes out wrong is stored as patches.

#include "texture/encoder/patches.hpp"

namespace minidxnn::encoder {

/// Whether a map has 8 bits, and rectangles of one colour, of 4 x 4 texels or more, cover a quarter of it. Those of the
/// commonest colour do not count, since they may be a background or unused space.
bool hasSwatches(const Material& material, std::size_t map);

/// Adds the patches that bring every square of 4 x 4 equal texels, in each mip of such a map, within 3 levels.
void addSwatchPatches(const Device& device, const Texture& texture, const Material& material, std::size_t map,
                      Patches& patches);

}  // namespace minidxnn::encoder
