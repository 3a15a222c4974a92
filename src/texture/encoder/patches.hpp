#pragma once

// The texels that must be exact, and that the network does not get right by itself.

#include "texture/encoder/linear_fit.hpp"
#include "texture/tiled_data.hpp"

namespace minidxnn::encoder {

/// For each coded mip.
using Patches = std::vector<std::vector<Patch>>;

/// One for each float sample outside its channel's range.
Patches outlierPatches(const Material& material, int mips);

/// Adds those that make a mask's solid regions exact, and keep its 0 and 1 on their sides of the cut-off. Those that
/// keep a cut-out's coverage take at most `coverageBytes`.
void addMaskPatches(const Device& device, const Texture& texture, std::span<const Part> parts, double coverageBytes,
                    Patches& patches);

/// Whether a map gives off light: an emissive one, or HDR colour.
bool isLight(const TextureMap& map);

/// Adds, in at most `bytes`, those for the texels of such maps that are furthest off. A lamp of a few texels counts for
/// little in training, and is all that one sees.
void addLightPatches(const Device& device, const Texture& texture, const Material& material, double bytes,
                     Patches& patches);

std::uint64_t bytesOf(const Patches& patches);

}  // namespace minidxnn::encoder
