#include "model/encoding_layout.hpp"

#include <bit>
#include <cmath>

#include "model/layout.hpp"
#include "support/require.hpp"
#include "support/rounding.hpp"

namespace minidxnn {
namespace {

using formulas::kindOf;

constexpr int kMaxResolution = 1 << 22;  // Beyond this, an fp32 coordinate cannot place a sample within a cell.
constexpr int kMaxStaggeredResolution = 1 << 30;
constexpr int kMaxParts = 32;

/// The inputs that an encoding is given.
struct Run {
  int first;
  int count;
};

Component place(EncodingLayout& layout, Run run, int columns) {
  layout.width += columns;
  return {run.first, run.count, layout.width - columns, columns};
}

// Formulas.

void addFormula(EncodingLayout& layout, Run run, int columns, formulas::Formula formula) {
  formula.inputs = run.count;
  layout.formulas.push_back({place(layout, run, columns), formula});
}

void requireFinite(std::string_view what, float value) {
  require(std::isfinite(value), "{} is {}, but must be finite", what, value);
}

void add(EncodingLayout& layout, Run run, const IdentityEncoding& encoding) {
  requireFinite("an identity encoding's scale", encoding.scale);
  requireFinite("an identity encoding's offset", encoding.offset);
  addFormula(layout, run, run.count,
             {.kind = formulas::kIdentityFormula, .size = 1, .scale = encoding.scale, .offset = encoding.offset});
}

void add(EncodingLayout& layout, Run run, const NoEncoding& /*encoding*/) { add(layout, run, IdentityEncoding{}); }

void add(EncodingLayout& layout, Run /*run*/, const ConstantEncoding& encoding) {
  requireRange("the number of constant columns", encoding.columns, 1, kMaxWidth);
  requireFinite("a constant column's value", encoding.value);
  addFormula(layout, {0, 0}, encoding.columns, {.kind = formulas::kConstantFormula, .offset = encoding.value});
}

void add(EncodingLayout& layout, Run run, const PositionalEncoding& encoding) {
  requireRange("the number of frequencies", encoding.frequencies, 1, 24);
  requireEnum("the order of the waves", encoding.order, WaveOrder::ByInput);
  addFormula(layout, run, 2 * run.count * encoding.frequencies,
             {.kind = formulas::kPositionalFormula, .size = encoding.frequencies, .byInput = kindOf(encoding.order)});
}

void add(EncodingLayout& layout, Run run, const TriangleWaveEncoding& encoding) {
  requireRange("the number of frequencies", encoding.frequencies, 1, 24);
  addFormula(layout, run, run.count * encoding.frequencies,
             {.kind = formulas::kTriangleWaveFormula, .size = encoding.frequencies});
}

void add(EncodingLayout& layout, Run run, const OneBlobEncoding& encoding) {
  requireRange("the number of bins", encoding.bins, 1, kMaxWidth);
  addFormula(layout, run, run.count * encoding.bins, {.kind = formulas::kOneBlobFormula, .size = encoding.bins});
}

void add(EncodingLayout& layout, Run run, const SphericalHarmonicsEncoding& encoding) {
  require(run.count == 3, "spherical harmonics are given {} inputs, but need 3", run.count);
  requireRange("the degree of spherical harmonics", encoding.degree, 1, 8);
  addFormula(layout, run, encoding.degree * encoding.degree,
             {.kind = formulas::kHarmonicsFormula, .size = encoding.degree});
}

// Grids.

constexpr float kDenseStart = 1e-2F;
/// Hash entries start near zero, because those that training never reaches keep their value.
constexpr float kHashedStart = 1e-4F;

GridComponent& addGrid(EncodingLayout& layout, Run run, int levels, const auto& encoding, int placement, float start) {
  requireRange("the number of inputs to a grid", run.count, 1, formulas::kMostAxes);
  requireRange("the number of features in a grid", encoding.features, 1, kMaxWidth);
  requireEnum("a grid's interpolation", encoding.interpolation, Interpolation::Nearest);
  layout.grids.push_back({place(layout, run, levels * encoding.features), encoding.features, placement,
                          kindOf(encoding.interpolation), start});
  return layout.grids.back();
}

void addLevel(EncodingLayout& layout, GridComponent& grid, formulas::LevelShape shape) {
  requireParameterCount(static_cast<double>(layout.parameterCount) +
                        static_cast<double>(shape.entries) * grid.features);
  grid.levels.push_back({shape, layout.parameterCount});
  layout.parameterCount += std::size_t{shape.entries} * grid.features;
}

void addAlignedLevel(EncodingLayout& layout, GridComponent& grid, double resolution, unsigned mostEntries) {
  requireRange("a grid's resolution", resolution, 2, kMaxResolution);
  addLevel(layout, grid,
           formulas::alignedLevel(static_cast<unsigned>(resolution), grid.inputs, mostEntries,
                                  grid.placement == formulas::kWrapped));
}

int placementOf(Edge edge) { return edge == Edge::Wrap ? formulas::kWrapped : formulas::kClamped; }

void add(EncodingLayout& layout, Run run, const DenseGridEncoding& encoding) {
  GridComponent& grid = addGrid(layout, run, 1, encoding, placementOf(encoding.edge), kDenseStart);
  addAlignedLevel(layout, grid, encoding.resolution, formulas::kUnbounded);
}

void add(EncodingLayout& layout, Run run, const HashGridEncoding& encoding) {
  requireRange("the number of levels in a hash grid", encoding.levels, 1, 32);
  requireRange("log2 of a hash table's size", encoding.log2Entries, 1, 24);
  requireRange("a hash grid's level scale", encoding.levelScale, 1, kMaxResolution);
  GridComponent& grid = addGrid(layout, run, encoding.levels, encoding, placementOf(encoding.edge), kHashedStart);
  // Repeated products, unlike pow, round the same way on every platform. The margin keeps 16 * sqrt(2)^2 at 32.
  double resolution = encoding.baseResolution;
  for (int level = 0; level < encoding.levels; ++level) {
    addAlignedLevel(layout, grid, std::ceil(resolution * (1 - 1e-12)), 1U << encoding.log2Entries);
    resolution *= encoding.levelScale;
  }
}

/// base * scale^level - 1, rounded to fp32 after each step as tiny-cuda-nn has it, because the last bit decides the
/// size of a table. Each step is taken in fp64, so that every platform's library gives the same bits.
float staggeredCells(const StaggeredGridEncoding& encoding, int level) {
  const auto rounded = [](double value) { return static_cast<double>(static_cast<float>(value)); };
  const double exponent = rounded(level * rounded(std::log2(static_cast<double>(encoding.levelScale))));
  return static_cast<float>(rounded(rounded(std::exp2(exponent)) * encoding.baseResolution) - 1);
}

void add(EncodingLayout& layout, Run run, const StaggeredGridEncoding& encoding) {
  requireRange("the number of levels in a staggered grid", encoding.levels, 1, 128);
  requireRange("log2 of a hash table's size", encoding.log2Entries, 1, 30);
  requireRange("a grid's base resolution", encoding.baseResolution, 1, kMaxStaggeredResolution);
  requireRange("a staggered grid's level scale", encoding.levelScale, 1e-3F, 1e6F);
  requireEnum("a grid's storage", encoding.storage, GridStorage::Tiled);
  GridComponent& grid = addGrid(layout, run, encoding.levels, encoding, formulas::kStaggered, kHashedStart);
  const bool hashes = encoding.storage == GridStorage::Hashed;
  unsigned mostEntries = hashes ? 1U << encoding.log2Entries : formulas::kUnbounded;
  if (encoding.storage == GridStorage::Tiled) mostEntries = formulas::gridVertices(encoding.baseResolution, run.count);
  for (int level = 0; level < encoding.levels; ++level) {
    const float cells = staggeredCells(encoding, level);
    requireRange("a grid's resolution", static_cast<double>(cells) + 1, 1, kMaxStaggeredResolution);
    addLevel(layout, grid, formulas::staggeredLevel(cells, run.count, mostEntries, hashes));
  }
}

// Latents.

void addLatentGrid(EncodingLayout& layout, LatentComponent& latents, const LatentGrid& grid) {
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
                          .firstColumn = latents.columns,
                          .offset = layout.parameterCount};
  for (int mip = 0; mip < latents.mips; mip += grid.mipsPerTable) {
    const LatentTable table{divideUp(formulas::mipSize(latents.imageWidth, mip), grid.cellSize),
                            divideUp(formulas::mipSize(latents.imageHeight, mip), grid.cellSize),
                            result.offset + result.count};
    const double count = static_cast<double>(table.cellsX) * table.cellsY * grid.features;
    requireParameterCount(static_cast<double>(table.offset) + count);
    result.tables.push_back(table);
    result.count += static_cast<std::size_t>(count);
  }
  const int side = grid.taps == Taps::Bilinear ? 1 : formulas::tapsPerAxis(formulas::kindOf(grid.taps));
  latents.columns += side * side * grid.features;
  layout.parameterCount += result.count;
  latents.grids.push_back(std::move(result));
}

void add(EncodingLayout& layout, Run run, const QuantizedGridEncoding& encoding) {
  requireImageShape(encoding.width, encoding.height, encoding.mips);
  const int needed = encoding.mips > 1 ? 3 : 2;
  require(run.count == needed, "the model has {} inputs, but quantised grids with {} need {}", run.count,
          needed == 3 ? "mips" : "no mips", needed);
  requireRange("the number of latent grids", encoding.grids.size(), 0, 8);

  LatentComponent latents{{0, run.count}, encoding.edge == Edge::Wrap, encoding.width, encoding.height, encoding.mips};
  for (const LatentGrid& grid : encoding.grids) addLatentGrid(layout, latents, grid);
  latents.firstPhaseColumn = latents.columns;
  latents.columns += run.count * formulas::kPhases;
  layout.width = latents.columns;
  layout.latents = std::move(latents);
}

void add(EncodingLayout& layout, Run run, const CompositeEncoding& encoding) {
  requireRange("the number of parts in a composite encoding", encoding.parts.size(), 1, kMaxParts);
  for (std::size_t index = 0; const EncodingPart& part : encoding.parts) {
    require(!std::holds_alternative<CompositeEncoding>(part.encoding),
            "part {} of a composite encoding is itself a composite; list its parts in the outer one", index);
    require(!std::holds_alternative<QuantizedGridEncoding>(part.encoding),
            "part {} of a composite encoding is a quantised grid, which must be a model's only encoding", index);
    const int fewest = std::holds_alternative<ConstantEncoding>(part.encoding) ? 0 : 1;
    require(part.firstInput >= 0 && part.inputs >= fewest && part.inputs <= run.count - part.firstInput,
            "part {} of a composite encoding reads {} inputs from number {} on, but must read at least {} of the "
            "model's {}, which count from 0",
            index, part.inputs, part.firstInput, fewest, run.count);
    std::visit([&](const auto& chosen) { add(layout, {part.firstInput, part.inputs}, chosen); }, part.encoding);
    ++index;
  }
}

}  // namespace

EncodingLayout::EncodingLayout(const Encoding& encoding, int modelInputs) : inputs(modelInputs) {
  std::visit([&](const auto& chosen) { add(*this, {0, inputs}, chosen); }, encoding);
  requireRange("the number of values that the encoding yields", width, 1, kMaxWidth);
}

bool EncodingLayout::passesInputs() const {
  if (!grids.empty() || formulas.empty() || formulas.size() > 2) return false;
  return formulas.front().copiesInputs() && formulas.front().inputs == inputs &&
         (formulas.size() == 1 || formulas.back().formula.kind == formulas::kConstantFormula);
}

void requireParameterCount(double count) {
  constexpr double kMost = 2147483647;
  require(count <= kMost, "the model has at least {:.0f} parameters, but the limit is {:.0f}; use smaller grids", count,
          kMost);
}

}  // namespace minidxnn
