// Sampling a compressed texture inside a shader. See docs/texture-shader.md.
//
// `minidxnn export` and minidxnn::pack write a texture's buffer. A Decoder reads every buffer of its profile. This file
// compiles wherever mlp.hlsl does, and takes the same matrix path. The namespace `detail` is internal.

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

// The same for every profile.
namespace detail {
#include "texture/buffer_layout.hlsli"
#include "texture/header.hlsli"
}  // namespace detail
#include "texture/sampler.hlsli"

// The tiled profiles.
namespace detail {
#include "texture/tiled_inputs.hlsli"
#if MININN_PATH == MININN_PATH_COOPERATIVE_VECTOR
#include "texture/cooperative_layers.hlsli"
#else
#include "texture/byte_products.hlsli"
#include "texture/integer_layers.hlsli"
#endif
#include "texture/tiled_networks.hlsli"
#include "texture/tiled.hlsli"
}  // namespace detail

using Default = detail::Profile<detail::kDefaultProfile>;
using Small = detail::Profile<detail::kSmallProfile>;
using DefaultFloat = detail::Profile<detail::kDefaultFloatProfile>;
using SmallFloat = detail::Profile<detail::kSmallFloatProfile>;

// For any texture of that profile with at most CHANNELS channels. A float profile computes in Real: `half` takes the
// matrix path, and keeps about 8 bits of each value. Unless MAPS is 0, the texture's maps must have that signature.
template <typename Profile, int CHANNELS = 16, typename Real = float, uint MAPS = 0>
using Decoder = Sampler<detail::TiledSource<Profile, CHANNELS, Real, MAPS> >;

// Files of version 1, each of which has a shader of its own.
namespace detail {
#include "texture/version1_grids.hlsli"
#include "texture/version1.hlsli"
}  // namespace detail

}  // namespace textures

#ifdef __cplusplus
}  // namespace MININN_PATH_NAMESPACE
#endif
}  // namespace mininn

#endif  // MINIDXNN_HLSL_TEXTURE_HLSL
