#pragma once

// The values of every component type, and LinAlg's conversions between them: round to nearest with ties to even, and
// saturate to integers. A float too large for its new type becomes infinite, or 448 in F8_E4M3FN, which has no
// infinity.

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include "minidxnn/cpp/language/atomics.hpp"
#include "minidxnn/cpp/linalg/types.hpp"

namespace minidxnn::cpp::detail {

static_assert(std::endian::native == std::endian::little, "buffers are little-endian");

/// The exact value of a component of any type.
struct Number {
  /// The value; for an integer, the nearest double.
  double real = 0;
  bool isInteger = false;
  std::uint64_t magnitude = 0;

  static Number fromBits(std::uint64_t bits, bool isSigned) {
    const bool negative = isSigned && bits >> 63 != 0;
    const std::uint64_t size = negative ? 0 - bits : bits;
    return {negative ? -static_cast<double>(size) : static_cast<double>(size), true, size};
  }
  /// An integer's two's complement.
  std::uint64_t bits() const { return real < 0 ? 0 - magnitude : magnitude; }
};

/// A floating-point format of at most 16 bits.
struct SmallFloat {
  int exponentBits;
  int mantissaBits;
  bool hasInfinity;

  int leastExponent() const { return 2 - (1 << (exponentBits - 1)); }
  std::uint64_t signBit() const { return std::uint64_t{1} << (exponentBits + mantissaBits); }
  std::uint64_t nan() const { return signBit() - 1; }
  /// The code of the greatest magnitude: infinity, if there is one.
  std::uint64_t greatest() const { return hasInfinity ? nan() >> mantissaBits << mantissaBits : nan() - 1; }

  double decode(std::uint64_t bits) const {
    const std::uint64_t code = bits & nan();
    const int binade = code >> mantissaBits == 0 ? 0 : static_cast<int>(code >> mantissaBits) - 1;
    const auto steps = static_cast<double>(code - (static_cast<std::uint64_t>(binade) << mantissaBits));
    double size = std::ldexp(steps, leastExponent() + binade - mantissaBits);
    if (code == greatest() && hasInfinity) size = std::numeric_limits<double>::infinity();
    if (code > greatest()) size = std::numeric_limits<double>::quiet_NaN();
    return (bits & signBit()) != 0 ? -size : size;
  }

  std::uint64_t encode(double value) const {
    const std::uint64_t sign = std::signbit(value) ? signBit() : 0;
    if (!std::isfinite(value)) return sign | (std::isnan(value) ? nan() : greatest());
    const int exponent = value == 0 ? leastExponent() : larger(std::ilogb(value), leastExponent());
    const auto steps = static_cast<std::uint64_t>(std::nearbyint(std::ldexp(std::abs(value), mantissaBits - exponent)));
    return sign | smaller((static_cast<std::uint64_t>(exponent - leastExponent()) << mantissaBits) + steps, greatest());
  }
};

inline SmallFloat smallFloatOf(ComponentEnum type) {
  if (type == ComponentType::F8_E4M3FN) return {4, 3, false};
  return type == ComponentType::F8_E5M2 ? SmallFloat{5, 2, true} : SmallFloat{8, 7, true};
}

/// A double that rounds to any narrower float as the number itself would.
inline double stickyReal(const Number& number) {
  constexpr std::uint64_t kDropped = 0x7FF;
  if (!number.isInteger || number.magnitude >> 53 == 0) return number.real;
  const std::uint64_t kept = (number.magnitude & ~kDropped) | ((number.magnitude & kDropped) != 0 ? kDropped + 1 : 0);
  return std::copysign(static_cast<double>(kept), number.real);
}

inline std::uint64_t saturatedBits(const Number& number, const ComponentInfo& type) {
  if (std::isnan(number.real)) return 0;
  constexpr std::uint64_t kAllOnes = ~std::uint64_t{0};
  std::uint64_t size = number.magnitude;
  if (!number.isInteger) {
    const double rounded = std::nearbyint(std::abs(number.real));
    size = rounded < 0x1p64 ? static_cast<std::uint64_t>(rounded) : kAllOnes;
  }
  const bool isSigned = type.kind == NumberKind::Signed;
  const std::uint64_t greatest = kAllOnes >> (64 - 8 * type.bytes + (isSigned ? 1 : 0));
  if (number.real >= 0) return smaller(size, greatest);
  return isSigned ? 0 - smaller(size, greatest + 1) : 0;
}

MINIDXNN_CPP_NOINLINE inline Number readComponent(ComponentEnum type, const void* source) {
  const ComponentInfo info = infoOf(type);
  std::uint64_t bits = 0;
  std::memcpy(&bits, source, static_cast<std::size_t>(info.bytes));
  if (info.kind == NumberKind::Unsigned) return Number::fromBits(bits, false);
  if (info.kind == NumberKind::Signed) {
    const std::uint64_t sign = std::uint64_t{1} << (8 * info.bytes - 1);
    return Number::fromBits((bits ^ sign) - sign, true);
  }
  if (type == ComponentType::F64) return {std::bit_cast<double>(bits)};
  if (type == ComponentType::F32) return {std::bit_cast<float>(static_cast<std::uint32_t>(bits))};
  if (type == ComponentType::F16) return {widenHalf(static_cast<std::uint16_t>(bits))};
  return {smallFloatOf(type).decode(bits)};
}

MINIDXNN_CPP_NOINLINE inline void writeComponent(ComponentEnum type, const Number& number, void* destination) {
  const ComponentInfo info = infoOf(type);
  std::uint64_t bits = 0;
  if (info.kind != NumberKind::Real) {
    bits = saturatedBits(number, info);
  } else if (type == ComponentType::F64) {
    bits = std::bit_cast<std::uint64_t>(number.real);
  } else if (type == ComponentType::F32) {
    bits = std::bit_cast<std::uint32_t>(static_cast<float>(stickyReal(number)));
  } else if (type == ComponentType::F16) {
    bits = narrowToHalf(roundToOddFloat(number.real));
  } else {
    bits = smallFloatOf(type).encode(stickyReal(number));
  }
  std::memcpy(destination, &bits, static_cast<std::size_t>(info.bytes));
}

MINIDXNN_CPP_NOINLINE inline void convertComponents(ComponentEnum from, const void* source, ComponentEnum to,
                                                    void* destination, int count) {
  const auto isFloatArray = [](ComponentEnum type, const void* first) {
    return type == ComponentType::F32 && reinterpret_cast<std::uintptr_t>(first) % alignof(float) == 0;
  };
  if (from == to) {
    std::memcpy(destination, source, static_cast<std::size_t>(count) * static_cast<std::size_t>(bytesOf(from)));
  } else if (from == ComponentType::F16 && isFloatArray(to, destination)) {
    widenHalves(source, static_cast<float*>(destination), count);
  } else if (isFloatArray(from, source) && to == ComponentType::F16) {
    narrowToHalves(static_cast<const float*>(source), destination, count);
  } else {
    for (int i = 0; i < count; ++i) {
      writeComponent(to, readComponent(from, static_cast<const std::uint8_t*>(source) + i * bytesOf(from)),
                     static_cast<std::uint8_t*>(destination) + i * bytesOf(to));
    }
  }
}

/// The types whose arithmetic is done in floats.
constexpr bool fitsFloat(ComponentEnum type) { return type == ComponentType::F16 || type == ComponentType::F32; }

/// A sum of products: in 64-bit integers if all three types are integers, and in a double otherwise.
class ProductSum {
 public:
  ProductSum(ComponentEnum a, ComponentEnum b, ComponentEnum result) {
    for (const ComponentEnum type : {a, b, result}) {
      isInteger_ = isInteger_ && infoOf(type).kind != NumberKind::Real;
      isSigned_ = isSigned_ || infoOf(type).kind == NumberKind::Signed;
    }
  }

  void add(const Number& a, const Number& b = {1, true, 1}) {
    real_ += a.real * b.real;
    bits_ += a.bits() * b.bits();
  }

  Number value() const { return isInteger_ ? Number::fromBits(bits_, isSigned_) : Number{real_}; }

 private:
  bool isInteger_ = true;
  bool isSigned_ = false;
  double real_ = 0;
  std::uint64_t bits_ = 0;
};

/// Adds in the components' own type. Integers wrap, as in InterlockedAdd.
inline void addComponents(ComponentEnum type, const std::uint8_t* addends, std::uint8_t* totals, int count) {
  const int bytes = bytesOf(type);
  if (fitsFloat(type)) {
    for (int first = 0; first < count; first += kRunLength) {
      const int run = smaller(count - first, kRunLength);
      float sums[kRunLength];
      float terms[kRunLength];
      convertComponents(type, totals + first * bytes, ComponentType::F32, sums, run);
      convertComponents(type, addends + first * bytes, ComponentType::F32, terms, run);
      for (int i = 0; i < run; ++i) sums[i] += terms[i];
      convertComponents(ComponentType::F32, sums, type, totals + first * bytes, run);
    }
    return;
  }
  for (int i = 0; i < count; ++i) {
    const Number total = readComponent(type, totals + i * bytes);
    const Number addend = readComponent(type, addends + i * bytes);
    if (total.isInteger) {
      const std::uint64_t sum = total.bits() + addend.bits();
      std::memcpy(totals + i * bytes, &sum, static_cast<std::size_t>(bytes));
    } else {
      writeComponent(type, {total.real + addend.real}, totals + i * bytes);
    }
  }
}

MINIDXNN_CPP_NOINLINE inline void addComponentsAtomically(ComponentEnum type, const void* addends, std::uint8_t* totals,
                                                          int count) {
  const int bytes = bytesOf(type);
  for (int first = 0; first < count;) {
    std::uint8_t* start = totals + first * bytes;
    const auto pageLeft =
        static_cast<int>(kLockedPageBytes - reinterpret_cast<std::uintptr_t>(start) % kLockedPageBytes);
    const int run = smaller(count - first, (pageLeft + bytes - 1) / bytes);
    const std::lock_guard lock(pageLock(start));
    addComponents(type, static_cast<const std::uint8_t*>(addends) + first * bytes, start, run);
    first += run;
  }
}

/// The component type that a C++ scalar is, or an invalid one.
template <typename T>
constexpr ComponentEnum componentOf() {
  if constexpr (HalfNumber<T>) {
    return ComponentType::F16;
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return sizeof(T) == 4 ? ComponentType::F32 : ComponentType::F64;
  } else if constexpr (std::is_integral_v<T> && sizeof(T) > 1) {
    const ComponentEnum signedType = sizeof(T) == 2   ? ComponentType::I16
                                     : sizeof(T) == 4 ? ComponentType::I32
                                                      : ComponentType::I64;
    return static_cast<ComponentEnum>(signedType + (std::is_signed_v<T> ? 0 : 1));
  } else {
    return ComponentEnum{};
  }
}

template <typename T>
inline constexpr Scalar kScalarOf = infoOf(componentOf<T>()).scalar;

}  // namespace minidxnn::cpp::detail

// DXC's header has these under the same names, and shaders use them.
namespace dx::linalg::__detail {

template <ComponentEnum Component>
struct ComponentTypeTraits {
  using Type = std::uint32_t;
  static constexpr bool IsNativeScalar = false;
  static constexpr std::uint32_t ElementsPerScalar = minidxnn::cpp::detail::infoOf(Component).perScalar;
};

#define MINIDXNN_CPP_NATIVE_COMPONENT(Component, Native)  \
  template <>                                             \
  struct ComponentTypeTraits<ComponentType::Component> {  \
    using Type = Native;                                  \
    static constexpr bool IsNativeScalar = true;          \
    static constexpr std::uint32_t ElementsPerScalar = 1; \
  };
MINIDXNN_CPP_NATIVE_COMPONENT(I16, std::int16_t)
MINIDXNN_CPP_NATIVE_COMPONENT(U16, std::uint16_t)
MINIDXNN_CPP_NATIVE_COMPONENT(I32, std::int32_t)
MINIDXNN_CPP_NATIVE_COMPONENT(U32, std::uint32_t)
MINIDXNN_CPP_NATIVE_COMPONENT(I64, std::int64_t)
MINIDXNN_CPP_NATIVE_COMPONENT(U64, std::uint64_t)
MINIDXNN_CPP_NATIVE_COMPONENT(F16, minidxnn::cpp::half)
MINIDXNN_CPP_NATIVE_COMPONENT(F32, float)
MINIDXNN_CPP_NATIVE_COMPONENT(F64, double)
#undef MINIDXNN_CPP_NATIVE_COMPONENT

template <typename T>
struct TypeTraits {
  static constexpr ComponentEnum CompType = minidxnn::cpp::detail::componentOf<T>();
};

}  // namespace dx::linalg::__detail
