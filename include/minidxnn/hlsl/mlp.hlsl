// Small neural networks inside shaders: inference, training, encodings, losses and optimizers. See docs/hlsl.md.
//
// Compile with -enable-16bit-types, for Shader Model 6.2 or later or for SPIR-V; or as C++20, after
// minidxnn/cpp/hlsl_compat.hpp. The namespaces `impl`, `formulas` and `spirv` and the MININN_ macros are internal.

#ifndef MINIDXNN_HLSL_MLP_HLSL
#define MINIDXNN_HLSL_MLP_HLSL

#include "mlp/language.hlsli"
#include "mlp/target.hlsli"

namespace mininn {
#ifdef __cplusplus
// Sources that choose different paths can then be linked into one program.
inline namespace MININN_PATH_NAMESPACE {
#endif

namespace formulas {
#include "mlp/activation_formulas.hlsli"
#include "formulas/encodings.hlsli"
#include "formulas/loss.hlsli"
#include "formulas/optimizer.hlsli"
}  // namespace formulas

// The values of one sample.
#include "mlp/scalar.hlsli"
#include "mlp/words.hlsli"
#include "mlp/long_vector.hlsli"
#include "mlp/vector_access.hlsli"
#include "mlp/atomics.hlsli"
#include "mlp/activations.hlsli"

// The form in which a path keeps them between layers. values_array.hlsli says what one must provide.
#if defined(__spirv__) && MININN_PATH != MININN_PATH_PLAIN
#include "mlp/spirv.hlsli"
#endif
#if MININN_PATH == MININN_PATH_THREAD
#include "mlp/values_native.hlsli"
#elif MININN_PATH == MININN_PATH_COOPERATIVE_VECTOR
#include "mlp/values_cooperative.hlsli"
#elif MININN_PATH == MININN_PATH_WAVE
#include "mlp/wave_sizes.hlsli"
#ifdef __spirv__
#include "mlp/tile_spirv.hlsli"
#else
#include "mlp/tile_dx.hlsli"
#endif
#include "mlp/wave_memory.hlsli"
#if MINIDXNN_WAVE_ROLLED_LOOPS
#include "mlp/values_array.hlsli"
#else
#include "mlp/values_tiles.hlsli"
#endif
#else
#include "mlp/values_array.hlsli"
#endif

// The path's products. matrix.hlsli says what one must provide.
#include "mlp/matrix.hlsli"
#include "mlp/matrix_plain.hlsli"
#if MININN_PATH == MININN_PATH_THREAD
#include "mlp/matrix_thread.hlsli"
#elif MININN_PATH == MININN_PATH_COOPERATIVE_VECTOR
#include "mlp/matrix_cooperative.hlsli"
#elif MININN_PATH == MININN_PATH_WAVE
#include "mlp/wave_blocks.hlsli"
#if MINIDXNN_WAVE_ROLLED_LOOPS
#include "mlp/wave_products_rolled.hlsli"
#else
#include "mlp/wave_products.hlsli"
#endif
#include "mlp/wave_gradients.hlsli"
#include "mlp/matrix_wave.hlsli"
#endif

// Several samples in a thread, where they can share the weights.
#if MININN_PATH == MININN_PATH_PLAIN
#define MININN_HAS_SEVERAL
#include "mlp/several_plain.hlsli"
#elif MININN_PATH == MININN_PATH_WAVE && !MINIDXNN_WAVE_ROLLED_LOOPS
#define MININN_HAS_SEVERAL
#include "mlp/several_tiles.hlsli"
#endif

// The same on every path.
#include "mlp/layer_buffers.hlsli"
#include "mlp/layer_data.hlsli"
#include "mlp/layers.hlsli"
#include "mlp/wide_layers.hlsli"
#include "mlp/network.hlsli"
#include "mlp/forward_each.hlsli"
#include "mlp/encodings.hlsli"
#include "mlp/losses.hlsli"
#include "mlp/optimizers.hlsli"

#ifdef __cplusplus
}  // namespace MININN_PATH_NAMESPACE
#endif
}  // namespace mininn

#undef MININN_FORMULA

#endif  // MINIDXNN_HLSL_MLP_HLSL
