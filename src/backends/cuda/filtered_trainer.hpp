#pragma once

#include <memory>

#include "backends/cuda/gpu.hpp"
#include "backends/filtered/trainer.hpp"

namespace minidxnn::cuda {

/// There are four, for 4, 8, 12 and 16 outputs. Nothing else of a material is compiled in.
KernelSource filteredSource(int paddedOutputs);

std::unique_ptr<filtered::Trainer> makeFilteredTrainer(Gpu& gpu, const filtered::Job& job);

}  // namespace minidxnn::cuda
