#include "backends/cuda/pass.hpp"

#include <algorithm>

#include "support/rounding.hpp"

namespace minidxnn::cuda {
namespace {

/// A pass that keeps something for each sample takes the batch in parts that need at most this.
constexpr std::size_t kScratchBudget = 256 << 20;
/// A smaller batch does not repay gatherLevel's launch, and its copies of the tables.
constexpr std::size_t kFewestToGatherByLevel = 1 << 17;

std::size_t recordBytes(const KernelPlan& plan) {
  return std::size_t{2} * plan.strips * kStripSamples * plan.recordColumns;
}

template <typename Void>
Void* advanced(Void* array, std::size_t numbers, DataType type) {
  return array == nullptr ? nullptr : BasicArray<Void>(array, numbers, type, Memory::Device).slice(numbers, 0).data;
}

}  // namespace

Pass::Pass(Gpu& gpu, const ModelLayout& model, const PackedLayout& packed, const PassKind& kind)
    : gpu_(gpu), model_(model), packed_(packed), kind_(kind), plan_(planKernel(model, packed, kind, gpu.limits())) {
  const KernelSource source = passSource(model, packed, kind, plan_);
  main_ = gpu.kernel(source, "runPass", plan_.blockWarps * kWarpSize, plan_.sharedBytes);
  if (plan_.levelGatherBytes > 0) second_ = gpu.kernel(source, "gatherLevel", kLevelThreads, plan_.levelGatherBytes);
  if (plan_.levelScatterBytes > 0) scatter_.emplace(gpu, source, model.encoding.grids[0], plan_);
  if (plan_.sortsSamples) sort_.emplace(gpu, source, model.encoding.grids[0]);
  if (!plan_.fused && kind.trains()) second_ = gpu.kernel(source, "sumWeightGradients", main_.threads);
  // The number of blocks sets the order of the sums, so in training it must not hang on a compiler's choice of
  // registers.
  const std::size_t trainingBlocks = std::size_t{plan_.fused ? 1U : 4U} * gpu.multiprocessors();
  residentBlocks_ = kind.trains() ? trainingBlocks : gpu.residentBlocks(main_);
}

std::size_t Pass::blocksFor(std::size_t batch) const {
  return std::min(residentBlocks_, divideUp(batch, plan_.teamSamples()));
}

std::size_t Pass::blocksPerJob(std::size_t jobs) const {
  return std::max<std::size_t>(gpu_.multiprocessors() / jobs, 1);
}

PassArguments Pass::slice(PassArguments arguments, std::size_t first, std::size_t count) const {
  const std::size_t inputs = first * model_.config.inputs;
  const std::size_t outputs = first * model_.config.outputs;
  arguments.inputs = advanced(arguments.inputs, inputs, kind_.inputType);
  arguments.outputs = advanced(arguments.outputs, outputs, kind_.outputType);
  arguments.targets = advanced(arguments.targets, outputs, kind_.outputType);
  arguments.inputGradients = advanced(arguments.inputGradients, inputs, kind_.inputGradientType);
  SecondOrderArguments& more = arguments.secondOrder;
  more.inputDirections = advanced(more.inputDirections, inputs, kind_.inputDirectionType);
  more.valueGradients = advanced(more.valueGradients, outputs, kind_.valueGradientType);
  more.outputDirections = advanced(more.outputDirections, outputs, kind_.outputDirectionType);
  arguments.batch = static_cast<unsigned>(std::min(count, arguments.batch - first));
  arguments.continues = first > 0;
  return arguments;
}

GradientArguments Pass::run(PassArguments arguments, Workspace& workspace, Stream stream) const {
  if (!kind_.trains()) {
    runInference(arguments, workspace, stream);
    return {};
  }
  return plan_.fused ? runFusedTraining(arguments, workspace, stream)
                     : runGeneralTraining(arguments, workspace, stream);
}

void Pass::runInference(PassArguments arguments, Workspace& workspace, Stream stream) const {
  const std::size_t batch = arguments.batch;
  const std::size_t blocks = blocksFor(batch);
  if (sort_ && repaysSorting(model_.encoding.grids[0], std::min(batch, kMostToSort))) {
    const std::size_t chunk = roundUp(divideUp(batch, divideUp(batch, kMostToSort)), kWarpSize);
    for (std::size_t first = 0; first < batch; first += chunk) {
      PassArguments part = slice(arguments, first, chunk);
      part.sorted = sort_->run(part, workspace.scratch, stream);
      gpu_.launch(main_, {blocks, 1}, stream, part);
    }
    return;
  }
  if (plan_.levelGatherBytes == 0 || batch < kFewestToGatherByLevel) {
    if (!plan_.fused)
      arguments.scratch = workspace.reserveScratch(gpu_, blocks * plan_.blockWarps * recordBytes(plan_));
    gpu_.launch(main_, {blocks, 1}, stream, arguments);
    return;
  }

  const std::size_t levels = model_.encoding.grids[0].levels.size();
  const std::size_t sampleBytes = std::size_t{2} * model_.encoding.width;
  const std::size_t chunk = roundUp(std::min(batch, kScratchBudget / sampleBytes), kWarpSize);
  arguments.scratch = workspace.reserveScratch(gpu_, chunk * sampleBytes);
  arguments.planeLength = static_cast<unsigned>(chunk);
  for (std::size_t first = 0; first < batch; first += chunk) {
    gpu_.launch(second_, {blocksPerJob(levels), levels}, stream, slice(arguments, first, chunk));
    gpu_.launch(main_, {blocks, 1}, stream, slice(arguments, first, chunk));
  }
}

GradientArguments Pass::reserveResults(PassArguments& arguments, std::size_t blocks, std::size_t partials,
                                       Workspace& workspace) const {
  const std::size_t warps = blocks * plan_.blockWarps;
  workspace.partialGradients.reserve(gpu_, partials * packed_.slots);
  workspace.reports.reserve(gpu_, warps);
  arguments.partialGradients = workspace.partialGradients.data();
  arguments.reports = workspace.reports.data();
  return {arguments.partialGradients, static_cast<int>(partials), arguments.tableGradients,
          arguments.reports,          static_cast<int>(warps),    arguments.scale};
}

GradientArguments Pass::runFusedTraining(PassArguments arguments, Workspace& workspace, Stream stream) const {
  const std::size_t blocks = blocksFor(arguments.batch);
  const GradientArguments results = reserveResults(arguments, blocks, blocks, workspace);
  const bool scattersByLevel = scatter_ && arguments.tableGradients != nullptr;
  if (scattersByLevel) {
    arguments.planeLength = roundUp(arguments.batch, plan_.teamSamples());
    const std::size_t planes = model_.encoding.grids[0].inputs + packed_.layers[0].columns / 2;
    arguments.scratch = workspace.reserveScratch(gpu_, planes * arguments.planeLength * 4);
  }
  gpu_.launch(main_, {blocks, 1}, stream, arguments);
  if (scattersByLevel) scatter_->run(arguments, stream);
  return results;
}

GradientArguments Pass::runGeneralTraining(PassArguments arguments, Workspace& workspace, Stream stream) const {
  const std::size_t batch = arguments.batch;
  const std::size_t strips = std::min(divideUp(batch, kStripSamples), kScratchBudget / recordBytes(plan_));
  const std::size_t chunk = strips * kStripSamples;
  arguments.scratch = workspace.reserveScratch(gpu_, strips * recordBytes(plan_));

  // Enough partial sums to give every multiprocessor its fill of warps.
  const std::size_t blocks = blocksFor(chunk);
  const std::size_t tiles = divideUp(packed_.slots, 16 * 16);
  const std::size_t partials = std::min(strips, divideUp(std::size_t{64} * gpu_.multiprocessors(), tiles));
  const GradientArguments results = reserveResults(arguments, blocks, partials, workspace);

  for (std::size_t first = 0; first < batch; first += chunk) {
    const PassArguments part = slice(arguments, first, chunk);
    gpu_.launch(main_, {blocks, 1}, stream, part);
    gpu_.launch(second_, {divideUp(tiles, plan_.blockWarps), partials}, stream, part);
  }
  return results;
}

}  // namespace minidxnn::cuda
