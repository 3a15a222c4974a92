#include "backends/reference/reference_encoding.hpp"

#include <array>

#include "model/formulas.hpp"

namespace minidxnn::reference {
namespace {

using namespace formulas;

void encodeNothing(std::span<const double> input, Encoded& encoded) {
  for (std::size_t i = 0; i < input.size(); ++i) {
    encoded.values[i] = input[i];
    encoded.inputSlopes[i * input.size() + i] = 1;
  }
}

void encodePositions(const EncodingLayout& layout, std::span<const double> input, Encoded& encoded) {
  std::size_t column = 0;
  for (int octave = 0; octave < layout.frequencies; ++octave) {
    for (std::size_t i = 0; i < input.size(); ++i, column += 2) {
      const double angle = positionalAngle(input[i], octave);
      encoded.values[column] = sin(angle);
      encoded.values[column + 1] = cos(angle);
      encoded.inputSlopes[column * input.size() + i] = positionalAngleSlope<double>(octave) * cos(angle);
      encoded.inputSlopes[(column + 1) * input.size() + i] = -positionalAngleSlope<double>(octave) * sin(angle);
    }
  }
}

void encodeLevel(const EncodingLayout& layout, int levelIndex, std::span<const double> parameters,
                 std::span<const double> input, Encoded& encoded) {
  const GridLevel& level = layout.levels[levelIndex];
  const std::size_t axes = input.size();
  for (unsigned corner = 0; corner < 1U << axes; ++corner) {
    std::array<unsigned, 3> vertex{};
    double weight = 1;
    std::array<double, 3> weightSlopes{1, 1, 1};
    for (std::size_t axis = 0; axis < axes; ++axis) {
      const GridSpan<double> span = gridSpan(unitCoordinate(input[axis], layout.wrap), level.resolution, layout.wrap);
      const bool upper = (corner >> axis & 1) != 0;
      const double factor = upper ? span.fraction : 1 - span.fraction;
      const double factorSlope =
          (upper ? 1 : -1) * unitCoordinateSlope(input[axis], layout.wrap) * gridCells(level.resolution, layout.wrap);
      vertex.at(axis) = upper ? span.upper : span.lower;
      weight *= factor;
      for (std::size_t i = 0; i < axes; ++i) weightSlopes.at(i) *= i == axis ? factorSlope : factor;
    }

    const std::size_t entry = gridEntry(vertex[0], vertex[1], vertex[2], level.resolution, level.entries, level.hashed);
    for (int feature = 0; feature < layout.features; ++feature) {
      const int column = levelIndex * layout.features + feature;
      const std::size_t parameter = level.offset + entry * layout.features + feature;
      encoded.terms.push_back({column, parameter, weight});
      for (std::size_t i = 0; i < axes; ++i) {
        encoded.inputSlopes[column * axes + i] += weightSlopes.at(i) * parameters[parameter];
      }
    }
  }
}

void encodeLatentGrid(const EncodingLayout& layout, const LatentGridLayout& latents, int x, int y, int mip,
                      Encoded& encoded) {
  const LatentGrid& grid = latents.grid;
  const LatentTable& table = latents.tables[mip / grid.mipsPerTable];
  const int mipsBelow = mip % grid.mipsPerTable;
  const auto spanOf = [&](int texel, int imageSize) {
    return latentSpan(texel, mipsBelow, mipSize(imageSize, mip - mipsBelow), latents.log2CellSize, kindOf(grid.taps));
  };
  const LatentSpan spanX = spanOf(x, layout.imageWidth);
  const LatentSpan spanY = spanOf(y, layout.imageHeight);
  const bool blended = grid.taps == Taps::Bilinear;
  const auto share = [&](const LatentSpan& span, int tap) {
    return !blended ? 1.0 : (tap == 1 ? span.fraction : 1.0 - span.fraction);
  };

  const int side = tapsPerAxis(kindOf(grid.taps));
  for (int tapY = 0; tapY < side; ++tapY) {
    for (int tapX = 0; tapX < side; ++tapX) {
      const std::size_t row = latentCell(spanY.first + tapY, table.cellsY, layout.wrap);
      const std::size_t cell = row * table.cellsX + latentCell(spanX.first + tapX, table.cellsX, layout.wrap);
      const int firstColumn = latents.firstColumn + (blended ? 0 : (tapY * side + tapX) * grid.features);
      for (int feature = 0; feature < grid.features; ++feature) {
        encoded.terms.push_back({firstColumn + feature, table.offset + cell * grid.features + feature,
                                 share(spanX, tapX) * share(spanY, tapY)});
      }
    }
  }
}

void encodeLatents(const EncodingLayout& layout, std::span<const double> input, Encoded& encoded) {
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

}  // namespace

Encoded encode(const EncodingLayout& layout, std::span<const double> parameters, std::span<const double> input) {
  Encoded encoded;
  encoded.values.resize(layout.width);
  encoded.inputSlopes.resize(layout.width * input.size());
  switch (layout.kind) {
    case EncodingKind::None: encodeNothing(input, encoded); break;
    case EncodingKind::Positional: encodePositions(layout, input, encoded); break;
    case EncodingKind::Latent: encodeLatents(layout, input, encoded); break;
    case EncodingKind::Grid:
      for (int level = 0; level < std::ssize(layout.levels); ++level) {
        encodeLevel(layout, level, parameters, input, encoded);
      }
      break;
  }
  for (const Encoded::Term& term : encoded.terms)
    encoded.values[term.column] += term.weight * parameters[term.parameter];
  return encoded;
}

}  // namespace minidxnn::reference
