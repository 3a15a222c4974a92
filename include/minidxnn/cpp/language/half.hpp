#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "minidxnn/cpp/language/x86.hpp"
#include "minidxnn/cpp/shader_fault.hpp"

namespace minidxnn::cpp {
namespace detail {

// An fp16's exponent and mantissa become a float's when moved up by kHalfShift and raised by kHalfRebias.
inline constexpr int kHalfShift = 23 - 10;
inline constexpr std::uint32_t kHalfRebias = (127U - 15U) << 23;

constexpr float widenHalf(std::uint16_t bits) {
  const std::uint32_t magnitude = bits & 0x7FFFU;
  std::uint32_t wide = (magnitude << kHalfShift) + kHalfRebias;
  if (magnitude >= 0x7C00U) wide += kHalfRebias;  // Infinity and NaN keep an exponent of all ones.
  if (magnitude < 0x0400U) wide = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return std::bit_cast<float>(wide | (bits & 0x8000U) << 16);
}

/// Rounds to nearest, ties to even.
constexpr std::uint16_t narrowToHalf(float value) {
  const auto wide = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = wide & 0x7FFFFFFFU;
  std::uint32_t bits = (magnitude - kHalfRebias + 0xFFFU + (magnitude >> kHalfShift & 1U)) >> kHalfShift;
  if (magnitude >= std::bit_cast<std::uint32_t>(65520.0F)) bits = magnitude > 0x7F800000U ? 0x7E00U : 0x7C00U;
  if (magnitude < std::bit_cast<std::uint32_t>(0x1p-14F)) {
    // Floats just above 0.5 are as far apart as subnormal halves, so the sum rounds into the low bits.
    bits = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7FFU;
  }
  return static_cast<std::uint16_t>(bits | (wide >> 16 & 0x8000U));
}

/// The neighbouring float with an odd last bit, unless `value` is a float. Rounding that again rounds `value` once.
constexpr float roundToOddFloat(double value) {
  const auto nearest = static_cast<float>(value);
  const bool awayFromZero = value > 0 ? nearest > value : nearest < value;
  const bool towardsZero = value > 0 ? nearest < value : nearest > value;
  if (!awayFromZero && !towardsZero) return nearest;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - (awayFromZero ? 1U : 0U)) | 1U);
}

#ifdef MINIDXNN_CPP_AVX2
// These convert whole blocks of eight, and return how many numbers that was.
MINIDXNN_CPP_AVX2 inline int widenBlocks(const unsigned char* halves, float* floats, int count) {
  int i = 0;
  for (; i + 8 <= count; i += 8) _mm256_storeu_ps(floats + i, loadEightHalves(halves + 2 * i));
  return i;
}

MINIDXNN_CPP_AVX2 inline int narrowBlocks(const float* floats, unsigned char* halves, int count) {
  int i = 0;
  for (; i + 8 <= count; i += 8) storeEightHalves(_mm256_loadu_ps(floats + i), halves + 2 * i);
  return i;
}
#endif

MINIDXNN_CPP_NOINLINE inline void widenHalves(const void* halves, float* floats, int count) {
  const auto* bytes = static_cast<const unsigned char*>(halves);
  int i = 0;
#ifdef MINIDXNN_CPP_AVX2
  if (hasAvx2()) i = widenBlocks(bytes, floats, count);
#endif
  for (; i < count; ++i) {
    std::uint16_t bits = 0;
    std::memcpy(&bits, bytes + 2 * i, 2);
    floats[i] = widenHalf(bits);
  }
}

MINIDXNN_CPP_NOINLINE inline void narrowToHalves(const float* floats, void* halves, int count) {
  auto* bytes = static_cast<unsigned char*>(halves);
  int i = 0;
#ifdef MINIDXNN_CPP_AVX2
  if (hasAvx2()) i = narrowBlocks(floats, bytes, count);
#endif
  for (; i < count; ++i) {
    const std::uint16_t bits = narrowToHalf(floats[i]);
    std::memcpy(bytes + 2 * i, &bits, 2);
  }
}

}  // namespace detail

/// IEEE fp16. It converts to and from any number, as HLSL's does. Arithmetic with another Half or an integer rounds to
/// a Half; with a float or a double it gives that type.
class Half {
 public:
  Half() = default;
  constexpr Half(float value) : bits_(detail::narrowToHalf(value)) {}
  template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number> || std::is_enum_v<Number>>>
  constexpr Half(Number value) : Half(detail::roundToOddFloat(static_cast<double>(value))) {}

  constexpr operator float() const { return detail::widenHalf(bits_); }

  constexpr Half operator+() const { return *this; }
  constexpr Half operator-() const { return std::bit_cast<Half>(static_cast<std::uint16_t>(bits_ ^ 0x8000U)); }

 private:
  std::uint16_t bits_;
};

namespace detail {
template <typename A, typename B>
concept HalfOperands = (std::is_same_v<A, Half> && (std::is_same_v<B, Half> || std::is_integral_v<B>)) ||
                       (std::is_integral_v<A> && std::is_same_v<B, Half>);
}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses)
#define MINIDXNN_CPP_HALF_OPERATOR(op)                                               \
  template <typename A, detail::HalfOperands<A> B>                                   \
  constexpr Half operator op(A a, B b) {                                             \
    return static_cast<float>(Half(a)) op static_cast<float>(Half(b));               \
  }                                                                                  \
  template <typename B, typename = std::enable_if_t<std::is_convertible_v<B, Half>>> \
  constexpr Half& operator op##=(Half& a, B b) {                                     \
    return a = a op b;                                                               \
  }
// NOLINTEND(bugprone-macro-parentheses)
MINIDXNN_CPP_HALF_OPERATOR(+)
MINIDXNN_CPP_HALF_OPERATOR(-)
MINIDXNN_CPP_HALF_OPERATOR(*)
MINIDXNN_CPP_HALF_OPERATOR(/)
#undef MINIDXNN_CPP_HALF_OPERATOR

#ifdef MINIDXNN_CPP_FALLBACK_HALF_TYPE
using half = MINIDXNN_CPP_FALLBACK_HALF_TYPE;
#else
using half = Half;
#endif
static_assert(sizeof(half) == 2 && std::is_trivially_copyable_v<half>,
              "MINIDXNN_CPP_FALLBACK_HALF_TYPE must hold the two bytes of an IEEE fp16 number");

}  // namespace minidxnn::cpp
