#pragma once

#include "backends/backend.hpp"
#include "backends/cpu/kernels.hpp"
#include "backends/cpu/thread_pool.hpp"

namespace minidxnn::cpu {

/// The pool and the kernels must outlive it.
std::unique_ptr<detail::BackendTrainer> makeTrainer(ThreadPool& pool, const Kernels& kernels, const ModelLayout& layout,
                                                    const TrainingConfig& config, TrainerState state);

}  // namespace minidxnn::cpu
