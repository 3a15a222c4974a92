// From the sums of a backward pass to the caller's gradients.

#include "parameters.hlsli"

KERNEL(kThreads) {
  const float unscale = 1.0f / (scaleFactor(g_scales, 0) * g_model.sumHeadroom);
  FOR_EACH_PARAMETER(i) {
    const float gradient = takeGradient(i) * unscale;
    if (g_model.wanted != 0) storeFloat(g_array, g_model.arrayOffset + 4 * i, gradient);
  }
}
