#include "backends/cuda/pass.hpp"

#include <algorithm>

#include "backends/cuda/batch_parts.hpp"
#include "support/rounding.hpp"

namespace minidxnn::cuda {
namespace {

/// Gathering by level takes the batch in parts that need at most this.
constexpr std::size_t kScratchBudget = 256 << 20;
/// A smaller batch does not repay gatherLevel's launch, and its copies of the tables.
constexpr std::size_t kFewestToGatherByLevel = 1 << 17;

}  // namespace

GradientArguments Workspace::reserveResults(const Gpu& gpu, PassArguments& arguments, std::size_t warps,
                                            std::size_t partials, std::size_t slots) {
  partialGradients.reserve(gpu, partials * slots);
  reports.reserve(gpu, warps);
  arguments.partialGradients = partialGradients.data();
  arguments.reports = reports.data();
  return {arguments.partialGradients, static_cast<int>(partials), arguments.tableGradients,
          arguments.reports,          static_cast<int>(warps),    arguments.scale};
}

Pass::Pass(Gpu& gpu, const ModelLayout& model, const PackedLayout& packed, const PassKind& kind)
    : gpu_(gpu), model_(model), packed_(packed), kind_(kind), plan_(planKernel(model, packed, kind, gpu.limits())) {
  const KernelSource source = passSource(model, packed, kind, plan_);
  main_ = gpu.kernel(source, "runPass", plan_.blockWarps * kWarpSize, plan_.sharedBytes);
  if (plan_.levelGatherBytes > 0) gather_ = gpu.kernel(source, "gatherLevel", kLevelThreads, plan_.levelGatherBytes);
  if (plan_.levelScatterBytes > 0) scatter_.emplace(gpu, source, model.encoding.grids[0], plan_);
  if (plan_.sortsSamples) sort_.emplace(gpu, source, model.encoding.grids[0]);
  if (plan_.stream && kind.trains()) {
    transpose_ = gpu.kernel(source, "transposeWeights", kTransposeThreads);
    sumGradients_ =
        gpu.kernel(source, "sumWeightGradients", kGradientWarps * kWarpSize, plan_.stream->recordRing.bytes());
  }
  // The number of blocks sets the order of the sums, so in training it must not hang on a compiler's choice of
  // registers.
  residentBlocks_ = kind.trains() ? gpu.multiprocessors() : gpu.residentBlocks(main_);
}

Pass::Launch Pass::launchFor(std::size_t batch) const {
  Kernel kernel = main_;
  std::size_t tile = plan_.teamSamples();
  if (plan_.shrinksBlocks) {
    const std::size_t warpSamples = tile / plan_.blockWarps;
    const std::size_t warps = roundUp(divideUp(batch, warpSamples * gpu_.multiprocessors()), kWarpgroup);
    tile = std::min(tile, warps * warpSamples);
    kernel.threads = static_cast<int>(tile / warpSamples) * kWarpSize;
  }
  return {kernel, tile, std::min(residentBlocks_, divideUp(batch, tile))};
}

std::size_t Pass::blocksPerJob(std::size_t jobs) const {
  return std::max<std::size_t>(gpu_.multiprocessors() / jobs, 1);
}

GradientArguments Pass::run(PassArguments arguments, Workspace& workspace, Stream stream) const {
  if (!kind_.trains()) {
    runInference(arguments, workspace, stream);
    return {};
  }
  return plan_.stream ? runStreamedTraining(*plan_.stream, arguments, workspace, stream)
                      : runFusedTraining(arguments, workspace, stream);
}

void Pass::runInference(PassArguments arguments, Workspace& workspace, Stream stream) const {
  const std::size_t batch = arguments.batch;
  const bool sorts = sort_ && repaysSorting(model_.encoding.grids[0], std::min(batch, kMostToSort));
  const bool gathers = plan_.levelGatherBytes > 0 && batch >= kFewestToGatherByLevel;
  std::size_t partSamples = batch;
  if (sorts) {
    partSamples = roundUp(evenPart(batch, 1, kMostToSort), kWarpSize);
  } else if (gathers) {
    const std::size_t sampleBytes = std::size_t{2} * model_.encoding.width;
    partSamples = roundUp(std::min(batch, kScratchBudget / sampleBytes), kWarpSize);
    arguments.scratch = workspace.reserveScratch(gpu_, partSamples * sampleBytes);
    arguments.planeLength = static_cast<unsigned>(partSamples);
  }

  const Launch launch = launchFor(batch);
  forEachPart(model_.config, kind_, arguments, partSamples, [&](PassArguments part) {
    if (sorts) {
      part.sorted = sort_->run(part, workspace.scratch, stream);
    } else if (gathers) {
      const std::size_t levels = model_.encoding.grids[0].levels.size();
      gpu_.launch(gather_, {blocksPerJob(levels), levels}, stream, part);
    }
    gpu_.launch(launch.kernel, {launch.blocks, 1}, stream, part);
  });
}

GradientArguments Pass::reserveResults(PassArguments& arguments, const Launch& launch, std::size_t partials,
                                       Workspace& workspace) const {
  return workspace.reserveResults(gpu_, arguments, launch.blocks * launch.kernel.threads / kWarpSize, partials,
                                  packed_.slots);
}

void Pass::runThereAndBack(PassArguments arguments, const Launch& launch, Workspace& workspace, Stream stream) const {
  const bool scattersByLevel = scatter_ && arguments.tableGradients != nullptr;
  if (scattersByLevel) {
    arguments.planeLength = static_cast<unsigned>(roundUp<std::size_t>(arguments.batch, launch.tile));
    const std::size_t planes = model_.encoding.grids[0].inputs + packed_.layers[0].columns / 2;
    arguments.scratch = workspace.reserveScratch(gpu_, planes * arguments.planeLength * 4);
  }
  gpu_.launch(launch.kernel, {launch.blocks, 1}, stream, arguments);
  if (scattersByLevel) scatter_->run(arguments, workspace.pendingLevels, stream);
}

GradientArguments Pass::runFusedTraining(PassArguments arguments, Workspace& workspace, Stream stream) const {
  const Launch launch = launchFor(arguments.batch);
  const GradientArguments results = reserveResults(arguments, launch, launch.blocks, workspace);
  runThereAndBack(arguments, launch, workspace, stream);
  return results;
}

GradientArguments Pass::runStreamedTraining(const StreamPlan& plan, PassArguments arguments, Workspace& workspace,
                                            Stream stream) const {
  const std::size_t batch = arguments.batch;
  const std::size_t sampleBytes = std::size_t{plan_.secondOrder ? 4U : 2U} * plan.recordColumns;
  const std::size_t affordable = std::max<std::size_t>(partBudget(gpu_.multiprocessors()) / sampleBytes, 1);
  Launch launch = launchFor(std::min(batch, affordable));
  std::size_t tiles = divideUp(batch, launch.tile);
  if (const std::size_t most = std::max<std::size_t>(affordable / launch.tile, 1); tiles > most) {
    launch.blocks = std::min(launch.blocks, most);
    tiles = most / launch.blocks * launch.blocks;  // As many for each block.
  }
  const std::size_t partSamples = tiles * launch.tile;
  workspace.records.reserve(gpu_, partSamples * sampleBytes);
  workspace.transposedWeights.reserve(gpu_, packed_.slots);
  arguments.records = workspace.records.data();
  arguments.transposedWeights = workspace.transposedWeights.data();

  const std::size_t partials = std::min(tiles, blocksPerJob(plan.jobs.size()));
  const GradientArguments results = reserveResults(arguments, launch, partials, workspace);
  const std::size_t layers = packed_.layers.size();
  gpu_.launch(transpose_, {blocksPerJob(layers), layers}, stream, arguments);
  forEachPart(model_.config, kind_, arguments, partSamples, [&](const PassArguments& part) {
    runThereAndBack(part, launch, workspace, stream);
    gpu_.launch(sumGradients_, {plan.jobs.size(), partials}, stream, part);
  });
  return results;
}

}  // namespace minidxnn::cuda
