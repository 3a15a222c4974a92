#include "backends/cuda/sample_sort.hpp"

#include <algorithm>
#include <cmath>

#include "support/rounding.hpp"

namespace minidxnn::cuda {
namespace {

/// A bin holds about the samples of one strip. Neighbours along x share a sector, so it is longer that way.
struct Lattice {
  Lattice(const GridComponent& grid, std::size_t batch) {
    const int entriesOfSector = std::max(16 / grid.features, 1);
    across = std::ceil(std::pow(static_cast<double>(batch) / kStripSamples * entriesOfSector, 1.0 / grid.inputs));
    alongX = std::ceil(across / entriesOfSector);
    bins = static_cast<std::size_t>(alongX * std::pow(across, grid.inputs - 1));
  }

  double across;
  double alongX;
  std::size_t bins;
};

}  // namespace

bool repaysSorting(const GridComponent& grid, std::size_t batch) {
  constexpr int kFewestSamples = 1 << 18;  // Fewer do not repay four more launches.
  // On an H100 the sort, and the pass's scattered inputs and outputs, cost a sample as much as about 8 sectors.
  constexpr int kFewestSectorsSaved = 10;
  // A GeForce's L2 cache holds a table this small, but not the list, so there the sort would only add misses.
  constexpr std::size_t kSmallTableBytes = 2 << 20;
  if (batch < static_cast<std::size_t>(kFewestSamples) || 2 * grid.parameterCount() <= kSmallTableBytes) return false;

  const Lattice lattice(grid, batch);
  double saved = 0;
  for (const GridLevel& level : grid.levels) {
    if (std::size_t{2} * level.entries * grid.features <= kCachedLevelBytes) continue;
    const double sectorsOfBin = std::pow(level.cells / lattice.across + 1, grid.inputs);
    saved += std::max((1 << (grid.inputs - 1)) - sectorsOfBin / kStripSamples, 0.0);
  }
  return saved >= kFewestSectorsSaved;
}

SampleSort::SampleSort(Gpu& gpu, const KernelSource& source, const GridComponent& grid)
    : gpu_(gpu),
      grid_(grid),
      fillBins_(gpu.kernel(source, "fillBins", kSortThreads)),
      startBins_(gpu.kernel(source, "startBins", kSortThreads)),
      listSamples_(gpu.kernel(source, "listSamples", kSortThreads)) {}

SortedSamples SampleSort::run(const PassArguments& arguments, DeviceArray<std::byte>& scratch, Stream stream) const {
  const std::size_t batch = arguments.batch;
  const Lattice lattice(grid_, batch);
  const std::size_t bins = roundUp(lattice.bins, kSortThreads);
  // The places, the list, and then what starts at zero: the bins and the list's length.
  scratch.reserve(gpu_, batch * sizeof(PlaceInBin) + (batch + bins + 1) * sizeof(unsigned));
  auto* const places = reinterpret_cast<PlaceInBin*>(scratch.data());
  auto* const list = reinterpret_cast<unsigned*>(places + batch);
  const SortArguments sort{.binsAlongX = static_cast<unsigned>(lattice.alongX),
                           .binsAcross = static_cast<unsigned>(lattice.across),
                           .bins = list + batch,
                           .places = places,
                           .sorted = {.samples = list, .count = list + batch + bins}};
  gpu_.clear(sort.bins, (bins + 1) * sizeof(unsigned), stream);
  gpu_.launch(fillBins_, {static_cast<std::size_t>(gpu_.residentBlocks(fillBins_)), 1}, stream, arguments, sort);
  gpu_.launch(startBins_, {bins / kSortThreads, 1}, stream, sort);
  gpu_.launch(listSamples_, {static_cast<std::size_t>(gpu_.residentBlocks(listSamples_)), 1}, stream, sort);
  return sort.sorted;
}

}  // namespace minidxnn::cuda
