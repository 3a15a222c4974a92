#include "model/layout.hpp"

#include <bit>
#include <cmath>

#include "model/formulas.hpp"
#include "support/require.hpp"
#include "support/rounding.hpp"

namespace minidxnn {
namespace {

constexpr int kMaxResolution = 1 << 22;  // Beyond this, an fp32 coordinate cannot place a sample within a cell.
constexpr double kMaxParameters = 2147483647;

void requireParameterCount(double count) {
  require(count <= kMaxParameters,
          "the model has at least {:.0f} parameters, but the limit is {:.0f}; use smaller grids", count,
          kMaxParameters);
}

template <typename Enum>
void requireEnum(std::string_view what, Enum value, Enum last) {
  requireRange(what, static_cast<int>(value), 0, static_cast<int>(last));
}

EncodingLayout emptyGrid(int inputs, int features, Edge edge) {
  requireRange("the number of inputs to a grid", inputs, 1, 3);
  requireRange("the number of features in a grid", features, 1, kMaxWidth);
  return {.kind = EncodingKind::Grid, .wrap = edge == Edge::Wrap, .features = features};
}

void addLevel(EncodingLayout& layout, int inputs, double resolution, double maxEntries) {
  requireRange("a grid's resolution", resolution, 2, kMaxResolution);
  const double vertices = std::pow(resolution, inputs);
  const double entries = std::min(vertices, maxEntries);
  requireParameterCount(static_cast<double>(layout.parameterCount) + entries * layout.features);
  layout.levels.push_back({static_cast<std::uint32_t>(resolution), static_cast<std::uint32_t>(entries),
                           vertices > maxEntries, layout.parameterCount});
  layout.parameterCount += static_cast<std::size_t>(entries) * layout.features;
  layout.width += layout.features;
}

EncodingLayout layOut(const PositionalEncoding& encoding, int inputs) {
  requireRange("the number of frequencies", encoding.frequencies, 1, 24);
  return {.kind = EncodingKind::Positional,
          .width = 2 * inputs * encoding.frequencies,
          .frequencies = encoding.frequencies};
}

EncodingLayout layOut(const DenseGridEncoding& encoding, int inputs) {
  EncodingLayout layout = emptyGrid(inputs, encoding.features, encoding.edge);
  addLevel(layout, inputs, encoding.resolution, INFINITY);
  return layout;
}

EncodingLayout layOut(const HashGridEncoding& encoding, int inputs) {
  EncodingLayout layout = emptyGrid(inputs, encoding.features, encoding.edge);
  requireRange("the number of levels in a hash grid", encoding.levels, 1, 32);
  requireRange("log2 of a hash table's size", encoding.log2Entries, 1, 24);
  requireRange("a hash grid's level scale", encoding.levelScale, 1, kMaxResolution);
  // Repeated products, unlike pow, round the same way on every platform. The margin keeps 16 * sqrt(2)^2 at 32.
  double resolution = encoding.baseResolution;
  for (int level = 0; level < encoding.levels; ++level) {
    addLevel(layout, inputs, std::ceil(resolution * (1 - 1e-12)), 1 << encoding.log2Entries);
    resolution *= encoding.levelScale;
  }
  return layout;
}

void addLatentGrid(EncodingLayout& layout, const LatentGrid& grid) {
  requireRange("a latent grid's cell size", grid.cellSize, 1, 256);
  const auto cellSize = static_cast<unsigned>(grid.cellSize);
  require(std::has_single_bit(cellSize), "a latent grid's cell size is {}, but must be a power of two", cellSize);
  requireRange("the number of features in a latent grid", grid.features, 1, kMaxWidth);
  requireRange("the number of bits in a latent", grid.bits, 1, 8);
  requireEnum("a latent grid's taps", grid.taps, Taps::Block3x3);
  require(grid.mipsPerTable == 1 || grid.mipsPerTable == 2 || grid.mipsPerTable == 4,
          "a latent table serves {} mips, but must serve 1, 2 or 4", grid.mipsPerTable);

  LatentGridLayout result{.grid = grid,
                          .log2CellSize = std::countr_zero(cellSize),
                          .firstColumn = layout.width,
                          .offset = layout.parameterCount};
  for (int mip = 0; mip < layout.mips; mip += grid.mipsPerTable) {
    const LatentTable table{divideUp(formulas::mipSize(layout.imageWidth, mip), grid.cellSize),
                            divideUp(formulas::mipSize(layout.imageHeight, mip), grid.cellSize),
                            result.offset + result.count};
    const double latents = static_cast<double>(table.cellsX) * table.cellsY * grid.features;
    requireParameterCount(static_cast<double>(table.offset) + latents);
    result.tables.push_back(table);
    result.count += static_cast<std::size_t>(latents);
  }
  const int side = grid.taps == Taps::Bilinear ? 1 : formulas::tapsPerAxis(formulas::kindOf(grid.taps));
  layout.width += side * side * grid.features;
  layout.parameterCount += result.count;
  layout.grids.push_back(std::move(result));
}

EncodingLayout layOut(const QuantizedGridEncoding& encoding, int inputs) {
  requireImageShape(encoding.width, encoding.height, encoding.mips);
  const int needed = encoding.mips > 1 ? 3 : 2;
  require(inputs == needed, "the model has {} inputs, but quantised grids with {} need {}", inputs,
          needed == 3 ? "mips" : "no mips", needed);
  requireRange("the number of latent grids", encoding.grids.size(), 0, 8);

  EncodingLayout layout{.kind = EncodingKind::Latent,
                        .wrap = encoding.edge == Edge::Wrap,
                        .imageWidth = encoding.width,
                        .imageHeight = encoding.height,
                        .mips = encoding.mips};
  for (const LatentGrid& grid : encoding.grids) addLatentGrid(layout, grid);
  layout.firstPhaseColumn = layout.width;
  layout.width += inputs * formulas::kPhases;
  return layout;
}

EncodingLayout layOut(const NoEncoding& /*encoding*/, int inputs) { return {.width = inputs}; }

}  // namespace

ModelLayout::ModelLayout(ModelConfig modelConfig) : config(std::move(modelConfig)) {
  requireRange("the number of inputs", config.inputs, 1, kMaxWidth);
  requireRange("the number of outputs", config.outputs, 1, kMaxWidth);
  requireRange("the number of hidden layers", config.hidden.size(), 0, kMaxHiddenLayers);
  for (const int width : config.hidden) requireRange("a hidden layer's width", width, 1, kMaxWidth);
  requireEnum("the hidden activation", config.hiddenActivation, Activation::CubicGelu);
  requireEnum("the output activation", config.outputActivation, Activation::CubicGelu);
  requireRange("the hidden frequency", config.hiddenFrequency, 1e-4F, 1e4F);
  requireRange("the output frequency", config.outputFrequency, 1e-4F, 1e4F);

  encoding = std::visit([&](const auto& chosen) { return layOut(chosen, config.inputs); }, config.encoding);
  requireRange("the number of values that the encoding yields", encoding.width, 1, kMaxWidth);

  int columns = encoding.width;
  for (std::size_t layer = 0; layer <= config.hidden.size(); ++layer) {
    const int rows = layer < config.hidden.size() ? config.hidden[layer] : config.outputs;
    const std::size_t biases = layerParameterCount + static_cast<std::size_t>(rows) * columns;
    layers.push_back({rows, columns, layerParameterCount, biases});
    layerParameterCount = biases + (config.bias ? rows : 0);
    columns = rows;
  }
  requireParameterCount(static_cast<double>(parameterCount()));
}

int fullMipCount(int width, int height) {
  return static_cast<int>(std::bit_width(static_cast<unsigned>(std::max(width, height))));
}

std::size_t texelCount(int width, int height, int mips) {
  std::size_t count = 0;
  for (int mip = 0; mip < mips; ++mip) {
    count += static_cast<std::size_t>(formulas::mipSize(width, mip)) * formulas::mipSize(height, mip);
  }
  return count;
}

void requireImageShape(int width, int height, int mips) {
  requireRange("the image's width", width, 1, kMaxImageSize);
  requireRange("the image's height", height, 1, kMaxImageSize);
  requireRange("the number of mips", mips, 1, fullMipCount(width, height));
}

}  // namespace minidxnn
