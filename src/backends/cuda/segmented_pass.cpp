#include "backends/cuda/segmented_pass.hpp"

#include <algorithm>

#include "backends/cuda/batch_parts.hpp"
#include "support/rounding.hpp"

namespace minidxnn::cuda {
namespace {

PassKind forwardKind(const PassKind& kind) { return {.inputType = kind.inputType, .aligned = kind.aligned}; }

}  // namespace

std::vector<Segment> planSegments(const ModelLayout& model, const PackedLayout& packed, const PassKind& kind,
                                  const GpuLimits& limits) {
  // The first segment encodes its samples twice, which is dear with tables.
  const bool possible =
      kind.trains() && !kind.secondOrder() && model.config.skipLayer == 0 && model.encoding.parameterCount == 0;
  if (!possible || planFusedKernel(model, packed, kind, limits)) return {};
  std::vector<Segment> segments;
  for (int end = static_cast<int>(packed.layers.size()); end > 0; end = segments.front().packed.firstLayer) {
    std::optional<Segment> longest;
    for (int first = end - 1; first >= 0; --first) {
      const PackedLayout part = packed.segment(first, end);
      const auto forward = planFusedKernel(model, part, forwardKind(kind), limits);
      const auto training = planFusedKernel(model, part, kind, limits);
      if (!forward || !training) break;
      longest = {part, *forward, *training};
    }
    if (!longest) return {};
    segments.insert(segments.begin(), *longest);
  }
  // A boundary is moved five times, and each hidden layer's records four times; but segments go forward twice.
  const std::size_t hiddenLayers = packed.layers.size() - 1;
  if (5 * (segments.size() - 1) > 3 * hiddenLayers) return {};
  return segments;
}

SegmentedPass::SegmentedPass(Gpu& gpu, const ModelLayout& model, const PackedLayout& packed, const PassKind& kind,
                             const std::vector<Segment>& segments)
    : gpu_(gpu), model_(model), kind_(kind) {
  std::size_t columns = 0;
  for (const Segment& segment : segments) {
    const auto kernelOf = [&](const PassKind& ofKind, const KernelPlan& plan) {
      return gpu.kernel(passSource(model, segment.packed, ofKind, plan), "runPass", plan.blockWarps * kWarpSize,
                        plan.sharedBytes);
    };
    Kernels& kernels = segments_.emplace_back();
    if (segment.packed.endsInside) {
      kernels.forward = kernelOf(forwardKind(kind), segment.forward);
      kernels.forwardTile = segment.forward.teamSamples();
      kernels.forwardBlocks = gpu.residentBlocks(kernels.forward);
    }
    kernels.training = kernelOf(kind, segment.training);
    const PackedLayer& first = packed.layers[segment.packed.firstLayer];
    kernels.arguments = {.firstWeight = first.weights, .firstBias = first.biases, .modelSlots = packed.slots};
    kernels.columnsBelow = columns;
    if (segment.packed.startsInside()) columns += first.columns;
    kernels.columnsAbove = columns;
    largestTile_ = std::max<std::size_t>(largestTile_, segment.training.teamSamples());
  }
}

GradientArguments SegmentedPass::run(PassArguments arguments, Workspace& workspace, Stream stream) const {
  const std::size_t sampleBytes = 2 * segments_.back().columnsAbove;
  const std::size_t partSamples =
      roundUp(evenPart(arguments.batch, sampleBytes, partBudget(gpu_.multiprocessors())), largestTile_);
  // All segments have as many blocks, each of which has samples, and writes its slots of one partial sum.
  const auto blocksFor = [&](std::size_t samples) {
    return std::min<std::size_t>(gpu_.multiprocessors(), divideUp(samples, largestTile_));
  };
  const Kernels& last = segments_.back();
  const GradientArguments results =
      workspace.reserveResults(gpu_, arguments, blocksFor(partSamples) * last.training.threads / kWarpSize,
                               blocksFor(partSamples), last.arguments.modelSlots);
  workspace.records.reserve(gpu_, partSamples * sampleBytes);

  forEachPart(model_.config, kind_, arguments, partSamples, [&](PassArguments part) {
    const auto launch = [&](const Kernels& segment, const Kernel& kernel, std::size_t blocks) {
      part.segment = segment.arguments;
      part.segment.below = workspace.records.data() + 2 * partSamples * segment.columnsBelow;
      part.segment.above = workspace.records.data() + 2 * partSamples * segment.columnsAbove;
      gpu_.launch(kernel, {blocks, 1}, stream, part);
    };
    for (std::size_t index = 0; index + 1 < segments_.size(); ++index) {
      const Kernels& segment = segments_[index];
      launch(segment, segment.forward,
             std::min(segment.forwardBlocks, divideUp<std::size_t>(part.batch, segment.forwardTile)));
    }
    for (auto segment = segments_.rbegin(); segment != segments_.rend(); ++segment) {
      launch(*segment, segment->training, blocksFor(part.batch));
    }
  });
  return results;
}

}  // namespace minidxnn::cuda
