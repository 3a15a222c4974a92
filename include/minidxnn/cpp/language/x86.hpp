#pragma once

// Defines MINIDXNN_CPP_AVX2 where functions can be compiled for AVX2, FMA and F16C, whatever the build's own target.
// It starts such a function, which may be called only if hasAvx2().

#if defined(__GNUC__) && defined(__x86_64__)
#define MINIDXNN_CPP_AVX2 __attribute__((target("avx2,fma,f16c")))
#elif defined(_MSC_VER) && defined(__AVX2__)
#define MINIDXNN_CPP_AVX2
#endif

#ifdef MINIDXNN_CPP_AVX2
#include <immintrin.h>

namespace minidxnn::cpp::detail {

inline bool hasAvx2() {
#ifdef __GNUC__
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");  // F16C is older than both.
#else
  return true;
#endif
}

MINIDXNN_CPP_AVX2 inline __m256 loadEightHalves(const void* halves) {
  return _mm256_cvtph_ps(_mm_loadu_si128(static_cast<const __m128i*>(halves)));
}

MINIDXNN_CPP_AVX2 inline void storeEightHalves(__m256 floats, void* halves) {
  _mm_storeu_si128(static_cast<__m128i*>(halves), _mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT));
}

}  // namespace minidxnn::cpp::detail
#endif
