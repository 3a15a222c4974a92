// Eight blocks at a time, with AVX2.

#include <cstring>

#include "decoder/blocks/block_row.hpp"
#include "decoder/kernels/targets.hpp"

#ifdef MDXN_X86
// The shared source cannot name a target on each function.
#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#pragma float_control(push)
#pragma clang fp contract(off)
#elif defined(__GNUC__)
#pragma GCC push_options
#pragma GCC target("avx2")
#pragma GCC optimize("fp-contract=off")
#endif

namespace minidxnn::decoder::avx2_lanes {
namespace {

constexpr std::uint32_t kLanes = 8;

struct Bool {
  __m256 lanes;
};

struct Float {
  Float() = default;
  Float(float value) : lanes(_mm256_set1_ps(value)) {}
  Float(__m256 values) : lanes(values) {}
  __m256 lanes;
};

struct Uint {
  Uint() = default;
  Uint(std::uint32_t value) : lanes(_mm256_set1_epi32(static_cast<int>(value))) {}
  Uint(__m256i values) : lanes(values) {}
  __m256i lanes;
};

inline Bool operator&&(Bool a, Bool b) { return {_mm256_and_ps(a.lanes, b.lanes)}; }
inline Bool operator||(Bool a, Bool b) { return {_mm256_or_ps(a.lanes, b.lanes)}; }
inline Bool operator!(Bool a) { return {_mm256_xor_ps(a.lanes, _mm256_castsi256_ps(_mm256_set1_epi32(-1)))}; }
inline bool any(Bool a) { return _mm256_movemask_ps(a.lanes) != 0; }

inline Float operator+(Float a, Float b) { return _mm256_add_ps(a.lanes, b.lanes); }
inline Float operator-(Float a, Float b) { return _mm256_sub_ps(a.lanes, b.lanes); }
inline Float operator*(Float a, Float b) { return _mm256_mul_ps(a.lanes, b.lanes); }
inline Float operator/(Float a, Float b) { return _mm256_div_ps(a.lanes, b.lanes); }
inline Bool operator<(Float a, Float b) { return {_mm256_cmp_ps(a.lanes, b.lanes, _CMP_LT_OQ)}; }
inline Bool operator==(Float a, Float b) { return {_mm256_cmp_ps(a.lanes, b.lanes, _CMP_EQ_OQ)}; }
inline Float abs(Float a) { return _mm256_andnot_ps(_mm256_set1_ps(-0.0F), a.lanes); }
inline Float min(Float a, Float b) { return _mm256_min_ps(a.lanes, b.lanes); }
inline Float max(Float a, Float b) { return _mm256_max_ps(a.lanes, b.lanes); }
inline Float sqrt(Float a) { return _mm256_sqrt_ps(a.lanes); }
inline Float trunc(Float a) { return _mm256_round_ps(a.lanes, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC); }
inline Float select(Bool which, Float a, Float b) { return _mm256_blendv_ps(b.lanes, a.lanes, which.lanes); }

inline Uint operator+(Uint a, Uint b) { return _mm256_add_epi32(a.lanes, b.lanes); }
inline Uint operator-(Uint a, Uint b) { return _mm256_sub_epi32(a.lanes, b.lanes); }
inline Uint operator&(Uint a, Uint b) { return _mm256_and_si256(a.lanes, b.lanes); }
inline Uint operator|(Uint a, Uint b) { return _mm256_or_si256(a.lanes, b.lanes); }
inline Uint operator^(Uint a, Uint b) { return _mm256_xor_si256(a.lanes, b.lanes); }
inline Uint operator<<(Uint a, Uint bits) { return _mm256_sllv_epi32(a.lanes, bits.lanes); }
inline Uint operator>>(Uint a, Uint bits) { return _mm256_srlv_epi32(a.lanes, bits.lanes); }
inline Uint select(Bool which, Uint a, Uint b) {
  return _mm256_blendv_epi8(b.lanes, a.lanes, _mm256_castps_si256(which.lanes));
}

inline Float toFloat(Uint a) { return _mm256_cvtepi32_ps(a.lanes); }
inline Uint toUint(Float a) { return _mm256_cvttps_epi32(a.lanes); }
inline Uint everyFourth(const std::uint32_t* words) {
  const auto* from = reinterpret_cast<const int*>(words);
  return _mm256_setr_epi32(from[0], from[4], from[8], from[12], from[16], from[20], from[24], from[28]);
}

#include "decoder/blocks/operators.inl"
// This comes last.
#include "decoder/blocks/block_row.inl"

}  // namespace
}  // namespace minidxnn::decoder::avx2_lanes

#if defined(__clang__)
#pragma float_control(pop)
#pragma clang attribute pop
#elif defined(__GNUC__)
#pragma GCC pop_options
#endif
#endif

void minidxnn::decoder::encodeBlocksWithAvx2(const BlockRow& row) {
#ifdef MDXN_X86
  avx2_lanes::encodeRow(row);
#else
  encodeBlocksPlainly(row);
#endif
}
