// AVX-512 with its dot products of bytes.

#include "decoder/kernels/avx2_vectors.hpp"

namespace minidxnn::decoder {
#ifdef MDXN_X86
namespace avx512_vnni {
#define MDXN_KERNEL MDXN_TARGET("avx512f,avx512dq,avx512bw,avx512vl,avx512vnni")

using avx2::gatherRow;
using avx2::takeSamples;
using avx2::unpackTile;

// The forms without a mask start from an undefined vector, which GCC 12 warns about.
constexpr __mmask16 kAll = 0xFFFF;

using Floats = __m512;
using Ints = __m512i;
constexpr std::size_t kFloatRows = 12;
constexpr std::size_t kSums = 16;
constexpr std::size_t kBlockVectors = 4;

MDXN_KERNEL inline Floats broadcast(float value) { return _mm512_set1_ps(value); }
MDXN_KERNEL inline Floats loadFloats(const void* from) { return _mm512_loadu_ps(from); }
MDXN_KERNEL inline void storeVector(void* to, Floats value) { _mm512_storeu_ps(to, value); }
MDXN_KERNEL inline Floats multiply(Floats a, Floats b) { return _mm512_mul_ps(a, b); }
MDXN_KERNEL inline Floats multiplyAdd(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
MDXN_KERNEL inline Floats minimum(Floats a, Floats b) { return _mm512_maskz_min_ps(kAll, a, b); }
MDXN_KERNEL inline Floats maximum(Floats a, Floats b) { return _mm512_maskz_max_ps(kAll, a, b); }

MDXN_KERNEL inline Ints broadcast(std::int32_t value) { return _mm512_set1_epi32(value); }
MDXN_KERNEL inline Ints loadInts(const void* from) { return _mm512_loadu_si512(from); }
MDXN_KERNEL inline void storeVector(void* to, Ints value) { _mm512_storeu_si512(to, value); }
MDXN_KERNEL inline Ints add(Ints a, Ints b) { return _mm512_add_epi32(a, b); }
MDXN_KERNEL inline Ints multiplyAdd(Ints a, Ints b, Ints c) { return add(_mm512_mullo_epi32(a, b), c); }
MDXN_KERNEL inline Ints minimum(Ints a, Ints b) { return _mm512_maskz_min_epi32(kAll, a, b); }
MDXN_KERNEL inline Ints maximum(Ints a, Ints b) { return _mm512_maskz_max_epi32(kAll, a, b); }
template <int kBits>
MDXN_KERNEL inline Ints shiftRight(Ints value) {
  return _mm512_maskz_srai_epi32(kAll, value, kBits);
}
MDXN_KERNEL inline void storeUnits(std::uint8_t* to, Ints value) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm512_maskz_cvtusepi32_epi8(kAll, maximum(value, broadcast(0))));
}
MDXN_KERNEL inline Ints dotUnits(Ints units, Ints weights, Ints sums) {
#ifdef MDXN_GCC
  asm("vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+v"(sums) : "v"(units), "v"(weights));
  return sums;
#else
  return _mm512_dpbusd_epi32(sums, units, weights);
#endif
}

#include "decoder/kernels/float_layer.inl"
#include "decoder/kernels/tiled_layer.inl"

constexpr TiledKernels kInteger = tiledKernels<std::uint8_t>();
constexpr TiledKernels kFloat = tiledKernels<float>();
constexpr Kernels kKernels{floatLayer, &kInteger, &kFloat};

#undef MDXN_KERNEL
}  // namespace avx512_vnni

const Kernels* avx512VnniKernels() { return X86Features().avx512Vnni ? &avx512_vnni::kKernels : nullptr; }
#else
const Kernels* avx512VnniKernels() { return nullptr; }
#endif
}  // namespace minidxnn::decoder
