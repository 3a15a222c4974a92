#pragma once

// AVX2's vectors, and the kernels that the later sets of x86-64 take from it as they are.

#include "decoder/kernels/x86.hpp"
#include "decoder/tiled_kernels.hpp"

#ifdef MDXN_X86
namespace minidxnn::decoder::avx2 {
#define MDXN_KERNEL MDXN_TARGET("avx2,fma")

using Floats = __m256;
using Ints = __m256i;
inline constexpr std::size_t kFloatRows = 6;

MDXN_KERNEL inline Floats broadcast(float value) { return _mm256_set1_ps(value); }
MDXN_KERNEL inline Floats loadFloats(const void* from) { return _mm256_loadu_ps(static_cast<const float*>(from)); }
MDXN_KERNEL inline void storeVector(void* to, Floats value) { _mm256_storeu_ps(static_cast<float*>(to), value); }
MDXN_KERNEL inline Floats add(Floats a, Floats b) { return _mm256_add_ps(a, b); }
MDXN_KERNEL inline Floats subtract(Floats a, Floats b) { return _mm256_sub_ps(a, b); }
MDXN_KERNEL inline Floats multiply(Floats a, Floats b) { return _mm256_mul_ps(a, b); }
MDXN_KERNEL inline Floats multiplyAdd(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
MDXN_KERNEL inline Floats minimum(Floats a, Floats b) { return _mm256_min_ps(a, b); }
MDXN_KERNEL inline Floats maximum(Floats a, Floats b) { return _mm256_max_ps(a, b); }

MDXN_KERNEL inline Ints broadcast(std::int32_t value) { return _mm256_set1_epi32(value); }
MDXN_KERNEL inline Ints loadInts(const void* from) { return _mm256_loadu_si256(static_cast<const Ints*>(from)); }
MDXN_KERNEL inline Ints loadBytes(const void* from) {
  return _mm256_cvtepu8_epi32(_mm_loadl_epi64(static_cast<const __m128i*>(from)));
}
MDXN_KERNEL inline Ints loadApart(const std::uint8_t* from, std::size_t stride) {
  // Blends of broadcasts, which any port can do. A gather is microcode on AMD's processors.
  Ints lanes[8];
  MDXN_UNROLL for (std::size_t lane = 0; lane < 8; ++lane) lanes[lane] =
      broadcast(load<std::int32_t>(from + lane * stride));
  MDXN_UNROLL for (std::size_t lane = 0; lane < 8; lane += 2) lanes[lane] =
      _mm256_blend_epi32(lanes[lane], lanes[lane + 1], 0xAA);
  return _mm256_blend_epi32(_mm256_blend_epi32(lanes[0], lanes[2], 0xCC), _mm256_blend_epi32(lanes[4], lanes[6], 0xCC),
                            0xF0);
}
MDXN_KERNEL inline void storeVector(void* to, Ints value) { _mm256_storeu_si256(static_cast<Ints*>(to), value); }
MDXN_KERNEL inline Floats toFloats(Ints value) { return _mm256_cvtepi32_ps(value); }
MDXN_KERNEL inline Ints add(Ints a, Ints b) { return _mm256_add_epi32(a, b); }
MDXN_KERNEL inline Ints subtract(Ints a, Ints b) { return _mm256_sub_epi32(a, b); }
MDXN_KERNEL inline Ints multiply(Ints a, Ints b) { return _mm256_mullo_epi32(a, b); }
MDXN_KERNEL inline Ints multiplyAdd(Ints a, Ints b, Ints c) { return add(multiply(a, b), c); }
MDXN_KERNEL inline Ints minimum(Ints a, Ints b) { return _mm256_min_epi32(a, b); }
MDXN_KERNEL inline Ints maximum(Ints a, Ints b) { return _mm256_max_epi32(a, b); }
MDXN_KERNEL inline Ints both(Ints a, Ints b) { return _mm256_and_si256(a, b); }
template <int kBits>
MDXN_KERNEL inline Ints shiftRight(Ints value) {
  return _mm256_srai_epi32(value, kBits);
}

MDXN_KERNEL inline void storeUnits(std::uint16_t* to, Ints value) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                   _mm_packus_epi32(_mm256_castsi256_si128(value), _mm256_extracti128_si256(value, 1)));
}
MDXN_KERNEL inline void storeUnits(std::uint8_t* to, Ints value) {
  const __m128i shorts = _mm_packs_epi32(_mm256_castsi256_si128(value), _mm256_extracti128_si256(value, 1));
  _mm_storel_epi64(reinterpret_cast<__m128i*>(to), _mm_packus_epi16(shorts, shorts));
}

/// Gives each lane at least seven bits of a word, from its own position on.
struct BitFields {
  MDXN_KERNEL explicit BitFields(Ints positions)
      : bytes(add(multiply(shiftRight<3>(positions), broadcast(0x0101)), broadcast(0x0100))),
        shifts(both(positions, broadcast(7))) {}

  MDXN_KERNEL Ints of(std::uint64_t word) const {
    return _mm256_srlv_epi32(_mm256_shuffle_epi8(_mm256_set1_epi64x(static_cast<long long>(word)), bytes), shifts);
  }

  Ints bytes;
  Ints shifts;
};

#include "decoder/kernels/float_layer.inl"
#include "decoder/kernels/tiled_inputs.inl"

extern const TiledKernels kFloat;

#undef MDXN_KERNEL
}  // namespace minidxnn::decoder::avx2
#endif
