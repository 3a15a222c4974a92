// Spending a budget on latent grids and layers.
//
// A layout has a fine grid whose neighbouring cells the network sees side by side, perhaps a second at half its
// resolution, and a coarse blended one that takes what is left. Every such layout that fits is scored by how far it
// lies from what has measured best.

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "model/formulas.hpp"
#include "support/rounding.hpp"
#include "texture/recipe.hpp"
#include "texture/texture_data.hpp"

namespace minidxnn {
namespace {

constexpr int kLargestFineCell = 64;
constexpr int kMaxFineFeatures = 24;
constexpr int kMaxCoarseFeatures = 16;
/// Beyond these, the fine features of neighbouring cells would crowd out the hidden layers.
constexpr int kMaxSpreadFeatures = 3;
constexpr double kMaxLatents = 2e9;

/// Noisy content does best with many latents of few bits, and clean content with fewer and finer ones.
constexpr std::array kPreferredBits{3.3, 2.3, 4.3};

/// Largest first.
const std::vector<std::vector<int>>& hiddenLayerChoices() {
  static const std::vector<std::vector<int>> choices{{64, 64}, {64, 48}, {48, 48}, {48, 32}, {32, 32}, {32, 24},
                                                     {32, 16}, {24, 16}, {16, 16}, {16},     {8}};
  return choices;
}

/// Mips share a table only while each is exactly half of the one before: otherwise their texels drift across its cells.
int mipsPerTableOf(const QuantizedGridEncoding& shape) {
  const auto halves = [](int size, int times) { return size == 1 || size % (1 << times) == 0; };
  if (shape.mips == 1) return 1;
  return halves(shape.width, 1) && halves(shape.height, 1) ? 2 : 1;
}

std::uint64_t payloadBytes(const ModelLayout& layout) {
  return LatentPacking(layout.encoding).wordCount * sizeof(std::uint32_t) + layout.layerParameterCount * 2;
}

int multiplyAdds(const ModelLayout& layout) {
  int count = 0;
  for (const LayerLayout& layer : layout.layers) count += layer.rows * layer.columns;
  return count;
}

/// The grids that carry the detail.
struct Detail {
  int cellSize = 1;
  int features = 1;
  int bits = 2;
  int secondFeatures = 0;
  int secondBits = 0;

  double latentsPerTexel() const { return (features + secondFeatures / 4.0) / (cellSize * cellSize); }
  double meanBits() const {
    return (4.0 * features * bits + secondFeatures * secondBits) / (4 * features + secondFeatures);
  }
};

struct Candidate {
  ModelConfig model;
  Detail detail;
  std::uint64_t payload = 0;
  double coarseShare = 0;  ///< Of the payload.
};

class Planner {
 public:
  Planner(const Material& material, DecoderSize decoder)
      : material_(material), small_(decoder == DecoderSize::Small), mipsPerTable_(mipsPerTableOf(material.shape())) {}

  /// At least what any candidate's file takes beside its payload.
  std::uint64_t overhead() const {
    constexpr int kOffsetDigits = 8 * 8;
    const LatentGrid grid{256, 10, 8, Taps::Bilinear, mipsPerTable_};
    const ModelLayout layout(textureModel(material_, {grid, grid, grid, grid}, hiddenLayerChoices().front()));
    return textureFileSize(layout, material_.maps()) - payloadBytes(layout) + kOffsetDigits;
  }

  std::uint64_t smallestPayload() const {
    return payloadBytes(
        ModelLayout(textureModel(material_, gridsOf({kLargestFineCell}, 1), hiddenLayerChoices().back())));
  }

  std::vector<Candidate> allWithin(std::uint64_t payload) const {
    std::vector<Candidate> candidates;
    for (const Detail& detail : details()) {
      if (std::optional<Candidate> candidate = complete(detail, payload)) candidates.push_back(std::move(*candidate));
    }
    return candidates;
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
            for (int secondBits = bits; secondBits <= std::min(bits + 1, 8); ++secondBits) {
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
    const int spread = detail.features <= kMaxSpreadFeatures && !(small_ && detail.cellSize == 1) ? detail.features : 1;
    std::vector<LatentGrid> grids{
        {detail.cellSize, spread, detail.bits, Taps::Block3x3, mipsPerTable_},
        {detail.cellSize, detail.features - spread, detail.bits, Taps::Nearest, mipsPerTable_},
        {2 * detail.cellSize, detail.secondFeatures, detail.secondBits, Taps::Block2x2, mipsPerTable_},
        {std::max(8, 4 * detail.cellSize), coarseFeatures, std::max(4, detail.bits), Taps::Bilinear, mipsPerTable_}};
    std::erase_if(grids, [](const LatentGrid& grid) { return grid.features == 0; });
    return grids;
  }

  /// The largest hidden layers that the decoder allows, and that are worth their bytes.
  std::vector<int> hiddenLayersFor(const std::vector<LatentGrid>& grids, std::uint64_t payload) const {
    const auto bytes = static_cast<double>(payload);
    const double worthwhile = std::min(16 * std::sqrt(bytes), 0.15 * bytes);
    for (const std::vector<int>& hidden : hiddenLayerChoices()) {
      const ModelLayout layout(textureModel(material_, grids, hidden));
      if (multiplyAdds(layout) <= (small_ ? 1999 : 8192) && layout.layerParameterCount <= worthwhile) return hidden;
    }
    return hiddenLayerChoices().back();
  }

  /// Adds the layers, and the most coarse features that fit.
  std::optional<Candidate> complete(const Detail& detail, std::uint64_t payload) const {
    const QuantizedGridEncoding& shape = material_.shape();
    if (detail.latentsPerTexel() * detail.meanBits() * shape.width * shape.height / 8 > payload) return std::nullopt;
    for (int coarse = std::min(kMaxCoarseFeatures, 2 * material_.outputs() + 2); coarse >= 1; --coarse) {
      const std::vector<LatentGrid> grids = gridsOf(detail, coarse);
      const ModelLayout layout(textureModel(material_, grids, hiddenLayersFor(grids, payload)));
      const std::uint64_t used = payloadBytes(layout);
      if (used > payload) continue;
      const double coarseBytes = static_cast<double>(layout.encoding.grids.back().count) * grids.back().bits / 8;
      return Candidate{layout.config, detail, used, coarseBytes / static_cast<double>(used)};
    }
    return std::nullopt;
  }

  const Material& material_;
  bool small_;
  int mipsPerTable_;
};

/// Roughly the decibels that a candidate gives away.
double penalty(const Candidate& candidate, std::uint64_t payload, double preferredBits) {
  const double unused = std::log(static_cast<double>(payload) / static_cast<double>(candidate.payload));
  return 8 * unused + 0.3 * std::abs(candidate.detail.meanBits() - preferredBits) +
         0.4 * std::pow(std::log(candidate.coarseShare / 0.15), 2);
}

ModelConfig modelOfConstants(const Material& material) { return textureModel(material, {}, {}); }

}  // namespace

ModelConfig textureModel(const Material& material, std::vector<LatentGrid> grids, std::vector<int> hidden) {
  QuantizedGridEncoding encoding = material.shape();
  encoding.grids = std::move(grids);
  return {.inputs = encoding.mips > 1 ? 3 : 2,
          .encoding = std::move(encoding),
          .hidden = std::move(hidden),
          .outputs = std::max(material.outputs(), 1),
          .hiddenActivation = kTextureActivation};
}

SizeRange sizeRange(const Material& material, DecoderSize decoder) {
  if (material.outputs() == 0) {
    const std::uint64_t size = textureFileSize(ModelLayout(modelOfConstants(material)), material.maps());
    return {size, size};
  }
  const Planner planner(material, decoder);
  const QuantizedGridEncoding& shape = material.shape();
  const std::uint64_t bytePerSample = texelCount(shape.width, shape.height, shape.mips) * (material.outputs() + 1);
  const std::uint64_t smallest = planner.overhead() + planner.smallestPayload();
  return {smallest, smallest + bytePerSample + 32768};
}

std::vector<ModelConfig> candidateModels(const Material& material, std::uint64_t budget, DecoderSize decoder) {
  if (material.outputs() == 0) return {modelOfConstants(material)};
  const Planner planner(material, decoder);
  const std::uint64_t payload = budget - planner.overhead();
  const std::vector<Candidate> all = planner.allWithin(payload);
  std::vector<ModelConfig> models;
  for (const double bits : kPreferredBits) {
    const auto best = std::min_element(all.begin(), all.end(), [&](const Candidate& a, const Candidate& b) {
      return penalty(a, payload, bits) < penalty(b, payload, bits);
    });
    if (std::count(models.begin(), models.end(), best->model) == 0) models.push_back(best->model);
  }
  return models;
}

}  // namespace minidxnn
