#pragma once

#include <memory>

#include "backends/shader/context.hpp"
#include "backends/tiled/trainer.hpp"

namespace minidxnn::shader {

/// On the wave or the plain path. Throws DeviceError if the kernels do not load, or the problem does not fit.
std::unique_ptr<tiled::Trainer> makeTiledTrainer(Context& context, compute::MatrixPath path, tiled::Problem problem);

}  // namespace minidxnn::shader
