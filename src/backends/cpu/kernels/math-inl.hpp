// The elementary functions, which narrow networks spend most of their time in. Each takes about half the instructions
// of Highway's, and passes a NaN on. Included by vectors-inl.hpp.

/// Adding this to a float rounds it to a whole number, which the sum's lowest bits then hold.
inline constexpr float kRounder = 0x1.8p23F;

/// The float whose bits are those of x, moved up.
template <int kBits>
HWY_INLINE Floats shiftedLeft(Floats x) {
  return hn::BitCast(Floats::Tag(), hn::ShiftLeft<kBits>(hn::BitCast(hn::RebindToUnsigned<Floats::Tag>(), x.raw)));
}

/// The coefficients start with the constant. Those below are minimax fits.
template <typename... Higher>
HWY_INLINE Floats polynomial([[maybe_unused]] Floats x, double constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return Floats(constant);
  } else {
    return multiplyAdd(x, polynomial(x, higher...), Floats(constant));
  }
}

/// It is 0 below e^-87, which is about the least normal float. The fit's relative error is 1.3e-8.
HWY_INLINE Floats exp(Floats unbounded) {
  const Floats x = min(max(unbounded, Floats(-87.5)), Floats(89));
  const Floats rounder(kRounder + 126);  // Leaves the exponent field of 2^(n - 1), as 2^n may be too large.
  const Floats biased = multiplyAdd(x, Floats(1.4426950408889634), rounder);
  const Floats n = biased - rounder;
  const Floats rest = multiplyAdd(n, Floats(-1.42860682e-6), multiplyAdd(n, Floats(-0x1.62e4p-1), x));
  return shiftedLeft<23>(biased) *
         polynomial(rest, 2, 2, 0.999999964, 0.333330872, 0.0833343998, 0.0167330412, 0.00277650426);
}

/// The fit's relative error is 2e-8 up to 9, where tanh rounds to 1. From there on it exceeds 1.
HWY_INLINE Floats tanh(Floats unbounded) {
  const Floats x = min(max(unbounded, Floats(-11)), Floats(11));
  const Floats square = x * x;
  const Floats ratio = x * polynomial(square, 1, 0.133826837, 0.00349745349, 2.06357529e-5, 1.33841937e-8) /
                       polynomial(square, 1, 0.46716005, 0.025884345, 0.000328851047, 7.79020959e-7);
  return min(max(ratio, Floats(-1)), Floats(1));
}

/// For x from 2^-126 to 2^126, or NaN. The fit's relative error is 3e-8.
HWY_INLINE Floats log(Floats x) {
  const hn::RebindToSigned<Floats::Tag> integers;
  const auto rootOfHalf = hn::BitCast(integers, Floats(0.70710678).raw);
  const auto n = hn::ShiftRight<23>(hn::Sub(hn::BitCast(integers, x.raw), rootOfHalf));
  const Floats inverse = hn::BitCast(Floats::Tag(), hn::ShiftLeft<23>(hn::Sub(hn::Set(integers, 127), n)));
  const Floats rest = multiplyAdd(x, inverse, Floats(-1));
  const Floats square = rest * rest;
  // Two short chains, as softplus has just been through a long one.
  const Floats even = polynomial(square, -0.499999916, -0.250017556, -0.16570498, -0.143076133);
  const Floats odd = polynomial(square, 0.333339503, 0.199620694, 0.149179952, 0.0873489655);
  const Floats octaves = hn::ConvertTo(Floats::Tag(), n);
  return multiplyAdd(square, multiplyAdd(rest, odd, even), multiplyAdd(octaves, Floats(0.6931471805599453), rest));
}

/// An angle as whole half turns and a rest.
struct SplitAngle {
  Floats sign;  ///< Only a sign bit, which is set if the half turns are odd.
  Floats rest;  ///< NaN unless the angle is finite.
};

/// The error is under 2e-7 for angles up to 10^4, and beyond that like the angle's own rounding.
HWY_INLINE SplitAngle splitAngle(Floats x) {
  const Floats biased = multiplyAdd(x, Floats(0.3183098861837907), Floats(kRounder));
  const Floats n = biased - Floats(kRounder);
  const Floats rest = multiplyAdd(n, Floats(-9.67653589793e-4), multiplyAdd(n, Floats(-3.140625), x));
  return {shiftedLeft<31>(biased), min(max(rest, Floats(-1.58)), Floats(1.58))};
}

HWY_INLINE Floats sin(Floats x) {
  const auto [sign, rest] = splitAngle(x);
  const Floats square = rest * rest;
  const Floats tail = polynomial(square, -0.166666592, 0.00833305653, -0.00019808846, 2.60402035e-6);
  return multiplyAdd(rest * square, tail, rest) ^ sign;
}

HWY_INLINE Floats cos(Floats x) {
  const auto [sign, rest] = splitAngle(x);
  return polynomial(rest * rest, 1, -0.499999995, 0.0416666395, -0.00138883864, 2.47609626e-5, -2.60601325e-7) ^ sign;
}
