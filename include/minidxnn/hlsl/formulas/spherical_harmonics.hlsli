// Real spherical harmonics, with the Condon-Shortley sign. Included by encodings.hlsli.
//
// Harmonic (l, m) is a constant, times derivative |m| of Legendre's polynomial l at z, times the real (m >= 0) or the
// imaginary part of (x + iy)^|m| (Sloan 2013, "Efficient Spherical Harmonic Evaluation"). Its derivatives have the same
// form. Off the unit sphere it is still that polynomial.
//
// Loops have a fixed length and the constants are listed, because GPU compilers fold neither a loop of variable length
// nor a square root, even where the column is a constant.

static const int kHighestBand = 7;

// Derivative m of Legendre's polynomial l, times (l - m)! / (2m - 1)!!, which gives the recurrence whole numbers. Its
// own derivative is (l - m) (2m + 1) times the next.
template <typename T>
MININN_FORMULA T scaledLegendre(T z, int l, int m) {
  T previous = (T)0.0;
  T current = (T)1.0;
  for (int n = 1; n <= kHighestBand; ++n) {
    if (n > m && n <= l) {
      T next = z * current * (T)(2 * n - 1);
      if (n > m + 1) next = next - previous * (T)((n + m - 1) * (n - m - 1));
      previous = current;
      current = next;
    }
  }
  return current;
}

// (-1)^m sqrt((2l + 1) / 4 pi * (l - m)! / (l + m)!) (2m - 1)!! / (l - m)!, and for m > 0 a further sqrt(2).
MININN_FORMULA float harmonicConstant(int l, int m) {
  const float constants[36] = {
      0.282094792f,
      0.488602512f, -0.488602512f,
      0.315391565f, -0.36418281f, 0.546274215f,
      0.124392111f, -0.1523486f, 0.289061144f, -0.59004359f,
      0.035261849f, -0.0446031029f, 0.0946174696f, -0.252875824f, 0.625835735f,
      0.00779668816f, -0.0100654811f, 0.0228263656f, -0.0698911856f, 0.230629146f, -0.656382057f,
      0.00141264894f, -0.00184959163f, 0.00438669171f, -0.0146223057f, 0.0560627667f, -0.215147197f, 0.683184105f,
      0.000216775482f, -0.000286767008f, 0.000702432845f, -0.00248347514f,
      0.010483143f, -0.0471741435f, 0.203535436f, -0.707162733f};
  return constants[l * (l + 1) / 2 + m];
}

// The real part of i^quarters (x + iy)^power.
template <typename T>
MININN_FORMULA T turnedPower(T x, T y, int power, int quarters) {
  if (power == 0) return (T)(quarters % 2 != 0 ? 0 : 1 - quarters % 4);
  T realPart = x;
  T imaginary = y;
  for (int k = 2; k <= kHighestBand; ++k) {
    if (k <= power) {
      const T next = realPart * x - imaginary * y;
      imaginary = realPart * y + imaginary * x;
      realPart = next;
    }
  }
  if (quarters % 2 != 0) realPart = -imaginary;
  if (quarters % 4 >= 2) return -realPart;
  return realPart;
}

// Harmonic number l (l + 1) + m of the vector 2 (u, v, w) - 1, differentiated that many times by u, v and w, and at
// most twice in all.
template <typename T>
MININN_FORMULA T sphericalHarmonic(T u, T v, T w, int number, int byU, int byV, int byW) {
  int l = 0;
  for (int band = 1; band <= kHighestBand; ++band) l += (int)(number >= band * band);
  const int signedM = number - l * (l + 1);
  const int m = signedM < 0 ? -signedM : signedM;
  if (byU + byV > m || m + byW > l) return (T)0.0;

  // What differentiating brings down.
  int factor = (int)(1u << (byU + byV + byW));
  for (int taken = 0; taken < 2; ++taken) {
    if (taken < byU + byV) factor *= m - taken;
    if (taken < byW) factor *= (l - m - taken) * (2 * (m + taken) + 1);
  }
  const T two = (T)2.0;
  const T one = (T)1.0;
  return (T)harmonicConstant(l, m) * (T)factor * scaledLegendre(w * two - one, l, m + byW) *
         turnedPower(u * two - one, v * two - one, m - byU - byV, byV + (signedM < 0 ? 3 : 0));
}
