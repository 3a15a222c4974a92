#pragma once

#include <array>
#include <span>
#include <vector>

#include "backends/filtered/problem.hpp"

namespace minidxnn::filtered {

AdamStep adamStep(float rate, float beta1, float beta2, int step);

/// Steps the network, in coordinates where its features are uncorrelated: Newton's method for the outputs, whose loss
/// is quadratic, and Adam for the hidden units. Plain Adam either crawls or shakes the outputs by more than their
/// error, and the latents then learn the shaking.
class Optimizer {
 public:
  Optimizer(const Problem& problem, std::vector<float> network);

  const std::vector<float>& network() const { return network_; }

  /// `sums` are a Trainer's. `newtonShare` is of a whole step, from 0 to 1.
  void step(std::span<const float> sums, float newtonShare, float hiddenRate);

 private:
  using Row = std::array<double, kFeatures>;

  void factorise(std::span<const float> sums, double newest);
  /// With the features' products L L^T, these multiply the first `count` values by the inverse of L, and of L^T.
  Row whitened(const float* gradient, int count) const;
  void subtractUnwhitened(Row step, int count, float* weights) const;

  std::vector<int> trainedOutputs_;
  std::vector<float> network_;
  std::array<Row, kFeatures> products_{};  ///< A running mean. Like the next, it is a lower triangle.
  std::array<Row, kFeatures> factor_{};
  std::array<std::array<double, 2>, kFirstOutputWeight> moments_{};
  int steps_ = 0;
};

}  // namespace minidxnn::filtered
