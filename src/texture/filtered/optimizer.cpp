#include "texture/filtered/optimizer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/formulas.hpp"

namespace minidxnn::filtered {

AdamStep adamStep(float rate, float beta1, float beta2, int step) {
  const auto correction = [&](double beta) { return static_cast<float>(1 / (1 - std::pow(beta, step + 1))); };
  return {rate, beta1, beta2, correction(beta1), correction(beta2)};
}

Optimizer::Optimizer(const Problem& problem, std::vector<float> network) : network_(std::move(network)) {
  for (int output = 0; output < problem.paddedOutputs; ++output) {
    const bool isMask = std::count(problem.masks, problem.masks + problem.maskCount, output) > 0;
    if (!isMask && problem.outputs[output].range > 0) trainedOutputs_.push_back(output);
  }
}

void Optimizer::factorise(std::span<const float> sums, double newest) {
  for (int index = 0; index < kProducts; ++index) {
    const RowPair pair = rowsOfSum(kFirstProduct + index);
    double& product = products_[std::max(pair.first, pair.second)][std::min(pair.first, pair.second)];
    product += newest * (sums[kFirstProduct + index] - product);
  }
  // Hidden units that are always on repeat the latents, and some are never on.
  constexpr double kDamping = 1e-3F;
  for (int i = 0; i < kFeatures; ++i) {
    for (int j = 0; j <= i; ++j) {
      const double rest =
          products_[i][j] - std::inner_product(factor_[i].begin(), factor_[i].begin() + j, factor_[j].begin(), 0.0);
      factor_[i][j] = j < i ? rest / factor_[j][j] : std::sqrt(std::max(rest, 0.0) + kDamping);
    }
  }
}

Optimizer::Row Optimizer::whitened(const float* gradient, int count) const {
  Row result{};
  for (int i = 0; i < count; ++i) {
    result[i] =
        (gradient[i] - std::inner_product(result.begin(), result.begin() + i, factor_[i].begin(), 0.0)) / factor_[i][i];
  }
  return result;
}

void Optimizer::subtractUnwhitened(Row step, int count, float* weights) const {
  for (int i = count - 1; i >= 0; --i) {
    const double move = step[i] / factor_[i][i];
    for (int j = 0; j < i; ++j) step[j] -= factor_[i][j] * move;
    weights[i] -= static_cast<float>(move);
  }
}

void Optimizer::step(std::span<const float> sums, float newtonShare, float hiddenRate) {
  // As this batch weighs at least as much as the step, the step cannot overshoot on it.
  factorise(sums, std::max(1.0 / (steps_ + 1), std::max<double>(newtonShare, 0.2)));
  constexpr float kDecay = 1e-6F;
  for (const int output : trainedOutputs_) {
    const int first = kFirstOutputWeight + output * kFeatures;
    std::array<float, kFeatures> gradient{};
    for (int i = 0; i < kFeatures; ++i) gradient[i] = newtonShare * (sums[first + i] + kDecay * network_[first + i]);
    subtractUnwhitened(whitened(gradient.data(), kFeatures), kFeatures, &network_[first]);
  }

  const AdamStep adam = adamStep(hiddenRate, 0.8F, 0.99F, steps_++);
  const formulas::OptimizerRates<double> rates{adam.rate, adam.beta1,       adam.beta2,      1e-10,
                                               0,         adam.correction1, adam.correction2};
  for (int first = 0; first < kFirstOutputWeight; first += kFirstHidden) {
    Row step = whitened(&sums[first], kFirstHidden);
    for (int i = 0; i < kFirstHidden; ++i) {
      std::array<double, 2>& moments = moments_[first + i];
      const auto state = formulas::optimize<double>(formulas::kAdam, rates, {0, moments[0], moments[1]}, step[i]);
      moments = {state.moment1, state.moment2};
      step[i] = -state.value;
    }
    subtractUnwhitened(step, kFirstHidden, &network_[first]);
  }
}

}  // namespace minidxnn::filtered
