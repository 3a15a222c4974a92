#pragma once

// A network cannot promise an exact 0 or 1, so a mask bypasses it: the mask is the green of a latent texture of full
// resolution. A block that is wholly clear or solid gives up only its green. One at an edge gives up its places too.

#include <span>
#include <vector>

#include "backends/filtered/problem.hpp"
#include "texture/filtered/targets.hpp"

namespace minidxnn::filtered {

/// One for each block of the textures that hold masks. `problem` is the targets', with its latents laid out.
std::vector<Pin> pinMasks(const Problem& problem, const Targets& targets);

}  // namespace minidxnn::filtered
