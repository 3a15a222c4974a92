#pragma once

#include <functional>

#include "backends/filtered/trainer.hpp"
#include "minidxnn/compress.hpp"
#include "texture/filtered/linear_start.hpp"

namespace minidxnn::filtered {

struct Effort {
  int passes = 0;  ///< Over every texel.
  int chunks = 0;  ///< In each step of the network.
};

Effort effortFor(Preset preset, const Problem& problem);

/// Runs a trainer from the start to blocks that BC1 can store, and returns the network. `report` gets the share
/// that is done and the loss, and may throw.
std::vector<float> train(Trainer& trainer, const Problem& problem, const LinearStart& start, const Effort& effort,
                         unsigned key, const std::function<void(double, double)>& report);

}  // namespace minidxnn::filtered
