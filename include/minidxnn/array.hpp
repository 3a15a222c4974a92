#pragma once

#include <cstddef>
#include <cstdint>
#include <ranges>
#include <type_traits>

namespace minidxnn {

enum class DataType { Float32, Float16 };

constexpr std::size_t sizeOf(DataType type) {
  switch (type) {
    case DataType::Float32: return 4;
    case DataType::Float16: return 2;
  }
  return 0;
}

/// Where an array lies. The memory of the cpu and reference devices is the host's, so there the two are the same.
enum class Memory { Host, Device };

/// The bits of the IEEE fp16 value nearest to `value`; beyond its range, infinity.
std::uint16_t toHalf(float value);
float fromHalf(std::uint16_t bits);

/// A view of `size` contiguous numbers that the caller owns, aligned to their type. A batch is sample after sample.
/// A std::vector, std::array or std::span of float converts to it.
template <typename Void>
struct BasicArray {
  using Float = std::conditional_t<std::is_const_v<Void>, const float, float>;

  Void* data = nullptr;
  std::size_t size = 0;
  DataType type = DataType::Float32;
  Memory memory = Memory::Host;

  BasicArray() = default;
  BasicArray(Void* first, std::size_t count, DataType dataType, Memory where)
      : data(first), size(count), type(dataType), memory(where) {}
  template <std::ranges::contiguous_range Range>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): an array is not a range.
  requires std::is_convertible_v<decltype(std::ranges::data(std::declval<Range&>())), Float*> BasicArray(Range&& floats)
      : data(std::ranges::data(floats)), size(std::ranges::size(floats)) {}
  template <typename Other>
  requires std::is_convertible_v<Other*, Void*> BasicArray(const BasicArray<Other>& other)
      : BasicArray(other.data, other.size, other.type, other.memory) {}

  std::size_t bytes() const { return size * sizeOf(type); }

  /// The `count` numbers from `first` on, which must lie within this array.
  BasicArray slice(std::size_t first, std::size_t count) const {
    using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
    return {static_cast<Byte*>(data) + first * sizeOf(type), count, type, memory};
  }
};

using Array = BasicArray<void>;
using ConstArray = BasicArray<const void>;

}  // namespace minidxnn
