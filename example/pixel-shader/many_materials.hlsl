// One pixel shader for every material of a scene, whatever its size and its maps.
//
//   dxc -T ps_6_4 -enable-16bit-types -I include many_materials.hlsl       Any GPU; add -spirv for Vulkan.
//   dxc -T ps_6_10 -enable-16bit-types -I include many_materials.hlsl      With LinAlg.
//
// Put the materials' .texture files end to end in one buffer, and tell each instance where its own starts. `shade` is
// also C++, as which the tests run it.

#include <minidxnn/hlsl/texture.hlsl>

namespace many_materials {

using Material = mininn::textures::Decoder<mininn::textures::Default>;

struct Surface {
  uint material;  // The offset of its buffer, in bytes.
  mininn::textures::Addressing addressingU;
  mininn::textures::Addressing addressingV;
  float2 uv;
  float2 uvPerX;
  float2 uvPerY;
  float3 toLight;  // In tangent space.
};

// Linear light, and an opacity that is 0 where the alpha test fails. `random` should change with each frame.
inline float4 shade(ByteAddressBuffer materials, Surface surface, float4 random) {
  Material material;
  material.setData(materials, surface.material);
  material.setAddressing(surface.addressingU, surface.addressingV);

  // One evaluation of the network, with 16 times anisotropic filtering once frames are averaged. Without temporal
  // anti-aliasing, call sampleGrad.
  const Material::Texel texel = material.sampleGradStochastic(surface.uv, surface.uvPerX, surface.uvPerY, random);

  // A map that the material lacks gives its neutral value.
  const float direct = saturate(dot(material.getNormal(texel), normalize(surface.toLight)));
  const float3 light =
      material.getBaseColor(texel) * (direct + 0.1f * material.getOcclusion(texel)) + material.getEmissive(texel);
  const float opacity = material.getOpacity(texel);
  return float4(light, opacity < material.alphaCutoff() ? 0.0f : opacity);
}

}  // namespace many_materials

#ifndef __cplusplus

ByteAddressBuffer g_materials : register(t0);
Texture2D<float4> g_noise : register(t1);  // 64 x 64 of blue noise.
cbuffer Frame : register(b2) { uint2 g_noiseOffset; };

struct Pixel {
  float4 position : SV_Position;
  float2 uv : TEXCOORD0;
  float3 toLight : TEXCOORD1;
  nointerpolation uint3 material : MATERIAL;  // The offset, and the addressing of u and of v.
};

float4 main(Pixel pixel) : SV_Target {
  const many_materials::Surface surface = {pixel.material.x, (mininn::textures::Addressing)pixel.material.y,
                                           (mininn::textures::Addressing)pixel.material.z, pixel.uv, ddx(pixel.uv),
                                           ddy(pixel.uv), pixel.toLight};
  const float4 random = g_noise[((uint2)pixel.position.xy + g_noiseOffset) % 64];
  const float4 result = many_materials::shade(g_materials, surface, random);
  if (result.a == 0) discard;
  return result;
}

#endif
