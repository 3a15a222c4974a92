#include "model/portable/encodings.hpp"

#include "model/formulas.hpp"
#include "support/rounding.hpp"

// Formulas and a grid's weights are traced from hlsl/formulas. The search for a cell there branches and casts, which
// tracing cannot follow, so those steps of grid.hlsli and latent.hlsli are restated here under the same names.

namespace minidxnn::portable {
namespace {

/// Entries of features among the parameters. One or two features are packed; more are padded to whole four-vectors.
class Table {
 public:
  Table(std::span<const float> values, int features, std::vector<float>& parameters)
      : first_(std::ssize(parameters) / 4), features_(features) {
    const int padding = features <= 2 ? 0 : roundUp(features, 4) - features;
    for (auto entry = values.begin(); entry != values.end(); entry += features) {
      parameters.insert(parameters.end(), entry, entry + features);
      parameters.resize(parameters.size() + padding);
    }
    parameters.resize(roundUp(parameters.size(), std::size_t{4}));
  }

  /// An entry's features, in vectors of up to four.
  Expressions read(Code& code, const Fetch& fetch, const Expression& index) const {
    const Expression entry = code.let("entry", index);
    if (features_ > 2) {
      const int vectors = divideUp(features_, 4);
      Expressions result;
      for (int i = 0; i < vectors; ++i) {
        result.push_back(code.let("features", fetch(entry * integer(vectors) + integer(first_ + i))));
      }
      return result;
    }
    const Expression four = code.let("four", fetch(integer(first_) + (entry >> unsignedInteger(3 - features_))));
    const auto isClear = [&](int bit) { return (entry & integer(bit)) < integer(1); };
    const Expression pair = code.let("pair", select(isClear(3 - features_), four["xy"], four["zw"]));
    return {features_ == 2 ? pair : code.let("features", select(isClear(1), pair["x"], pair["y"]))};
  }

  /// Appends the scalars of what read() gave, or of a blend of such.
  void append(const Expressions& vectors, Expressions& values) const {
    const Expressions scalars = features_ == 1 ? vectors : scalarsOf(vectors, features_);
    values.insert(values.end(), scalars.begin(), scalars.end());
  }

 private:
  std::int64_t first_;
  int features_;
};

/// Blends the entries at the corners of a cell. Bit i of a corner's number is its side along axis i.
Expressions blend(Code& code, std::vector<Expressions> corners, const Expressions& fractions) {
  for (const Expression& fraction : fractions) {
    std::vector<Expressions> halved(corners.size() / 2);
    for (std::size_t i = 0; i < halved.size(); ++i) {
      for (std::size_t part = 0; part < corners[0].size(); ++part) {
        halved[i].push_back(code.let("blend", mix(corners[2 * i][part], corners[2 * i + 1][part], fraction)));
      }
    }
    corners = std::move(halved);
  }
  return corners[0];
}

Expression unitCoordinate(Code& code, const Expression& u, bool wrap) {
  const Expression zero(0.0);
  const Expression inside = wrap ? code.let("inside", u - floor(u)) : u;
  return code.let("unit", select(zero < inside, min(inside, Expression(1.0)), zero));
}

/// Of a column by its read number i, or by none for -1.
Expression formulaDerivative(const FormulaComponent& component, int column, const Expressions& inputs, int i) {
  const formulas::FormulaReads reads = formulas::formulaReads(component.formula, column);
  const auto read = [&](int number) {
    return number < reads.count ? inputs[component.firstInput + reads.first + number] : Expression(0.0);
  };
  return formulas::formulaDerivative(component.formula, column, read(0), read(1), read(2), i, -1);
}

void addFormulaGradients(Code& code, const FormulaComponent& component, const Expressions& inputs,
                         const Expressions& gradients, Expressions& sums) {
  for (int column = 0; column < component.columns; ++column) {
    const formulas::FormulaReads reads = formulas::formulaReads(component.formula, column);
    for (int i = 0; i < reads.count; ++i) {
      Expression& sum = sums[component.firstInput + reads.first + i];
      sum = code.let("slope",
                     sum + gradients[component.firstColumn + column] * formulaDerivative(component, column, inputs, i));
    }
  }
}

/// 0, or NaN unless formulas::hasPlace. It looks at bits, because compilers assume that no float is NaN or infinite.
Expression nanUnlessPlaced(const Expression& u, int placement) {
  const Expression bits = compose(Type::Uint, {"floatBitsToUint({0})", "bitcast<u32>({0})", "asuint({0})"}, {u});
  const Expression highest = unsignedInteger(placement == formulas::kClamped ? 0x7F800000 : 0x7F7FFFFF);
  const Expression chosen =
      select(highest < (bits & unsignedInteger(0x7FFFFFFF)), unsignedInteger(0x7FC00000), unsignedInteger(0));
  return compose(Type::Float, {"uintBitsToFloat({0})", "bitcast<f32>({0})", "asfloat({0})"}, {chosen});
}

struct GridSpan {
  Expression lower;
  Expression upper;
  Expression fraction;
};

GridSpan gridSpan(Code& code, const Expression& coordinate, const GridComponent& grid, const GridLevel& level) {
  const bool staggered = grid.placement == formulas::kStaggered;
  const Expression scaled = coordinate * Expression(level.cells);
  constexpr double kFarthest = 2147483520;
  const Expression position =
      code.let("position",
               staggered ? max(min(scaled + Expression(0.5), Expression(kFarthest)), Expression(-kFarthest)) : scaled);
  const Expression cell =
      code.let("cell", staggered ? floor(position) : min(floor(position), Expression(level.cells - 1)));
  const Expression fraction = code.let("fraction", position - cell);
  const Expression lower = code.let("lower", construct(Type::Uint, {staggered ? construct(Type::Int, {cell}) : cell}));
  Expression upper = lower + unsignedInteger(1);
  if (grid.placement == formulas::kWrapped) {
    upper = select(upper < unsignedInteger(level.resolution), upper, unsignedInteger(0));
  }
  if (grid.interpolation != formulas::kNearestVertex || staggered) return {lower, upper, fraction};
  return {select(fraction < Expression(0.5), lower, upper), upper, fraction};
}

/// The cell of one level that holds the point.
struct Cell {
  const GridComponent* grid;
  float cells;
  int firstColumn;
  Expressions fractions;             ///< Empty if only the nearest vertex is read.
  std::vector<Expressions> corners;  ///< As Table::read gives them.
};

Cell readCell(Code& code, const GridComponent& grid, int index, const Expressions& coordinates, const Table& table,
              const Fetch& fetch) {
  const GridLevel& level = grid.levels[index];
  const bool hashed = level.indexing == formulas::kHashed;
  Cell cell{&grid, level.cells, grid.firstColumn + index * grid.features};
  std::vector<Expressions> terms;  // What the lower and the upper vertex add to an entry's number, for each axis.
  for (int axis = 0; axis < grid.inputs; ++axis) {
    const GridSpan span = gridSpan(code, coordinates[axis], grid, level);
    // The axis's stride, or its factor in the hash.
    const Expression factor =
        unsignedInteger(formulas::gridIndex(axis == 0, axis == 1, axis == 2, axis == 3, level.resolution, hashed));
    terms.push_back({code.let("term", span.lower * factor)});
    if (grid.interpolation == formulas::kNearestVertex) continue;
    terms.back().push_back(code.let("term", span.upper * factor));
    cell.fractions.push_back(span.fraction);
  }

  for (unsigned corner = 0; corner < 1U << cell.fractions.size(); ++corner) {
    Expression entry = terms[0][corner & 1];
    for (int axis = 1; axis < grid.inputs; ++axis) {
      const Expression& term = terms[axis][corner >> axis & 1];
      entry = hashed ? entry ^ term : entry + term;
    }
    if (hashed) entry = entry & unsignedInteger(level.entries - 1);
    if (level.indexing == formulas::kCyclic) entry = entry % unsignedInteger(level.entries);
    if (level.indexing == formulas::kCollapsed) entry = entry & unsignedInteger(0);
    cell.corners.push_back(table.read(code, fetch, construct(Type::Int, {entry})));
  }
  return cell;
}

Expressions encodeGrid(Code& code, const GridComponent& grid, std::span<const float> tables, const Expressions& inputs,
                       std::vector<float>& parameters, const Fetch& fetch, std::vector<Cell>& cells) {
  Expressions coordinates;
  Expression start(0.0);
  for (int axis = 0; axis < grid.inputs; ++axis) {
    const Expression& u = inputs[grid.firstInput + axis];
    // A staggered level's entries are bounded, whatever becomes of NaN on the way.
    coordinates.push_back(
        grid.placement == formulas::kStaggered ? u : unitCoordinate(code, u, grid.placement == formulas::kWrapped));
    start = code.let("start", start + nanUnlessPlaced(u, grid.placement));
  }
  Expressions values;
  for (int index = 0; const GridLevel& level : grid.levels) {
    const Table table(tables.subspan(level.offset, std::size_t{level.entries} * grid.features), grid.features,
                      parameters);
    const Cell& cell = cells.emplace_back(readCell(code, grid, index++, coordinates, table, fetch));
    Expressions shares;
    for (const Expression& fraction : cell.fractions)
      shares.push_back(formulas::gridBlend(fraction, grid.interpolation, 0));
    Expressions features = blend(code, cell.corners, shares);
    for (Expression& vector : features) vector = code.let("level", vector + start);
    table.append(features, values);
  }
  return values;
}

void addCellGradients(Code& code, const Cell& cell, const Expressions& inputs, const Expressions& gradients,
                      Expressions& sums) {
  const GridComponent& grid = *cell.grid;
  if (cell.fractions.empty()) return;
  Expressions rates;
  for (int axis = 0; axis < grid.inputs; ++axis) {
    const Expression& u = inputs[grid.firstInput + axis];
    const Expression rate(cell.cells);
    const Expression zero(0.0);
    rates.push_back(grid.placement != formulas::kClamped
                        ? rate
                        : code.let("rate", select(u < zero, zero, select(Expression(1.0) < u, zero, rate))));
  }
  for (unsigned corner = 0; corner < cell.corners.size(); ++corner) {
    const Expressions features =
        grid.features == 1 ? cell.corners[corner] : scalarsOf(cell.corners[corner], grid.features);
    Expression pull = features[0] * gradients[cell.firstColumn];
    for (int i = 1; i < grid.features; ++i) pull = pull + features[i] * gradients[cell.firstColumn + i];
    pull = code.let("pull", pull);
    for (int input = 0; input < grid.inputs; ++input) {
      Expression slope = pull;
      for (int axis = 0; axis < grid.inputs; ++axis) {
        slope = slope * formulas::gridFactor(cell.fractions[axis], rates[axis], grid.interpolation,
                                             (corner >> axis & 1) != 0, axis == input ? 1 : 0);
      }
      sums[grid.firstInput + input] = code.let("slope", sums[grid.firstInput + input] + slope);
    }
  }
}

/// Where a texel lies, as the quantised grids see it.
struct Texel {
  Expression mip;
  Expressions position;
};

Expression mipSize(int size, const Expression& mip) {
  return max(integer(size) >> construct(Type::Uint, {mip}), integer(1));
}

Texel texelAt(Code& code, const LatentComponent& layout, const Expressions& inputs) {
  const Expression zero(0.0);
  const Expression nearest =
      layout.mips == 1 ? zero
                       : select(zero < inputs[2], min(inputs[2] + Expression(0.5), Expression(layout.mips - 1)), zero);
  Texel texel{code.let("mip", construct(Type::Int, {nearest})), {}};
  for (const int axis : {0, 1}) {
    const int full = axis == 0 ? layout.imageWidth : layout.imageHeight;
    const Expression size = code.let("size", construct(Type::Float, {mipSize(full, texel.mip)}));
    const Expression place = min(unitCoordinate(code, inputs[axis], layout.wrap) * size, size - Expression(1.0));
    texel.position.push_back(code.let("texel", construct(Type::Int, {place})));
  }
  return texel;
}

void encodeLatentGrid(Code& code, const LatentComponent& layout, const LatentGridLayout& latents, const Texel& texel,
                      const Table& table, const Fetch& fetch, Expressions& values) {
  const LatentGrid& grid = latents.grid;
  const auto ofTable = [&](const auto& number) {
    Expression chosen = integer(number(latents.tables.back()));
    for (int i = static_cast<int>(latents.tables.size()) - 1; i > 0; --i) {
      const Expression earlier = texel.mip < integer(i * grid.mipsPerTable);
      chosen = code.let("table", select(earlier, integer(number(latents.tables[i - 1])), chosen));
    }
    return chosen;
  };
  const Expression firstCell = ofTable([&](const LatentTable& each) {
    return static_cast<std::int64_t>((each.offset - latents.offset) / grid.features);
  });
  const Expressions cells{ofTable([](const LatentTable& each) { return each.cellsX; }),
                          ofTable([](const LatentTable& each) { return each.cellsY; })};

  const int side = formulas::tapsPerAxis(formulas::kindOf(grid.taps));
  const int cellLength = 2 << latents.log2CellSize;
  const Expression mipsBelow = code.let("below", texel.mip & integer(grid.mipsPerTable - 1));
  Expressions fractions;
  std::array<Expressions, 2> taps;
  for (const int axis : {0, 1}) {
    const Expression size = mipSize(axis == 0 ? layout.imageWidth : layout.imageHeight, texel.mip - mipsBelow);
    const Expression centre = (integer(2) * texel.position[axis] + integer(1)) << construct(Type::Uint, {mipsBelow});
    const Expression position =
        code.let("position", min(centre, integer(2) * size - integer(1)) - integer((side - 1) * cellLength / 2));
    fractions.push_back(construct(Type::Float, {position & integer(cellLength - 1)}) / Expression(cellLength));
    const Expression last = cells[axis] - integer(1);
    for (int tap = 0; tap < side; ++tap) {
      const Expression cell = code.let("cell", (position >> unsignedInteger(latents.log2CellSize + 1)) + integer(tap));
      const Expression inside = layout.wrap ? select(cell < integer(0), last, select(last < cell, integer(0), cell))
                                            : min(max(cell, integer(0)), last);
      taps.at(axis).push_back(code.let("tap", inside));
    }
  }

  std::vector<Expressions> read;
  for (const Expression& row : taps[1]) {
    for (const Expression& column : taps[0])
      read.push_back(table.read(code, fetch, firstCell + row * cells[0] + column));
  }
  if (grid.taps == Taps::Bilinear) read = {blend(code, read, fractions)};
  for (const Expressions& features : read) table.append(features, values);
}

void appendPhase(const Expression& number, Expressions& values) {
  for (int phase = 0; phase < formulas::kPhases; ++phase) {
    const Expression matches = ((number & integer(formulas::kPhases - 1)) ^ integer(phase)) < integer(1);
    values.push_back(select(matches, Expression(1.0), Expression(0.0)));
  }
}

Expressions encodeLatents(Code& code, const LatentComponent& layout, std::span<const float> tables,
                          const Expressions& inputs, std::vector<float>& parameters, const Fetch& fetch) {
  Expressions values;
  const Texel texel = texelAt(code, layout, inputs);
  for (const LatentGridLayout& latents : layout.grids) {
    const Table table(tables.subspan(latents.offset, latents.count), latents.grid.features, parameters);
    encodeLatentGrid(code, layout, latents, texel, table, fetch, values);
  }
  for (const Expression& coordinate : texel.position) appendPhase(coordinate, values);
  if (layout.mips > 1) appendPhase(texel.mip, values);
  return values;
}

}  // namespace

Encoded encode(Code& code, const EncodingLayout& layout, std::span<const float> tables, const Expressions& inputs,
               std::vector<float>& parameters, const Fetch& fetch) {
  if (layout.isIdentity()) return {inputs, [](const Expressions& gradients) { return gradients; }};
  Expressions values(layout.width, Expression(0.0));
  for (const FormulaComponent& formula : layout.formulas) {
    for (int column = 0; column < formula.columns; ++column) {
      values[formula.firstColumn + column] = code.let("column", formulaDerivative(formula, column, inputs, -1));
    }
  }
  std::vector<Cell> cells;
  for (const GridComponent& grid : layout.grids) {
    const Expressions own = encodeGrid(code, grid, tables, inputs, parameters, fetch, cells);
    std::copy(own.begin(), own.end(), values.begin() + grid.firstColumn);
  }
  if (layout.latents) values = encodeLatents(code, *layout.latents, tables, inputs, parameters, fetch);

  return {values, [&code, &layout, inputs, cells](const Expressions& gradients) {
            Expressions sums(inputs.size(), Expression(0.0));
            for (const FormulaComponent& formula : layout.formulas)
              addFormulaGradients(code, formula, inputs, gradients, sums);
            for (const Cell& cell : cells) addCellGradients(code, cell, inputs, gradients, sums);
            return sums;
          }};
}

}  // namespace minidxnn::portable
