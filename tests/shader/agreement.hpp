#pragma once

// Comparing the shader source's results with the float64 reference.

#include <algorithm>
#include <cmath>
#include <random>
#include <span>
#include <vector>

#include "minidxnn/array.hpp"
#include "minidxnn/model.hpp"
#include "support/test_support.hpp"

namespace minidxnn::test {

/// Uniform in [lowest, highest], and exact in fp16.
inline void fillWithHalves(std::span<float> values, std::mt19937& random, float lowest = -1, float highest = 1) {
  for (float& value : values) {
    value = fromHalf(toHalf(std::lerp(lowest, highest, static_cast<float>(random() >> 8) * 0x1p-24F)));
  }
}

/// A model with no parameter left at or near zero, and all of them exact in fp16.
inline Model livelyModel(const ModelConfig& config) {
  Model model(config, 7);
  std::mt19937 random(11);
  for (int layer = 0; layer < model.layerCount(); ++layer) fillWithHalves(model.biases(layer), random, -0.5F, 0.5F);
  fillWithHalves(model.encodingParameters(), random);
  for (float& value : model.parameters()) value = fromHalf(toHalf(value));
  return model;
}

inline std::vector<double> widened(std::span<const float> values) { return {values.begin(), values.end()}; }

/// Whether every element is within `tolerance` times the largest expected magnitude, which must not be zero.
inline testing::AssertionResult agrees(std::span<const float> actual, std::span<const double> expected,
                                       double tolerance) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "the sizes differ";
  double largest = 0;
  for (const double value : expected) largest = std::max(largest, std::abs(value));
  if (largest == 0 && !expected.empty()) return testing::AssertionFailure() << "the reference is all zeros";
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (std::abs(actual[i] - expected[i]) <= tolerance * largest) continue;
    return testing::AssertionFailure() << "element " << i << " is " << actual[i] << ", not " << expected[i]
                                       << " within " << tolerance * largest;
  }
  return testing::AssertionSuccess();
}

}  // namespace minidxnn::test
