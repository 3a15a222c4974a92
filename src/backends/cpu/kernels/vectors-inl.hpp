// A vector type with the operations that the shared formulas use, and those formulas. Included by kernels.cpp.

namespace hn = hwy::HWY_NAMESPACE;

template <typename D>
struct Condition {
  hn::Mask<D> raw;
};

/// The lanes that the Highway tag D describes.
template <typename D>
struct Vector {
  using Tag = D;
  using Lane = hn::TFromD<D>;
  static constexpr int kLanes = static_cast<int>(hn::MaxLanes(D()));

  hn::Vec<D> raw;

  Vector() = default;
  HWY_INLINE Vector(hn::Vec<D> lanes) : raw(lanes) {}
  template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
  HWY_INLINE explicit Vector(Number value) : raw(hn::Set(D(), static_cast<Lane>(value))) {}

  static HWY_INLINE Vector load(const Lane* from) { return hn::LoadU(D(), from); }
  HWY_INLINE void store(Lane* to) const { hn::StoreU(raw, D(), to); }

  static HWY_INLINE Condition<D> firstLanes(int count) { return {hn::FirstN(D(), count)}; }
  HWY_INLINE Lane sum() const { return hn::GetLane(hn::SumOfLanes(D(), raw)); }
};

using Floats = Vector<hn::ScalableTag<float>>;
inline constexpr int kLanes = Floats::kLanes;
static_assert(kLine % kLanes == 0, "rows are padded to whole vectors");

/// For short runs at any address, where a wider vector would straddle two cache lines every time.
using ShortFloats = Vector<hn::CappedTag<float, 8>>;

// clang-format off
template <typename D> HWY_INLINE Vector<D> operator+(Vector<D> a, Vector<D> b) { return hn::Add(a.raw, b.raw); }
template <typename D> HWY_INLINE Vector<D> operator-(Vector<D> a, Vector<D> b) { return hn::Sub(a.raw, b.raw); }
template <typename D> HWY_INLINE Vector<D> operator*(Vector<D> a, Vector<D> b) { return hn::Mul(a.raw, b.raw); }
template <typename D> HWY_INLINE Vector<D> operator/(Vector<D> a, Vector<D> b) { return hn::Div(a.raw, b.raw); }
template <typename D> HWY_INLINE Vector<D> operator^(Vector<D> a, Vector<D> b) { return hn::Xor(a.raw, b.raw); }
template <typename D> HWY_INLINE Vector<D> operator>>(Vector<D> a, int n) { return hn::ShiftRightSame(a.raw, n); }
template <typename D> HWY_INLINE Vector<D> operator-(Vector<D> a) { return hn::Neg(a.raw); }
template <typename D> HWY_INLINE Condition<D> operator<(Vector<D> a, Vector<D> b) { return {hn::Lt(a.raw, b.raw)}; }
template <typename D> HWY_INLINE Condition<D> operator>(Vector<D> a, Vector<D> b) { return {hn::Gt(a.raw, b.raw)}; }
template <typename D> HWY_INLINE Vector<D> abs(Vector<D> a) { return hn::Abs(a.raw); }
template <typename D> HWY_INLINE Vector<D> sqrt(Vector<D> a) { return hn::Sqrt(a.raw); }
template <typename D> HWY_INLINE Vector<D> floor(Vector<D> a) { return hn::Floor(a.raw); }
// clang-format on

template <typename D>
HWY_INLINE Vector<D> select(Condition<D> condition, Vector<D> ifTrue, Vector<D> ifFalse) {
  return hn::IfThenElse(condition.raw, ifTrue.raw, ifFalse.raw);
}

template <typename D>
HWY_INLINE Vector<D> multiplyAdd(Vector<D> a, Vector<D> b, Vector<D> addend) {
  return hn::MulAdd(a.raw, b.raw, addend.raw);
}

// As in the standard library, a NaN in `a` comes through. x86 returns its second operand then.
inline constexpr bool kNanPicksSecond = HWY_ARCH_X86 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;

template <typename D>
HWY_INLINE Vector<D> min(Vector<D> a, Vector<D> b) {
  return kNanPicksSecond ? hn::Min(b.raw, a.raw) : select(b < a, b, a);
}

template <typename D>
HWY_INLINE Vector<D> max(Vector<D> a, Vector<D> b) {
  return kNanPicksSecond ? hn::Max(b.raw, a.raw) : select(a < b, b, a);
}

/// The float whose bits are those of x, moved up.
template <int kBits>
HWY_INLINE Floats shiftedLeft(Floats x) {
  return hn::BitCast(Floats::Tag(), hn::ShiftLeft<kBits>(hn::BitCast(hn::RebindToUnsigned<Floats::Tag>(), x.raw)));
}

/// The whole n for which x / 2^n lies between the square roots of a half and of two.
HWY_INLINE Floats octavesOf(Floats x) {
  const hn::RebindToSigned<Floats::Tag> integers;
  const auto rootOfHalf = hn::BitCast(integers, Floats(0.70710678).raw);
  return hn::ConvertTo(Floats::Tag(), hn::ShiftRight<23>(hn::Sub(hn::BitCast(integers, x.raw), rootOfHalf)));
}

#include "backends/cpu/kernels/bundle-inl.hpp"
#include "backends/cpu/kernels/math-inl.hpp"

// The coordinate formulas take scalars. They are called in loops that the compiler vectorises.
HWY_INLINE float min(float a, float b) { return b < a ? b : a; }
HWY_INLINE float max(float a, float b) { return a < b ? b : a; }
HWY_INLINE float abs(float a) { return std::abs(a); }
HWY_INLINE float floor(float a) { return std::floor(a); }

#define MININN_FORMULA [[maybe_unused]] HWY_INLINE
#include "minidxnn/hlsl/formulas/activation.hlsli"
#include "minidxnn/hlsl/formulas/encodings.hlsli"
#include "minidxnn/hlsl/formulas/latent.hlsli"
#include "minidxnn/hlsl/formulas/loss.hlsli"
#include "minidxnn/hlsl/formulas/optimizer.hlsli"
#include "minidxnn/hlsl/formulas/quantization.hlsli"
#include "minidxnn/hlsl/formulas/random.hlsli"
#undef MININN_FORMULA

/// Calls function(std::integral_constant<int, value>()), for a value from kFirst to kLast.
template <int kFirst, int kLast, typename Function>
HWY_INLINE auto withConstant(int value, const Function& function) {
  if constexpr (kFirst < kLast) {
    if (value != kFirst) return withConstant<kFirst + 1, kLast>(value, function);
  }
  return function(std::integral_constant<int, kFirst>());
}
