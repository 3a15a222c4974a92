// Four blocks at a time in the vectors that GCC and Clang give any processor: SSE2, NEON or WebAssembly's. Another
// compiler takes one at a time.

#include <algorithm>
#include <cmath>
#include <cstring>

#include "decoder/blocks/block_row.hpp"
#include "decoder/kernels/targets.hpp"

#if defined(__clang__) && !defined(__wasm__)
#pragma float_control(push)
#pragma clang fp contract(off)
#elif defined(__GNUC__) && !defined(__clang__)
#pragma GCC push_options
#pragma GCC optimize("fp-contract=off")
#endif

namespace minidxnn::decoder::plain_lanes {
namespace {

#if defined(__GNUC__) || defined(__clang__)

constexpr std::uint32_t kLanes = 4;
using Floats = float __attribute__((vector_size(16)));
using Ints = std::int32_t __attribute__((vector_size(16)));
using Uints = std::uint32_t __attribute__((vector_size(16)));

struct Bool {
  Ints lanes;
};

struct Float {
  Float() = default;
  Float(float value) : lanes(Floats{value, value, value, value}) {}
  Float(Floats values) : lanes(values) {}
  Floats lanes;
};

struct Uint {
  Uint() = default;
  Uint(std::uint32_t value) : lanes(Uints{value, value, value, value}) {}
  Uint(Uints values) : lanes(values) {}
  Uints lanes;
};

inline Bool operator&&(Bool a, Bool b) { return {a.lanes & b.lanes}; }
inline Bool operator||(Bool a, Bool b) { return {a.lanes | b.lanes}; }
inline Bool operator!(Bool a) { return {~a.lanes}; }
inline bool any(Bool a) { return (a.lanes[0] | a.lanes[1] | a.lanes[2] | a.lanes[3]) != 0; }

inline Uint operator+(Uint a, Uint b) { return a.lanes + b.lanes; }
inline Uint operator-(Uint a, Uint b) { return a.lanes - b.lanes; }
inline Uint operator&(Uint a, Uint b) { return a.lanes & b.lanes; }
inline Uint operator|(Uint a, Uint b) { return a.lanes | b.lanes; }
inline Uint operator^(Uint a, Uint b) { return a.lanes ^ b.lanes; }
inline Uint operator<<(Uint a, Uint bits) { return a.lanes << bits.lanes; }
inline Uint operator>>(Uint a, Uint bits) { return a.lanes >> bits.lanes; }
inline Uint select(Bool which, Uint a, Uint b) {
  return (a.lanes & Uints(which.lanes)) | (b.lanes & ~Uints(which.lanes));
}

inline Float toFloat(Uint a) { return __builtin_convertvector(Ints(a.lanes), Floats); }
inline Uint everyFourth(const std::uint32_t* words) { return Uints{words[0], words[4], words[8], words[12]}; }

inline Float operator+(Float a, Float b) { return a.lanes + b.lanes; }
inline Float operator-(Float a, Float b) { return a.lanes - b.lanes; }
inline Float operator*(Float a, Float b) { return a.lanes * b.lanes; }
inline Float operator/(Float a, Float b) { return a.lanes / b.lanes; }
inline Bool operator<(Float a, Float b) { return {a.lanes < b.lanes}; }
inline Bool operator==(Float a, Float b) { return {a.lanes == b.lanes}; }
inline Float abs(Float a) { return Floats(Ints(a.lanes) & 0x7FFFFFFF); }
inline Float select(Bool which, Float a, Float b) {
  return Floats((Ints(a.lanes) & which.lanes) | (Ints(b.lanes) & ~which.lanes));
}

#if defined(MDXN_WASM)
inline Uint toUint(Float a) { return Uints(wasm_i32x4_trunc_sat_f32x4(v128_t(a.lanes))); }
inline Float min(Float a, Float b) { return Floats(wasm_f32x4_pmin(v128_t(a.lanes), v128_t(b.lanes))); }
inline Float max(Float a, Float b) { return Floats(wasm_f32x4_pmax(v128_t(a.lanes), v128_t(b.lanes))); }
inline Float sqrt(Float a) { return Floats(wasm_f32x4_sqrt(v128_t(a.lanes))); }
inline Float trunc(Float a) { return Floats(wasm_f32x4_trunc(v128_t(a.lanes))); }
#else
inline Uint toUint(Float a) { return Uints(__builtin_convertvector(a.lanes, Ints)); }
inline Float trunc(Float a) { return toFloat(toUint(a)); }
#if defined(MDXN_X86)
inline Float min(Float a, Float b) { return Floats(_mm_min_ps(a.lanes, b.lanes)); }
inline Float max(Float a, Float b) { return Floats(_mm_max_ps(a.lanes, b.lanes)); }
inline Float sqrt(Float a) { return Floats(_mm_sqrt_ps(a.lanes)); }
#else
inline Float min(Float a, Float b) { return select(a < b, a, b); }
inline Float max(Float a, Float b) { return select(b < a, a, b); }
inline Float sqrt(Float a) {
  return Floats{std::sqrt(a.lanes[0]), std::sqrt(a.lanes[1]), std::sqrt(a.lanes[2]), std::sqrt(a.lanes[3])};
}
#endif
#endif

#include "decoder/blocks/operators.inl"

#else

constexpr std::uint32_t kLanes = 1;
using Bool = bool;
using Float = float;
using Uint = std::uint32_t;
using std::abs, std::max, std::min, std::sqrt;

template <typename Number>
Number select(bool which, Number a, Number b) {
  return which ? a : b;
}
inline bool any(bool a) { return a; }
inline float toFloat(Uint a) { return static_cast<float>(a); }
inline Uint toUint(float a) { return static_cast<Uint>(a); }
inline float trunc(float a) { return toFloat(toUint(a)); }
inline Uint everyFourth(const std::uint32_t* words) { return *words; }

#endif

#include "decoder/blocks/block_row.inl"

}  // namespace
}  // namespace minidxnn::decoder::plain_lanes

#if defined(__clang__) && !defined(__wasm__)
#pragma float_control(pop)
#elif defined(__GNUC__) && !defined(__clang__)
#pragma GCC pop_options
#endif

void minidxnn::decoder::encodeBlocksPlainly(const BlockRow& row) { plain_lanes::encodeRow(row); }
