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

/// Highway's functions turn NaN into a number, which would hide a fault from the caller.
HWY_INLINE Floats keepNan(Floats x, Floats result) { return hn::IfThenElse(hn::IsNaN(x.raw), x.raw, result.raw); }

HWY_INLINE Floats log(Floats x) { return keepNan(x, hn::Log(Floats::Tag(), x.raw)); }

/// e^x is 2 half (1 + excess), where half is a power of two. That holds up to the largest float.
struct SplitPower {
  Floats half;
  Floats excess;  ///< NaN if x is.
};

/// For x from -87.5, where half is 0, to 89. It takes half the instructions of Highway's functions, which narrow
/// networks spent most of their time in.
HWY_INLINE SplitPower splitPower(Floats x) {
  // Adding this rounds to a whole number n, and leaves the exponent field of 2^(n - 1) in the lowest bits.
  const Floats rounder(0x1.8p23F + 126);
  const Floats biased = multiplyAdd(x, Floats(1.4426950408889634), rounder);
  const Floats n = biased - rounder;
  const Floats rest = multiplyAdd(n, Floats(-1.42860682e-6), multiplyAdd(n, Floats(-0x1.62e4p-1), x));
  // A minimax fit of e^rest - 1, with a relative error of 1.3e-8.
  Floats tail = multiplyAdd(rest, Floats(0.00138825213), Floats(0.00836652059));
  tail = multiplyAdd(rest, tail, Floats(0.0416671999));
  tail = multiplyAdd(rest, tail, Floats(0.166665436));
  tail = multiplyAdd(rest, tail, Floats(0.499999982));
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<Floats::Tag>(), biased.raw));
  return {hn::BitCast(Floats::Tag(), exponent), multiplyAdd(rest * rest, tail, rest)};
}

/// It is 0 below e^-87, which is about the least normal float.
HWY_INLINE Floats exp(Floats x) {
  const auto [half, excess] = splitPower(min(max(x, Floats(-87.5)), Floats(89)));
  return half * multiplyAdd(excess, Floats(2), Floats(2));
}

HWY_INLINE Floats tanh(Floats x) {
  const auto [half, excess] = splitPower(min(max(x + x, Floats(-20)), Floats(20)));
  const Floats above = multiplyAdd(half, excess, half - Floats(0.5));  // (e^2x - 1) / 2, without cancellation.
  return above / (above + Floats(1));
}

/// Highway's sine and cosine hold up to 39000. Beyond that, drop whole turns first.
HWY_INLINE Floats boundedAngle(Floats x) {
  const Floats turns = x * Floats(0.15915494309189535);
  return select(abs(x) < Floats(39000), x, (turns - floor(turns)) * Floats(6.283185307179586));
}
HWY_INLINE Floats sin(Floats x) { return keepNan(x, hn::Sin(Floats::Tag(), boundedAngle(x).raw)); }
HWY_INLINE Floats cos(Floats x) { return keepNan(x, hn::Cos(Floats::Tag(), boundedAngle(x).raw)); }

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
