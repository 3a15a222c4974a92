// The loss of one output and its slope. See README.md for how to include this file.

static const int kL2 = 0;
static const int kL1 = 1;
static const int kRelativeL2 = 2;
static const int kHuber = 3;

// `constant` is epsilon for kRelativeL2 and delta for kHuber.
template <typename T>
MININN_FORMULA T lossValue(int kind, T output, T target, T constant) {
  const T error = output - target;
  if (kind == kL1) return abs(error);
  if (kind == kRelativeL2) return error * error / (output * output + constant);
  if (kind == kHuber) {
    const T quadraticPart = min(abs(error), constant);
    return quadraticPart * (abs(error) - (T)0.5 * quadraticPart);
  }
  return error * error;
}

// d lossValue / d output, with kRelativeL2's divisor held constant.
template <typename T>
MININN_FORMULA T lossSlope(int kind, T output, T target, T constant) {
  const T error = output - target;
  if (kind == kL1) return select(error > (T)0.0, (T)1.0, select(error < (T)0.0, (T)-1.0, (T)0.0));
  if (kind == kRelativeL2) return (T)2.0 * error / (output * output + constant);
  if (kind == kHuber) return min(max(error, -constant), constant);
  return (T)2.0 * error;
}
