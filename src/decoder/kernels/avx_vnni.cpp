// AVX2 with dot products of bytes.

#include "decoder/kernels/avx2_vectors.hpp"

namespace minidxnn::decoder {
#ifdef MDXN_AVX_VNNI
namespace avx_vnni {
#define MDXN_KERNEL MDXN_TARGET("avx2,fma,avxvnni")

using namespace avx2;

constexpr std::size_t kSums = 8;
constexpr std::size_t kBlockVectors = 2;

MDXN_KERNEL inline Ints dotUnits(Ints units, Ints weights, Ints sums) {
#ifdef MDXN_GCC
  asm("%{vex%} vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+x"(sums) : "x"(units), "x"(weights));
  return sums;
#else
  return _mm256_dpbusd_avx_epi32(sums, units, weights);
#endif
}

#include "decoder/kernels/tiled_layer.inl"

constexpr TiledKernels kInteger = tiledKernels<std::uint8_t>();
constexpr Kernels kKernels{avx2::floatLayer, &kInteger, &avx2::kFloat};

#undef MDXN_KERNEL
}  // namespace avx_vnni

const Kernels* avxVnniKernels() { return X86Features().avxVnni ? &avx_vnni::kKernels : nullptr; }
#else
const Kernels* avxVnniKernels() { return nullptr; }
#endif
}  // namespace minidxnn::decoder
