#include "model/portable/encodings.hpp"

#include "model/formulas.hpp"
#include "support/rounding.hpp"

// The positional encoding is traced from hlsl/formulas. The grids' formulas there branch and cast, which tracing cannot
// follow, so the steps of grid.hlsli and latent.hlsli are restated here under the same names.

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

Expressions encodePositions(Code& code, const EncodingLayout& layout, const Expressions& inputs) {
  Expressions values;
  for (int octave = 0; octave < layout.frequencies; ++octave) {
    for (const Expression& input : inputs) {
      const Expression angle = code.let("angle", formulas::positionalAngle(input, octave));
      values.insert(values.end(), {sin(angle), cos(angle)});
    }
  }
  return values;
}

Expressions encodeLevel(Code& code, const GridLevel& level, bool wrap, const Expressions& units, const Table& table,
                        const Fetch& fetch) {
  const double cells = formulas::gridCells(level.resolution, wrap);
  Expressions fractions;
  std::vector<Expressions> terms;  // What the lower and the upper vertex add to an entry's number, for each axis.
  for (std::size_t axis = 0; axis < units.size(); ++axis) {
    const Expression position = code.let("position", units[axis] * Expression(cells));
    const Expression cell = code.let("cell", min(floor(position), Expression(cells - 1)));
    fractions.push_back(code.let("fraction", position - cell));
    const Expression lower = code.let("lower", construct(Type::Uint, {cell}));
    Expression upper = lower + unsignedInteger(1);
    if (wrap) upper = select(upper < unsignedInteger(level.resolution), upper, unsignedInteger(0));
    // A table of 0 entries masks nothing, so this is the axis's stride, or its factor in the hash.
    const Expression factor =
        unsignedInteger(formulas::gridEntry(axis == 0, axis == 1, axis == 2, level.resolution, 0, level.hashed));
    terms.push_back({code.let("term", lower * factor), code.let("term", upper * factor)});
  }

  std::vector<Expressions> corners;
  for (unsigned corner = 0; corner < 1U << units.size(); ++corner) {
    Expression entry = terms[0][corner & 1];
    for (std::size_t axis = 1; axis < units.size(); ++axis) {
      const Expression& term = terms[axis][corner >> axis & 1];
      entry = level.hashed ? entry ^ term : entry + term;
    }
    if (level.hashed) entry = entry & unsignedInteger(level.entries - 1);
    corners.push_back(table.read(code, fetch, construct(Type::Int, {entry})));
  }
  return blend(code, std::move(corners), fractions);
}

/// Where a texel lies, as the quantised grids see it.
struct Texel {
  Expression mip;
  Expressions position;
};

Expression mipSize(int size, const Expression& mip) {
  return max(integer(size) >> construct(Type::Uint, {mip}), integer(1));
}

Texel texelAt(Code& code, const EncodingLayout& layout, const Expressions& inputs) {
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

void encodeLatentGrid(Code& code, const EncodingLayout& layout, const LatentGridLayout& latents, const Texel& texel,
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

}  // namespace

Expressions encode(Code& code, const EncodingLayout& layout, std::span<const float> tables, const Expressions& inputs,
                   std::vector<float>& parameters, const Fetch& fetch) {
  Expressions values;
  switch (layout.kind) {
    case EncodingKind::None: return inputs;
    case EncodingKind::Positional: return encodePositions(code, layout, inputs);
    case EncodingKind::Grid: {
      Expressions units;
      for (const Expression& input : inputs) units.push_back(unitCoordinate(code, input, layout.wrap));
      for (const GridLevel& level : layout.levels) {
        const Table table(tables.subspan(level.offset, std::size_t{level.entries} * layout.features), layout.features,
                          parameters);
        table.append(encodeLevel(code, level, layout.wrap, units, table, fetch), values);
      }
      break;
    }
    case EncodingKind::Latent: {
      const Texel texel = texelAt(code, layout, inputs);
      for (const LatentGridLayout& latents : layout.grids) {
        const Table table(tables.subspan(latents.offset, latents.count), latents.grid.features, parameters);
        encodeLatentGrid(code, layout, latents, texel, table, fetch, values);
      }
      for (const Expression& coordinate : texel.position) appendPhase(coordinate, values);
      if (layout.mips > 1) appendPhase(texel.mip, values);
      break;
    }
  }
  return values;
}

}  // namespace minidxnn::portable
