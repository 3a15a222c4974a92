#include "backends/cpu/batch_runner.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "backends/cpu/dual_layers.hpp"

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
  if (pass.batch.directions != nullptr) prepare(tangentWorkspaces_, true);
  totals_.assign(chunks, {});
  if (summing) {
    layerSums_.reserve(chunks * layers_.sumsSize());
    encoder_.reserve(pass.batch);
    std::size_t largest = 0;
    for (const TableSegment& segment : segments()) largest = std::max(largest, segment.count);
    while (std::ssize(segmentSums_) < pool_.threads()) segmentSums_.emplace_back(largest);
  }

  const Rows sums{layerSums_.data(), layers_.sumsSize()};
  pool_.forEach(chunks, [&](std::size_t chunk, int thread) {
    const std::size_t first = tiles * chunk / chunks;
    const std::size_t end = tiles * (chunk + 1) / chunks;
    float* const chunkSums = summing ? sums[chunk] : nullptr;
    if (pass.batch.directions == nullptr) {
      totals_[chunk] = backwardChunk(pass, first, end, chunkSums, trainingWorkspaces_[thread]);
      return;
    }
    for (std::size_t tile = first; tile < end; ++tile) secondOrderTile(pass, tile, chunkSums, tile > first, thread);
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

void BatchRunner::secondOrderTile(const BackwardPass& pass, std::size_t tile, float* sums, bool add, int thread) {
  const auto [parameterDirections, valueGradients, outputDirections] = pass.secondOrder;
  Workspace& values = trainingWorkspaces_[thread];
  Workspace& tangents = tangentWorkspaces_[thread];
  const Samples samples = pass.batch.tile(tile);
  const bool alongTables = parameterDirections != nullptr && layout_.encoding.parameterCount > 0;
  const DualLayers dual{
      kernels_, layout_,  layers_,      parameterDirections != nullptr ? parameterDirections->layers : nullptr,
      values,   tangents, samples.count};
  values.lookahead = {};
  encoder_.encodeTangents(samples, pass.tables, tangents.values(0));
  if (alongTables) encodeAlongTables(pass, tile, values, tangents);
  encoder_.encode(pass.batch, tile, pass.tables, values.values(0), sums != nullptr);
  dual.forward();

  const int outputs = layout_.config.outputs;
  const auto stride = static_cast<std::size_t>(outputs);
  const std::size_t first = tile * kTile * stride;
  const std::size_t top = layout_.layers.size();
  if (outputDirections != nullptr) {
    kernels_.copyRows(tangents.values(top), {outputDirections + first, stride}, samples.count, outputs);
  }
  if (sums == nullptr && pass.inputGradients == nullptr) return;

  kernels_.copyRows({pass.given + first, stride}, tangents.gradients(top), samples.count, outputs);
  if (valueGradients != nullptr) {
    kernels_.copyRows({valueGradients + first, stride}, values.gradients(top), samples.count, outputs);
  } else {
    std::fill_n(values.gradients(top).data, samples.count * values.gradients(top).stride, 0.0F);
  }
  dual.backward(valueGradients != nullptr,
                pass.inputGradients != nullptr ? layout_.encoding.width : encoder_.trainedColumns(), sums, add);
  if (sums != nullptr) {
    encoder_.keepGradients(pass.batch, tile, values.gradients(0));
    encoder_.keepTangentGradients(pass.batch, tile, tangents.gradients(0));
  }
  if (pass.inputGradients == nullptr) return;
  float* const results = pass.inputGradients + tile * kTile * samples.width;
  encoder_.inputGradients(samples, pass.tables, values.gradients(0), results);
  encoder_.addCurvatures(samples, pass.tables, tangents.gradients(0), results);
  if (alongTables) addInputGradientsAlongTables(pass, tile, thread, results);
}

/// Adds to the tangents of the encoded values. It works in tiles of gradients, which are not in use yet.
void BatchRunner::encodeAlongTables(const BackwardPass& pass, std::size_t tile, Workspace& values,
                                    Workspace& tangents) {
  const Rows with = values.gradients(0);
  const Rows without = values.gradients(1);
  encoder_.encode(pass.batch, tile, pass.secondOrder.parameterDirections->tables, with, false);
  encoder_.encode(pass.batch, tile, pass.secondOrder.parameterDirections->zeros, without, false);
  for (int sample = 0; sample < pass.batch.tile(tile).count; ++sample) {
    for (int column = 0; column < layout_.encoding.width; ++column) {
      tangents.values(0)[sample][column] += with[sample][column] - without[sample][column];
    }
  }
}

/// It works in tiles of slopes, which are no longer in use.
void BatchRunner::addInputGradientsAlongTables(const BackwardPass& pass, std::size_t tile, int thread, float* results) {
  const Samples samples = pass.batch.tile(tile);
  const auto gradientsWith = [&](Tables tables, Workspace& room) {
    encoder_.inputGradients(samples, tables, tangentWorkspaces_[thread].gradients(0), room.slopes(0).data);
    return room.slopes(0).data;
  };
  const float* with = gradientsWith(pass.secondOrder.parameterDirections->tables, trainingWorkspaces_[thread]);
  const float* without = gradientsWith(pass.secondOrder.parameterDirections->zeros, tangentWorkspaces_[thread]);
  for (int i = 0; i < samples.count * samples.width; ++i) results[i] += with[i] - without[i];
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
