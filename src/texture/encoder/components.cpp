#include "texture/encoder/components.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/cpu/target_blocks.hpp"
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
Matrix covarianceOf(const Layout& layout, const PartTargets& targets, std::span<const double> scales) {
  constexpr std::size_t kSamples = 1 << 16;
  const std::size_t texels = countOf(layout.mip[0].blocks) * kBlockTexels;
  const int outputs = layout.outputs;
  std::vector<double> sums(outputs * outputs);
  constexpr double kSoftLimit = 100;
  for (std::size_t texel = 0; texel < texels; texel += texels / kSamples | 1) {
    const auto block = static_cast<int>(texel / kBlockTexels);
    const int x = block % layout.mip[0].blocks.across * kBlockWidth + static_cast<int>(texel % kBlockWidth);
    const int y =
        block / layout.mip[0].blocks.across * kBlockHeight + static_cast<int>(texel / kBlockWidth % kBlockHeight);
    if ((x + 1) % kBlockWidth == 0 || (y + 1) % kBlockHeight == 0) continue;
    std::array<double, kPlanes> steps{};
    double square = 0;
    for (int i = 0; i < outputs; ++i) {
      steps[i] = scales[i] * (shareOf(targets.at(0, x, y, i)) - shareOf(targets.at(0, x + 1, y + 1, i)));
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

std::array<Range, kPlanes> rangesOf(const Components& components, const Layout& layout, const PartTargets& targets,
                                    cpu::ThreadPool& pool) {
  // For each texel of a block apart, so that the loop vectorises.
  struct Extremes {
    std::vector<float> lows = std::vector<float>(kBlockTexels, INFINITY);
    std::vector<float> highs = std::vector<float>(kBlockTexels, -INFINITY);
  };
  std::vector<std::array<Extremes, kPlanes>> seen(pool.threads());
  for (int mip = 0; mip < layout.mips; ++mip) {
    forEachBlock(layout, mip, pool, [&](Block block, int thread) {
      PartTargets::OfBlock own;
      targets.read(block, own.data());
      for (int plane = 0; plane < layout.outputs; ++plane) {
        std::array<float, kBlockTexels> values;
        components.project(own, layout.outputs, plane, values.data(), kBlockWidth);
        auto& [lows, highs] = seen[thread][plane];
        for (int i = 0; i < kBlockTexels; ++i) {
          lows[i] = atMost(lows[i], values[i]);
          highs[i] = atLeast(highs[i], values[i]);
        }
      }
    });
  }
  std::array<Range, kPlanes> ranges;
  for (const auto& planes : seen) {
    for (int plane = 0; plane < layout.outputs; ++plane) {
      ranges[plane] = {std::min(ranges[plane].low, std::ranges::min(planes[plane].lows)),
                       std::max(ranges[plane].high, std::ranges::max(planes[plane].highs))};
    }
  }
  return ranges;
}

}  // namespace

void Components::project(const PartTargets::OfBlock& targets, int outputs, int plane, float* values,
                         std::size_t stride) const {
  std::array<float, kPlanes> weights;
  float offset = planeOffset[plane];
  for (int output = 0; output < outputs; ++output) {
    weights[output] = toPlane[plane][output] / kTargetSteps;
    offset -= weights[output];
  }
  cpu::projectTargets(targets.data(), std::span(weights).first(outputs), offset, kSolidMargin, values, stride);
}

Components componentsOf(const Layout& layout, const PartTargets& targets, std::span<const double> scales,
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
    for (int i = 0; i < outputs; ++i)
      components.toPlane[plane][i] = static_cast<float>(basis[order[plane]][i] * scales[i]);
  }
  const std::array<Range, kPlanes> ranges = rangesOf(components, layout, targets, pool);
  for (int plane = 0; plane < outputs; ++plane) {
    const float* vector = basis[order[plane]];
    const auto [low, high] = ranges[plane];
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
