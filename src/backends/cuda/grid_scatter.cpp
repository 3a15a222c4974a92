#include "backends/cuda/grid_scatter.hpp"

#include <algorithm>

#include "support/rounding.hpp"

namespace minidxnn::cuda {

constexpr int kFewestAdditionsToAnEntry = 128;

int levelScatterBytes(const GridComponent& grid, int sharedBytes) {
  // A lone level's sums stay in the L2 cache up to this many, and the pass hides their atomic additions in its work.
  constexpr std::size_t kMostOfLoneLevel = 1 << 21;
  const bool suitsThePass = grid.levels.size() == 1 && grid.parameterCount() <= kMostOfLoneLevel;
  std::size_t entries = 1;
  for (const GridLevel& level : grid.levels) {
    if (level.entries <= sharedBytes / sizeof(int)) {
      entries = std::max<std::size_t>(entries, level.entries);
    } else if (suitsThePass || !SlicePlan(grid).fits()) {
      return 0;
    }
  }
  return static_cast<int>(entries * sizeof(int));
}

GridScatter::GridScatter(Gpu& gpu, const KernelSource& source, const GridComponent& grid, const KernelPlan& plan)
    : gpu_(gpu), grid_(grid), byLevel_(gpu.kernel(source, "scatterLevel", kLevelThreads, plan.levelScatterBytes)) {
  const auto outgrows = [&](const GridLevel& level) { return level.entries > byLevel_.sharedBytes / sizeof(int); };
  if (std::ranges::any_of(grid.levels, outgrows)) bySlice_.emplace(gpu, source, grid);
}

std::size_t GridScatter::coarseLevels(std::size_t batch) const {
  if (!bySlice_) return grid_.levels.size();
  // Each of some tens of blocks ends by adding its copy of the level to global memory, and that must be the less work.
  const std::size_t most =
      std::min(byLevel_.sharedBytes / sizeof(int), (batch << grid_.inputs) / kFewestAdditionsToAnEntry);
  const auto isFine = [&](const GridLevel& level) { return level.entries > most; };
  return std::ranges::find_if(grid_.levels, isFine) - grid_.levels.begin();
}

void GridScatter::run(const PassArguments& arguments, PendingLevels& pending, Stream stream) const {
  // All parts of a call must agree, because slices look for no sums but their own.
  const std::size_t coarse =
      arguments.continues ? pending.firstLevel().value_or(grid_.levels.size()) : coarseLevels(arguments.batch);
  // The slices go first: if their memory cannot be had, no sum has been touched.
  if (coarse < grid_.levels.size()) bySlice_->run(arguments, coarse, pending, stream);
  if (coarse > 0) {
    // A block for each column, and as many of those as make one wave. The sums have 32 bits, so a block's share of a
    // huge batch is capped.
    const std::size_t columns = coarse * grid_.features;
    const std::size_t rounds = divideUp(arguments.planeLength, kLevelThreads * kScatterRun);
    const std::size_t shares = std::clamp<std::size_t>(gpu_.multiprocessors() / columns, divideUp(rounds, 16), rounds);
    gpu_.launch(byLevel_, {divideUp(rounds, divideUp(rounds, shares)), columns}, stream, arguments);
  }
}

}  // namespace minidxnn::cuda
