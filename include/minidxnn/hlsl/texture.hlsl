// Sampling a compressed texture inside a shader. See docs/texture-shader.md.
//
// `minidxnn export` writes a texture's buffer, and a file that includes this one and names its Decoder. It compiles
// wherever mlp.hlsl does, and takes the same matrix path.

#ifndef MINIDXNN_HLSL_TEXTURE_HLSL
#define MINIDXNN_HLSL_TEXTURE_HLSL

#include "mlp.hlsl"

namespace mininn {
#ifdef __cplusplus
inline namespace MININN_PATH_NAMESPACE {
#endif

namespace formulas {
#define MININN_FORMULA inline
#include "formulas/latent.hlsli"
#undef MININN_FORMULA
}  // namespace formulas

namespace textures {
#include "texture/buffer.hlsli"
#include "texture/grids.hlsli"
#include "texture/decoder.hlsli"
}  // namespace textures

#ifdef __cplusplus
}  // namespace MININN_PATH_NAMESPACE
#endif
}  // namespace mininn

#endif  // MINIDXNN_HLSL_TEXTURE_HLSL
