#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <type_traits>

#include "minidxnn/cpp/language/intrinsics.hpp"

namespace minidxnn::cpp {
namespace detail {

// Every atomic operation holds the lock of the page it is in. That lets a matrix be accumulated a page at a time, with
// SIMD, and still be atomic beside operations on single words.
inline constexpr std::size_t kLockedPageBytes = 4096;

inline std::mutex& pageLock(const void* address) {
  struct alignas(64) Lock {
    std::mutex mutex;
  };
  constexpr std::size_t kLocks = 64;
  static Lock locks[kLocks];
  return locks[reinterpret_cast<std::uintptr_t>(address) / kLockedPageBytes % kLocks].mutex;
}

/// Replaces the T at `address` by change(T), and returns the earlier value.
template <typename T, typename Change>
MINIDXNN_CPP_NOINLINE T changeAtomically(void* address, Change change) {
  const std::lock_guard lock(pageLock(address));
  T before;
  std::memcpy(&before, address, sizeof(T));
  const auto after = static_cast<T>(change(before));
  std::memcpy(address, &after, sizeof(T));
  return before;
}

template <typename Function, typename T>
T combineAtomically(void* address, T value) {
  return changeAtomically<T>(address, [value](T before) { return Function{}(before, value); });
}

template <typename T>
T compareExchange(void* address, T compare, T value) {
  return changeAtomically<T>(address, [=](T before) { return before == compare ? value : before; });
}

struct WrappingSum {
  template <typename T>
  constexpr auto operator()(T a, T b) const {
    return static_cast<std::make_unsigned_t<T>>(a) + static_cast<std::make_unsigned_t<T>>(b);
  }
};

struct Second {
  template <typename T>
  constexpr T operator()(T /*a*/, T b) const {
    return b;
  }
};

}  // namespace detail

/// Calls X(name, function) for each atomic operation that combines a value with the one in memory.
#define MINIDXNN_CPP_ATOMIC_OPERATIONS(X) \
  X(InterlockedAdd, WrappingSum)          \
  X(InterlockedAnd, BitAnd)               \
  X(InterlockedOr, BitOr)                 \
  X(InterlockedXor, BitXor)               \
  X(InterlockedMin, minElement)           \
  X(InterlockedMax, maxElement)           \
  X(InterlockedExchange, Second)

// The forms that act on a groupshared variable.
#define MINIDXNN_CPP_VARIABLE_ATOMIC(name, Function)                             \
  template <typename T>                                                          \
  void name(T& destination, std::type_identity_t<T> value) {                     \
    detail::combineAtomically<detail::Function>(&destination, value);            \
  }                                                                              \
  template <typename T>                                                          \
  void name(T& destination, std::type_identity_t<T> value, T& original) {        \
    original = detail::combineAtomically<detail::Function>(&destination, value); \
  }
MINIDXNN_CPP_ATOMIC_OPERATIONS(MINIDXNN_CPP_VARIABLE_ATOMIC)
#undef MINIDXNN_CPP_VARIABLE_ATOMIC

template <typename T>
void InterlockedCompareExchange(T& destination, std::type_identity_t<T> compare, std::type_identity_t<T> value,
                                T& original) {
  original = detail::compareExchange(&destination, compare, value);
}

template <typename T>
void InterlockedCompareStore(T& destination, std::type_identity_t<T> compare, std::type_identity_t<T> value) {
  detail::compareExchange(&destination, compare, value);
}

}  // namespace minidxnn::cpp
