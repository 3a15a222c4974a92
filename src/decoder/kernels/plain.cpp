// Plain C++, for any processor.

#include "decoder/kernels/targets.hpp"
#include "decoder/tiled_kernels.hpp"

namespace minidxnn::decoder {
namespace plain {
#define MDXN_KERNEL
// Loops that are left whole are the ones that a compiler makes vectors of.
#pragma push_macro("MDXN_UNROLL")
#undef MDXN_UNROLL
#define MDXN_UNROLL MDXN_ROLLED

using Floats = float;
using Ints = std::int32_t;
constexpr std::size_t kFloatRows = 2;
constexpr std::size_t kSums = 16;
constexpr std::size_t kBlockVectors = 16;

inline Floats broadcast(float value) { return value; }
inline Floats loadFloats(const void* from) { return load<float>(static_cast<const std::uint8_t*>(from)); }
inline void storeVector(void* to, Floats value) { store(static_cast<std::uint8_t*>(to), value); }
inline Floats add(Floats a, Floats b) { return a + b; }
inline Floats subtract(Floats a, Floats b) { return a - b; }
inline Floats multiply(Floats a, Floats b) { return a * b; }
inline Floats multiplyAdd(Floats a, Floats b, Floats c) { return a * b + c; }
inline Floats minimum(Floats a, Floats b) { return a < b ? a : b; }
inline Floats maximum(Floats a, Floats b) { return a > b ? a : b; }

/// Unsigned arithmetic wraps, as the format's does.
inline std::uint32_t wrapping(Ints value) { return static_cast<std::uint32_t>(value); }

inline Ints broadcast(std::int32_t value) { return value; }
inline Ints loadInts(const void* from) { return load<Ints>(static_cast<const std::uint8_t*>(from)); }
inline Ints loadBytes(const std::uint8_t* from) { return *from; }
inline void storeVector(void* to, Ints value) { store(static_cast<std::uint8_t*>(to), value); }
inline void storeUnits(std::int16_t* to, Ints value) {
  store(reinterpret_cast<std::uint8_t*>(to), static_cast<std::int16_t>(value));
}
inline void storeUnits(std::uint16_t* to, Ints value) { *to = static_cast<std::uint16_t>(value); }
inline Ints loadApart(const std::uint8_t* from, std::size_t /*stride*/) { return loadInts(from); }
inline Floats toFloats(Ints value) { return static_cast<float>(value); }
inline Ints add(Ints a, Ints b) { return static_cast<Ints>(wrapping(a) + wrapping(b)); }
inline Ints subtract(Ints a, Ints b) { return static_cast<Ints>(wrapping(a) - wrapping(b)); }
inline Ints multiply(Ints a, Ints b) { return static_cast<Ints>(wrapping(a) * wrapping(b)); }
inline Ints multiplyAdd(Ints a, Ints b, Ints c) { return add(multiply(a, b), c); }
inline Ints minimum(Ints a, Ints b) { return a < b ? a : b; }
inline Ints maximum(Ints a, Ints b) { return a > b ? a : b; }
inline Ints both(Ints a, Ints b) { return a & b; }
template <int kBits>
inline Ints shiftRight(Ints value) {
  return value >> kBits;
}

/// No product leaves 16 bits: the largest is 255 * -128.
inline Ints dotUnits(Ints units, Ints weights, Ints sums) {
  const auto low = [](Ints value) { return static_cast<std::int16_t>(value); };
  return sums + low(low(units) * low(weights)) + low(low(units >> 16) * low(weights >> 16));
}

/// The one lane starts where the word does.
struct BitFields {
  explicit BitFields(Ints /*positions*/) {}
  Ints of(std::uint64_t word) const { return static_cast<Ints>(word); }
};

#include "decoder/kernels/float_layer.inl"
#include "decoder/kernels/tiled_inputs.inl"
#include "decoder/kernels/tiled_layer.inl"

constexpr TiledKernels kInteger = tiledKernels<std::int16_t>();
constexpr TiledKernels kFloat = tiledKernels<float>();
constexpr Kernels kKernels{floatLayer, &kInteger, &kFloat};

#pragma pop_macro("MDXN_UNROLL")
#undef MDXN_KERNEL
}  // namespace plain

const Kernels* plainKernels() { return &plain::kKernels; }

}  // namespace minidxnn::decoder
