#include "backends/cuda/grid_scatter.hpp"

#include <algorithm>

#include "support/rounding.hpp"

namespace minidxnn::cuda {

GridScatter::GridScatter(Gpu& gpu, const KernelSource& source, const GridComponent& grid, const KernelPlan& plan)
    : gpu_(gpu), grid_(grid), large_(plan.scattersLargeGrid) {
  inShared_ = gpu.kernel(source, large_ ? "scatterCoarseLevel" : "scatterLevel", kLevelThreads, plan.levelScatterBytes);
  if (large_) inGlobal_ = gpu.kernel(source, "scatterFineLevel", kFineSamples);
}

std::size_t GridScatter::coarseLevels(std::size_t batch) const {
  // Each of some tens of blocks ends by adding its copy of the level to global memory, and that must be the less work.
  constexpr std::size_t kFewestAdditionsToAnEntry = 64;
  const std::size_t most =
      std::min(inShared_.sharedBytes / sizeof(int), (batch << grid_.inputs) / kFewestAdditionsToAnEntry);
  const auto isFine = [&](const GridLevel& level) { return level.entries > most; };
  return std::ranges::find_if(grid_.levels, isFine) - grid_.levels.begin();
}

void GridScatter::runInShared(std::size_t levels, const PassArguments& arguments, Stream stream) const {
  const std::size_t columns = levels * grid_.features;
  const std::size_t rounds = divideUp(arguments.planeLength, kLevelThreads * kScatterRun);
  // scatterLevel's sums have 32 bits, so a block's share of a huge batch is capped.
  const std::size_t shares = std::clamp<std::size_t>(gpu_.multiprocessors() / columns, divideUp(rounds, 16), rounds);
  gpu_.launch(inShared_, {shares, columns}, stream, arguments);
}

void GridScatter::run(const PassArguments& arguments, Stream stream) const {
  const std::size_t levels = grid_.levels.size();
  const std::size_t coarse = large_ ? coarseLevels(arguments.batch) : levels;
  if (coarse > 0) runInShared(coarse, arguments, stream);
  if (coarse < levels) {
    gpu_.launch(inGlobal_, {divideUp(arguments.batch, kFineSamples), levels - coarse}, stream, arguments,
                static_cast<int>(coarse));
  }
}

}  // namespace minidxnn::cuda
