#pragma once

// The size and quality that a texture gets when nobody says.

#include "texture/encoder/outputs.hpp"

namespace minidxnn::encoder {

/// In bits per texel: ASTC 8x8's for each three outputs.
double defaultRate(int outputs);

/// In bytes, on top of the least: that rate, and room for the layers of a small texture.
double defaultBudget(const Material& material);

/// The least budget of three digits that holds this many bits per texel, for a message.
double budgetOf(double rate);

/// The PSNR at which a map of more than 8 bits beats a copy of it in 8. Data whose range no such copy could hold gets a
/// fixed one. HDR colour has none, nor has a map that 8 bits hold exactly, nor one in which nobody could see more.
std::optional<double> precisionFloor(const Material& material, std::size_t map);

}  // namespace minidxnn::encoder
