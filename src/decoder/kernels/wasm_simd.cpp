// WebAssembly's vectors. A module cannot ask whether they are there, so -msimd128 decides.

#include "decoder/kernels/targets.hpp"
#include "decoder/tiled_kernels.hpp"

namespace minidxnn::decoder {
#ifdef MDXN_WASM
namespace wasm_simd {
#define MDXN_KERNEL

// The intrinsics have one type for both. Clang, the only compiler, casts between vectors and knows their operators.
using Floats = float __attribute__((vector_size(16)));
using Ints = v128_t;
constexpr std::size_t kFloatRows = 2;
constexpr std::size_t kSums = 8;
constexpr std::size_t kBlockVectors = 2;

inline Floats broadcast(float value) { return Floats(wasm_f32x4_splat(value)); }
inline Floats loadFloats(const void* from) { return Floats(wasm_v128_load(from)); }
inline void storeVector(void* to, Floats value) { wasm_v128_store(to, Ints(value)); }
inline Floats add(Floats a, Floats b) { return a + b; }
inline Floats subtract(Floats a, Floats b) { return a - b; }
inline Floats multiply(Floats a, Floats b) { return a * b; }
inline Floats multiplyAdd(Floats a, Floats b, Floats c) { return a * b + c; }
inline Floats minimum(Floats a, Floats b) { return Floats(wasm_f32x4_pmin(Ints(b), Ints(a))); }
inline Floats maximum(Floats a, Floats b) { return Floats(wasm_f32x4_pmax(Ints(b), Ints(a))); }

inline Ints broadcast(std::int32_t value) { return wasm_i32x4_splat(value); }
inline Ints loadInts(const void* from) { return wasm_v128_load(from); }
inline Ints loadBytes(const std::uint8_t* from) {
  return wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(from)));
}
inline void storeVector(void* to, Ints value) { wasm_v128_store(to, value); }
inline void storeUnits(std::int16_t* to, Ints value) {
  store(reinterpret_cast<std::uint8_t*>(to), wasm_i64x2_extract_lane(wasm_i16x8_narrow_i32x4(value, value), 0));
}
inline void storeUnits(std::uint16_t* to, Ints value) {
  store(reinterpret_cast<std::uint8_t*>(to), wasm_i64x2_extract_lane(wasm_u16x8_narrow_i32x4(value, value), 0));
}
inline Ints loadApart(const std::uint8_t* from, std::size_t stride) {
  const auto at = [&](std::size_t lane) { return load<std::int32_t>(from + lane * stride); };
  return wasm_i32x4_make(at(0), at(1), at(2), at(3));
}
inline Floats toFloats(Ints value) { return Floats(wasm_f32x4_convert_i32x4(value)); }
inline Ints add(Ints a, Ints b) { return wasm_i32x4_add(a, b); }
inline Ints subtract(Ints a, Ints b) { return wasm_i32x4_sub(a, b); }
inline Ints multiply(Ints a, Ints b) { return wasm_i32x4_mul(a, b); }
inline Ints multiplyAdd(Ints a, Ints b, Ints c) { return add(multiply(a, b), c); }
inline Ints minimum(Ints a, Ints b) { return wasm_i32x4_min(a, b); }
inline Ints maximum(Ints a, Ints b) { return wasm_i32x4_max(a, b); }
inline Ints both(Ints a, Ints b) { return wasm_v128_and(a, b); }
template <int kBits>
inline Ints shiftRight(Ints value) {
  return wasm_i32x4_shr(value, kBits);
}
inline Ints dotUnits(Ints units, Ints weights, Ints sums) { return add(wasm_i32x4_dot_i16x8(units, weights), sums); }

/// Gives each lane seven bits of a word, from its own position on. Lanes cannot shift apart, so they multiply by a
/// power of two, which is made as a float.
struct BitFields {
  static constexpr int kTop = 32 - tiled::kMaxBits;

  explicit BitFields(Ints positions)
      : powers(wasm_i32x4_trunc_sat_f32x4(wasm_i32x4_shl(subtract(broadcast(127 + kTop), positions), 23))) {}
  Ints of(std::uint64_t word) const {
    return shiftRight<kTop>(multiply(broadcast(static_cast<std::int32_t>(word)), powers));
  }

  Ints powers;
};

#include "decoder/kernels/float_layer.inl"
#include "decoder/kernels/tiled_inputs.inl"
#include "decoder/kernels/tiled_layer.inl"

constexpr TiledKernels kInteger = tiledKernels<std::int16_t>();
constexpr TiledKernels kFloat = tiledKernels<float>();
constexpr Kernels kKernels{floatLayer, &kInteger, &kFloat};

#undef MDXN_KERNEL
}  // namespace wasm_simd

const Kernels* wasmSimdKernels() { return &wasm_simd::kKernels; }
#else
const Kernels* wasmSimdKernels() { return nullptr; }
#endif
}  // namespace minidxnn::decoder
