// The same picture as a compute shader.

#include "lit.hlsli"

ByteAddressBuffer g_material : register(t0);  // material.texture
RWTexture2D<float4> g_image : register(u1);
cbuffer Constants : register(b2) { bool g_stochastic; };

[numthreads(8, 8, 1)]
void main(uint2 pixel : SV_DispatchThreadID) {
  float2 screen;
  g_image.GetDimensions(screen.x, screen.y);
  const float3 light = lit::shade(pixel, screen, g_material, g_stochastic);
  if (all(pixel < screen)) g_image[pixel] = float4(light, 1);
}
