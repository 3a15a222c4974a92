#pragma once

// What the compiler is building for. Each function that needs more than the baseline names its own instructions, so
// that no file needs a flag.

#if (defined(__x86_64__) || defined(_M_X64)) && !defined(_M_ARM64EC)
#define MDXN_X86
#include <immintrin.h>
#if __has_include(<avxvnniintrin.h>) || (defined(_MSC_VER) && !defined(__clang__))
#define MDXN_AVX_VNNI
#endif
#elif defined(__aarch64__) || defined(_M_ARM64)
#define MDXN_ARM
#include <arm_neon.h>
// Dot products are used where the whole build may assume them, or where Linux can be asked.
#if defined(__ARM_FEATURE_DOTPROD)
#define MDXN_NEON_DOT
#elif defined(__linux__) && !defined(__clang__)
#define MDXN_NEON_DOT MDXN_TARGET("arch=armv8.2-a+dotprod")
#elif defined(__linux__) && __clang_major__ >= 16
#define MDXN_NEON_DOT MDXN_TARGET("dotprod")
#endif
#elif defined(__wasm_simd128__)
#define MDXN_WASM
#include <wasm_simd128.h>
#endif

#if defined(__GNUC__) || defined(__clang__)
#define MDXN_TARGET(instructions) __attribute__((target(instructions)))
// Keeps an array of vectors in registers at -O2.
#define MDXN_UNROLL _Pragma("GCC unroll 16")
// Keeps the library small at -O3.
#define MDXN_ROLLED _Pragma("GCC unroll 1")
#else
#define MDXN_TARGET(instructions)
#define MDXN_UNROLL
#define MDXN_ROLLED
#endif
