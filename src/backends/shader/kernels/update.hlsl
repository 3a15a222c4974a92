// The second half of a training step: the optimizer, or nothing if the pass overflowed.

#include "parameters.hlsli"

WRITE_BUFFER(g_moments1, 4);
WRITE_BUFFER(g_moments2, 5);

void updateParameter(uint i, float gradient) {
  const formulas::OptimizerRates<float> rates = {isInTable(i) ? g_model.tableLearningRate : g_model.learningRate,
                                                 g_model.beta1, g_model.beta2, g_model.epsilon, g_model.weightDecay,
                                                 g_model.correction1, g_model.correction2};
  const uint offset = g_model.arrayOffset + 4 * i;
  formulas::ParameterState<float> state = {loadFloat(g_array, offset), loadFloat(g_moments1, 4 * i),
                                           loadFloat(g_moments2, 4 * i)};
  state = formulas::optimize<float>(g_model.optimizer, rates, state, gradient);
  storeFloat(g_array, offset, state.value);
  storeFloat(g_moments1, 4 * i, state.moment1);
  storeFloat(g_moments2, 4 * i, state.moment2);
  publish(i, state.value);
}

void writeNextScale(uint overflowed) {
  const uint now = g_model.scaleOffset;
  const uint next = g_model.nextScaleOffset;
  const float peak = loadFloat(g_scales, now + kPeakGradientAt);
  const float backOff = loadFloat(g_scales, now + kBackOffAt);
  const float seen = loadFloat(g_scales, now + kSeenGradientAt);
  const float loss = loadFloat(g_gradients, g_model.lossOffset);
  storeFloat(g_scales, next + kPeakGradientAt, formulas::nextPeakGradient(peak, seen));
  storeFloat(g_scales, next + kBackOffAt, formulas::nextBackOff(backOff, peak, seen, overflowed != 0 && isFinite(loss)));
  g_scales.Store(next + kOverflowedAt, 0u);
  g_scales.Store(next + kSeenGradientAt, 0u);
  storeFloat(g_scales, next + kLastLossAt, loss * g_model.mean);
  g_scales.Store(next + kSkippedStepsAt, g_scales.Load(now + kSkippedStepsAt) + overflowed);
}

KERNEL(kThreads) {
  const uint overflowed = g_scales.Load(g_model.scaleOffset + kOverflowedAt);
  const float unscale = 1.0f / (scaleFactor(g_scales, g_model.scaleOffset) * g_model.sumHeadroom);
  FOR_EACH_PARAMETER(i) {
    const float gradient = takeGradient(i) * unscale * g_model.mean;
    const bool untouched = g_model.sparse != 0 && isInTable(i) && gradient == 0.0f;
    if (overflowed == 0 && !untouched) updateParameter(i, gradient);
  }
  if (group == 0 && thread == 0) writeNextScale(overflowed);
}
