// The BCn encoders, written once for HLSL 2021 and C++. docs/decoder.md says how they choose. These files are internal.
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

// A number for each texel is read through a BCN_REF, from a BCN_FIXED variable. HLSL copies any argument but an inout
// one, and with those copies a thread needed 18 KB, for which NVIDIA's driver made no pipeline.
#ifdef __cplusplus
#define BCN_IN(Type) const Type&
#define BCN_REF(Type) const Type&
#define BCN_FIXED const
#define BCN_INOUT(Type) Type&
#else
#define BCN_IN(Type) Type
#define BCN_REF(Type) inout Type
#define BCN_FIXED
#define BCN_INOUT(Type) inout Type
#endif

// A CPU keeps channels in registers. Unrolling its texels, or inlining a BCN_STEP, triples the code for no speed.
// For SPIR-V, DXC takes a minute to unroll what a driver unrolls anyway.
#if !defined(__cplusplus) && !defined(__spirv__) && !defined(BCN_DRIVER_UNROLLS)
#define BCN_UNROLLED [unroll]
#define BCN_ROLLED
#define BCN_STEP inline
#elif defined(__cplusplus) && defined(__GNUC__)
#define BCN_UNROLLED _Pragma("GCC unroll 4")
#define BCN_ROLLED _Pragma("GCC unroll 1")
#define BCN_STEP __attribute__((noinline)) inline
#else
#define BCN_UNROLLED
#define BCN_ROLLED
#define BCN_STEP inline
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): `i` is declared here.
#define BCN_EACH(i, first, end) BCN_UNROLLED for (int i = first; i < end; ++i)
#define BCN_LOOP(i, first, end) BCN_ROLLED for (int i = first; i < end; ++i)
#define BCN_EACH_TEXEL(i) BCN_LOOP(i, 0, 16)
// NOLINTEND(bugprone-macro-parentheses)

#include "lines.hlsli"
#include "partitions.hlsli"
#include "bits.hlsli"
#include "bc1.hlsli"
#include "bc4.hlsli"
#include "bc6h.hlsli"
#include "bc7.hlsli"

#undef BCN_IN
#undef BCN_REF
#undef BCN_FIXED
#undef BCN_INOUT
#undef BCN_UNROLLED
#undef BCN_ROLLED
#undef BCN_STEP
#undef BCN_LOOP
#undef BCN_EACH
#undef BCN_EACH_TEXEL
