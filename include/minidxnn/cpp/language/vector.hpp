#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include "minidxnn/cpp/language/elementwise.hpp"

namespace minidxnn::cpp {
namespace detail {

/// Up to four elements also have the names x, y, z and w, if their type may be in a union.
template <typename T, int N, bool Named = (N <= 4 && std::is_trivially_default_constructible_v<T>)>
struct VectorStorage {
  std::array<T, static_cast<std::size_t>(N)> data{};
};

// Every compiler has unnamed structs, and lets a union's members alias, but each warns unless told.
#ifdef _MSC_VER
#define MINIDXNN_CPP_UNNAMED __pragma(warning(suppress : 4201))
#else
#define MINIDXNN_CPP_UNNAMED __extension__
#endif
#define MINIDXNN_CPP_NAMED_STORAGE(N, ...)            \
  template <typename T>                               \
  struct VectorStorage<T, N, true> {                  \
    MINIDXNN_CPP_UNNAMED union {                      \
      std::array<T, N> data;                          \
      MINIDXNN_CPP_UNNAMED struct { T __VA_ARGS__; }; \
    };                                                \
    constexpr VectorStorage() : data{} {}             \
  };
MINIDXNN_CPP_NAMED_STORAGE(1, x)
MINIDXNN_CPP_NAMED_STORAGE(2, x, y)
MINIDXNN_CPP_NAMED_STORAGE(3, x, y, z)
MINIDXNN_CPP_NAMED_STORAGE(4, x, y, z, w)
#undef MINIDXNN_CPP_NAMED_STORAGE
#undef MINIDXNN_CPP_UNNAMED

[[noreturn]] MINIDXNN_CPP_NOINLINE inline void failIndex(std::size_t index, int length) {
  fail("index {} is outside a vector of {} elements", {index, length});
}

}  // namespace detail

/// HLSL's vector: zero by default, with checked indices. There are no swizzles beyond single elements.
template <typename T, int N>
struct vector : detail::VectorStorage<T, N> {
  static_assert(N > 0, "a vector needs at least one element");

  constexpr vector() = default;

  template <detail::ScalarValue Scalar>
  constexpr vector(Scalar value) {
    const T element = detail::castScalar<T>(value);
    for (T& each : this->data) each = element;
  }

  /// Converts each element. An explicit cast may also drop the last ones.
  template <typename Other, int M, typename = std::enable_if_t<(M >= N)>>
  constexpr explicit(M != N) vector(const vector<Other, M>& other) {
    if constexpr (N <= 4 || (detail::HalfNumber<T> && std::is_same_v<Other, double>)) {
      for (std::size_t i = 0; i < N; ++i) this->data[i] = detail::castScalar<T>(other.data[i]);
    } else {
      detail::mapElements<detail::Unchanged>(this->data.data(), N, other.data.data());
    }
  }

  /// Joins scalars and vectors that have N elements between them.
  template <detail::NumericValue First, detail::NumericValue Second, detail::NumericValue... Rest>
  constexpr vector(const First& first, const Second& second, const Rest&... rest) {
    static_assert((kCount<Rest> + ... + (kCount<First> + kCount<Second>)) == N,
                  "a vector's constructor needs exactly as many elements as the vector has");
    std::size_t next = 0;
    append(next, first);
    append(next, second);
    (append(next, rest), ...);
  }

  template <typename Index>
  constexpr T& operator[](Index index) {
    return this->data[checked(static_cast<std::size_t>(index))];
  }
  template <typename Index>
  constexpr const T& operator[](Index index) const {
    return this->data[checked(static_cast<std::size_t>(index))];
  }

 private:
  template <typename Part>
  static constexpr int kCount = detail::VectorValue<Part> ? detail::ShapeOf<Part>::kLength : 1;

  static constexpr std::size_t checked(std::size_t index) {
    if (index >= N) detail::failIndex(index, N);
    return index;
  }

  template <typename Part>
  constexpr void append(std::size_t& next, const Part& part) {
    if constexpr (detail::VectorValue<Part>) {
      for (const auto& element : part.data) append(next, element);
    } else {
      this->data[next++] = detail::castScalar<T>(part);
    }
  }
};

namespace detail {
template <typename A, typename B>
concept VectorOperands = (VectorValue<A> && NumericValue<B>) || (ScalarValue<A> && VectorValue<B>);
}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses)
#define MINIDXNN_CPP_BINARY(Name, op, Result)               \
  namespace detail {                                        \
  struct Name {                                             \
    template <typename T>                                   \
    constexpr auto operator()(T a, T b) const {             \
      return a op b;                                        \
    }                                                       \
  };                                                        \
  }                                                         \
  template <typename A, detail::VectorOperands<A> B>        \
  constexpr auto operator op(const A& a, const B& b) {      \
    return detail::elementwise<detail::Name, Result>(a, b); \
  }
#define MINIDXNN_CPP_ASSIGNMENT(op)                        \
  template <detail::VectorValue A, detail::NumericValue B> \
  constexpr A& operator op##=(A& a, const B& b) {          \
    return a = a op b;                                     \
  }
#define MINIDXNN_CPP_ARITHMETIC(Name, op) \
  MINIDXNN_CPP_BINARY(Name, op, void)     \
  MINIDXNN_CPP_ASSIGNMENT(op)
// A shift keeps the type of its left operand, and takes the count modulo that type's bits.
#define MINIDXNN_CPP_SHIFT(Name, op)                                                                        \
  namespace detail {                                                                                        \
  struct Name {                                                                                             \
    template <typename T>                                                                                   \
    constexpr auto operator()(T a, T b) const {                                                             \
      return a op(b & static_cast<T>(8 * sizeof(T) - 1));                                                   \
    }                                                                                                       \
  };                                                                                                        \
  }                                                                                                         \
  template <typename A, detail::VectorOperands<A> B>                                                        \
  constexpr auto operator op(const A& a, const B& b) {                                                      \
    using Left = std::conditional_t<std::is_same_v<detail::ElementOf<A>, bool>, int, detail::ElementOf<A>>; \
    using Type = detail::ShapedLike<Left, detail::Common<A, B>>;                                            \
    return detail::map<detail::Name, Left>(detail::as<Type>(a), detail::as<Type>(b));                       \
  }                                                                                                         \
  MINIDXNN_CPP_ASSIGNMENT(op)
#define MINIDXNN_CPP_UNARY(Name, op, Result)             \
  namespace detail {                                     \
  struct Name {                                          \
    template <typename T>                                \
    constexpr auto operator()(T a) const {               \
      return op a;                                       \
    }                                                    \
  };                                                     \
  }                                                      \
  template <detail::VectorValue A>                       \
  constexpr auto operator op(const A& a) {               \
    return detail::elementwise<detail::Name, Result>(a); \
  }
// NOLINTEND(bugprone-macro-parentheses)

MINIDXNN_CPP_ARITHMETIC(Plus, +)
MINIDXNN_CPP_ARITHMETIC(Minus, -)
MINIDXNN_CPP_ARITHMETIC(Times, *)
MINIDXNN_CPP_ARITHMETIC(Quotient, /)
MINIDXNN_CPP_ARITHMETIC(Remainder, %)
MINIDXNN_CPP_ARITHMETIC(BitAnd, &)
MINIDXNN_CPP_ARITHMETIC(BitOr, |)
MINIDXNN_CPP_ARITHMETIC(BitXor, ^)
MINIDXNN_CPP_SHIFT(ShiftLeft, <<)
MINIDXNN_CPP_SHIFT(ShiftRight, >>)
MINIDXNN_CPP_BINARY(Less, <, bool)
MINIDXNN_CPP_BINARY(LessOrEqual, <=, bool)
MINIDXNN_CPP_BINARY(Greater, >, bool)
MINIDXNN_CPP_BINARY(GreaterOrEqual, >=, bool)
MINIDXNN_CPP_BINARY(Equal, ==, bool)
MINIDXNN_CPP_BINARY(Unequal, !=, bool)
MINIDXNN_CPP_UNARY(Positive, +, void)
MINIDXNN_CPP_UNARY(Negative, -, void)
MINIDXNN_CPP_UNARY(Complement, ~, void)
MINIDXNN_CPP_UNARY(Not, !, bool)
#undef MINIDXNN_CPP_BINARY
#undef MINIDXNN_CPP_ASSIGNMENT
#undef MINIDXNN_CPP_ARITHMETIC
#undef MINIDXNN_CPP_SHIFT
#undef MINIDXNN_CPP_UNARY

}  // namespace minidxnn::cpp
