#include "backends/cpu/batch_runner.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

namespace minidxnn::cpu {
namespace {

/// A backward pass cuts its batch into chunks, each with weight gradients of its own. More chunks keep more threads
/// busy, but each has to be written out and added up, which costs as much as a few dozen samples.
std::size_t chunkCount(std::size_t tiles, std::size_t floatsPerChunk) {
  constexpr std::size_t kMemoryLimit = std::size_t{1} << 25;
  const std::size_t wanted = std::max(std::min<std::size_t>(tiles / 2, 32), std::min<std::size_t>(tiles / 8, 128));
  return std::max<std::size_t>(std::min(wanted, kMemoryLimit / floatsPerChunk), 1);
}

}  // namespace

BatchRunner::BatchRunner(ThreadPool& pool, const Kernels& kernels, ModelLayout layout)
    : pool_(pool),
      kernels_(kernels),
      layout_(std::move(layout)),
      layers_(kernels, layout_),
      encoder_(kernels, layout_.encoding) {}

void BatchRunner::loadLayers(const float* parameters) {
  pool_.forEach(layers_.strips().size(),
                [&](std::size_t strip, int /*thread*/) { layers_.load(layers_.strips()[strip], parameters); });
}

void BatchRunner::prepare(std::vector<Workspace>& workspaces, bool forTraining) const {
  while (std::ssize(workspaces) < pool_.threads()) workspaces.emplace_back(layout_, forTraining);
}

/// `paired` is the batch's other array, of the outputs' shape.
Samples BatchRunner::forward(const Batch& batch, std::size_t tile, Tables tables, const float* paired,
                             Workspace& workspace, bool forScatter) {
  const Samples samples = batch.tile(tile);
  const Samples next = batch.tile(tile + 1);
  const auto outputs = static_cast<std::size_t>(layout_.config.outputs);
  workspace.lookahead.ranges = {{{paired + tile * kTile * outputs, samples.count * outputs},
                                 {next.inputs, static_cast<std::size_t>(next.count * next.width)}}};
  encoder_.encode(batch, tile, tables, workspace.values(0), forScatter);
  layers_.forward(workspace, samples.count);
  return samples;
}

void BatchRunner::infer(const Batch& batch, Tables tables, float* outputs) {
  prepare(inferenceWorkspaces_, false);
  const Rows results{outputs, static_cast<std::size_t>(layout_.config.outputs)};
  const std::size_t tilesPerTask = std::clamp<std::size_t>(batch.tiles() / 16 / pool_.threads(), 1, 64);
  pool_.forEach(divideUp(batch.tiles(), tilesPerTask), [&](std::size_t task, int thread) {
    Workspace& workspace = inferenceWorkspaces_[thread];
    for (std::size_t tile = task * tilesPerTask; tile < std::min((task + 1) * tilesPerTask, batch.tiles()); ++tile) {
      const Samples samples = forward(batch, tile, tables, outputs, workspace, false);
      kernels_.copyRows(workspace.values(layout_.layers.size()), results.from(tile * kTile, 0), samples.count,
                        layout_.config.outputs);
    }
  });
}

BackwardResult BatchRunner::backward(const BackwardPass& pass) {
  const std::size_t tiles = pass.batch.tiles();
  const std::size_t chunks = chunkCount(tiles, layers_.sumsSize());
  const bool summing = pass.layerGradients != nullptr;
  prepare(trainingWorkspaces_, true);
  totals_.resize(chunks);
  if (summing) {
    layerSums_.reserve(chunks * layers_.sumsSize());
    encoder_.reserve(pass.batch);
    std::size_t largest = 0;
    for (const TableSegment& segment : segments()) largest = std::max(largest, segment.count);
    while (std::ssize(segmentSums_) < pool_.threads()) segmentSums_.emplace_back(largest);
  }

  const Rows sums{layerSums_.data(), layers_.sumsSize()};
  pool_.forEach(chunks, [&](std::size_t chunk, int thread) {
    totals_[chunk] = backwardChunk(pass, tiles * chunk / chunks, tiles * (chunk + 1) / chunks,
                                   summing ? sums[chunk] : nullptr, trainingWorkspaces_[thread]);
  });

  ChunkTotals total;
  for (const ChunkTotals& chunk : totals_) {
    total.loss += chunk.loss;
    total.tableGradientBound += chunk.tableGradientBound;
  }
  const bool layersFinite = !summing || reduceLayerGradients(sums, chunks, pass.layerGradients);
  return {total.loss, layersFinite && std::isfinite(total.loss) && std::isfinite(total.tableGradientBound)};
}

BatchRunner::ChunkTotals BatchRunner::backwardChunk(const BackwardPass& pass, std::size_t firstTile,
                                                    std::size_t endTile, float* sums, Workspace& workspace) {
  const int outputs = layout_.config.outputs;
  const std::size_t top = layout_.layers.size();
  const ConstRows given{pass.given, static_cast<std::size_t>(outputs)};
  const int encodedColumns = pass.inputGradients != nullptr ? layout_.encoding.width : encoder_.trainedColumns();
  ChunkTotals totals;
  for (std::size_t tile = firstTile; tile < endTile; ++tile) {
    const Samples samples = forward(pass.batch, tile, pass.tables, pass.given, workspace, sums != nullptr);
    kernels_.copyRows(given.from(tile * kTile, 0), workspace.gradients(top), samples.count, outputs);
    if (pass.loss != nullptr) {
      totals.loss += kernels_.loss(*pass.loss, workspace.values(top), workspace.gradients(top), samples.count, outputs);
    }
    layers_.backward(workspace, samples.count, encodedColumns, sums, tile > firstTile);
    if (sums != nullptr) totals.tableGradientBound += encoder_.keepGradients(pass.batch, tile, workspace.gradients(0));
    if (pass.inputGradients != nullptr) {
      encoder_.inputGradients(samples, pass.tables, workspace.gradients(0),
                              pass.inputGradients + tile * kTile * samples.width);
    }
  }
  return totals;
}

/// Returns whether they are finite.
bool BatchRunner::reduceLayerGradients(Rows sums, std::size_t chunks, float* gradients) {
  std::atomic<bool> finite = true;
  pool_.forEach(layers_.strips().size(), [&](std::size_t index, int /*thread*/) {
    const Strip& strip = layers_.strips()[index];
    layers_.reduce(strip, sums, static_cast<int>(chunks), gradients);
    for (const ParameterRun& run : {strip.weights, strip.biases}) {
      if (!std::isfinite(kernels_.magnitude(gradients + run.first, run.count))) finite = false;
    }
  });
  return finite;
}

const float* BatchRunner::tableGradients(const Batch& batch, const TableSegment& segment, int thread) {
  encoder_.scatter(batch, segment, segmentSums_[thread].data());
  return segmentSums_[thread].data();
}

}  // namespace minidxnn::cpu
