#include "model/hlsl_encoding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <map>

namespace minidxnn {
namespace {

using namespace formulas;

/// A component. Its statements lack the object at their start.
struct Part {
  const Component* component;
  std::string type;
  std::vector<std::string> setUp;
  const GridComponent* grid = nullptr;
};

Part partOf(const FormulaComponent& component, int modelInputs) {
  const Formula& formula = component.formula;
  const auto sized = [&](std::string_view name) {
    return fmt::format("{}<{}, {}>", name, formula.inputs, formula.size);
  };
  switch (formula.kind) {
    case kConstantFormula:
      return {&component,
              fmt::format("Constant<{}, {}>", modelInputs, component.columns),
              {fmt::format("setValue({:.8e}f)", formula.offset)}};
    case kIdentityFormula:
      return {&component,
              fmt::format("Identity<{}>", formula.inputs),
              {fmt::format("setScaleAndOffset({:.8e}f, {:.8e}f)", formula.scale, formula.offset)}};
    case kPositionalFormula: return {&component, sized(formula.byInput != 0 ? "PositionalByInput" : "Positional")};
    case kTriangleWaveFormula: return {&component, sized("TriangleWave")};
    case kOneBlobFormula: return {&component, sized("OneBlob")};
    default: return {&component, fmt::format("SphericalHarmonics<{}>", formula.size)};
  }
}

Part partOf(const GridComponent& grid) {
  constexpr std::array kInterpolations{"", ", mininn::encodings::kSmoothstep", ", mininn::encodings::kNearest"};
  const char* const interpolation = kInterpolations.at(grid.interpolation);
  // The largest table bounds every level as the configuration's own bound does.
  unsigned mostEntries = 0;
  bool hashes = false;
  Part part{.component = &grid, .grid = &grid};
  for (int index = 0; const GridLevel& level : grid.levels) {
    mostEntries = std::max(mostEntries, level.entries);
    hashes = hashes || level.indexing == kHashed;
    part.setUp.push_back(grid.placement == kStaggered
                             ? fmt::format("setCells({:.8e}f, {})", level.cells, index++)
                             : fmt::format("setResolution({}, {})", level.resolution, index++));
  }
  const bool wrap = grid.placement == kWrapped;
  if (grid.placement == kStaggered) {
    part.type = fmt::format("StaggeredGrid<{}, {}, {}, {}, {}{}>", grid.inputs, grid.levels.size(), grid.features,
                            mostEntries, hashes, interpolation);
  } else if (grid.levels.size() == 1 && !hashes) {
    part.type = fmt::format("DenseGrid<{}, {}, {}{}>", grid.inputs, grid.features, wrap, interpolation);
  } else {
    part.type = fmt::format("HashGrid<{}, {}, {}, {}, {}{}>", grid.inputs, grid.levels.size(), grid.features,
                            std::bit_width(mostEntries - 1), wrap, interpolation);
  }
  return part;
}

}  // namespace

HlslEncoding::HlslEncoding(const EncodingLayout& layout) {
  std::map<int, Part> parts;  // By their first column.
  for (const FormulaComponent& formula : layout.formulas)
    parts.emplace(formula.firstColumn, partOf(formula, layout.inputs));
  for (const GridComponent& grid : layout.grids) parts.emplace(grid.firstColumn, partOf(grid));

  // Composite<A, Composite<B, C> >, with a Part around whatever reads only some of the inputs.
  std::string rest = "encoder.";
  for (std::size_t left = parts.size(); const auto& [column, part] : parts) {
    const bool last = --left == 0;
    std::string owner = last ? rest : rest + "first.";
    rest += "second.";
    std::string own = "mininn::encodings::" + part.type;
    if (const int inputs = part.component->inputs; inputs != 0 && inputs != layout.inputs) {
      own = fmt::format("mininn::encodings::Part<{}, {}, {} >", layout.inputs, part.component->firstInput, own);
      owner += "encoding.";
    }
    type += last ? own : fmt::format("mininn::encodings::Composite<{}, ", own);
    for (const std::string& statement : part.setUp) setUp.push_back(fmt::format("{}{};", owner, statement));
    if (part.grid != nullptr) tables.push_back({owner, part.grid->offset() * sizeof(float)});
  }
  for (std::size_t open = 1; open < parts.size(); ++open) type += " >";
}

std::vector<std::string> HlslEncoding::forEachTable(std::string_view setter, std::string_view buffer,
                                                    std::size_t start) const {
  std::vector<std::string> statements;
  statements.reserve(tables.size());
  for (const Table& table : tables) {
    statements.push_back(fmt::format("{}{}({}, {}u);", table.owner, setter, buffer, start + table.offset));
  }
  return statements;
}

}  // namespace minidxnn
