#pragma once

#include <memory>

#include "backends/filtered/trainer.hpp"
#include "backends/shader/context.hpp"

namespace minidxnn::shader {

/// Loads the kernels. Throws DeviceError if it cannot.
void loadFilteredKernels(Context& context);

/// The same on every path: its network is small, and in fp32.
std::unique_ptr<filtered::Trainer> makeFilteredTrainer(Context& context, const filtered::Job& job);

}  // namespace minidxnn::shader
