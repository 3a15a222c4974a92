// SSE4.1, for x86-64 processors and emulators that lack AVX2.

#include "decoder/kernels/x86.hpp"
#include "decoder/tiled_kernels.hpp"

namespace minidxnn::decoder {
#ifdef MDXN_X86
namespace sse4 {
#define MDXN_KERNEL MDXN_TARGET("sse4.1")

using Floats = __m128;
using Ints = __m128i;
constexpr std::size_t kFloatRows = 2;
constexpr std::size_t kSums = 8;
constexpr std::size_t kBlockVectors = 4;

MDXN_KERNEL inline Floats broadcast(float value) { return _mm_set1_ps(value); }
MDXN_KERNEL inline Floats loadFloats(const void* from) { return _mm_loadu_ps(static_cast<const float*>(from)); }
MDXN_KERNEL inline void storeVector(void* to, Floats value) { _mm_storeu_ps(static_cast<float*>(to), value); }
MDXN_KERNEL inline Floats add(Floats a, Floats b) { return _mm_add_ps(a, b); }
MDXN_KERNEL inline Floats subtract(Floats a, Floats b) { return _mm_sub_ps(a, b); }
MDXN_KERNEL inline Floats multiply(Floats a, Floats b) { return _mm_mul_ps(a, b); }
MDXN_KERNEL inline Floats multiplyAdd(Floats a, Floats b, Floats c) { return add(multiply(a, b), c); }
MDXN_KERNEL inline Floats minimum(Floats a, Floats b) { return _mm_min_ps(a, b); }
MDXN_KERNEL inline Floats maximum(Floats a, Floats b) { return _mm_max_ps(a, b); }

MDXN_KERNEL inline Ints broadcast(std::int32_t value) { return _mm_set1_epi32(value); }
MDXN_KERNEL inline Ints loadInts(const void* from) { return _mm_loadu_si128(static_cast<const Ints*>(from)); }
MDXN_KERNEL inline Ints loadBytes(const std::uint8_t* from) {
  return _mm_cvtepu8_epi32(_mm_cvtsi32_si128(load<std::int32_t>(from)));
}
MDXN_KERNEL inline Ints loadApart(const std::uint8_t* from, std::size_t stride) {
  return _mm_setr_epi32(load<std::int32_t>(from), load<std::int32_t>(from + stride),
                        load<std::int32_t>(from + 2 * stride), load<std::int32_t>(from + 3 * stride));
}
MDXN_KERNEL inline void storeVector(void* to, Ints value) { _mm_storeu_si128(static_cast<Ints*>(to), value); }
MDXN_KERNEL inline void storeUnits(std::uint16_t* to, Ints value) {
  _mm_storel_epi64(reinterpret_cast<Ints*>(to), _mm_packus_epi32(value, value));
}
MDXN_KERNEL inline void storeUnits(std::uint8_t* to, Ints value) {
  const Ints shorts = _mm_packs_epi32(value, value);
  store(to, _mm_cvtsi128_si32(_mm_packus_epi16(shorts, shorts)));
}
MDXN_KERNEL inline Floats toFloats(Ints value) { return _mm_cvtepi32_ps(value); }
MDXN_KERNEL inline Ints add(Ints a, Ints b) { return _mm_add_epi32(a, b); }
MDXN_KERNEL inline Ints subtract(Ints a, Ints b) { return _mm_sub_epi32(a, b); }
MDXN_KERNEL inline Ints multiply(Ints a, Ints b) { return _mm_mullo_epi32(a, b); }
MDXN_KERNEL inline Ints multiplyAdd(Ints a, Ints b, Ints c) { return add(multiply(a, b), c); }
MDXN_KERNEL inline Ints minimum(Ints a, Ints b) { return _mm_min_epi32(a, b); }
MDXN_KERNEL inline Ints maximum(Ints a, Ints b) { return _mm_max_epi32(a, b); }
MDXN_KERNEL inline Ints both(Ints a, Ints b) { return _mm_and_si128(a, b); }
template <int kBits>
MDXN_KERNEL inline Ints shiftRight(Ints value) {
  return _mm_srai_epi32(value, kBits);
}

// These saturate, as AVX2's do.
MDXN_KERNEL inline Ints dotUnits(Ints units, Ints weights, Ints sums) {
  return add(_mm_madd_epi16(_mm_maddubs_epi16(units, weights), _mm_set1_epi16(1)), sums);
}
#define MDXN_DOTS_BUNDLES
MDXN_KERNEL inline Ints dotBundles(Ints units, Ints weights, Ints moreUnits, Ints moreWeights, Ints sums) {
  const Ints shorts = _mm_add_epi16(_mm_maddubs_epi16(units, weights), _mm_maddubs_epi16(moreUnits, moreWeights));
  return add(_mm_madd_epi16(shorts, _mm_set1_epi16(1)), sums);
}

/// Gives each lane seven bits of a word, from its own position on. Lanes cannot shift apart, so they multiply by a
/// power of two, which is made as a float.
struct BitFields {
  static constexpr int kTop = 32 - tiled::kMaxBits;

  MDXN_KERNEL explicit BitFields(Ints positions)
      : powers(_mm_cvttps_epi32(_mm_castsi128_ps(_mm_slli_epi32(subtract(broadcast(127 + kTop), positions), 23)))) {}
  MDXN_KERNEL Ints of(std::uint64_t word) const {
    return shiftRight<kTop>(multiply(broadcast(static_cast<std::int32_t>(word)), powers));
  }

  Ints powers;
};

#include "decoder/kernels/float_layer.inl"
#include "decoder/kernels/tiled_inputs.inl"
#include "decoder/kernels/tiled_layer.inl"

constexpr TiledKernels kInteger = tiledKernels<std::uint8_t>(/*saturates=*/true);
constexpr TiledKernels kFloat = tiledKernels<float>();
constexpr Kernels kKernels{floatLayer, &kInteger, &kFloat};

#undef MDXN_DOTS_BUNDLES
#undef MDXN_KERNEL
}  // namespace sse4

const Kernels* sse4Kernels() { return X86Features().sse4 ? &sse4::kKernels : nullptr; }
#else
const Kernels* sse4Kernels() { return nullptr; }
#endif
}  // namespace minidxnn::decoder
