#pragma once

// How scalars and vectors of different types combine, and the loop that applies a function to each element.

#include <cstddef>
#include <type_traits>

#include "minidxnn/cpp/language/half.hpp"

namespace minidxnn::cpp {

template <typename T, int N>
struct vector;

namespace detail {

template <typename T>
concept HalfNumber = std::is_same_v<T, half> || std::is_same_v<T, Half>;
template <typename T>
concept RealNumber = HalfNumber<T> || std::is_floating_point_v<T>;
template <typename T>
concept WholeNumber = std::is_integral_v<T> && !std::is_same_v<T, bool>;
template <typename T>
concept ScalarValue = HalfNumber<T> || std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// A scalar has length 0.
template <typename T, int N>
struct Shape {
  using Element = T;
  static constexpr int kLength = N;
  template <typename Other>
  using With = std::conditional_t<N == 0, Other, vector<Other, N>>;
};

template <typename T>
struct ShapeOf : Shape<std::conditional_t<std::is_enum_v<T>, int, T>, 0> {};
template <typename T, int N>
struct ShapeOf<vector<T, N>> : Shape<T, N> {};

template <typename T>
using ElementOf = typename ShapeOf<T>::Element;
/// `Element`, or a vector of it as long as `T`.
template <typename Element, typename T>
using ShapedLike = typename ShapeOf<T>::template With<Element>;

template <typename T>
concept VectorValue = (ShapeOf<T>::kLength > 0);
template <typename T>
concept NumericValue = ScalarValue<T> || VectorValue<T>;

/// The type in which arithmetic on a T is done.
template <typename T>
using Wide = std::conditional_t<HalfNumber<T>, float, T>;

template <typename To, typename From>
constexpr To castScalar(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_same_v<To, Half>) {
    return Half(static_cast<Wide<From>>(value));
  } else {
    return static_cast<To>(static_cast<Wide<To>>(static_cast<Wide<From>>(value)));
  }
}

/// The shape of an operation's result. A double or an int beside a vector is taken for a literal, which in HLSL has no
/// width of its own: it changes the element type only from integer to float. A float has a width, as 0.5f does. Two
/// types of integer give the wider, which in DXC is unsigned if either is.
template <typename A, int M, typename B, int N>
constexpr auto operator|(Shape<A, M> a, Shape<B, N> b) {
  static_assert(M == N || M == 0 || N == 0, "the vectors of one operation must have the same length");
  if constexpr (M == 0 && N != 0) {
    return b | a;
  } else if constexpr (WholeNumber<A> && WholeNumber<B> && !(M != 0 && N == 0 && std::is_same_v<B, int>)) {
    using Wider = std::conditional_t<(sizeof(B) > sizeof(A)), B, A>;
    return Shape<std::conditional_t<std::is_signed_v<A> && std::is_signed_v<B>, Wider, std::make_unsigned_t<Wider>>,
                 M>{};
  } else if constexpr (M != 0 && N == 0 && !std::is_same_v<A, bool>) {
    constexpr bool kToFloat = HalfNumber<A> ? std::is_same_v<B, float> : RealNumber<B> && !RealNumber<A>;
    return Shape<std::conditional_t<kToFloat, float, A>, M>{};
  } else if constexpr (std::is_same_v<A, B> || (RealNumber<A> && !RealNumber<B>)) {
    return a;
  } else if constexpr (RealNumber<B> && !RealNumber<A>) {
    return Shape<B, M>{};
  } else {
    return Shape<std::common_type_t<Wide<A>, Wide<B>>, M>{};
  }
}

template <typename... Operands>
struct CommonOf {
  using Result = decltype((... | Shape<ElementOf<Operands>, ShapeOf<Operands>::kLength>{}));
  using Type = typename Result::template With<typename Result::Element>;
};

/// The scalar or vector type to which all the operands convert.
template <typename... Operands>
using Common = typename CommonOf<Operands...>::Type;

/// `value` as a `To`, without a copy if it is one.
template <typename To, typename From>
constexpr decltype(auto) as(const From& value) {
  if constexpr (std::is_same_v<To, From>) {
    return (value);
  } else if constexpr (VectorValue<To>) {
    return To(value);
  } else {
    return castScalar<To>(value);
  }
}

inline constexpr int kRunLength = 64;

/// Up to kRunLength elements in their wide type.
template <typename T>
struct WideRun {
  const T* values;
  WideRun(const T* first, int /*count*/) : values(first) {}
};

template <HalfNumber T>
struct WideRun<T> {
  float values[kRunLength];
  WideRun(const T* first, int count) { widenHalves(first, values, count); }
};

template <typename Function, typename Result, typename... Runs>
void mapRun(Result* results, int count, const Runs&... runs) {
  if constexpr (HalfNumber<Result>) {
    float wide[kRunLength];
    int i = 0;
    do {
      wide[i] = static_cast<float>(Function{}(runs.values[i]...));
    } while (++i < count);
    narrowToHalves(wide, results, count);
  } else {
    for (int i = 0; i < count; ++i) results[i] = static_cast<Result>(Function{}(runs.values[i]...));
  }
}

/// One instance serves vectors of every length.
template <typename Function, typename Result, typename... Elements>
MINIDXNN_CPP_NOINLINE void mapElements(Result* results, int count, const Elements*... operands) {
  for (int first = 0; first < count; first += kRunLength) {
    const int run = count - first < kRunLength ? count - first : kRunLength;
    mapRun<Function>(results + first, run, WideRun<Elements>(operands + first, run)...);
  }
}

#ifdef MINIDXNN_CPP_AVX2
struct WideQuad {
  float values[4];
  MINIDXNN_CPP_AVX2 explicit WideQuad(const void* halves) {
    _mm_storeu_ps(values, _mm_cvtph_ps(_mm_loadl_epi64(static_cast<const __m128i*>(halves))));
  }
};

/// Shaders for retail targets do most of their arithmetic on half4, so that gets the processor's conversions too.
template <typename Function, typename... Halves>
MINIDXNN_CPP_AVX2 void mapHalfQuads(void* results, const Halves*... operands) {
  float wide[4];
  const auto apply = [&wide](const auto&... quads) {
    for (int i = 0; i < 4; ++i) wide[i] = static_cast<float>(Function{}(quads.values[i]...));
  };
  apply(WideQuad(operands)...);
  _mm_storel_epi64(static_cast<__m128i*>(results), _mm_cvtps_ph(_mm_loadu_ps(wide), _MM_FROUND_TO_NEAREST_INT));
}
#endif

/// Applies Function to the wide values of scalars, or of the elements of equally long vectors.
template <typename Function, typename Result, typename First, typename... Rest>
constexpr ShapedLike<Result, First> map(const First& first, const Rest&... rest) {
  constexpr int kLength = ShapeOf<First>::kLength;
  if constexpr (kLength == 0) {
    return castScalar<Result>(Function{}(static_cast<Wide<First>>(first), static_cast<Wide<Rest>>(rest)...));
  } else if constexpr (kLength <= 4) {
    vector<Result, kLength> result;
#ifdef MINIDXNN_CPP_AVX2
    if constexpr (kLength == 4 && HalfNumber<Result> &&
                  (HalfNumber<ElementOf<First>> && ... && HalfNumber<ElementOf<Rest>>)) {
      if (!std::is_constant_evaluated() && hasAvx2()) {
        mapHalfQuads<Function>(result.data.data(), first.data.data(), rest.data.data()...);
        return result;
      }
    }
#endif
    for (std::size_t i = 0; i < kLength; ++i) result.data[i] = map<Function, Result>(first.data[i], rest.data[i]...);
    return result;
  } else {
    vector<Result, kLength> result;
    mapElements<Function>(result.data.data(), kLength, first.data.data(), rest.data.data()...);
    return result;
  }
}

/// Converts the operands to their common type, and applies Function. The result's elements have that type too, unless
/// `Result` names another.
template <typename Function, typename Result = void, typename... Operands>
constexpr auto elementwise(const Operands&... operands) {
  using Type = Common<Operands...>;
  return map<Function, std::conditional_t<std::is_void_v<Result>, ElementOf<Type>, Result>>(as<Type>(operands)...);
}

/// What a T becomes as the argument of an intrinsic that HLSL has only for floats.
template <typename T>
using Floating = std::conditional_t<RealNumber<ElementOf<T>>, T, ShapedLike<float, T>>;

/// `elementwise` for such an intrinsic.
template <typename Function, typename Result = void, typename... Operands>
constexpr auto onFloats(const Operands&... operands) {
  return elementwise<Function, Result>(as<Floating<Common<Operands...>>>(operands)...);
}

struct Unchanged {
  template <typename T>
  constexpr T operator()(T value) const {
    return value;
  }
};

}  // namespace detail
}  // namespace minidxnn::cpp
