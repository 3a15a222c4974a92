#pragma once

#include <memory>

#include "backends/backend.hpp"
#include "backends/filtered/trainer.hpp"

namespace minidxnn::cpu {

/// It runs on the threads that `backend` has on the host, and its result does not depend on their number.
std::unique_ptr<filtered::Trainer> makeFilteredTrainer(detail::Backend& backend, const filtered::Job& job);

}  // namespace minidxnn::cpu
