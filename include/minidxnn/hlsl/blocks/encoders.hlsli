// The BCn encoders, written once for HLSL 2021 and C++. docs/blocks.md says how they choose. These files are internal.
//
// A GPU thread encodes one block, and a CPU as many as it has vector lanes. So what differs from block to block is a
// number or a `select`, never a branch, and `if (any(...))` only skips work that no lane would keep: a block does not
// depend on its neighbours.
//
// There is no include guard and no namespace, because the C decoder compiles this once for each instruction set.
// Include it inside a namespace that provides:
//   - Float, Uint and Bool, with their usual operators, and casts from constants;
//   - abs, min, max, sqrt, trunc, select(condition, ifTrue, ifFalse) and any;
//   - toFloat and toUint, which like trunc need serve only values from 0 to 2^24;
//   - uint.

#ifdef __cplusplus
#define BCN_IN(Type) const Type&
#define BCN_INOUT(Type) Type&
#else
#define BCN_IN(Type) Type
#define BCN_INOUT(Type) inout Type
#endif

#if !defined(__cplusplus)
#define BCN_UNROLL [unroll]
#elif defined(__GNUC__)
#define BCN_UNROLL _Pragma("GCC unroll 4")
#else
#define BCN_UNROLL
#endif

#define BCN_EACH(i, first, end) BCN_UNROLL for (int i = first; i < end; ++i)
#define BCN_EACH_TEXEL(i) for (int i = 0; i < 16; ++i)

#include "lines.hlsli"
#include "partitions.hlsli"
#include "bits.hlsli"
#include "bc1.hlsli"
#include "bc4.hlsli"
#include "bc6h.hlsli"
#include "bc7.hlsli"

#undef BCN_IN
#undef BCN_INOUT
#undef BCN_UNROLL
#undef BCN_EACH
#undef BCN_EACH_TEXEL
