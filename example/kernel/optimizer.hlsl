// Takes one step over a flat array of MINIDXNN_NUM_TASKS parameters, and clears their gradients. The layout does not
// matter so long as the gradients share it: dispatch once for the weights' buffer, and once for the biases'.
//
//   dxc -T cs_6_2 -enable-16bit-types -I include -E adamStepF16Kernel -DMINIDXNN_NUM_TASKS=12928 optimizer.hlsl

#include "common.hlsli"

CONSTANTS(OptimizerConstants, g_optimizer, b1);
BUFFER(RWByteAddressBuffer, g_parameters, u5);
BUFFER(RWByteAddressBuffer, g_gradients, u6);
BUFFER(RWByteAddressBuffer, g_moments, u7);  // Two floats for each parameter, from zero.

// A thread takes a whole word, which is two halves: not every GPU can store half of one while another thread stores the
// rest. So in fp16 the later half of the threads have nothing to do, and an odd count is rounded up.
template <typename T>
void takeStep(uint task, mininn::optimizers::Step rule) {
  const int COUNT = 4 / sizeof(T);
  if (task * COUNT >= MINIDXNN_NUM_TASKS) return;

  mininn::LongVector<T, COUNT> parameters = mininn::loadVector<T, COUNT>(g_parameters, 4 * task);
  const mininn::LongVector<T, COUNT> gradients = mininn::loadVector<T, COUNT>(g_gradients, 4 * task);
  for (int i = 0; i < COUNT; ++i) {
    const float gradient = (float)gradients.get(i) * g_optimizer.gradientScale;
    if (g_optimizer.sparse != 0 && gradient == 0) continue;
    const uint offset = 8 * (task * COUNT + i);
    float2 moments = asfloat(g_moments.Load2(offset));
    parameters.set(i, (T)rule.update((float)parameters.get(i), gradient, moments));
    g_moments.Store2(offset, asuint(moments));
  }
  mininn::storeVector(g_parameters, 4 * task, parameters);
  g_gradients.Store(4 * task, 0u);
}

mininn::optimizers::Step sgdRule() {
  return mininn::optimizers::sgd(g_optimizer.learningRate, g_optimizer.weightDecay);
}

mininn::optimizers::Step adamRule() {
  return mininn::optimizers::adam(g_optimizer.step, g_optimizer.learningRate, g_optimizer.beta1, g_optimizer.beta2,
                                  g_optimizer.epsilon, g_optimizer.weightDecay);
}

mininn::optimizers::Step lionRule() {
  return mininn::optimizers::lion(g_optimizer.learningRate, g_optimizer.beta1, g_optimizer.beta2, g_optimizer.epsilon,
                                  g_optimizer.weightDecay);
}

ENTRY_POINT(sgdStepF16Kernel) { takeStep<half>(task, sgdRule()); }
ENTRY_POINT(sgdStepF32Kernel) { takeStep<float>(task, sgdRule()); }
ENTRY_POINT(adamStepF16Kernel) { takeStep<half>(task, adamRule()); }
ENTRY_POINT(adamStepF32Kernel) { takeStep<float>(task, adamRule()); }
ENTRY_POINT(lionStepF16Kernel) { takeStep<half>(task, lionRule()); }
ENTRY_POINT(lionStepF32Kernel) { takeStep<float>(task, lionRule()); }
