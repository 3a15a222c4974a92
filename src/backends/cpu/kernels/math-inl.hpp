// The elementary functions, which narrow networks spend most of their time in. Each takes about half the instructions
// of Highway's, and passes a NaN on. Included by vectors-inl.hpp.

template <typename T>
concept FloatVectors = std::is_same_v<T, Floats> || std::is_same_v<T, Bundle>;

/// Adding this to a float rounds it to a whole number, which the sum's lowest bits then hold.
inline constexpr float kRounder = 0x1.8p23F;

/// The coefficients start with the constant. Those below are minimax fits.
template <typename T, typename... Higher>
HWY_INLINE T polynomial([[maybe_unused]] T x, double constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return T(constant);
  } else {
    return multiplyAdd(x, polynomial(x, higher...), T(constant));
  }
}

/// It is 0 below e^-87, which is about the least normal float. The fit's relative error is 1.3e-8.
template <FloatVectors T>
HWY_INLINE T exp(T unbounded) {
  const T x = min(max(unbounded, T(-87.5)), T(89));
  const T rounder(kRounder + 126);  // Leaves the exponent field of 2^(n - 1), as 2^n may be too large.
  const T biased = multiplyAdd(x, T(1.4426950408889634), rounder);
  const T n = biased - rounder;
  const T rest = multiplyAdd(n, T(-1.42860682e-6), multiplyAdd(n, T(-0x1.62e4p-1), x));
  return shiftedLeft<23>(biased) *
         polynomial(rest, 2, 2, 0.999999964, 0.333330872, 0.0833343998, 0.0167330412, 0.00277650426);
}

/// The fit's relative error is 2e-8 up to 9, where tanh rounds to 1. From there on the ratio exceeds 1.
template <FloatVectors T>
HWY_INLINE T tanh(T x) {
  const T square = min(x * x, T(121));
  const T ratio = x * polynomial(square, 1, 0.133826837, 0.00349745349, 2.06357529e-5, 1.33841937e-8) /
                  polynomial(square, 1, 0.46716005, 0.025884345, 0.000328851047, 7.79020959e-7);
  return min(max(ratio, T(-1)), T(1));
}

/// For x from 2^-126 to 2^126, or NaN. The fit's relative error is 3e-8.
template <FloatVectors T>
HWY_INLINE T log(T x) {
  const T octaves = octavesOf(x);
  const T inverse = shiftedLeft<23>(T(kRounder + 127) - octaves);
  const T rest = multiplyAdd(x, inverse, T(-1));
  const T square = rest * rest;
  // Two short chains, as softplus has just been through a long one.
  const T even = polynomial(square, -0.499999916, -0.250017556, -0.16570498, -0.143076133);
  const T odd = polynomial(square, 0.333339503, 0.199620694, 0.149179952, 0.0873489655);
  return multiplyAdd(square, multiplyAdd(rest, odd, even), multiplyAdd(octaves, T(0.6931471805599453), rest));
}

/// An angle as whole half turns and a rest.
template <typename T>
struct SplitAngle {
  T sign;  ///< Only a sign bit, which is set if the half turns are odd.
  T rest;  ///< NaN unless the angle is finite.
};

/// The error is under 2e-7 for angles up to 10^4, and beyond that like the angle's own rounding.
template <typename T>
HWY_INLINE SplitAngle<T> splitAngle(T x) {
  const T biased = multiplyAdd(x, T(0.3183098861837907), T(kRounder));
  const T n = biased - T(kRounder);
  const T rest = multiplyAdd(n, T(-9.67653589793e-4), multiplyAdd(n, T(-3.140625), x));
  return {shiftedLeft<31>(biased), min(max(rest, T(-1.58)), T(1.58))};
}

template <FloatVectors T>
HWY_INLINE T sin(T x) {
  const auto [sign, rest] = splitAngle(x);
  const T square = rest * rest;
  const T tail = polynomial(square, -0.166666592, 0.00833305653, -0.00019808846, 2.60402035e-6);
  return multiplyAdd(rest * square, tail, rest) ^ sign;
}

template <FloatVectors T>
HWY_INLINE T cos(T x) {
  const auto [sign, rest] = splitAngle(x);
  return polynomial(rest * rest, 1, -0.499999995, 0.0416666395, -0.00138883864, 2.47609626e-5, -2.60601325e-7) ^ sign;
}
