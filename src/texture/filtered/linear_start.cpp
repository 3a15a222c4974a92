#include "texture/filtered/linear_start.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "model/formulas.hpp"

namespace minidxnn::filtered {
namespace {

using Vector = std::array<double, kMaxOutputs>;

double dot(const Vector& a, const Vector& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

void addScaled(Vector& sum, double factor, const Vector& term) {
  for (int i = 0; i < kMaxOutputs; ++i) sum[i] += factor * term[i];
}

Vector meanOf(std::span<const Vector> points) {
  Vector mean{};
  for (const Vector& point : points) addScaled(mean, 1 / static_cast<double>(points.size()), point);
  return mean;
}

/// The sum of weighted outer products.
class Spread {
 public:
  void add(double weight, const Vector& point) {
    for (int i = 0; i < kMaxOutputs; ++i) addScaled(rows_[i], weight * point[i], point);
  }

  /// The unit vector along which most of it lies, which is then taken out of it; zero if nothing is left.
  Vector takeMainAxis() {
    Vector axis{};
    for (int i = 0; i < kMaxOutputs; ++i) axis[i] = 1 + 0.1 * i * i;
    double length = 0;
    for (int round = 0; round < 40; ++round) {
      Vector next{};
      for (int i = 0; i < kMaxOutputs; ++i) next[i] = dot(rows_[i], axis);
      length = std::sqrt(dot(next, next));
      if (length <= floor_) return {};
      axis = {};
      addScaled(axis, 1 / length, next);
    }
    floor_ = std::max(floor_, 1e-6 * length);
    add(-length, axis);
    return axis;
  }

 private:
  std::array<Vector, kMaxOutputs> rows_{};
  double floor_ = 1e-12;
};

constexpr int kLog2PatchSide = 4;
constexpr int kPatchTexels = 1 << 2 * kLog2PatchSide;

/// Squares of texels, each in Z order, so that every aligned smaller square is a run. Masks are left out.
std::vector<Vector> drawPatches(const Problem& problem, std::span<const std::uint16_t> targets, unsigned key) {
  const TargetMip& mip = problem.mips[0];
  // Latents of less than a quarter of the resolution see the material as a coarser sampling of it does.
  const int step = 1 << std::max(problem.shifts[kTextures - 1] - 2, 0);
  const int patches = std::clamp(mip.width * mip.height / kPatchTexels, 1, 128);
  std::vector<Vector> texels;
  for (unsigned patch = 0; patch < static_cast<unsigned>(patches); ++patch) {
    const std::size_t left = formulas::randomBits(key, 2 * patch) % mip.width >> kLog2PatchSide << kLog2PatchSide;
    const std::size_t top = formulas::randomBits(key, 2 * patch + 1) % mip.height >> kLog2PatchSide << kLog2PatchSide;
    for (int i = 0; i < kPatchTexels; ++i) {
      const auto evenBits = [](int bits) { return (bits & 1) | (bits >> 1 & 2) | (bits >> 2 & 4) | (bits >> 3 & 8); };
      const std::size_t texel =
          (top + step * evenBits(i >> 1)) % mip.height * mip.width + (left + step * evenBits(i)) % mip.width;
      Vector& point = texels.emplace_back();
      for (int output = 0; output < problem.paddedOutputs; ++output) {
        const OutputRule& rule = problem.outputs[output];
        const double code = targets[texel * problem.paddedOutputs + output];
        point[output] = rule.lowest + rule.range * code / 65535;
      }
      for (int mask = 0; mask < problem.maskCount; ++mask) point[problem.masks[mask]] = 0;
    }
  }
  return texels;
}

/// One channel of a texture, as a direction among the outputs and the values along it.
struct Axis {
  Vector direction{};
  double lowest = 0;
  double highest = 0;
};

/// `means` is the share of the blocks' means in the choice: later textures can carry those, but not a block's detail.
std::array<Axis, 3> chooseAxes(std::span<const Vector> latents, double means, bool holdsMask) {
  Spread spread;
  for (std::size_t first = 0; first < latents.size(); first += kBlockTexels) {
    const Vector mean = meanOf(latents.subspan(first, kBlockTexels));
    spread.add(means * kBlockTexels, mean);
    for (Vector point : latents.subspan(first, kBlockTexels)) {
      addScaled(point, -1, mean);
      spread.add(1, point);
    }
  }
  std::array<Axis, 3> axes;
  for (const int channel : {1, 0, 2}) {  // Green has a bit more.
    if (channel == 1 && holdsMask) continue;
    Axis& axis = axes[channel];
    axis.direction = spread.takeMainAxis();
    for (const Vector& point : latents) {
      axis.lowest = std::min(axis.lowest, dot(point, axis.direction));
      axis.highest = std::max(axis.highest, dot(point, axis.direction));
    }
  }
  return axes;
}

/// What a block keeps of its points: their places along one line, within the space of the axes.
void projectBlock(std::span<Vector> points, const std::array<Axis, 3>& axes) {
  for (Vector& point : points) {
    const Vector whole = std::exchange(point, {});
    for (const Axis& axis : axes) addScaled(point, dot(whole, axis.direction), axis.direction);
  }
  const Vector mean = meanOf(points);
  Spread spread;
  for (Vector& point : points) {
    addScaled(point, -1, mean);
    spread.add(1, point);
  }
  const Vector line = spread.takeMainAxis();
  for (Vector& point : points) addScaled(point, dot(std::exchange(point, mean), line), line);
}

}  // namespace

LinearStart::LinearStart(const Problem& problem, std::span<const std::uint16_t> targets, unsigned key)
    : network(kParameters) {
  std::vector<Vector> rest = drawPatches(problem, targets, key);
  const int skipped = std::max(problem.shifts[kTextures - 1] - 2, 0);
  const auto setColumn = [&](int feature, double factor, const Vector& direction) {
    for (int output = 0; output < problem.paddedOutputs; ++output) {
      network[kFirstOutputWeight + output * kFeatures + feature] += static_cast<float>(factor * direction[output]);
    }
  };

  for (int texture = 0; texture < kTextures; ++texture) {
    const std::size_t cell = std::size_t{1} << 2 * std::max(problem.shifts[texture] - skipped, 0);
    std::vector<Vector> latents;
    for (std::size_t first = 0; first < rest.size(); first += cell) {
      latents.push_back(meanOf(std::span(rest).subspan(first, cell)));
    }
    const std::array<Axis, 3> axes = chooseAxes(latents, texture == 0 ? 0.3F : 1, texture < problem.maskCount);
    for (int channel = 0; channel < 3; ++channel) {
      const Axis& axis = axes[channel];
      const double range = std::max(axis.highest - axis.lowest, 0.1);
      setColumn(0, (axis.lowest + axis.highest) / 2, axis.direction);
      setColumn(1 + 3 * texture + channel, range / kInputGain, axis.direction);
      curvatures[texture][channel] = static_cast<float>(range * range);
    }
    if (texture < problem.maskCount) {
      const OutputRule& rule = problem.outputs[problem.masks[texture]];
      Vector direction{};
      direction[problem.masks[texture]] = 1;
      setColumn(0, rule.lowest + rule.range / 2, direction);
      setColumn(2 + 3 * texture, rule.range / kInputGain, direction);
      curvatures[texture][1] = rule.range * rule.range;
    }
    for (std::size_t first = 0; first < latents.size(); first += kBlockTexels) {
      projectBlock(std::span(latents).subspan(first, kBlockTexels), axes);
    }
    for (std::size_t i = 0; i < rest.size(); ++i) addScaled(rest[i], -1, latents[i / cell]);
  }

  // The hidden units start unheard.
  for (unsigned i = 0; i < kFirstOutputWeight; ++i)
    network[i] = formulas::centredUniform(formulas::randomBits(~key, i));
}

}  // namespace minidxnn::filtered
