#pragma once

// Numbers in memory that may have any alignment.

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace minidxnn::decoder {

static_assert(std::endian::native == std::endian::little, "files are read as they lie in memory");

using Bytes = std::span<const std::uint8_t>;

/// Element `index` of an array of T.
template <typename T>
T load(const std::uint8_t* array, std::size_t index = 0) {
  T value;
  std::memcpy(&value, array + index * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
void store(std::uint8_t* at, T value) {
  std::memcpy(at, &value, sizeof(T));
}

inline bool isFinite(float value) { return (std::bit_cast<std::uint32_t>(value) & 0x7F800000) != 0x7F800000; }

inline float floatOfHalf(std::uint16_t half) {
  const std::uint32_t magnitude = half & 0x7FFFU;
  std::uint32_t bits = (magnitude << 13) + (112U << 23);
  if (magnitude >= 0x7C00) bits |= 0x7F800000;
  if (magnitude < 0x0400) bits = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  return std::bit_cast<float>(bits | (half & 0x8000U) << 16);
}

/// The nearest finite half, ties to even.
inline std::uint16_t halfOfFloat(float value) {
  const std::uint32_t bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitude = std::min(bits & 0x7FFFFFFFU, std::bit_cast<std::uint32_t>(65504.0F));
  // Floats just above 0.5 are spaced as the subnormal halves are, so that sum does their rounding.
  const std::uint32_t half = magnitude < (113U << 23)
                                 ? std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - (126U << 23)
                                 : (magnitude - (112U << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  return static_cast<std::uint16_t>(half | (bits >> 16 & 0x8000));
}

}  // namespace minidxnn::decoder
