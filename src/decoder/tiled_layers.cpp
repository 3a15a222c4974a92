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

/// A stored layer's weights, by the unit of a record that they multiply.
class UnitWeights {
 public:
  UnitWeights(const StoredPart& part, int layer) : stored_(part.layers[layer]) {
    std::fill_n(columns_, kRecordUnits, -1);
    int column = 0;
    for (; layer > 0 && column < static_cast<int>(part.layers[layer - 1].rows); ++column) {
      columns_[kFirstHiddenUnit[layer - 1] + column] = column;
    }
    for (int input = 0; layer != 1 && input < tiled::kInputs; ++input) {
      if ((part.liveInputs >> input & 1) == 0) continue;
      if (!isEmptyInput(part, input)) columns_[input] = column;
      ++column;
    }
  }

  bool readsAny(std::uint32_t first, std::uint32_t count) const {
    return *std::max_element(columns_ + first, columns_ + first + count) >= 0;
  }

  /// An int8, or the bits of a half.
  template <typename Weight>
  Weight at(std::uint32_t row, std::uint32_t unit) const {
    return columns_[unit] < 0 ? Weight{0} : load<Weight>(stored_.weights, row * stored_.columns + columns_[unit]);
  }

  /// Whether the bundles of one group from unit `first` on, or of two, add up in 16 bits in every row.
  bool fitsShorts(std::uint32_t first, std::uint32_t groups) const {
    for (std::uint32_t row = 0; row < stored_.rows; ++row) {
      int sums[2][2] = {};
      for (std::uint32_t index = 0; index < 4 * groups; ++index) {
        const int weight{at<std::int8_t>(row, first + index)};
        int& sum = sums[tiled::bundleOf(static_cast<int>(index))][weight < 0 ? 1 : 0];
        sum += std::abs(weight);
        if (sum > tiled::kMaxBundleSum) return false;
      }
    }
    return true;
  }

 private:
  const StoredLayer& stored_;
  int columns_[kRecordUnits];  ///< -1 where none is needed.
};

/// A group that could saturate is listed twice, with half of each weight.
enum class Share : std::uint8_t { Whole, LowerHalf, UpperHalf };

/// One row's weights for the group that starts at unit `first`. The addend takes back what the units' bias adds. The
/// arithmetic wraps, so that is exact whatever the numbers are.
std::uint32_t packGroup(const UnitWeights& weights, std::uint32_t row, std::uint32_t first, Share share,
                        const TiledKernels& kernels, std::uint32_t multiplier, std::uint32_t& addend) {
  const std::uint32_t bits = 8 * kernels.unitBytes;
  if (bits == 32) return std::bit_cast<std::uint32_t>(floatOfHalf(weights.at<std::uint16_t>(row, first)));
  const auto bias = static_cast<std::uint32_t>(first < tiled::kInputs ? kernels.inputBias : kernels.hiddenBias);
  std::uint32_t group = 0;
  for (std::uint32_t index = 0; index < 32 / bits; ++index) {
    const int whole{weights.at<std::int8_t>(row, first + index)};
    const auto weight =
        static_cast<std::uint32_t>(share == Share::Whole ? whole : (whole + (share == Share::UpperHalf ? 1 : 0)) >> 1);
    group |= (weight & ((1U << bits) - 1)) << bits * index;
    addend -= bias * weight * multiplier;
  }
  return group;
}

}  // namespace

bool prepareLayer(const StoredPart& part, int index, const TiledKernels& kernels, KernelLayer& layer, Arena& arena,
                  Report& report) {
  const StoredLayer& stored = part.layers[index];
  const UnitWeights unitWeights(part, index);
  const std::uint32_t unitBytes = kernels.unitBytes;

  Share shares[kRecordUnits];
  auto* offsets = arena.make<std::uint16_t>(report, kRecordUnits);
  if (offsets == nullptr) return false;
  bool listed[kRecordUnits] = {};
  const auto addGroup = [&](std::uint32_t unit, Share share) {
    listed[unit] = true;
    shares[layer.groups] = share;
    offsets[layer.groups++] = static_cast<std::uint16_t>(unit * unitBytes);
  };
  for (std::uint32_t unit = 0; kernels.saturates && unit < kRecordUnits; unit += 8) {
    if (!unitWeights.readsAny(unit, 4) || !unitWeights.readsAny(unit + 4, 4) || !unitWeights.fitsShorts(unit, 2))
      continue;
    addGroup(unit, Share::Whole);
    addGroup(unit + 4, Share::Whole);
  }
  layer.bundledGroups = layer.groups;
  for (std::uint32_t unit = 0; unit < kRecordUnits; unit += 4 / unitBytes) {
    if (listed[unit] || !unitWeights.readsAny(unit, 4 / unitBytes)) continue;
    if (kernels.saturates && !unitWeights.fitsShorts(unit, 1)) {
      addGroup(unit, Share::LowerHalf);
      addGroup(unit, Share::UpperHalf);
    } else {
      addGroup(unit, Share::Whole);
    }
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
    for (std::uint32_t group = 0; group < layer.groups; ++group) {
      weights[group * layer.rows + row] = packGroup(unitWeights, row, offsets[group] / unitBytes, shares[group],
                                                    kernels, multipliers[row], addends[row]);
    }
  }
  return true;
}

}  // namespace minidxnn::decoder
