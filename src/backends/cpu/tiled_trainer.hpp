#pragma once

#include <memory>

#include "backends/cpu/kernels.hpp"
#include "backends/tiled/trainer.hpp"

namespace minidxnn::cpu {

/// Its results do not depend on the number of threads.
std::unique_ptr<tiled::Trainer> makeTiledTrainer(int threads, const Path& path, tiled::Problem problem);

}  // namespace minidxnn::cpu
