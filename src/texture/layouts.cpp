// Spending a budget on latent grids and layers.
//
// A layout has a fine grid whose neighbouring cells the network sees side by side, perhaps a second at half its
// resolution, and a coarse blended one that takes what is left. Every such layout that fits is scored by how far it
// lies from what has measured best.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>

#include "texture/recipe.hpp"
#include "texture/texture_data.hpp"

namespace minidxnn {
namespace {

constexpr int kLargestFineCell = 64;
constexpr int kMaxFineFeatures = 24;
constexpr int kMaxCoarseFeatures = 16;
/// More features than these, from each of nine cells, would crowd out the hidden layers.
constexpr int kMaxSpreadFeatures = 4;
constexpr double kMaxLatents = 2e9;
constexpr double kDecibelsPerLogSize = 6;  // About 4 dB for each doubling.

/// The bits of the fine grid in each candidate. At 6 bits per texel, 2 beat 4 by 0.8 dB on two noisy materials, and
/// lost by 0.6 dB on a clean one.
constexpr std::array kPreferredBits{3, 2, 4, 6};

/// Largest first.
const std::vector<std::vector<int>>& hiddenLayerChoices() {
  static const std::vector<std::vector<int>> choices{{64, 64}, {64, 48}, {48, 48}, {48, 32}, {32, 32}, {32, 24},
                                                     {32, 16}, {24, 16}, {16, 16}, {16},     {8}};
  return choices;
}

/// A table is shared only by mips that halve exactly: otherwise their texels drift across its cells.
int mipsPerTableOf(const QuantizedGridEncoding& shape) {
  const auto halves = [&](int times) {
    return (shape.width == 1 || shape.width % (1 << times) == 0) &&
           (shape.height == 1 || shape.height % (1 << times) == 0);
  };
  if (shape.mips == 1) return 1;
  return halves(3) ? 4 : (halves(1) ? 2 : 1);
}

std::uint64_t payloadBytes(const ModelLayout& layout) {
  return LatentPacking(layout.encoding).wordCount * sizeof(std::uint32_t) + layout.layerParameterCount * 2;
}

struct LayerCost {
  int multiplyAdds = 0;  ///< In a shader, where every hidden layer is as wide as the first.
  int parameters = 0;
};

LayerCost costOf(int inputs, const std::vector<int>& hidden, int outputs) {
  const int widest = hidden.front();
  LayerCost cost{.multiplyAdds = widest * (inputs + (static_cast<int>(hidden.size()) - 1) * widest + outputs)};
  for (std::size_t layer = 0; layer <= hidden.size(); ++layer) {
    const int rows = layer < hidden.size() ? hidden[layer] : outputs;
    cost.parameters += rows * (inputs + 1);
    inputs = rows;
  }
  return cost;
}

/// The grids that carry the detail.
struct Detail {
  int cellSize = 1;
  int features = 1;
  int bits = 2;
  int secondFeatures = 0;
  int secondBits = 0;

  double latentsPerTexel() const { return (features + secondFeatures / 4.0) / (cellSize * cellSize); }
  double bitsPerTexel() const { return (features * bits + secondFeatures * secondBits / 4.0) / (cellSize * cellSize); }
};

struct Candidate {
  Detail detail;
  int coarseFeatures = 0;
  std::size_t hiddenChoice = 0;
  double penalty = 0;  ///< Roughly the decibels that it gives away, whatever the content.
};

class Planner {
 public:
  Planner(const Targets& material, DecoderSize decoder)
      : material_(material), small_(decoder == DecoderSize::Small), mipsPerTable_(mipsPerTableOf(material.shape())) {}

  /// At least what any candidate's file takes beside its payload.
  std::uint64_t overhead() const {
    constexpr int kOffsetDigits = 8 * 8;
    const LatentGrid grid{256, 10, 8, Taps::Bilinear, mipsPerTable_};
    const ModelLayout layout(textureModel(material_, {grid, grid, grid, grid}, hiddenLayerChoices().front()));
    return textureFileSize(layout, material_.maps()) - payloadBytes(layout) + kOffsetDigits;
  }

  std::uint64_t smallestPayload() const {
    return payloadBytes(ModelLayout(modelOf({{kLargestFineCell}, 1, hiddenLayerChoices().size() - 1})));
  }

  /// The best way to complete each detail that fits.
  std::vector<Candidate> allWithin(std::uint64_t payload) const {
    std::vector<Candidate> candidates;
    for (const Detail& detail : details()) {
      if (const std::optional<Candidate> candidate = complete(detail, payload)) candidates.push_back(*candidate);
    }
    return candidates;
  }

  ModelConfig modelOf(const Candidate& candidate) const {
    return textureModel(material_, gridsOf(candidate.detail, candidate.coarseFeatures),
                        hiddenLayerChoices()[candidate.hiddenChoice]);
  }

 private:
  std::vector<Detail> details() const {
    const QuantizedGridEncoding& shape = material_.shape();
    const auto texels = static_cast<double>(texelCount(shape.width, shape.height, shape.mips));
    const double mostPerTexel = std::min<double>(material_.outputs(), kMaxLatents / texels - 0.5);
    std::vector<Detail> all;
    for (int cellSize = 1; cellSize <= kLargestFineCell; cellSize *= 2) {
      for (int features = 1; features <= (cellSize == 1 ? kMaxFineFeatures : kMaxSpreadFeatures); ++features) {
        for (int bits = 2; bits <= 8; ++bits) {
          all.push_back({cellSize, features, bits});
          for (int second = 1; second <= 4; ++second) {
            for (int secondBits = std::max(bits, 3); secondBits <= std::max(bits, 4); ++secondBits) {
              all.push_back({cellSize, features, bits, second, secondBits});
            }
          }
        }
      }
    }
    std::erase_if(all, [&](const Detail& detail) { return detail.latentsPerTexel() > mostPerTexel; });
    return all;
  }

  std::vector<LatentGrid> gridsOf(const Detail& detail, int coarseFeatures) const {
    const int spread =
        std::min(detail.features, small_ || detail.features > kMaxSpreadFeatures ? 2 : kMaxSpreadFeatures);
    // Coarse tables are cheap, and one for every second mip lets mip 0 keep more of its own.
    const int coarseMips = std::min(mipsPerTable_, 2);
    std::vector<LatentGrid> grids{
        {detail.cellSize, spread, detail.bits, Taps::Block3x3, mipsPerTable_},
        {detail.cellSize, detail.features - spread, detail.bits, Taps::Nearest, mipsPerTable_},
        {2 * detail.cellSize, detail.secondFeatures, detail.secondBits, Taps::Block2x2, mipsPerTable_},
        {std::max(8, 4 * detail.cellSize), coarseFeatures, std::max(4, detail.bits), Taps::Bilinear, coarseMips}};
    std::erase_if(grids, [](const LatentGrid& grid) { return grid.features == 0; });
    return grids;
  }

  /// Adds the coarse features and the layers that give away least.
  std::optional<Candidate> complete(const Detail& detail, std::uint64_t payload) const {
    const auto available = static_cast<double>(payload);
    const double texels = static_cast<double>(material_.shape().width) * material_.shape().height;
    if (detail.bitsPerTexel() * texels / 8 > available) return std::nullopt;

    const int outputs = material_.outputs();
    std::optional<Candidate> best;
    for (int coarse = 1; coarse <= std::min(kMaxCoarseFeatures, 2 * outputs + 2); ++coarse) {
      const EncodingLayout encoding = ModelLayout(textureModel(material_, gridsOf(detail, coarse), {})).encoding;
      const std::uint64_t latentBytes = LatentPacking(encoding).wordCount * sizeof(std::uint32_t);
      for (std::size_t choice = 0; choice < hiddenLayerChoices().size(); ++choice) {
        const LayerCost cost = costOf(encoding.width, hiddenLayerChoices()[choice], outputs);
        const double used = static_cast<double>(latentBytes) + 2 * cost.parameters;
        if (used > available || cost.multiplyAdds > (small_ ? 1999 : 8192)) continue;
        const double penalty = kDecibelsPerLogSize * std::log(available / used) + gridPenalty(detail, coarse) +
                               layerPenalty(hiddenLayerChoices()[choice], cost, available);
        if (!best || penalty < best->penalty) best = Candidate{detail, coarse, choice, penalty};
      }
    }
    return best;
  }

  /// Bits do most in the fine grid, with more than one feature unless its cells are single texels. The coarse grid
  /// needs about a feature for each output, and more as the rate rises.
  double gridPenalty(const Detail& detail, int coarseFeatures) const {
    const double fineShare =
        detail.features * detail.bits / (detail.bitsPerTexel() * detail.cellSize * detail.cellSize);
    const double wantedCoarse = (3 + material_.outputs() / 3.0) * (detail.cellSize == 1 ? 2 : 1);
    return 0.8 * (1 - fineShare) + (detail.features == 1 && detail.cellSize > 1 ? 0.6 : 0) +
           0.5 * std::pow(std::log(coarseFeatures / std::min<double>(wantedCoarse, kMaxCoarseFeatures)), 2);
  }

  /// Hidden units gain less and less, while their parameters take bytes from the latents. The two balance at a size
  /// that grows as the root of the budget.
  static double layerPenalty(const std::vector<int>& hidden, LayerCost cost, double payload) {
    const double wantedParameters = std::min(13 * std::sqrt(payload), 0.15 * payload);
    const int units = std::accumulate(hidden.begin(), hidden.end(), 0);
    return std::log(128.0 / units) + 0.6 * cost.parameters / wantedParameters;
  }

  const Targets& material_;
  bool small_;
  int mipsPerTable_;
};

ModelConfig modelOfConstants(const Targets& material) { return textureModel(material, {}, {}); }

}  // namespace

ModelConfig textureModel(const Targets& material, std::vector<LatentGrid> grids, std::vector<int> hidden) {
  QuantizedGridEncoding encoding = material.shape();
  encoding.grids = std::move(grids);
  return {.inputs = encoding.mips > 1 ? 3 : 2,
          .encoding = std::move(encoding),
          .hidden = std::move(hidden),
          .outputs = std::max(material.outputs(), 1),
          .hiddenActivation = kTextureActivation};
}

SizeRange sizeRange(const Targets& material, DecoderSize decoder) {
  if (material.outputs() == 0) {
    const std::uint64_t size = textureFileSize(ModelLayout(modelOfConstants(material)), material.maps());
    return {size, size};
  }
  const Planner planner(material, decoder);
  const QuantizedGridEncoding& shape = material.shape();
  const std::uint64_t bytePerSample = texelCount(shape.width, shape.height, shape.mips) * (material.outputs() + 1);
  const std::uint64_t smallest = planner.overhead() + planner.smallestPayload();
  const std::uint64_t layersAndRowPadding = 32768 + 16 * shape.height;
  return {smallest, smallest + bytePerSample + layersAndRowPadding};
}

std::vector<ModelConfig> candidateModels(const Targets& material, std::uint64_t budget, DecoderSize decoder) {
  if (material.outputs() == 0) return {modelOfConstants(material)};
  const Planner planner(material, decoder);
  const std::uint64_t payload = budget - planner.overhead();
  const std::vector<Candidate> all = planner.allWithin(payload);
  std::vector<ModelConfig> models;
  const double bitsPerOutput = 8.0 * payload / material.shape().width / material.shape().height / material.outputs();
  std::optional<double> firstPenalty;
  for (const int bits : kPreferredBits) {
    if (bits > 4 && bitsPerOutput < 2) continue;  // Such fine latents would be too few.
    const auto score = [&](const Candidate& each) { return each.penalty + 0.8 * std::abs(each.detail.bits - bits); };
    const Candidate& best = *std::min_element(
        all.begin(), all.end(), [&](const Candidate& a, const Candidate& b) { return score(a) < score(b); });
    if (!firstPenalty) firstPenalty = best.penalty;
    const ModelConfig model = planner.modelOf(best);
    const bool hasAChance = best.penalty < *firstPenalty + 1;
    if (hasAChance && std::count(models.begin(), models.end(), model) == 0) models.push_back(model);
  }
  return models;
}

}  // namespace minidxnn
