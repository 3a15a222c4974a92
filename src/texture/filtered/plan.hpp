#pragma once

#include <array>
#include <vector>

#include "backends/filtered/problem.hpp"

namespace minidxnn::filtered {

/// Texture k has 1 / 2^shifts[k] of the resolution. They do not fall.
using Shifts = std::array<int, kTextures>;

/// Sets the problem's mips for a texture of this size, with all its mips or with one.
void layOutTargets(Problem& problem, int width, int height, int mips);

/// The shifts that suit a problem whose targets and masks are set. There is at least one, and no two are equal.
std::vector<Shifts> shiftChoices(const Problem& problem);
/// The one of them to take if no size is asked for.
Shifts defaultShifts(const Problem& problem);

/// Sets the problem's latent textures.
void layOutLatents(Problem& problem, const Shifts& shifts);

}  // namespace minidxnn::filtered
