// Activations and their first two derivatives. See README.md for how to include this file.
//
// `parameter` is a leaky ReLU's slope, a sine's frequency, the sharpness of softplus and squareplus, or ELU's alpha.

static const int kIdentity = 0;
static const int kRelu = 1;
static const int kLeakyRelu = 2;
static const int kSigmoid = 3;
static const int kTanh = 4;
static const int kSine = 5;
static const int kSoftplus = 6;
static const int kExp = 7;
static const int kSilu = 8;
static const int kGelu = 9;
static const int kCubicGelu = 10;
static const int kExactGelu = 11;
static const int kElu = 12;
static const int kSquareplus = 13;
static const int kLastActivation = kSquareplus;

template <typename T>
MININN_FORMULA T defaultParameter(int kind) {
  if (kind == kLeakyRelu) return (T)0.01;
  return (T)1.0;
}

template <typename T>
MININN_FORMULA T logistic(T z) {
  return (T)1.0 / ((T)1.0 + exp(-z));
}

// GELU's gate is (1 + tanh(sqrt(2 / pi) (z + 0.044715 z^3))) / 2, which is logistic(z (a + b z^2)). With `cubicFactor`
// 1 this gives that argument over z, and with 3 its slope. The gate is saturated long before z^2 reaches its cap, which
// keeps fp16 finite.
template <typename T>
MININN_FORMULA T geluPolynomial(T z, T cubicFactor) {
  return (T)1.5957691216057308 + cubicFactor * (T)0.07135481627260025 * min(z * z, (T)100.0);
}

// Where z lies between -2 and 2, from 0 to 1.
template <typename T>
MININN_FORMULA T cubicGeluRamp(T z) {
  return min(max(z * (T)0.25 + (T)0.5, (T)0.0), (T)1.0);
}

// A GPU's max would hide a NaN.
template <typename T>
MININN_FORMULA T positivePart(T z) {
  return select((T)0.0 > z, (T)0.0, z);
}

// The normal distribution is nothing in fp32 long before |z| reaches this cap, which keeps its square finite.
template <typename T>
MININN_FORMULA T normalDistance(T z) {
  return min(abs(z), (T)16.0);
}

template <typename T>
MININN_FORMULA T normalDensity(T distance) {
  return (T)0.3989422804014327 * exp((T)-0.5 * distance * distance);
}

// The chance that a normal variable exceeds `distance`. Shaders have no erf, so this is a minimax fit, whose error
// times 1 + distance is under 1e-9.
template <typename T>
MININN_FORMULA T normalTail(T distance) {
  const T t = (T)1.0 / ((T)1.0 + (T)0.24 * distance);
  const T highest = (T)0.5530129723102318 - t * (T)0.1247633343869294;
  const T high = (T)0.6222634677819266 + t * ((T)-0.6429405032825997 + t * highest);
  const T all = (T)0.0896084078911758 + t * ((T)0.15489174632763275 + t * ((T)-0.152072756641438 + t * high));
  return t * all * exp((T)-0.5 * distance * distance);
}

// Squareplus's slope is 0 or 1 long before sharpness * z reaches this cap, which keeps its cube finite in fp32. DXC
// warns of a larger constant wherever the formulas are used on halves.
template <typename T>
MININN_FORMULA T squareplusArgument(T z, T sharpness) {
  return min(max(sharpness * z, (T)-60000.0), (T)60000.0);
}

template <typename T>
MININN_FORMULA T squareplusRoot(T argument) {
  return sqrt(argument * argument + (T)4.0);
}

// A shader gives `kind` as KNOWN too. DXC then drops the other branches at once, and not after it has copied them into
// every turn of every loop.
#define MININN_IS(which) (KNOWN == (which) || (KNOWN < 0 && kind == (which)))

template <typename T, int KNOWN = -1>
MININN_FORMULA T activate(int kind, T z, T parameter) {
  if (MININN_IS(kRelu)) return max(z, (T)0.0);
  if (MININN_IS(kLeakyRelu)) return max(z * parameter, z);
  if (MININN_IS(kSigmoid)) return logistic(z);
  if (MININN_IS(kTanh)) return tanh(z);
  if (MININN_IS(kSine)) return sin(parameter * z);
  if (MININN_IS(kSoftplus)) return max(z, (T)0.0) + log((T)1.0 + exp(-abs(parameter * z))) * ((T)1.0 / parameter);
  if (MININN_IS(kExp)) return exp(z);
  if (MININN_IS(kSilu)) return z * logistic(z);
  if (MININN_IS(kGelu)) return z * logistic(z * geluPolynomial(z, (T)1.0));
  if (MININN_IS(kCubicGelu)) {
    const T t = cubicGeluRamp(z);
    return z * (t * t * ((T)3.0 - (T)2.0 * t));
  }
  if (MININN_IS(kExactGelu)) return positivePart(z) - normalDistance(z) * normalTail(normalDistance(z));
  if (MININN_IS(kElu)) return positivePart(z) + parameter * (exp(min(z, (T)0.0)) - (T)1.0);
  if (MININN_IS(kSquareplus)) {
    const T x = parameter * z;
    return positivePart(z) + (T)2.0 / parameter / (abs(x) + squareplusRoot(x));  // Nothing cancels in this form.
  }
  return z;
}

// d activate / dz.
template <typename T, int KNOWN = -1>
MININN_FORMULA T activationSlope(int kind, T z, T parameter) {
  if (MININN_IS(kRelu)) return select(z > (T)0.0, (T)1.0, (T)0.0);
  if (MININN_IS(kLeakyRelu)) return select(z > (T)0.0, (T)1.0, parameter);
  if (MININN_IS(kSigmoid)) {
    const T y = logistic(z);
    return y * ((T)1.0 - y);
  }
  if (MININN_IS(kTanh)) {
    const T y = tanh(z);
    return (T)1.0 - y * y;
  }
  if (MININN_IS(kSine)) return parameter * cos(parameter * z);
  if (MININN_IS(kSoftplus)) return logistic(parameter * z);
  if (MININN_IS(kExp)) return exp(z);
  if (MININN_IS(kSilu)) {
    const T gate = logistic(z);
    return gate + z * gate * ((T)1.0 - gate);
  }
  if (MININN_IS(kGelu)) {
    const T gate = logistic(z * geluPolynomial(z, (T)1.0));
    return gate + z * gate * ((T)1.0 - gate) * geluPolynomial(z, (T)3.0);
  }
  if (MININN_IS(kCubicGelu)) {
    const T t = cubicGeluRamp(z);
    return t * t * ((T)3.0 - (T)2.0 * t) + z * (t * ((T)1.5 - (T)1.5 * t));
  }
  if (MININN_IS(kExactGelu)) {
    const T distance = normalDistance(z);
    const T below = normalTail(distance) - distance * normalDensity(distance);
    return select(z > (T)0.0, (T)1.0 - below, below);
  }
  if (MININN_IS(kElu)) return select(z > (T)0.0, (T)1.0, parameter * exp(min(z, (T)0.0)));
  if (MININN_IS(kSquareplus)) {
    const T x = squareplusArgument(z, parameter);
    return (T)0.5 + (T)0.5 * x / squareplusRoot(x);
  }
  return (T)1.0;
}

#undef MININN_IS

// d activationSlope / dz.
template <typename T>
MININN_FORMULA T activationCurvature(int kind, T z, T parameter) {
  if (kind == kSigmoid) {
    const T y = logistic(z);
    return y * ((T)1.0 - y) * ((T)1.0 - (T)2.0 * y);
  }
  if (kind == kTanh) {
    const T y = tanh(z);
    return (T)2.0 * y * (y * y - (T)1.0);
  }
  if (kind == kSine) return -(parameter * parameter) * sin(parameter * z);
  if (kind == kSoftplus) {
    const T gate = logistic(parameter * z);
    return parameter * gate * ((T)1.0 - gate);
  }
  if (kind == kExp) return exp(z);
  if (kind == kSilu) {
    const T gate = logistic(z);
    return gate * ((T)1.0 - gate) * ((T)2.0 + z * ((T)1.0 - (T)2.0 * gate));
  }
  if (kind == kGelu) {
    const T gate = logistic(z * geluPolynomial(z, (T)1.0));
    const T rise = geluPolynomial(z, (T)3.0);
    const T spread = gate * ((T)1.0 - gate);
    return (T)2.0 * spread * geluPolynomial(z, (T)6.0) + spread * z * rise * rise * ((T)1.0 - (T)2.0 * gate);
  }
  if (kind == kCubicGelu) return select(abs(z) < (T)2.0, (T)0.75 - (T)0.375 * z * z, (T)0.0);
  if (kind == kExactGelu) {
    const T distance = normalDistance(z);
    return normalDensity(distance) * ((T)2.0 - distance * distance);
  }
  if (kind == kElu) return select(z > (T)0.0, (T)0.0, parameter * exp(min(z, (T)0.0)));
  if (kind == kSquareplus) {
    const T root = squareplusRoot(squareplusArgument(z, parameter));
    return (T)2.0 * parameter / (root * root * root);
  }
  return (T)0.0;
}
