// A ball on a floor, lit by a sun and the sky. Each pixel samples the compressed material; no map is ever unpacked.
// This is both HLSL, for lit.hlsl, and C++, for main.cpp.

#include "material.hlsl"  // Written by `minidxnn export`.

namespace lit {

struct Surface {
  bool hit;
  float3 position;
  float3 normal;
  float3 tangent;    // Where u rises.
  float3 bitangent;  // Up the map, where v falls.
  float2 uv;
};

inline float3 eye() { return float3(0.0f, 0.5f, 3.6f); }
inline float3 sun() { return normalize(float3(-0.65f, 0.55f, 0.5f)); }

inline float3 rayThrough(float2 pixel, float2 screen) {
  const float2 offset = (pixel - 0.5f * screen) / screen.y;
  return normalize(float3(offset.x, -0.17f - offset.y, -1.3f));
}

// How far along a ray the ball lies, or a negative number. It has a radius of 1 about the origin.
inline float distanceToBall(float3 from, float3 ray) {
  const float middle = -dot(from, ray);
  const float squaredHalfChord = middle * middle - dot(from, from) + 1;
  return squaredHalfChord > 0 ? middle - sqrt(squaredHalfChord) : -1.0f;
}

inline Surface ballAt(float3 ray) {
  const float3 normal = normalize(eye() + ray * distanceToBall(eye(), ray));
  const float3 east = normalize(float3(normal.z, 0.0f, -normal.x));
  const float3 north = normalize(float3(0.0f, 1.0f, 0.0f) - normal * normal.y);
  const Surface surface = {true, normal, normal, east, north, 0.64f * float2(atan2(normal.x, normal.z), acos(normal.y))};
  return surface;
}

inline Surface floorAt(float3 ray) {
  const float3 position = eye() + ray * ((eye().y + 1) / max(-ray.y, 1e-4f));
  const Surface surface = {ray.y < 0, position, float3(0, 1, 0), float3(1, 0, 0), float3(0, 0, -1),
                           0.5f * float2(position.x, position.z)};
  return surface;
}

inline Surface surfaceAt(float3 ray) {
  if (distanceToBall(eye(), ray) > 0) return ballAt(ray);
  return floorAt(ray);
}

// Three numbers in [0, 1). A renderer that averages over time would change them with each frame.
inline float3 noiseAt(uint2 pixel) {
  uint bits = pixel.x + 65537u * pixel.y;
  for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 15)) * 2654435761u + 1;
  return float3(uint3(bits >> 22, bits >> 12, bits >> 2) & 1023u) / 1024.0f;
}

// Lambert, and GGX with the visibility term of Kelemen and Szirmay-Kalos.
inline float3 sunlight(float3 albedo, float roughness, float3 normal, float3 toEye) {
  const float3 halfway = normalize(sun() + toEye);
  const float alphaSquared = pow(max(roughness, 0.05f), 4.0f);
  const float spread = dot(normal, halfway) * dot(normal, halfway) * (alphaSquared - 1) + 1;
  const float facing = max(dot(toEye, halfway), 0.1f);
  const float fresnel = 0.04f + 0.96f * pow(saturate(1 - facing), 5.0f);
  const float specular = alphaSquared / (spread * spread) * fresnel / (4 * facing * facing);
  return (albedo + specular) * saturate(dot(normal, sun())) * float3(1.9f, 1.75f, 1.5f);
}

// The pixel's colour in linear light.
inline float3 shade(uint2 pixel, float2 screen, ByteAddressBuffer packedMaterial, bool stochastic) {
  const float2 centre = (float2)pixel + 0.5f;
  const float3 ray = rayThrough(centre, screen);
  const Surface surface = surfaceAt(ray);

  material_texture::Decoder material;
  material.setData(packedMaterial);
  // A pixel shader would pass ddx(uv) and ddy(uv). Short steps seldom cross the ball's outline.
  const float2 uvPerX = 64.0f * (surfaceAt(rayThrough(centre + float2(1, 0) / 64.0f, screen)).uv - surface.uv);
  const float2 uvPerY = 64.0f * (surfaceAt(rayThrough(centre + float2(0, 1) / 64.0f, screen)).uv - surface.uv);
  const float lod = material.levelOfDetail(uvPerX, uvPerY);

  // Pixels of the sky sample too: on the wave path, the whole group must.
  material_texture::Texel texel;
  if (stochastic) {
    texel = material.sampleStochastic(surface.uv, lod, noiseAt(pixel));
  } else {
    texel = material.sampleTrilinear(surface.uv, lod);
  }
  const float3 albedo = (float3)material_texture::getBasecolor(texel);
  const float3 bump = 2.0f * (float3)material_texture::getNormal(texel) - 1.0f;
  const float3 normal = normalize(bump.x * surface.tangent + bump.y * surface.bitangent + bump.z * surface.normal);

  const float3 sky = lerp(float3(0.62f, 0.68f, 0.75f), float3(0.2f, 0.36f, 0.7f), saturate(3 * ray.y));
  if (!surface.hit) return sky;
  float3 light = albedo * float3(0.16f, 0.2f, 0.27f) * (1 + 0.6f * normal.y);
  if (distanceToBall(surface.position + 1e-3f * surface.normal, sun()) < 0) {
    light += sunlight(albedo, (float)material_texture::getRoughness(texel), normal, -ray);
  }
  return lerp(sky, light, exp(-0.0004f * dot(surface.position, surface.position)));
}

}  // namespace lit
