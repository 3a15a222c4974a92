#include "backends/backend.hpp"

#include "backends/cpu/processor.hpp"
#include "backends/cpu/tiled_trainer.hpp"

namespace minidxnn::detail {

int Backend::hostThreads() const { return cpu::usableCores(); }

std::unique_ptr<tiled::Trainer> Backend::makeTiledTrainer(tiled::Problem problem) {
  return cpu::makeTiledTrainer(hostThreads(), cpu::supportedPaths().back(), std::move(problem));
}

}  // namespace minidxnn::detail
