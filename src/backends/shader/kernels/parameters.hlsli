// For the kernels that go over a model's parameters, which are the same for every model.

#include "numbers.hlsli"

CONSTANTS(ParameterArguments, g_model);
READ_BUFFER(g_weightSlots, 0);
READ_BUFFER(g_gradientSlots, 1);
WRITE_BUFFER(g_array, 0);  // fp32, in the order of the parameters.
WRITE_BUFFER(g_packed, 1);
WRITE_BUFFER(g_gradients, 2);
WRITE_BUFFER(g_scales, 3);

#define FOR_EACH_PARAMETER(i) for (uint i = group * kThreads + thread; i < g_model.count; i += kMaxGroups * kThreads)

bool isInTable(uint parameter) { return parameter >= g_model.layerParameters; }

// Writes what the next pass will read.
void publish(uint parameter, float value) {
  if (isInTable(parameter)) {
    storeFloat(g_packed, g_model.packedTableOffset + 4 * (parameter - g_model.layerParameters), value);
  } else {
    storeHalf(g_packed, g_weightSlots.Load(4 * parameter), (half)value);
  }
}

// Still scaled. A table's has no replicas, so it is cleared here.
float takeGradient(uint parameter) {
  if (!isInTable(parameter)) return loadFloat(g_gradients, g_gradientSlots.Load(4 * parameter));
  const uint offset = g_model.gradientTableOffset + 4 * (parameter - g_model.layerParameters);
  const uint bits = g_gradients.Load(offset);
  if (bits != 0) g_gradients.Store(offset, 0u);
  return asfloat(bits);
}
