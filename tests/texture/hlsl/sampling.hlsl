// The calls of texture.hlsl, for DXC. DECODER is an exported texture's.

#include "exported/random.hlsl"
#include "exported/trained.hlsl"

ByteAddressBuffer g_texture;
RWByteAddressBuffer g_data;

#if defined(MINIDXNN_WAVE_SIZE) && !defined(__spirv__)
[WaveSize(MINIDXNN_WAVE_SIZE)]
#endif
[numthreads(32, 1, 1)]
void main(uint index : SV_DispatchThreadID) {
  const float4 at = g_data.Load<float4>(16 * index);
  DECODER decoder;
  decoder.setData(g_texture, 128);
  const float lod = decoder.levelOfDetail(at.xy, at.zw);
#if defined(LOAD)
  mininn::storeVector(g_data, 128 * index, decoder.load(int2(at.xy * decoder.size(1)), decoder.mips() - 1));
#elif defined(STOCHASTIC)
  mininn::storeVector(g_data, 128 * index, decoder.sampleStochastic(at.xy, lod, at.yzw));
#else
  mininn::storeVector(g_data, 128 * index, decoder.sampleTrilinear(at.xy, lod));
#endif
}
