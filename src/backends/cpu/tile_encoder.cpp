#include "backends/cpu/tile_encoder.hpp"

#include <algorithm>
#include <utility>

namespace minidxnn::cpu {
namespace {

/// Every segment of a level has to look at every sample, so a level is split only if it is large and has few fellows.
std::vector<TableSegment> gridSegments(const EncodingLayout& layout) {
  constexpr std::size_t kSmallest = std::size_t{1} << 17;
  constexpr std::size_t kEnough = 16;
  std::size_t levels = 0;
  for (const GridComponent& grid : layout.grids) levels += grid.levels.size();
  std::vector<TableSegment> segments;
  for (std::size_t index = 0; index < layout.grids.size(); ++index) {
    const GridComponent& grid = layout.grids[index];
    for (std::size_t level = 0; level < grid.levels.size(); ++level) {
      const std::size_t entries = grid.levels[level].entries;
      const std::size_t parts =
          std::clamp<std::size_t>(entries * grid.features / kSmallest, 1, divideUp(kEnough, levels));
      for (std::size_t part = 0; part < parts; ++part) {
        const std::size_t first = entries * part / parts;
        const std::size_t end = entries * (part + 1) / parts;
        segments.push_back(
            {index, grid.levels[level].offset + first * grid.features, (end - first) * grid.features, level});
      }
    }
  }
  return segments;
}

/// Bands of rows: some dozens for each grid, each small enough that its gradients stay in the second-level cache.
std::vector<TableSegment> latentSegments(const LatentComponent& layout) {
  std::vector<TableSegment> segments;
  for (std::size_t index = 0; index < layout.grids.size(); ++index) {
    const LatentGridLayout& latents = layout.grids[index];
    const std::size_t size = std::clamp<std::size_t>(latents.count / 24, 1 << 10, 1 << 15);
    segments.push_back({index, latents.offset, 0});
    for (const LatentTable& table : latents.tables) {
      for (int row = 0; row < table.cellsY; ++row) {
        const TableSegment last = segments.back();
        if (last.count >= size) segments.push_back({index, last.first + last.count, 0});
        segments.back().count += static_cast<std::size_t>(table.cellsX) * latents.grid.features;
      }
    }
  }
  return segments;
}

Rows unpadded(float* values, int columns) { return {values, static_cast<std::size_t>(columns)}; }

ConstRows unpadded(const float* values, int columns) { return {values, static_cast<std::size_t>(columns)}; }

}  // namespace

TileEncoder::TileEncoder(const Kernels& kernels, const EncodingLayout& layout)
    : kernels_(kernels),
      layout_(layout),
      segments_(layout.latents ? latentSegments(*layout.latents) : gridSegments(layout)) {
  if (layout.latents) trainedColumns_ = layout.latents->firstPhaseColumn;
  if (!layout.grids.empty()) trainedColumns_ = layout.grids.back().firstColumn + layout.grids.back().columns;
}

void TileEncoder::reserve(const Batch& batch) {
  kept_.reserve(batch.size * trainedColumns_);
  if (batch.directions != nullptr) keptOfTangents_.reserve(batch.size * trainedColumns_);
  rowsRead_.resize(batch.tiles() * layout_.latentGrids().size());
}

void TileEncoder::encode(const Batch& batch, std::size_t tile, Tables tables, Rows encoded, bool forScatter) {
  const Samples samples = batch.tile(tile).undirected();
  if (!layout_.latents) return encodeComponents(samples, tables, encoded);
  kernels_.encodeLatents(*layout_.latents, tables.values, tables.phase, samples, encoded,
                         forScatter ? rowsRead_.data() + tile * layout_.latents->grids.size() : nullptr);
}

void TileEncoder::encodeTangents(Samples samples, Tables tables, Rows tangents) const {
  if (!layout_.latents) return encodeComponents(samples, tables, tangents);
  for (int s = 0; s < samples.count; ++s) std::fill_n(tangents[s], layout_.width, 0.0F);
}

void TileEncoder::encodeComponents(Samples samples, Tables tables, Rows encoded) const {
  for (const FormulaComponent& component : layout_.formulas) {
    // copyRows spills to the right, so it may only go first.
    if (component.copiesInputs() && component.firstColumn == 0) {
      const float* from = samples.directions != nullptr ? samples.directions : samples.inputs;
      kernels_.copyRows(unpadded(from, samples.width).from(0, component.firstInput),
                        encoded.from(0, component.firstColumn), samples.count, component.columns);
    } else {
      kernels_.encodeFormula(component, samples, encoded);
    }
  }
  for (const GridComponent& grid : layout_.grids) kernels_.encodeGrid(grid, tables.values, samples, encoded);
}

float TileEncoder::keepLevels(int samples, ConstRows gradients, float* kept) const {
  float bound = 0;
  for (const GridComponent& grid : layout_.grids) {
    for (int column = grid.firstColumn; column < grid.firstColumn + grid.columns; column += grid.features) {
      kernels_.copyRows(gradients.from(0, column), unpadded(kept + column * samples, grid.features), samples,
                        grid.features);
    }
    bound += kernels_.magnitude(kept + grid.firstColumn * samples, samples * grid.columns);
  }
  return bound;
}

float TileEncoder::keepGradients(const Batch& batch, std::size_t tile, ConstRows gradients) {
  const int samples = batch.tile(tile).count;
  float* const kept = keptOf(kept_, tile);
  if (!layout_.latents) return keepLevels(samples, gradients, kept);
  kernels_.copyRows(gradients, unpadded(kept, trainedColumns_), samples, trainedColumns_);
  return kernels_.magnitude(kept, samples * trainedColumns_);
}

float TileEncoder::keepTangentGradients(const Batch& batch, std::size_t tile, ConstRows tangentGradients) {
  return keepLevels(batch.tile(tile).count, tangentGradients, keptOf(keptOfTangents_, tile));
}

/// A tangent touches the entries that its value does.
void TileEncoder::addGridGradients(const Batch& batch, const TableSegment& segment, float* sums,
                                   unsigned* touched) const {
  const GridComponent& grid = layout_.grids[segment.part];
  const std::size_t column = grid.firstColumn + segment.level * grid.features;
  for (std::size_t tile = 0; tile < batch.tiles(); ++tile) {
    const Samples samples = batch.tile(tile);
    kernels_.scatterGrid(grid, segment, samples.undirected(), keptOf(kept_, tile) + column * samples.count, sums,
                         touched != nullptr ? touched + (tile * kTile << grid.inputs) : nullptr);
    if (samples.directions == nullptr) continue;
    kernels_.scatterGrid(grid, segment, samples, keptOf(keptOfTangents_, tile) + column * samples.count, sums, nullptr);
  }
}

void TileEncoder::scatter(const Batch& batch, const TableSegment& segment, float* sums) const {
  std::fill_n(sums, segment.count, 0.0F);
  if (!layout_.latents) return addGridGradients(batch, segment, sums, nullptr);
  for (std::size_t tile = 0; tile < batch.tiles(); ++tile) {
    // Texels drawn from an image come in order, so few tiles touch any one band.
    const RowsRead& read = rowsRead_[tile * layout_.latents->grids.size() + segment.part];
    if (read.highest >= segment.first && read.lowest < segment.first + segment.count) {
      kernels_.scatterLatents(*layout_.latents, segment, batch.tile(tile),
                              unpadded(keptOf(kept_, tile), trainedColumns_), sums);
    }
  }
}

bool TileEncoder::readsLittle(const Batch& batch, const TableSegment& segment) const {
  if (layout_.latents) return false;
  // On an EPYC, a pass over a level of 2^19 entries took about as long as visiting a 32nd of them.
  constexpr std::size_t kEntriesPerRead = 32;
  const GridComponent& grid = layout_.grids[segment.part];
  return (batch.size << grid.inputs) * kEntriesPerRead <= grid.levels[segment.level].entries;
}

void TileEncoder::scatterSparsely(const Batch& batch, const TableSegment& segment, SparseGradients& result) const {
  const GridComponent& grid = layout_.grids[segment.part];
  result.sums.reserve(segment.count);
  result.places.resize(batch.size << grid.inputs);
  result.gradients.resize(result.places.size() * grid.features);
  addGridGradients(batch, segment, result.sums.data(), result.places.data());

  // Taking an entry's sums clears them, so it is taken only once.
  std::size_t taken = 0;
  for (const unsigned place : result.places) {
    if (place >= segment.count) continue;
    bool moves = false;
    for (int feature = 0; feature < grid.features; ++feature) {
      const float sum = std::exchange(result.sums.data()[place + feature], 0.0F);
      result.gradients[taken * grid.features + feature] = sum;
      moves = moves || sum != 0;
    }
    if (moves) result.places[taken++] = place;
  }
  result.places.resize(taken);
  result.gradients.resize(taken * grid.features);
}

void TileEncoder::inputGradients(Samples samples, Tables tables, ConstRows gradients, float* result) const {
  if (layout_.passesInputs())
    return kernels_.copyRows(gradients, unpadded(result, samples.width), samples.count, samples.width);
  std::fill_n(result, samples.count * samples.width, 0.0F);
  addInputGradients(samples.undirected(), tables, gradients, result);
}

void TileEncoder::addCurvatures(Samples samples, Tables tables, ConstRows tangentGradients,
                                float* inputGradients) const {
  if (!layout_.passesInputs()) addInputGradients(samples, tables, tangentGradients, inputGradients);
}

void TileEncoder::addInputGradients(Samples samples, Tables tables, ConstRows gradients, float* result) const {
  for (const FormulaComponent& component : layout_.formulas) {
    kernels_.addFormulaInputGradients(component, samples, gradients, result);
  }
  for (const GridComponent& grid : layout_.grids) {
    kernels_.addGridInputGradients(grid, tables.values, samples, gradients, result);
  }
}

}  // namespace minidxnn::cpu
