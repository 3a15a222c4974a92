#include "texture/encoder/planning.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/rounding.hpp"

namespace minidxnn::encoder {
namespace {

using namespace tiled;

constexpr int kLeastBaseBits = 2;
/// The most of a file that its weights may take.
constexpr double kLayersShare = 0.1;

/// The largest first. A layer's neurons are a multiple of four.
constexpr std::array<std::array<int, 2>, 7> kNetworks{
    {{64, 32}, {48, 24}, {32, 16}, {24, 16}, {16, 12}, {8, 8}, {0, 0}}};

class Planner {
 public:
  Planner(std::span<Part> parts, const Request& request, const Recipe& recipe, Steering& steering,
          cpu::ThreadPool& pool)
      : parts_(parts), request_(request), recipe_(recipe), steering_(steering), pool_(pool), uses_(parts.size()) {}

  Plan run() {
    fit();
    if (request_.budget) steering_.aimAtBits(0.9 * 8 * *request_.budget);
    if (request_.floorsAreExtra) {
      search();
      steering_.aimAtBits({});
    }
    steering_.aimAtFloors(request_.floors, !request_.budget);
    search();
    if (request_.hasFloors()) {
      // The maps now weigh otherwise, and so have other components.
      fit();
      search();
    }

    const double bytes = std::min(steering_.bits() ? *request_.budget : outcome_.bits / 8 / 0.9, request_.cap);
    double overhead = 0;
    double spare = (steering_.bits() ? bytes : request_.cap) - leastBytes();
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      shape(parts_[i], uses_[i], bytes * share(parts_[i]), spare * share(parts_[i]));
      overhead += static_cast<double>(overheadBytes(parts_[i].layout, parts_[i].paletteSize, request_.integer));
    }
    plan_.mostBits = 8 * ((steering_.bits() ? bytes : request_.cap) - overhead);
    if (steering_.bits()) steering_.aimAtBits(plan_.mostBits);
    search();
    return std::move(plan_);
  }

 private:
  double share(const Part& part) const {
    return static_cast<double>(part.outputs.size()) /
           static_cast<double>(parts_.back().firstOutput + parts_.back().outputs.size());
  }

  double leastBytes(const Part& part) const {
    const Layout& layout = part.layout;
    return static_cast<double>(
        leastPartBytes(layout.mip[0].width, layout.mip[0].height, layout.mips, layout.outputs, request_.integer));
  }
  double leastBytes() const {
    return std::accumulate(parts_.begin(), parts_.end(), 0.0,
                           [&](double sum, const Part& part) { return sum + leastBytes(part); });
  }

  void fit() {
    plan_.fits.clear();
    for (const Part& part : parts_) plan_.fits.emplace_back(part, recipe_, steering_, request_.integer, pool_);
    plan_.mostBits = INFINITY;
  }

  void estimate() {
    outcome_ = {.errors = std::vector(parts_.front().layout.mips,
                                      std::vector<double>(parts_.back().firstOutput + parts_.back().outputs.size()))};
    plan_.quantizers.clear();
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      plan_.quantizers.push_back(plan_.fits[i].quantizersFor(steering_, plan_.mostBits * share(parts_[i])));
      uses_[i] = plan_.fits[i].estimate(steering_, plan_.quantizers.back(), outcome_);
    }
  }

  /// Where floors decide the size, a run that starts too low is harder to correct than one that starts too high.
  double gainToCome() const { return recipe_.gainToCome * (!request_.budget && recipe_.learnsWidths() ? 0.85 : 1); }

  /// Steers until the prices stand still, with shorter strides each time that the size swings back.
  void search() {
    double gain = 1;
    double change = 0;
    estimate();
    for (int round = 0; round < 16; ++round) {
      const Steering before = steering_;
      const double bits = outcome_.bits;
      steering_.update(outcome_, gain, 0, gainToCome());
      double moved = 0;
      for (int mip = 0; mip < std::ssize(outcome_.errors); ++mip) {
        for (std::size_t i = 0; i < outcome_.errors[mip].size(); ++i)
          moved = std::max(moved,
                           std::abs(std::log(steering_.price(mip, i) / before.price(mip, i))) * (mip == 0 ? 1 : 0.2));
      }
      estimate();
      if (moved < 0.015) break;
      if ((outcome_.bits - bits) * change < 0) gain *= 0.65;
      change = outcome_.bits - bits;
    }
  }

  /// Gives a part of about `bytes` what that size can pay for, in no more than `spare` bytes beyond the least.
  void shape(Part& part, const PerFeature<double>& uses, double bytes, double spare) const {
    Layout& layout = part.layout;
    double total = 0;
    for (const auto& level : uses) total += std::accumulate(level.begin(), level.end(), 0.0);
    // A feature that hardly any tile wants is not worth its time and memory.
    std::array<int, kLevels> features{0, 0, 0, layout.outputs};
    for (int level = 0; level < kBase; ++level) {
      for (int feature = 0; feature < layout.outputs; ++feature) {
        if (uses[level][feature] > 0.001 * total / (1 << 2 * level)) features[level] = feature + 1;
      }
    }
    setFeatures(layout, features);

    const auto tiles = static_cast<double>(placeCount(layout, 0));
    // The entries should take a small share of the file, and naming one a small share of a tile's bits.
    const double entries = std::min(2 * tiles, 0.05 * bytes / (1 + (features[0] + features[1] + features[2]) / 2.0));
    const double modeBits = std::min(std::log2(entries), 0.75 * std::sqrt(8 * bytes / tiles));
    part.paletteSize = 1 << std::clamp(static_cast<int>(modeBits), 2, 8);

    const Shape& profile = request_.small ? kSmallShape : kDefaultShape;
    const std::array<int, 2> most = recipe_.mostNeurons;
    for (const auto& [first, second] : kNetworks) {
      layout.hidden[0] = first;
      layout.hidden[1] = second;
      layout.liveInputs = liveInputsOf(layout, profile);
      const bool allowed =
          first <= std::min(most[0], profile.hidden[0]) && second <= std::min(most[1], profile.hidden[1]);
      if (allowed && weightCount(layout) * (request_.integer ? 1 : 2) <= kLayersShare * bytes) break;
    }
    if (layout.hidden[0] == 0 && weightCount(layout) > kLayersShare * bytes) layout.liveInputs &= (1ULL << kPlanes) - 1;

    const Layout least = layoutFor(layout.mip[0].width, layout.mip[0].height, layout.mips, layout.outputs);
    if (static_cast<double>(overheadBytes(layout, part.paletteSize, request_.integer)) >
        static_cast<double>(overheadBytes(least, 1, request_.integer)) + 0.7 * spare) {
      layout = least;
      setFeatures(layout, {0, 0, 0, layout.outputs});
      part.paletteSize = 1;
    }
  }

  std::span<Part> parts_;
  const Request& request_;
  const Recipe& recipe_;
  Steering& steering_;
  cpu::ThreadPool& pool_;
  Plan plan_;
  Outcome outcome_;
  std::vector<PerFeature<double>> uses_;
};

}  // namespace

std::uint64_t leastPartBytes(int width, int height, int mips, int outputs, bool integer) {
  std::uint64_t bytes = 0;
  for (int first = 0; first < outputs; first += kPlanes) {
    const Layout layout = layoutFor(width, height, mips, std::min(outputs - first, kPlanes));
    bytes +=
        overheadBytes(layout, 1, integer) + divideUp(placeCount(layout, kBase) * layout.outputs * kLeastBaseBits, 8);
  }
  return bytes;
}

Plan plan(std::span<Part> parts, const Request& request, const Recipe& recipe, Steering& steering,
          cpu::ThreadPool& pool) {
  return Planner(parts, request, recipe, steering, pool).run();
}

}  // namespace minidxnn::encoder
