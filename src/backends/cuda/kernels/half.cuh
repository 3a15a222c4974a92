#pragma once

#include "prelude.cuh"

namespace minidxnn::cuda {

using Half = unsigned short;

/// Two halves in a register; the first is the low one.
struct Half2 {
  unsigned bits;
};

INLINE Half2 join(Half first, Half second) { return {first | static_cast<unsigned>(second) << 16}; }
INLINE float2 join(float first, float second) { return {first, second}; }
INLINE Half part(Half2 pair, int index) { return static_cast<Half>(pair.bits >> (16 * index)); }
INLINE float part(float2 pair, int index) { return index == 0 ? pair.x : pair.y; }

INLINE float toFloat(float value) { return value; }
INLINE float toFloat(Half value) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value));
  return result;
}

INLINE Half toHalf(float value) {
  Half result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result) : "f"(value));
  return result;
}

INLINE float2 toFloat2(float2 pair) { return pair; }
INLINE float2 toFloat2(Half2 pair) { return {toFloat(part(pair, 0)), toFloat(part(pair, 1))}; }

INLINE Half2 toHalf2(Half2 pair) { return pair; }
INLINE Half2 toHalf2(float2 pair) {
  Half2 result;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(result.bits) : "f"(pair.y), "f"(pair.x));
  return result;
}

INLINE Half2 splat(float value) { return toHalf2(float2{value, value}); }

/// Two of a batch's numbers, which are Half or float.
template <typename Number>
using PairOf = Choose<sizeof(Number) == 2, Half2, float2>;

template <typename Number>
INLINE PairOf<Number> toPairOf(float2 pair) {
  if constexpr (sizeof(Number) == 2) {
    return toHalf2(pair);
  } else {
    return pair;
  }
}

constexpr Half2 kHalfOnes{0x3C003C00};

// Each result has a register of its own: one changed in place makes ptxas run every wgmma by itself (message C7511).

INLINE Half2 operator+(Half2 a, Half2 b) {
  Half2 result;
  asm("add.f16x2 %0, %1, %2;" : "=r"(result.bits) : "r"(a.bits), "r"(b.bits));
  return result;
}

INLINE Half2 operator*(Half2 a, Half2 b) {
  Half2 result;
  asm("mul.f16x2 %0, %1, %2;" : "=r"(result.bits) : "r"(a.bits), "r"(b.bits));
  return result;
}

/// a b + c.
INLINE Half2 multiplyAdd(Half2 a, Half2 b, Half2 c) {
  Half2 result;
  asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result.bits) : "r"(a.bits), "r"(b.bits), "r"(c.bits));
  return result;
}

/// max(a + b, 0), or NaN.
INLINE Half2 rectifiedSum(Half2 a, Half2 b) {
  Half2 result;
  asm("fma.rn.relu.f16x2 %0, %1, %2, %3;" : "=r"(result.bits) : "r"(a.bits), "r"(kHalfOnes.bits), "r"(b.bits));
  return result;
}

/// NaN if either is, so that an overflow is not hidden from the layers that follow.
INLINE Half2 maximum(Half2 a, Half2 b) {
  Half2 result;
  asm("max.NaN.f16x2 %0, %1, %2;" : "=r"(result.bits) : "r"(a.bits), "r"(b.bits));
  return result;
}

/// 1 where a > 0, else 0.
INLINE Half2 isPositive(Half2 a) {
  Half2 result;
  asm("set.gt.f16x2.f16x2 %0, %1, %2;" : "=r"(result.bits) : "r"(a.bits), "r"(0));
  return result;
}

/// All of a half's bits where a > 0, else none.
INLINE unsigned maskOfPositive(Half2 a) {
  unsigned result;
  asm("set.gt.u32.f16x2 %0, %1, %2;" : "=r"(result) : "r"(a.bits), "r"(0));
  return result;
}

INLINE float2 operator+(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
INLINE float2 operator*(float2 a, float2 b) { return {a.x * b.x, a.y * b.y}; }
INLINE float2 operator*(float2 a, float b) { return {a.x * b, a.y * b}; }

/// Several values that move in as few accesses as `kAlignment`, in bytes, allows.
template <typename T, int kCount, int kAlignment = (kCount * sizeof(T) < 16 ? kCount * sizeof(T) : 16)>
struct alignas(kAlignment) Run {
  T at[kCount];
};

}  // namespace minidxnn::cuda
