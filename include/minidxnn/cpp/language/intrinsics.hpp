#pragma once

// HLSL's mathematical and bit-casting intrinsics, on scalars and vectors. Halves are computed as floats, then rounded.

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <type_traits>

#include "minidxnn/cpp/language/vector.hpp"

namespace minidxnn::cpp {
namespace detail {

/// What <cmath> has no overload for.
template <typename T>
concept HalfOrVector = HalfNumber<T> || VectorValue<T>;
template <typename T>
concept UnknownToAbs = HalfOrVector<T> || std::is_unsigned_v<T>;

// Of a NaN and a number, HLSL's min and max give the number.
template <typename T>
constexpr T smaller(T a, T b) {
  const T least = a < b ? a : b;
  return std::isnan(b) ? a : least;
}

template <typename T>
constexpr T larger(T a, T b) {
  const T most = a > b ? a : b;
  return std::isnan(b) ? a : most;
}

template <typename T>
constexpr T magnitude(T a) {
  if constexpr (std::is_unsigned_v<T>) {
    return a;
  } else {
    return static_cast<T>(std::abs(a));
  }
}

template <typename T>
constexpr T hermite(T t) {
  return t * t * (3 - 2 * t);
}

struct Choose {
  template <typename Condition, typename T>
  constexpr T operator()(Condition condition, T ifTrue, T ifFalse) const {
    return condition ? ifTrue : ifFalse;
  }
};

template <typename T>
MINIDXNN_CPP_NOINLINE Wide<T> dotProduct(const T* a, const T* b, int count) {
  Wide<T> sum = 0;
  for (int first = 0; first < count; first += kRunLength) {
    const int run = count - first < kRunLength ? count - first : kRunLength;
    const WideRun<T> left(a + first, run);
    const WideRun<T> right(b + first, run);
    for (int i = 0; i < run; ++i) sum += left.values[i] * right.values[i];
  }
  return sum;
}

/// The same bits as `To`, or as a vector of it. A double is taken for a float literal, and an int for a 16-bit one.
template <typename To, typename From>
constexpr ShapedLike<To, From> sameBits(const From& value) {
  if constexpr (std::is_same_v<From, double>) {
    return sameBits<To>(static_cast<float>(value));
  } else if constexpr (std::is_integral_v<From> && sizeof(From) > sizeof(To) && sizeof(To) == 2) {
    return sameBits<To>(static_cast<std::uint16_t>(value));
  } else if constexpr (VectorValue<From>) {
    ShapedLike<To, From> result;
    result.data = std::bit_cast<decltype(result.data)>(value.data);
    return result;
  } else {
    return std::bit_cast<To>(value);
  }
}

}  // namespace detail

// Each defines an intrinsic by its value for elements `a`, `b` and `c` of type T. `apply` is elementwise or onFloats.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define MINIDXNN_CPP_ELEMENT_FUNCTION(name, value, ...) \
  namespace detail {                                    \
  struct name##Element {                                \
    template <typename T>                               \
    constexpr auto operator()(__VA_ARGS__) const {      \
      return value;                                     \
    }                                                   \
  };                                                    \
  }
#define MINIDXNN_CPP_INTRINSIC1(name, apply, Accepted, Result, value) \
  MINIDXNN_CPP_ELEMENT_FUNCTION(name, value, T a)                     \
  template <detail::Accepted A>                                       \
  constexpr auto name(const A& a) {                                   \
    return detail::apply<detail::name##Element, Result>(a);           \
  }
#define MINIDXNN_CPP_INTRINSIC2(name, apply, Accepted, value)                                        \
  MINIDXNN_CPP_ELEMENT_FUNCTION(name, value, T a, T b)                                               \
  template <detail::NumericValue A, detail::NumericValue B>                                          \
  constexpr auto name(const A& a, const B& b) requires(detail::Accepted<A> || detail::Accepted<B>) { \
    return detail::apply<detail::name##Element>(a, b);                                               \
  }
#define MINIDXNN_CPP_INTRINSIC3(name, apply, value)                                 \
  MINIDXNN_CPP_ELEMENT_FUNCTION(name, value, T a, T b, T c)                         \
  template <detail::NumericValue A, detail::NumericValue B, detail::NumericValue C> \
  constexpr auto name(const A& a, const B& b, const C& c) {                         \
    return detail::apply<detail::name##Element>(a, b, c);                           \
  }
#define MINIDXNN_CPP_CMATH1(name, Result) \
  using std::name;                        \
  MINIDXNN_CPP_INTRINSIC1(name, onFloats, HalfOrVector, Result, std::name(a))
#define MINIDXNN_CPP_CMATH2(name) \
  using std::name;                \
  MINIDXNN_CPP_INTRINSIC2(name, onFloats, HalfOrVector, std::name(a, b))
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
MINIDXNN_CPP_CMATH1(acos, void)
MINIDXNN_CPP_CMATH1(asin, void)
MINIDXNN_CPP_CMATH1(atan, void)
MINIDXNN_CPP_CMATH1(ceil, void)
MINIDXNN_CPP_CMATH1(cos, void)
MINIDXNN_CPP_CMATH1(cosh, void)
MINIDXNN_CPP_CMATH1(exp, void)
MINIDXNN_CPP_CMATH1(exp2, void)
MINIDXNN_CPP_CMATH1(floor, void)
MINIDXNN_CPP_CMATH1(log, void)
MINIDXNN_CPP_CMATH1(log10, void)
MINIDXNN_CPP_CMATH1(log2, void)
MINIDXNN_CPP_CMATH1(sin, void)
MINIDXNN_CPP_CMATH1(sinh, void)
MINIDXNN_CPP_CMATH1(sqrt, void)
MINIDXNN_CPP_CMATH1(tan, void)
MINIDXNN_CPP_CMATH1(tanh, void)
MINIDXNN_CPP_CMATH1(trunc, void)
MINIDXNN_CPP_CMATH1(isfinite, bool)
MINIDXNN_CPP_CMATH1(isinf, bool)
MINIDXNN_CPP_CMATH1(isnan, bool)
MINIDXNN_CPP_CMATH2(atan2)
MINIDXNN_CPP_CMATH2(fmod)
MINIDXNN_CPP_CMATH2(pow)

using std::abs;
MINIDXNN_CPP_INTRINSIC1(abs, elementwise, UnknownToAbs, void, magnitude(a))
// HLSL rounds ties to even. The C library owns round(float) and round(double), which round them away from zero.
using std::round;
MINIDXNN_CPP_INTRINSIC1(round, onFloats, HalfOrVector, void, std::nearbyint(a))
MINIDXNN_CPP_INTRINSIC1(frac, onFloats, NumericValue, void, a - std::floor(a))
MINIDXNN_CPP_INTRINSIC1(rcp, onFloats, NumericValue, void, 1 / a)
MINIDXNN_CPP_INTRINSIC1(rsqrt, onFloats, NumericValue, void, 1 / std::sqrt(a))
MINIDXNN_CPP_INTRINSIC1(saturate, onFloats, NumericValue, void, smaller(larger(a, T(0)), T(1)))
MINIDXNN_CPP_INTRINSIC1(sign, elementwise, NumericValue, int, int(a > 0) - int(a < 0))
MINIDXNN_CPP_INTRINSIC1(countbits, elementwise, NumericValue, std::uint32_t, std::popcount(std::make_unsigned_t<T>(a)))
MINIDXNN_CPP_INTRINSIC1(f32tof16, elementwise, NumericValue, std::uint32_t, narrowToHalf(static_cast<float>(a)))
MINIDXNN_CPP_INTRINSIC1(f16tof32, elementwise, NumericValue, float, widenHalf(static_cast<std::uint16_t>(a)))
MINIDXNN_CPP_INTRINSIC2(min, elementwise, NumericValue, smaller(a, b))
MINIDXNN_CPP_INTRINSIC2(max, elementwise, NumericValue, larger(a, b))
MINIDXNN_CPP_INTRINSIC2(step, onFloats, NumericValue, T(b >= a))
MINIDXNN_CPP_INTRINSIC3(clamp, elementwise, smaller(larger(a, b), c))
MINIDXNN_CPP_INTRINSIC3(lerp, onFloats, a + c * (b - a))
MINIDXNN_CPP_INTRINSIC3(mad, elementwise, a * b + c)
MINIDXNN_CPP_INTRINSIC3(smoothstep, onFloats, hermite(smaller(larger((c - a) / (b - a), T(0)), T(1))))
// clang-format on

#undef MINIDXNN_CPP_ELEMENT_FUNCTION
#undef MINIDXNN_CPP_INTRINSIC1
#undef MINIDXNN_CPP_INTRINSIC2
#undef MINIDXNN_CPP_INTRINSIC3
#undef MINIDXNN_CPP_CMATH1
#undef MINIDXNN_CPP_CMATH2

template <detail::NumericValue Condition, detail::NumericValue A, detail::NumericValue B>
constexpr auto select(const Condition& condition, const A& ifTrue, const B& ifFalse) {
  using Value = detail::Common<A, B>;
  if constexpr (detail::VectorValue<Condition>) {
    using Result = detail::ShapedLike<detail::ElementOf<Value>, Condition>;
    return detail::map<detail::Choose, detail::ElementOf<Value>>(condition, detail::as<Result>(ifTrue),
                                                                 detail::as<Result>(ifFalse));
  } else {
    return condition ? Value(detail::as<Value>(ifTrue)) : Value(detail::as<Value>(ifFalse));
  }
}

template <detail::NumericValue A>
constexpr bool any(const A& a) {
  if constexpr (detail::VectorValue<A>) {
    for (const auto& element : a.data) {
      if (any(element)) return true;
    }
    return false;
  } else {
    return detail::castScalar<bool>(a);
  }
}

template <detail::NumericValue A>
constexpr bool all(const A& a) {
  return !any(!a);
}

template <typename A, typename B, int N>
auto dot(const vector<A, N>& a, const vector<B, N>& b) {
  using Vector = detail::Common<vector<A, N>, vector<B, N>>;
  return detail::castScalar<detail::ElementOf<Vector>>(
      detail::dotProduct(detail::as<Vector>(a).data.data(), detail::as<Vector>(b).data.data(), N));
}

/// Adds the products of four pairs of bytes, wrapping on overflow.
constexpr std::int32_t dot4add_i8packed(std::uint32_t a, std::uint32_t b, std::int32_t sum) {
  auto total = static_cast<std::uint32_t>(sum);
  for (int shift = 0; shift < 32; shift += 8) {
    total += static_cast<std::uint32_t>(static_cast<std::int8_t>(a >> shift) * static_cast<std::int8_t>(b >> shift));
  }
  return static_cast<std::int32_t>(total);
}

constexpr std::uint32_t dot4add_u8packed(std::uint32_t a, std::uint32_t b, std::uint32_t sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += (a >> shift & 0xFF) * (b >> shift & 0xFF);
  return sum;
}

template <typename T, int N>
detail::Floating<T> length(const vector<T, N>& a) {
  const vector<detail::Floating<T>, N> v = a;
  return detail::castScalar<detail::Floating<T>>(std::sqrt(detail::dotProduct(v.data.data(), v.data.data(), N)));
}

template <typename T, int N>
vector<detail::Floating<T>, N> normalize(const vector<T, N>& a) {
  return a / length(a);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define MINIDXNN_CPP_BIT_CAST(name, Type)               \
  template <detail::NumericValue A, typename To = Type> \
  constexpr auto name(const A& a) {                     \
    return detail::sameBits<To>(a);                     \
  }
// NOLINTEND(bugprone-macro-parentheses)
MINIDXNN_CPP_BIT_CAST(asfloat, float)
MINIDXNN_CPP_BIT_CAST(asint, std::int32_t)
MINIDXNN_CPP_BIT_CAST(asuint, std::uint32_t)
MINIDXNN_CPP_BIT_CAST(asfloat16, half)
MINIDXNN_CPP_BIT_CAST(asint16, std::int16_t)
MINIDXNN_CPP_BIT_CAST(asuint16, std::uint16_t)
#undef MINIDXNN_CPP_BIT_CAST

}  // namespace minidxnn::cpp
