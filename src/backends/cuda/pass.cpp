#include "backends/cuda/pass.hpp"

#include <algorithm>

#include "support/rounding.hpp"

namespace minidxnn::cuda {
namespace {

/// The general path trains on as many samples at a time as have records in this many bytes.
constexpr std::size_t kRecordBudget = 256 << 20;

std::size_t recordBytes(const KernelPlan& plan) { return std::size_t{2} * kStripSamples * plan.recordColumns; }

template <typename Void>
Void* advanced(Void* array, std::size_t numbers, DataType type) {
  return array == nullptr ? nullptr : BasicArray<Void>(array, numbers, type, Memory::Device).slice(numbers, 0).data;
}

}  // namespace

Pass::Pass(Gpu& gpu, const ModelLayout& model, const PackedLayout& packed, const PassKind& kind)
    : gpu_(gpu), model_(model), packed_(packed), kind_(kind), plan_(planKernel(model, packed, kind, gpu.limits())) {
  const KernelSource source = passSource(model, packed, kind, plan_);
  main_ = gpu.kernel(source, "runPass", plan_.blockWarps * kWarpSize, plan_.sharedBytes);
  if (plan_.levelScatterBytes > 0)
    second_ = gpu.kernel(source, "scatterLevel", kScatterThreads, plan_.levelScatterBytes);
  if (!plan_.fused && kind.trains()) second_ = gpu.kernel(source, "sumWeightGradients", main_.threads);
  // The number of blocks sets the order of the sums, so in training it must not hang on a compiler's choice of
  // registers.
  const std::size_t trainingBlocks = std::size_t{plan_.fused ? 1U : 4U} * gpu.multiprocessors();
  residentBlocks_ = kind.trains() ? trainingBlocks : gpu.residentBlocks(main_);
}

std::size_t Pass::blocksFor(std::size_t batch) const {
  return std::min(residentBlocks_, divideUp(batch, plan_.teamSamples()));
}

GradientArguments Pass::run(PassArguments arguments, Workspace& workspace, Stream stream) const {
  if (kind_.trains()) {
    return plan_.fused ? runFusedTraining(arguments, workspace, stream)
                       : runGeneralTraining(arguments, workspace, stream);
  }
  const std::size_t blocks = blocksFor(arguments.batch);
  workspace.scratch.reserve(gpu_, blocks * plan_.blockWarps * recordBytes(plan_));
  arguments.scratch = workspace.scratch.data();
  gpu_.launch(main_, {blocks, 1}, stream, arguments);
  return {};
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
  const bool scattersByLevel = plan_.levelScatterBytes > 0 && arguments.tableGradients != nullptr;
  if (scattersByLevel) {
    arguments.planeLength = roundUp(arguments.batch, plan_.teamSamples());
    const std::size_t planes = model_.config.inputs + packed_.layers[0].columns / 2;
    workspace.scratch.reserve(gpu_, planes * arguments.planeLength * 4);
    arguments.scratch = workspace.scratch.data();
  }
  gpu_.launch(main_, {blocks, 1}, stream, arguments);

  if (scattersByLevel) {
    // One wave of blocks; but a block's sums have 32 bits, so its share of a huge batch is capped.
    const std::size_t columns = model_.encoding.width;
    const std::size_t rounds = divideUp(arguments.planeLength, kScatterThreads * kScatterRun);
    const std::size_t shares = std::clamp<std::size_t>(gpu_.multiprocessors() / columns, divideUp(rounds, 16), rounds);
    gpu_.launch(second_, {shares, columns}, stream, arguments);
  }
  return results;
}

GradientArguments Pass::runGeneralTraining(PassArguments arguments, Workspace& workspace, Stream stream) const {
  const std::size_t batch = arguments.batch;
  const std::size_t strips = std::min(divideUp(batch, kStripSamples), kRecordBudget / recordBytes(plan_));
  const std::size_t chunk = strips * kStripSamples;
  workspace.scratch.reserve(gpu_, strips * recordBytes(plan_));
  arguments.scratch = workspace.scratch.data();

  // Enough partial sums to give every multiprocessor its fill of warps.
  const std::size_t blocks = blocksFor(chunk);
  const std::size_t tiles = divideUp(packed_.slots, 16 * 16);
  const std::size_t partials = std::min(strips, divideUp(std::size_t{64} * gpu_.multiprocessors(), tiles));
  const GradientArguments results = reserveResults(arguments, blocks, partials, workspace);

  for (std::size_t first = 0; first < batch; first += chunk) {
    PassArguments part = arguments;
    part.batch = static_cast<unsigned>(std::min(chunk, batch - first));
    part.inputs = advanced(arguments.inputs, first * model_.config.inputs, kind_.inputType);
    part.targets = advanced(arguments.targets, first * model_.config.outputs, kind_.outputType);
    part.inputGradients = advanced(arguments.inputGradients, first * model_.config.inputs, kind_.inputGradientType);
    part.continues = first > 0;
    gpu_.launch(main_, {blocks, 1}, stream, part);
    gpu_.launch(second_, {divideUp(tiles, plan_.blockWarps), partials}, stream, part);
  }
  return results;
}

}  // namespace minidxnn::cuda
