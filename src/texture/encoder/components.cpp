#include "texture/encoder/components.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "texture/encoder/matrix.hpp"

namespace minidxnn::encoder {
namespace {

using namespace tiled;

/// Training then only has to widen the margin that keeps solid regions exact.
constexpr int kSolidMargin = 2500;
/// How much of its range a plane starts with.
constexpr float kReach = 122;

float shareOf(int target) {
  return static_cast<float>(target - 1 + (target == kSolidHigh ? kSolidMargin : 0) -
                            (target == kSolidLow ? kSolidMargin : 0)) *
         (1 / kTargetSteps);
}

/// Of the differences between diagonal neighbours. Bits grow only with the logarithm of a difference, so a few sharp
/// edges are not let decide.
Matrix covarianceOf(const Layout& layout, std::span<const std::uint16_t> targets, std::span<const double> scales) {
  constexpr std::size_t kSamples = 1 << 16;
  const std::size_t texels = countOf(layout.mip[0].blocks) * kBlockTexels;
  const int outputs = layout.outputs;
  std::vector<double> sums(outputs * outputs);
  constexpr double kSoftLimit = 100;
  for (std::size_t texel = 0; texel < texels; texel += texels / kSamples | 1) {
    const std::size_t within = texel % kBlockTexels;
    if (within % kBlockWidth + 1 == kBlockWidth || within / kBlockWidth + 1 == kBlockHeight) continue;
    std::array<double, kPlanes> steps{};
    double square = 0;
    for (int i = 0; i < outputs; ++i) {
      const std::uint16_t* at = &targets[(texel - within) * outputs + i * kBlockTexels + within];
      steps[i] = scales[i] * (shareOf(at[0]) - shareOf(at[kBlockWidth + 1]));
      square += steps[i] * steps[i];
    }
    const double weight = 1 / (1 + square / kSoftLimit);
    for (int i = 0; i < outputs; ++i) {
      for (int j = 0; j < outputs; ++j) sums[i * outputs + j] += weight * steps[i] * steps[j];
    }
  }
  Matrix covariance(outputs, outputs);
  for (int i = 0; i < outputs * outputs; ++i) covariance[i / outputs][i % outputs] = static_cast<float>(sums[i]);
  return covariance;
}

struct Range {
  float low = INFINITY;
  float high = -INFINITY;
};

Range rangeOf(const Components& components, const Layout& layout, std::span<const std::uint16_t> targets, int plane,
              cpu::ThreadPool& pool) {
  std::vector<Range> ranges(blockCount(layout));
  constexpr std::size_t kBlocksPerTask = 16;
  pool.forEach(divideUp(ranges.size(), kBlocksPerTask), [&](std::size_t task, int /*thread*/) {
    std::array<float, kBlockWidth> values;
    std::array<float, kBlockWidth> lows;
    std::array<float, kBlockWidth> highs;
    lows.fill(INFINITY);
    highs.fill(-INFINITY);
    for (std::size_t block = task * kBlocksPerTask; block < std::min((task + 1) * kBlocksPerTask, ranges.size());
         ++block) {
      for (int y = 0; y < kBlockHeight; ++y) {
        components.project(&targets[block * layout.outputs * kBlockTexels + y * kBlockWidth], layout.outputs, plane,
                           values.data());
        for (int x = 0; x < kBlockWidth; ++x) {
          lows[x] = atMost(lows[x], values[x]);
          highs[x] = atLeast(highs[x], values[x]);
        }
      }
    }
    ranges[task] = {*std::min_element(lows.begin(), lows.end()), *std::max_element(highs.begin(), highs.end())};
  });
  return std::accumulate(ranges.begin(), ranges.end(), Range{}, [](Range a, Range b) {
    return Range{std::min(a.low, b.low), std::max(a.high, b.high)};
  });
}

}  // namespace

void Components::project(const std::uint16_t* targets, int outputs, int plane, float* values) const {
  std::array<float, kBlockWidth> sums;
  sums.fill(planeOffset[plane]);
  for (int output = 0; output < outputs; ++output, targets += kBlockTexels) {
    for (int x = 0; x < kBlockWidth; ++x) sums[x] += toPlane[plane][output] * shareOf(targets[x]);
  }
  std::copy(sums.begin(), sums.end(), values);
}

Components componentsOf(const Layout& layout, std::span<const std::uint16_t> targets, std::span<const double> scales,
                        cpu::ThreadPool& pool) {
  const int outputs = layout.outputs;
  const Matrix covariance = covarianceOf(layout, targets, scales);
  Matrix basis = Matrix::identity(outputs);
  for (int round = 0; round < 100; ++round) refineEigenvectors(covariance, basis);
  Matrix scaled(outputs, outputs);
  multiply(basis, covariance, scaled);
  const auto varianceOf = [&](int row) {
    return std::inner_product(basis[row], basis[row] + outputs, scaled[row], 0.0F);
  };
  std::vector<int> order(outputs);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return varianceOf(a) > varianceOf(b); });

  Components components;
  for (int plane = 0; plane < outputs; ++plane) {
    const float* vector = basis[order[plane]];
    for (int i = 0; i < outputs; ++i) components.toPlane[plane][i] = static_cast<float>(vector[i] * scales[i]);
    const auto [low, high] = rangeOf(components, layout, targets, plane, pool);
    // Finer than a small share of the error that is aimed at would gain nothing.
    const float unit = std::max((high - low) / (2 * kReach), 0.02F);
    const float centre = (low + high) / 2;
    components.planeOffset[plane] = -centre / unit;
    for (int i = 0; i < outputs; ++i) {
      components.toPlane[plane][i] /= unit;
      components.toOutput[i][plane] = static_cast<float>(vector[i] * unit / scales[i]);
      components.outputOffset[i] += static_cast<float>(vector[i] * centre / scales[i]);
    }
  }
  return components;
}

}  // namespace minidxnn::encoder
