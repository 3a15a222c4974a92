#include <bit>
#include <cstdint>

#include "minidxnn/array.hpp"

namespace minidxnn {
namespace {

constexpr int kDroppedBits = 23 - 10;
constexpr std::uint32_t kExponentShift = (127U - 15U) << 23;
constexpr std::uint32_t kHalfInfinity = 0x7C00;
constexpr std::uint32_t kFloatInfinity = 0x7F800000;

}  // namespace

std::uint16_t toHalf(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t magnitudeBits = bits & 0x7FFFFFFFU;
  const auto magnitude = std::bit_cast<float>(magnitudeBits);

  std::uint32_t half = 0;
  if (magnitudeBits > kFloatInfinity) {
    half = kHalfInfinity | 0x200U;
  } else if (magnitude >= 65520.0F) {
    half = kHalfInfinity;
  } else if (magnitude < 0x1p-14F) {
    // Floats from 0.5 up are 2^-24 apart, as subnormal halves are, so this sum does the rounding.
    half = std::bit_cast<std::uint32_t>(magnitude + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
  } else {
    const std::uint32_t tieToEven = (magnitudeBits >> kDroppedBits) & 1U;
    half = (magnitudeBits - kExponentShift + 0xFFFU + tieToEven) >> kDroppedBits;
  }
  return static_cast<std::uint16_t>(half | ((bits >> 16) & 0x8000U));
}

float fromHalf(std::uint16_t bits) {
  const std::uint32_t half = bits & 0x7FFFU;
  float magnitude = 0;
  if (half >= kHalfInfinity) {
    magnitude = std::bit_cast<float>(kFloatInfinity | (half << kDroppedBits));
  } else if (half < 0x400U) {
    magnitude = static_cast<float>(half) * 0x1p-24F;
  } else {
    magnitude = std::bit_cast<float>((half << kDroppedBits) + kExponentShift);
  }
  return (bits & 0x8000U) != 0 ? -magnitude : magnitude;
}

}  // namespace minidxnn
