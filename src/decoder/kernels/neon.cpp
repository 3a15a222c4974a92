// 64-bit Arm's baseline, and its dot products of bytes.

#include "decoder/kernels/targets.hpp"
#include "decoder/tiled_kernels.hpp"

#if defined(MDXN_NEON_DOT) && !defined(__ARM_FEATURE_DOTPROD)
#include <sys/auxv.h>
#endif

namespace minidxnn::decoder {
#ifdef MDXN_ARM
namespace neon {
#define MDXN_KERNEL

using Floats = float32x4_t;
using Ints = int32x4_t;
constexpr std::size_t kFloatRows = 4;
constexpr std::size_t kSums = 16;
constexpr std::size_t kBlockVectors = 4;

inline Floats broadcast(float value) { return vdupq_n_f32(value); }
inline Floats loadFloats(const void* from) {
  return vreinterpretq_f32_u8(vld1q_u8(static_cast<const std::uint8_t*>(from)));
}
inline void storeVector(void* to, Floats value) {
  vst1q_u8(static_cast<std::uint8_t*>(to), vreinterpretq_u8_f32(value));
}
inline Floats add(Floats a, Floats b) { return vaddq_f32(a, b); }
inline Floats subtract(Floats a, Floats b) { return vsubq_f32(a, b); }
inline Floats multiply(Floats a, Floats b) { return vmulq_f32(a, b); }
inline Floats multiplyAdd(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
inline Floats minimum(Floats a, Floats b) { return vminq_f32(a, b); }
inline Floats maximum(Floats a, Floats b) { return vmaxq_f32(a, b); }

// GCC makes plain signed arithmetic of the signed intrinsics, which may not wrap.
inline uint32x4_t wrapping(Ints value) { return vreinterpretq_u32_s32(value); }

inline Ints broadcast(std::int32_t value) { return vdupq_n_s32(value); }
inline Ints loadInts(const void* from) {
  return vreinterpretq_s32_u8(vld1q_u8(static_cast<const std::uint8_t*>(from)));
}
inline Ints loadBytes(const std::uint8_t* from) {
  const uint8x8_t bytes = vreinterpret_u8_u32(vdup_n_u32(load<std::uint32_t>(from)));
  return vreinterpretq_s32_u32(vmovl_u16(vget_low_u16(vmovl_u8(bytes))));
}
inline void storeVector(void* to, Ints value) { vst1q_u8(static_cast<std::uint8_t*>(to), vreinterpretq_u8_s32(value)); }
inline void storeUnits(std::int16_t* to, Ints value) {
  vst1_u8(reinterpret_cast<std::uint8_t*>(to), vreinterpret_u8_s16(vmovn_s32(value)));
}
inline void storeUnits(std::int8_t* to, Ints value) {
  const int8x8_t bytes = vqmovn_s16(vcombine_s16(vqmovn_s32(value), vqmovn_s32(value)));
  store(reinterpret_cast<std::uint8_t*>(to), vget_lane_u32(vreinterpret_u32_s8(bytes), 0));
}
inline void storeUnits(std::uint16_t* to, Ints value) { vst1_u16(to, vqmovun_s32(value)); }
inline Ints loadApart(const std::uint8_t* from, std::size_t stride) {
  const auto at = [&](std::size_t lane) { return load<std::int32_t>(from + lane * stride); };
  return vsetq_lane_s32(at(3), vsetq_lane_s32(at(2), vsetq_lane_s32(at(1), broadcast(at(0)), 1), 2), 3);
}
inline Floats toFloats(Ints value) { return vcvtq_f32_s32(value); }
inline Ints add(Ints a, Ints b) { return vreinterpretq_s32_u32(vaddq_u32(wrapping(a), wrapping(b))); }
inline Ints subtract(Ints a, Ints b) { return vreinterpretq_s32_u32(vsubq_u32(wrapping(a), wrapping(b))); }
inline Ints multiply(Ints a, Ints b) { return vreinterpretq_s32_u32(vmulq_u32(wrapping(a), wrapping(b))); }
inline Ints multiplyAdd(Ints a, Ints b, Ints c) { return add(multiply(a, b), c); }
inline Ints minimum(Ints a, Ints b) { return vminq_s32(a, b); }
inline Ints maximum(Ints a, Ints b) { return vmaxq_s32(a, b); }
inline Ints both(Ints a, Ints b) { return vandq_s32(a, b); }
template <int kBits>
inline Ints shiftRight(Ints value) {
  return vshrq_n_s32(value, kBits);
}

/// No product leaves 16 bits: the largest is 255 * -128.
inline Ints dotUnits(Ints units, Ints weights, Ints sums) {
  return vpadalq_s16(sums, vmulq_s16(vreinterpretq_s16_s32(units), vreinterpretq_s16_s32(weights)));
}

/// Gives each lane at least seven bits of a word, from its own position on.
struct BitFields {
  explicit BitFields(Ints positions) : shifts(vnegq_s32(positions)) {}
  Ints of(std::uint64_t word) const { return vshlq_s32(broadcast(static_cast<std::int32_t>(word)), shifts); }

  Ints shifts;
};

#include "decoder/kernels/float_layer.inl"
#include "decoder/kernels/tiled_inputs.inl"
#include "decoder/kernels/tiled_layer.inl"

constexpr TiledKernels kInteger = tiledKernels<std::int16_t>();
constexpr TiledKernels kFloat = tiledKernels<float>();
constexpr Kernels kKernels{floatLayer, &kInteger, &kFloat};

#undef MDXN_KERNEL
}  // namespace neon

const Kernels* neonKernels() { return &neon::kKernels; }
#else
const Kernels* neonKernels() { return nullptr; }
#endif

#ifdef MDXN_NEON_DOT
namespace neon_dot {
#define MDXN_KERNEL MDXN_NEON_DOT

using namespace neon;

MDXN_KERNEL inline Ints dotUnits(Ints units, Ints weights, Ints sums) {
  return vdotq_s32(sums, vreinterpretq_s8_s32(units), vreinterpretq_s8_s32(weights));
}

#include "decoder/kernels/tiled_layer.inl"

constexpr TiledKernels kInteger = tiledKernels<std::int8_t>();
constexpr Kernels kKernels{neon::floatLayer, &kInteger, &neon::kFloat};

#undef MDXN_KERNEL
}  // namespace neon_dot

#ifdef __ARM_FEATURE_DOTPROD
const Kernels* neonDotKernels() { return &neon_dot::kKernels; }
#else
const Kernels* neonDotKernels() { return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0 ? &neon_dot::kKernels : nullptr; }
#endif
#else
const Kernels* neonDotKernels() { return nullptr; }
#endif
}  // namespace minidxnn::decoder
