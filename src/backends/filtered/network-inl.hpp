// The network's forward and backward passes. See samples-inl.hpp for how to include this file. T is a float, or several
// samples' floats, with + - *, min, max, multiplyAdd and ifPositive(test, then, otherwise). The backward pass finds the
// parameters kBackwardCopy floats after the forward pass does.

/// Calls finish(i, the sum over j of weights[i * kRowStep + j * kColumnStep] * inputs[j]), four rows at a time.
template <int kRowCount, int kRowStep, int kColumnCount, int kColumnStep, typename T, typename Finish>
FILTERED_INLINE void multiply(const float* weights, const T* inputs, const Finish& finish) {
  FILTERED_UNROLL for (int row = 0; row < kRowCount; row += 4) {
    T a(0.0F), b(0.0F), c(0.0F), d(0.0F);
    FILTERED_UNROLL for (int column = 0; column < kColumnCount; ++column) {
      const float* first = weights + row * kRowStep + column * kColumnStep;
      a = multiplyAdd(T(first[0]), inputs[column], a);
      b = multiplyAdd(T(first[kRowStep]), inputs[column], b);
      c = multiplyAdd(T(first[2 * kRowStep]), inputs[column], c);
      d = multiplyAdd(T(first[3 * kRowStep]), inputs[column], d);
    }
    finish(row, a);
    finish(row + 1, b);
    finish(row + 2, c);
    finish(row + 3, d);
  }
}

/// Calls put(row, value) with what backpropagate expects.
template <int kOutputs, typename Put>
FILTERED_INLINE void putSample(const Sample<kOutputs>& sample, const Put& put) {
  FILTERED_UNROLL for (int i = 0; i < kLatents; ++i) put(1 + i, sample.latents[i / 3].at[i % 3]);
  FILTERED_UNROLL for (int i = 0; i < kOutputs; ++i) put(kOutputSlopeRow + i, sample.codes[i / 4].at[i % 4]);
}

/// Finds the latents in their rows, and the target's codes in those of the outputs' slopes. Fills all the rows.
template <int kOutputs, typename T>
FILTERED_INLINE void backpropagate(const Problem& problem, const float* network, T* rows) {
  const T zero(0.0F);
  rows[0] = T(1.0F);
  FILTERED_UNROLL for (int i = 1; i <= kLatents; ++i) rows[i] = (rows[i] - T(0.5F)) * T(kInputGain);
  multiply<kHidden, kFirstHidden, kFirstHidden, 1>(network, rows,
                                                   [&](int i, T sum) { rows[kFirstHidden + i] = max(sum, zero); });

  T loss = zero;
  const float* outputWeights = network + kFirstOutputWeight;
  multiply<kOutputs, kFeatures, kFeatures, 1>(outputWeights, rows, [&](int i, T output) {
    const T error = outputError(output, rows[kOutputSlopeRow + i], problem.outputs[i]);
    rows[kOutputSlopeRow + i] = error;
    loss = multiplyAdd(error, error, loss);
  });
  rows[kLossRow] = loss;

  multiply<kHidden, 1, kOutputs, kFeatures>(
      outputWeights + kBackwardCopy + kFirstHidden, rows + kOutputSlopeRow,
      [&](int i, T sum) { rows[kHiddenSlopeRow + i] = ifPositive(rows[kFirstHidden + i], sum, zero); });
}

/// After backpropagate, the loss's slope at each latent.
template <int kOutputs, typename T>
FILTERED_INLINE void latentSlopes(const float* network, const T* rows, T* slopes) {
  multiply<kLatents, 1, kOutputs, kFeatures>(network + kBackwardCopy + kFirstOutputWeight + 1, rows + kOutputSlopeRow,
                                             [&](int i, T sum) { slopes[i] = sum; });
  multiply<kLatents, 1, kHidden, kFirstHidden>(network + kBackwardCopy + 1, rows + kHiddenSlopeRow, [&](int i, T sum) {
    slopes[i] = min(max((slopes[i] + sum) * T(kInputGain), T(-kLargestGradient)), T(kLargestGradient));
  });
}
