// From a model's parameters to the buffer that its network reads.

#include "parameters.hlsli"

KERNEL(kThreads) {
  FOR_EACH_PARAMETER(i) publish(i, loadFloat(g_array, g_model.arrayOffset + 4 * i));
}
