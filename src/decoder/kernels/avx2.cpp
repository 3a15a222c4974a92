// AVX2 with FMA.

#include "decoder/kernels/avx2_vectors.hpp"

namespace minidxnn::decoder {
#ifdef MDXN_X86
namespace avx2 {
#define MDXN_KERNEL MDXN_TARGET("avx2,fma")

constexpr std::size_t kSums = 8;
constexpr std::size_t kBlockVectors = 2;

MDXN_KERNEL inline Ints addShorts(Ints shorts, Ints sums) {
  const Ints pairs = _mm256_madd_epi16(shorts, _mm256_set1_epi16(1));
#ifdef MDXN_GCC
  asm("vpaddd {%1, %0, %0|%0, %0, %1}" : "+x"(sums) : "x"(pairs));
  return sums;
#else
  return add(pairs, sums);
#endif
}

// pmaddubsw saturates at 16 bits, which prepareLayer rules out. For 4,096 multiply-adds a Zen 3 took 42 ns with the
// first of these, 33 with the second, and 56 with units of 16 bits, which would need no such care.
MDXN_KERNEL inline Ints dotUnits(Ints units, Ints weights, Ints sums) {
  return addShorts(_mm256_maddubs_epi16(units, weights), sums);
}

#define MDXN_DOTS_BUNDLES
MDXN_KERNEL inline Ints dotBundles(Ints units, Ints weights, Ints moreUnits, Ints moreWeights, Ints sums) {
  return addShorts(_mm256_add_epi16(_mm256_maddubs_epi16(units, weights), _mm256_maddubs_epi16(moreUnits, moreWeights)),
                   sums);
}

#include "decoder/kernels/tiled_layer.inl"

constexpr TiledKernels kInteger = tiledKernels<std::uint8_t>(/*saturates=*/true);
const TiledKernels kFloat = tiledKernels<float>();
constexpr Kernels kKernels{floatLayer, &kInteger, &kFloat};

#undef MDXN_DOTS_BUNDLES
#undef MDXN_KERNEL
}  // namespace avx2

const Kernels* avx2Kernels() { return X86Features().avx2 ? &avx2::kKernels : nullptr; }
#else
const Kernels* avx2Kernels() { return nullptr; }
#endif
}  // namespace minidxnn::decoder
