#include "backends/cpu/tile_encoder.hpp"

#include <algorithm>

namespace minidxnn::cpu {
namespace {

/// Every segment of a level has to look at every sample, so a level is split only if it is large and has few fellows.
std::vector<TableSegment> gridSegments(const EncodingLayout& layout) {
  constexpr std::size_t kSmallest = std::size_t{1} << 17;
  constexpr std::size_t kEnough = 16;
  std::vector<TableSegment> segments;
  for (std::size_t index = 0; index < layout.levels.size(); ++index) {
    const GridLevel& level = layout.levels[index];
    const std::size_t entries = level.entries;
    const std::size_t parts =
        std::clamp<std::size_t>(entries * layout.features / kSmallest, 1, divideUp(kEnough, layout.levels.size()));
    for (std::size_t part = 0; part < parts; ++part) {
      const std::size_t first = entries * part / parts;
      const std::size_t end = entries * (part + 1) / parts;
      segments.push_back({index, level.offset + first * layout.features, (end - first) * layout.features});
    }
  }
  return segments;
}

/// Bands of rows: some dozens for each grid, each small enough that its gradients stay in the second-level cache.
std::vector<TableSegment> latentSegments(const EncodingLayout& layout) {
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

/// A sine's slope is the cosine beside it, and the other way round.
void positionalInputGradients(int frequencies, Samples samples, ConstRows encoded, ConstRows gradients, Rows result) {
  for (int s = 0; s < samples.count; ++s) {
    for (int input = 0; input < samples.width; ++input) {
      float sum = 0;
      for (int octave = 0; octave < frequencies; ++octave) {
        const int sine = 2 * (octave * samples.width + input);
        sum += formulas::positionalAngleSlope<float>(octave) *
               (gradients[s][sine] * encoded[s][sine + 1] - gradients[s][sine + 1] * encoded[s][sine]);
      }
      result[s][input] = sum;
    }
  }
}

}  // namespace

TileEncoder::TileEncoder(const Kernels& kernels, const EncodingLayout& layout)
    : kernels_(kernels),
      layout_(layout),
      segments_(layout.kind == EncodingKind::Grid ? gridSegments(layout) : latentSegments(layout)) {}

int TileEncoder::trainedColumns() const {
  return layout_.kind == EncodingKind::Grid ? layout_.width : layout_.firstPhaseColumn;
}

void TileEncoder::reserve(const Batch& batch) {
  kept_.reserve(batch.size * trainedColumns());
  rowsRead_.resize(batch.tiles() * layout_.grids.size());
}

void TileEncoder::encode(const Batch& batch, std::size_t tile, Tables tables, Rows encoded, bool forScatter) {
  const Samples samples = batch.tile(tile);
  switch (layout_.kind) {
    case EncodingKind::None:
      return kernels_.copyRows({samples.inputs, static_cast<std::size_t>(samples.width)}, encoded, samples.count,
                               samples.width);
    case EncodingKind::Positional: return kernels_.encodePositions(layout_, samples, encoded);
    case EncodingKind::Grid: return kernels_.encodeGrid(layout_, tables.values, samples, encoded);
    case EncodingKind::Latent:
      return kernels_.encodeLatents(layout_, tables.values, tables.phase, samples, encoded,
                                    forScatter ? rowsRead_.data() + tile * layout_.grids.size() : nullptr);
  }
}

float TileEncoder::keepGradients(const Batch& batch, std::size_t tile, ConstRows gradients) {
  const int samples = batch.tile(tile).count;
  const int together = layout_.kind == EncodingKind::Grid ? layout_.features : trainedColumns();
  for (int column = 0; column < trainedColumns(); column += together) {
    kernels_.copyRows(gradients.from(0, column), unpadded(keptGradients(tile) + column * samples, together), samples,
                      together);
  }
  return kernels_.magnitude(keptGradients(tile), samples * trainedColumns());
}

void TileEncoder::scatter(const Batch& batch, const TableSegment& segment, float* sums) const {
  std::fill_n(sums, segment.count, 0.0F);
  for (std::size_t tile = 0; tile < batch.tiles(); ++tile) {
    if (layout_.kind == EncodingKind::Grid) {
      const Samples samples = batch.tile(tile);
      kernels_.scatterGrid(layout_, segment, samples,
                           keptGradients(tile) + segment.part * layout_.features * samples.count, sums);
      continue;
    }
    // Texels drawn from an image come in order, so few tiles touch any one band.
    const RowsRead& read = rowsRead_[tile * layout_.grids.size() + segment.part];
    if (read.highest >= segment.first && read.lowest < segment.first + segment.count) {
      kernels_.scatterLatents(layout_, segment, batch.tile(tile), unpadded(keptGradients(tile), trainedColumns()),
                              sums);
    }
  }
}

void TileEncoder::inputGradients(Samples samples, Tables tables, ConstRows encoded, ConstRows gradients,
                                 float* result) const {
  const Rows rows = unpadded(result, samples.width);
  switch (layout_.kind) {
    case EncodingKind::None: return kernels_.copyRows(gradients, rows, samples.count, samples.width);
    case EncodingKind::Positional:
      return positionalInputGradients(layout_.frequencies, samples, encoded, gradients, rows);
    case EncodingKind::Grid: return kernels_.gridInputGradients(layout_, tables.values, samples, gradients, result);
    case EncodingKind::Latent: std::fill_n(result, samples.count * samples.width, 0.0F);
  }
}

}  // namespace minidxnn::cpu
