#pragma once

#include "backends/cpu/kernels.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "minidxnn/device.hpp"

namespace minidxnn::cpu {

/// The best of several runs, on all threads, of a bare loop of multiply-adds and of a large copy.
Ceilings measureCeilings(ThreadPool& pool, const Kernels& kernels);

}  // namespace minidxnn::cpu
