// The models of exported_models.hpp, for DXC.

#include "exported/distance.hlsl"
#include "exported/hashed.hlsl"
#include "exported/plain.hlsl"
#include "exported/siren.hlsl"
#include "exported/texture.hlsl"

ByteAddressBuffer g_weights, g_biases, g_encoding;
RWByteAddressBuffer g_data;

[numthreads(32, 1, 1)]
void main() {
  mininn::storeVector(g_data, 0, plain_model::evaluate(mininn::loadVector<float, 5>(g_data, 0), g_weights));
  const float3 colour = texture_model::evaluate(g_data.Load<float2>(32), g_weights, g_biases, g_encoding);
  const float4 hashed = hashed_model::evaluate(colour, g_weights, g_biases, g_encoding);
  g_data.Store<float4>(32, hashed * siren_model::evaluate(hashed.xy, g_weights, g_biases).x);
  float3 normal;
  const float distance = distance_model::differentiate(colour, (float1)1, normal, g_weights, g_biases).x;
  g_data.Store<float4>(64, float4(normal, distance));
}
