// Activations and their slopes. See README.md for how to include this file.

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

template <typename T>
MININN_FORMULA T leakySlope() {
  return (T)0.01;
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

template <typename T>
MININN_FORMULA T activate(int kind, T z, T frequency) {
  if (kind == kRelu) return max(z, (T)0.0);
  if (kind == kLeakyRelu) return max(z * leakySlope<T>(), z);
  if (kind == kSigmoid) return logistic(z);
  if (kind == kTanh) return tanh(z);
  if (kind == kSine) return sin(frequency * z);
  if (kind == kSoftplus) return max(z, (T)0.0) + log((T)1.0 + exp(-abs(z)));
  if (kind == kExp) return exp(z);
  if (kind == kSilu) return z * logistic(z);
  if (kind == kGelu) return z * logistic(z * geluPolynomial(z, (T)1.0));
  if (kind == kCubicGelu) {
    const T t = cubicGeluRamp(z);
    return z * (t * t * ((T)3.0 - (T)2.0 * t));
  }
  return z;
}

// d activate / dz.
template <typename T>
MININN_FORMULA T activationSlope(int kind, T z, T frequency) {
  if (kind == kRelu) return select(z > (T)0.0, (T)1.0, (T)0.0);
  if (kind == kLeakyRelu) return select(z > (T)0.0, (T)1.0, leakySlope<T>());
  if (kind == kSigmoid) {
    const T y = logistic(z);
    return y * ((T)1.0 - y);
  }
  if (kind == kTanh) {
    const T y = tanh(z);
    return (T)1.0 - y * y;
  }
  if (kind == kSine) return frequency * cos(frequency * z);
  if (kind == kSoftplus) return logistic(z);
  if (kind == kExp) return exp(z);
  if (kind == kSilu) {
    const T gate = logistic(z);
    return gate + z * gate * ((T)1.0 - gate);
  }
  if (kind == kGelu) {
    const T gate = logistic(z * geluPolynomial(z, (T)1.0));
    return gate + z * gate * ((T)1.0 - gate) * geluPolynomial(z, (T)3.0);
  }
  if (kind == kCubicGelu) {
    const T t = cubicGeluRamp(z);
    return t * t * ((T)3.0 - (T)2.0 * t) + z * (t * ((T)1.5 - (T)1.5 * t));
  }
  return (T)1.0;
}
