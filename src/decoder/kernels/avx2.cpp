// AVX2 with FMA.

#include "decoder/kernels/avx2_vectors.hpp"

namespace minidxnn::decoder {
#ifdef MDXN_X86
namespace avx2 {
#define MDXN_KERNEL MDXN_TARGET("avx2,fma")

constexpr std::size_t kSums = 8;
constexpr std::size_t kBlockVectors = 2;

/// Units are 16 bits. pmaddubsw would take bytes, but it saturates, and widening its sums takes a second multiply.
MDXN_KERNEL inline Ints dotUnits(Ints units, Ints weights, Ints sums) {
  return add(_mm256_madd_epi16(units, weights), sums);
}

#include "decoder/kernels/float_layer.inl"
#include "decoder/kernels/tiled_layer.inl"

constexpr TiledKernels kInteger = tiledKernels<std::int16_t>();
constexpr TiledKernels kFloat = tiledKernels<float>();
constexpr Kernels kKernels{floatLayer, &kInteger, &kFloat};

#undef MDXN_KERNEL
}  // namespace avx2

const Kernels* avx2Kernels() { return X86Features().avx2 ? &avx2::kKernels : nullptr; }
#else
const Kernels* avx2Kernels() { return nullptr; }
#endif
}  // namespace minidxnn::decoder
