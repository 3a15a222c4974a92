// Lays out the stored layers of a tiled profile for one set of kernels.

#include "decoder/tiled_kernels.hpp"

namespace minidxnn::decoder {
namespace {

/// Whether an input comes from a feature that its level lacks, and so is always 0.
bool isEmptyInput(const StoredPart& part, int input) {
  using namespace tiled;
  const int feature = input % kTapFeatures;
  if (input < kFirstCellInput) return input >= *std::max_element(part.features, part.features + kLevels);
  if (input < kFirstNeighbourInput) return feature >= part.features[1];
  if (feature < kNeighbourFeatures) return feature >= part.features[0];
  const int extra = (input - kFirstNeighbourInput) / kTapFeatures;
  return extra < kTapFeatures && extra >= part.features[0];
}

/// For each unit of a record, the column of a layer that reads it; -1 if none needs to.
struct UnitColumns {
  UnitColumns(const StoredPart& part, int layer) {
    std::fill_n(columns, kRecordUnits, -1);
    int column = 0;
    if (layer > 0) {
      for (; column < static_cast<int>(part.layers[layer - 1].rows); ++column) {
        columns[kFirstHiddenUnit[layer - 1] + column] = column;
      }
    }
    for (int input = 0; layer != 1 && input < tiled::kInputs; ++input) {
      if ((part.liveInputs >> input & 1) == 0) continue;
      if (!isEmptyInput(part, input)) columns[input] = column;
      ++column;
    }
  }

  int columns[kRecordUnits];
};

}  // namespace

bool prepareLayer(const StoredPart& part, int index, const TiledKernels& kernels, KernelLayer& layer, Arena& arena,
                  Report& report) {
  const StoredLayer& stored = part.layers[index];
  const UnitColumns units(part, index);
  const std::uint32_t unitBytes = kernels.unitBytes;
  const std::uint32_t groupUnits = 4 / unitBytes;

  auto* offsets = arena.make<std::uint16_t>(report, kRecordUnits);
  if (offsets == nullptr) return false;
  for (std::uint32_t unit = 0; unit < kRecordUnits; unit += groupUnits) {
    const int* columns = units.columns + unit;
    if (*std::max_element(columns, columns + groupUnits) < 0) continue;
    offsets[layer.groups++] = static_cast<std::uint16_t>(unit * unitBytes);
  }
  layer.groupOffsets = offsets;
  layer.rows = (stored.rows + kernels.rowMultiple - 1) / kernels.rowMultiple * kernels.rowMultiple;
  layer.isHidden = index < 2;
  layer.resultOffset =
      static_cast<std::uint32_t>((layer.isHidden ? kFirstHiddenUnit[index] : kRecordUnits) * unitBytes);

  auto* multipliers = arena.make<std::uint32_t>(report, (2 + layer.groups) * layer.rows);
  if (multipliers == nullptr) return false;
  std::uint32_t* addends = multipliers + layer.rows;
  std::uint32_t* weights = addends + layer.rows;
  layer.multipliers = multipliers;
  layer.addends = addends;
  layer.weights = weights;
  for (std::uint32_t row = 0; row < stored.rows; ++row) {
    multipliers[row] = load<NumberBits>(stored.multipliers, row);
    addends[row] = load<NumberBits>(stored.addends, row);
    for (std::uint32_t slot = 0; slot < layer.groups * groupUnits; ++slot) {
      const std::uint32_t unit = offsets[slot / groupUnits] / unitBytes + slot % groupUnits;
      if (units.columns[unit] < 0) continue;
      const std::size_t at = row * stored.columns + units.columns[unit];
      std::uint32_t& group = weights[slot / groupUnits * layer.rows + row];
      if (unitBytes == sizeof(float)) {
        group = std::bit_cast<std::uint32_t>(floatOfHalf(load<std::uint16_t>(stored.weights, at)));
        continue;
      }
      const auto weight = static_cast<std::uint32_t>(std::int32_t{load<std::int8_t>(stored.weights, at)});
      group |= (weight & ((1U << 8 * unitBytes) - 1)) << 8 * unitBytes * (slot % groupUnits);
      // The arithmetic wraps, so this is exact whatever the numbers are.
      const auto bias = static_cast<std::uint32_t>(unit < tiled::kInputs ? kernels.inputBias : kernels.hiddenBias);
      addends[row] -= bias * weight * multipliers[row];
    }
  }
  return true;
}

}  // namespace minidxnn::decoder
