#include "backends/reference/reference_encoding.hpp"

#include <array>

#include "model/formulas.hpp"

namespace minidxnn::reference {
namespace {

using namespace formulas;

/// A component's inputs, and the direction along which it is differentiated; that is empty for the values themselves.
struct Point {
  std::span<const double> input;
  std::span<const double> direction;

  Point from(int first, int count) const {
    return {input.subspan(first, count), direction.empty() ? direction : direction.subspan(first, count)};
  }

  /// derivative(i, j) differentiates by inputs i and j, where -1 is none. This takes j along the direction.
  double along(int i, const auto& derivative) const {
    if (direction.empty()) return derivative(i, -1);
    double sum = 0;
    for (int j = 0; j < std::ssize(direction); ++j) sum += direction[j] * derivative(i, j);
    return sum;
  }
};

void encodeFormula(const FormulaComponent& component, const Point& all, Encoded& encoded) {
  for (int own = 0; own < component.columns; ++own) {
    const FormulaReads reads = formulaReads(component.formula, own);
    const int first = component.firstInput + reads.first;
    const Point point = all.from(first, reads.count);
    if (point.direction.empty() != all.direction.empty()) continue;  // A constant has no tangent.
    std::array<double, kMostReads> x{};
    std::copy(point.input.begin(), point.input.end(), x.begin());
    const auto derivative = [&](int i, int j) {
      return formulaDerivative(component.formula, own, x[0], x[1], x[2], i, j);
    };
    const std::size_t column = component.firstColumn + own;
    encoded.values[column] = point.along(-1, derivative);
    for (int i = 0; i < reads.count; ++i) {
      encoded.inputSlopes[column * all.input.size() + first + i] = point.along(i, derivative);
    }
  }
}

void encodeLevel(const GridComponent& grid, int levelIndex, std::span<const double> parameters, const Point& all,
                 Encoded& encoded) {
  const GridLevel& level = grid.levels[levelIndex];
  const Point point = all.from(grid.firstInput, grid.inputs);
  std::array<GridSpan<double>, kMostAxes> spans{};
  std::array<double, kMostAxes> rates{};
  bool placed = true;
  for (int axis = 0; axis < grid.inputs; ++axis) {
    const double u = point.input[axis];
    spans.at(axis) = gridSpan(gridCoordinate(u, grid.placement), level, grid.placement, grid.interpolation);
    rates.at(axis) = gridCoordinateSlope(u, grid.placement) * level.cells;
    placed = placed && hasPlace(u, grid.placement);
  }

  for (unsigned corner = 0; corner < 1U << grid.inputs; ++corner) {
    const auto isUpper = [&](int axis) { return (corner >> axis & 1) != 0; };
    const auto weightDerivative = [&](int i, int j) {
      double product = 1;
      for (int axis = 0; axis < grid.inputs; ++axis) {
        product *= gridFactor(spans.at(axis).fraction, rates.at(axis), grid.interpolation, isUpper(axis),
                              static_cast<int>(axis == i) + static_cast<int>(axis == j));
      }
      return product;
    };
    const double weight = point.along(-1, weightDerivative);
    std::array<double, kMostAxes> weightSlopes{};
    std::array<unsigned, kMostAxes> vertex{};
    for (int axis = 0; axis < grid.inputs; ++axis) {
      weightSlopes.at(axis) = point.along(axis, weightDerivative);
      vertex.at(axis) = isUpper(axis) ? spans.at(axis).upper : spans.at(axis).lower;
    }

    const std::size_t entry = gridEntry(vertex[0], vertex[1], vertex[2], vertex[3], level);
    for (int feature = 0; feature < grid.features; ++feature) {
      const int column = grid.firstColumn + levelIndex * grid.features + feature;
      const std::size_t parameter = level.offset + entry * grid.features + feature;
      encoded.terms.push_back({column, parameter, weight});
      if (!placed) encoded.values[column] = NAN;
      for (int i = 0; i < grid.inputs; ++i) {
        encoded.inputSlopes[column * all.input.size() + grid.firstInput + i] +=
            weightSlopes.at(i) * parameters[parameter];
      }
    }
  }
}

void encodeLatentGrid(const LatentComponent& layout, const LatentGridLayout& latents, int x, int y, int mip,
                      Encoded& encoded) {
  const LatentGrid& grid = latents.grid;
  const LatentTable& table = latents.tables[mip / grid.mipsPerTable];
  const int mipsBelow = mip % grid.mipsPerTable;
  const auto spanOf = [&](int texel, int imageSize) {
    return latentSpan(texel, mipsBelow, mipSize(imageSize, mip - mipsBelow), latents.log2CellSize, kindOf(grid.taps));
  };
  const LatentSpan spanX = spanOf(x, layout.imageWidth);
  const LatentSpan spanY = spanOf(y, layout.imageHeight);

  const int side = tapsPerAxis(kindOf(grid.taps));
  for (int tapY = 0; tapY < side; ++tapY) {
    for (int tapX = 0; tapX < side; ++tapX) {
      const LatentTap tap =
          latentTap(spanX, spanY, tapX, tapY, table.cellsX, table.cellsY, kindOf(grid.taps), layout.wrap);
      const std::size_t first = table.offset + (static_cast<std::size_t>(tap.y) * table.cellsX + tap.x) * grid.features;
      for (int feature = 0; feature < grid.features; ++feature) {
        encoded.terms.push_back(
            {latents.firstColumn + tap.slot * grid.features + feature, first + feature, tap.weight});
      }
    }
  }
}

void encodeLatents(const LatentComponent& layout, std::span<const double> input, Encoded& encoded) {
  // The texel is chosen in fp32, as on every device, so that all agree on a coordinate that lies at a texel's edge.
  const int mip = layout.mips > 1 ? nearestMip(static_cast<float>(input[2]), layout.mips) : 0;
  const int x = texelAt(static_cast<float>(input[0]), mipSize(layout.imageWidth, mip), layout.wrap);
  const int y = texelAt(static_cast<float>(input[1]), mipSize(layout.imageHeight, mip), layout.wrap);
  for (const LatentGridLayout& latents : layout.grids) encodeLatentGrid(layout, latents, x, y, mip, encoded);

  const std::array<int, 3> position{x, y, mip};
  for (std::size_t i = 0; i < input.size(); ++i) {
    encoded.values[layout.firstPhaseColumn + i * kPhases + position.at(i) % kPhases] = 1;
  }
}

Encoded encodeAt(const EncodingLayout& layout, std::span<const double> parameters, const Point& point) {
  Encoded encoded;
  encoded.values.resize(layout.width);
  encoded.inputSlopes.resize(layout.width * point.input.size());
  for (const FormulaComponent& formula : layout.formulas) encodeFormula(formula, point, encoded);
  for (const GridComponent& grid : layout.grids) {
    for (int level = 0; level < std::ssize(grid.levels); ++level) encodeLevel(grid, level, parameters, point, encoded);
  }
  if (layout.latents && point.direction.empty()) encodeLatents(*layout.latents, point.input, encoded);
  for (const Encoded::Term& term : encoded.terms) {
    encoded.values[term.column] += term.weight * parameters[term.parameter];
  }
  return encoded;
}

}  // namespace

Encoded encode(const EncodingLayout& layout, std::span<const double> parameters, std::span<const double> input) {
  return encodeAt(layout, parameters, {input});
}

Encoded encodeTangent(const EncodingLayout& layout, std::span<const double> parameters, std::span<const double> input,
                      std::span<const double> direction) {
  return encodeAt(layout, parameters, {input, direction});
}

}  // namespace minidxnn::reference
