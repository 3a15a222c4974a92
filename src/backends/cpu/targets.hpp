#pragma once

// The instruction sets that Highway compiles for. Include it before any of Highway's headers.
//
// That leaves AVX-512, AVX2 and the compiler's baseline on x86, and the baseline alone elsewhere. Vectors of unknown
// size could not be members of a class.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  ((HWY_AVX3 - 1) | HWY_SSE4 | HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#if !defined(__x86_64__) && !defined(_M_X64)
#define HWY_COMPILE_ONLY_STATIC
#endif
#endif
