#pragma once

#include <memory>

#include "backends/cuda/gpu.hpp"
#include "backends/tiled/trainer.hpp"

namespace minidxnn::cuda {

/// One kernel serves every texture, so only the first ever compiles anything.
std::unique_ptr<tiled::Trainer> makeTiledTrainer(Gpu& gpu, tiled::Problem problem);

}  // namespace minidxnn::cuda
