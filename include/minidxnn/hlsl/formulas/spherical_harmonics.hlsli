// Real spherical harmonics, with the Condon-Shortley sign. Included by encodings.hlsli.
//
// Harmonic (l, m) is a constant, times derivative |m| of Legendre's polynomial l at z, times the real (m >= 0) or the
// imaginary part of (x + iy)^|m| (Sloan 2013, "Efficient Spherical Harmonic Evaluation"). Its derivatives have the same
// form. Off the unit sphere it is still that polynomial.

// Derivative m of Legendre's polynomial l, for m <= l. The recurrence runs on (n - m)! / (2m - 1)!! times derivative m
// of polynomial n, where its coefficients are whole numbers.
template <typename T>
MININN_FORMULA T legendreDerivative(T z, int l, int m) {
  int above = 1;
  for (int k = 1; k <= m; ++k) above *= 2 * k - 1;
  int below = 1;
  T previous = (T)0.0;
  T current = (T)1.0;
  for (int n = m + 1; n <= l; ++n) {
    const T next = z * current * (T)(2 * n - 1) - previous * (T)((n + m - 1) * (n - m - 1));
    previous = current;
    current = next;
    below *= n - m;
  }
  return current * ((T)above / (T)below);
}

// The real part of i^quarters (x + iy)^power.
template <typename T>
MININN_FORMULA T turnedPower(T x, T y, int power, int quarters) {
  if (power == 0) return (T)(quarters % 2 != 0 ? 0 : 1 - quarters % 4);
  T real = x;
  T imaginary = y;
  for (int k = 1; k < power; ++k) {
    const T next = real * x - imaginary * y;
    imaginary = real * y + imaginary * x;
    real = next;
  }
  if (quarters % 2 != 0) real = -imaginary;
  if (quarters % 4 >= 2) return -real;
  return real;
}

// Harmonic number l (l + 1) + m of the vector 2 (u, v, w) - 1, differentiated that many times by u, v and w.
template <typename T>
MININN_FORMULA T sphericalHarmonic(T u, T v, T w, int number, int byU, int byV, int byW) {
  int l = 0;
  while ((l + 1) * (l + 1) <= number) ++l;
  const int signedM = number - l * (l + 1);
  const int m = signedM < 0 ? -signedM : signedM;
  if (byU + byV > m || m + byW > l) return (T)0.0;

  float divisor = m == 0 ? 12.566370614359172f : 6.283185307179586f;
  for (int k = l - m + 1; k <= l + m; ++k) divisor *= (float)k;
  float factor = sqrt((float)(2 * l + 1) / divisor) * (float)(1u << (byU + byV + byW));
  if (m % 2 != 0) factor = -factor;
  int falling = 1;
  for (int taken = 0; taken < byU + byV; ++taken) falling *= m - taken;

  const T two = (T)2.0;
  const T one = (T)1.0;
  return (T)factor * (T)falling * legendreDerivative(w * two - one, l, m + byW) *
         turnedPower(u * two - one, v * two - one, m - byU - byV, byV + (signedM < 0 ? 3 : 0));
}
