#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "minidxnn/cpp/language/atomics.hpp"

namespace minidxnn::cpp {
namespace detail {

[[noreturn]] MINIDXNN_CPP_NOINLINE inline void failAccess(const char* operation, std::size_t offset, std::size_t bytes,
                                                          std::size_t alignment, std::size_t bufferBytes) {
  if (offset % alignment != 0) {
    fail("{} of {} bytes at offset {} of a {}-byte buffer: the offset must be a multiple of {}",
         {operation, bytes, offset, bufferBytes, alignment});
  }
  fail("{} of {} bytes at offset {} passes the end of a {}-byte buffer", {operation, bytes, offset, bufferBytes});
}

/// A container of plain values, such as std::vector or std::span, whose data() converts to `Void*`.
template <typename Range, typename Void>
concept BufferSource = std::is_trivially_copyable_v<typename std::remove_cvref_t<Range>::value_type> &&
    std::is_convertible_v<decltype(std::declval<Range&>().data()), Void*>;

/// How a T lies in a buffer: HLSL's bool takes a whole word.
template <typename T>
using InBuffer = std::conditional_t<std::is_same_v<ElementOf<T>, bool>, ShapedLike<std::uint32_t, T>, T>;

/// What both kinds of buffer can do. `Byte` is const in the read-only one.
template <typename Byte>
class BufferView {
  using Void = std::conditional_t<std::is_const_v<Byte>, const void, void>;

 public:
  BufferView() = default;
  BufferView(Void* first, std::size_t bytes) : data_(static_cast<Byte*>(first)), size_(bytes) {}
  template <BufferSource<Void> Range>
  BufferView(Range&& values)  // NOLINT(bugprone-forwarding-reference-overload): a buffer has no value_type.
      : BufferView(values.data(), values.size() * sizeof(*values.data())) {}

  Byte* data() const { return data_; }
  std::size_t size() const { return size_; }
  explicit operator bool() const { return data_ != nullptr; }

  void GetDimensions(std::uint32_t& bytes) const { bytes = static_cast<std::uint32_t>(size_); }

  template <typename T = std::uint32_t>
  T Load(std::size_t offset) const {
    static_assert(std::is_trivially_copyable_v<T>, "a buffer holds plain values only");
    InBuffer<T> value;
    std::memcpy(static_cast<void*>(&value), locate<InBuffer<T>>("Load", offset), sizeof(value));
    return value;
  }
  vector<std::uint32_t, 2> Load2(std::size_t offset) const { return Load<vector<std::uint32_t, 2>>(offset); }
  vector<std::uint32_t, 3> Load3(std::size_t offset) const { return Load<vector<std::uint32_t, 3>>(offset); }
  vector<std::uint32_t, 4> Load4(std::size_t offset) const { return Load<vector<std::uint32_t, 4>>(offset); }

 protected:
  template <typename T>
  Byte* locate(const char* operation, std::size_t offset) const {
    if (offset % alignof(T) != 0 || offset > size_ || size_ - offset < sizeof(T)) {
      failAccess(operation, offset, sizeof(T), alignof(T), size_);
    }
    return data_ + offset;
  }

 private:
  Byte* data_ = nullptr;
  std::size_t size_ = 0;
};

/// The 32-bit or 64-bit integer that an atomic operation makes of its argument, whose sign min and max need.
template <typename Value, typename Signed>
using AtomicWord = std::conditional_t<std::is_signed_v<Value>, Signed, std::make_unsigned_t<Signed>>;

}  // namespace detail

/// A view of bytes that the caller owns. An access outside them, or at an offset that is not a multiple of its scalar
/// type's size, throws ShaderFault.
class ByteAddressBuffer : public detail::BufferView<const std::uint8_t> {
 public:
  using BufferView::BufferView;
};

/// The same, writable. The Interlocked operations are atomic among any number of threads.
class RWByteAddressBuffer : public detail::BufferView<std::uint8_t> {
 public:
  using BufferView::BufferView;

  template <typename T>
  void Store(std::size_t offset, const std::type_identity_t<T>& value) const {
    static_assert(std::is_trivially_copyable_v<T>, "a buffer holds plain values only");
    const detail::InBuffer<T>& stored = value;
    std::memcpy(locate<detail::InBuffer<T>>("Store", offset), &stored, sizeof(stored));
  }
  /// For a call that names no type. In C++ x * 0.5 is a double, which would overwrite the next word too.
  template <int kNoTypeIsNamed = 0, typename T>
  void Store(std::size_t offset, const T& value) const {
    static_assert(!std::is_same_v<detail::ElementOf<T>, double>,
                  "in C++, 0.5 is a double; write 0.5f, Store<float> or Store<double>");
    Store<T>(offset, value);
  }
  void Store2(std::size_t offset, const vector<std::uint32_t, 2>& value) const { Store(offset, value); }
  void Store3(std::size_t offset, const vector<std::uint32_t, 3>& value) const { Store(offset, value); }
  void Store4(std::size_t offset, const vector<std::uint32_t, 4>& value) const { Store(offset, value); }

#define MINIDXNN_CPP_BUFFER_ATOMIC(name, Function, Signed)                                                   \
  template <typename Value, typename Original>                                                               \
  void name(std::size_t offset, Value value, Original& original) const {                                     \
    using Word = detail::AtomicWord<Value, Signed>;                                                          \
    original = static_cast<Original>(                                                                        \
        detail::combineAtomically<detail::Function>(locate<Word>(#name, offset), static_cast<Word>(value))); \
  }                                                                                                          \
  template <typename Value>                                                                                  \
  void name(std::size_t offset, Value value) const {                                                         \
    name(offset, value, value);                                                                              \
  }
#define MINIDXNN_CPP_BUFFER_ATOMICS(name, Function)        \
  MINIDXNN_CPP_BUFFER_ATOMIC(name, Function, std::int32_t) \
  MINIDXNN_CPP_BUFFER_ATOMIC(name##64, Function, std::int64_t)
  MINIDXNN_CPP_ATOMIC_OPERATIONS(MINIDXNN_CPP_BUFFER_ATOMICS)
#undef MINIDXNN_CPP_BUFFER_ATOMICS
#undef MINIDXNN_CPP_BUFFER_ATOMIC

  void InterlockedCompareExchange(std::size_t offset, std::uint32_t compare, std::uint32_t value,
                                  std::uint32_t& original) const {
    original = detail::compareExchange(locate<std::uint32_t>("InterlockedCompareExchange", offset), compare, value);
  }
  void InterlockedCompareExchange64(std::size_t offset, std::uint64_t compare, std::uint64_t value,
                                    std::uint64_t& original) const {
    original = detail::compareExchange(locate<std::uint64_t>("InterlockedCompareExchange64", offset), compare, value);
  }
  void InterlockedCompareStore(std::size_t offset, std::uint32_t compare, std::uint32_t value) const {
    detail::compareExchange(locate<std::uint32_t>("InterlockedCompareStore", offset), compare, value);
  }
  void InterlockedCompareExchangeFloatBitwise(std::size_t offset, float compare, float value, float& original) const {
    std::uint32_t bits = 0;
    InterlockedCompareExchange(offset, asuint(compare), asuint(value), bits);
    original = asfloat(bits);
  }
};

}  // namespace minidxnn::cpp
