// Apart from exported.hlsl, because DXC's time for SPIR-V grows much faster than a shader does.

#include "exported/composite.hlsl"

ByteAddressBuffer g_weights, g_biases, g_encoding;
RWByteAddressBuffer g_data;

[numthreads(32, 1, 1)]
void main() {
  const mininn::LongVector<float, 6> input = mininn::loadVector<float, 6>(g_data, 0);
  g_data.Store<float2>(0, composite_model::evaluate(input, g_weights, g_biases, g_encoding));
}
