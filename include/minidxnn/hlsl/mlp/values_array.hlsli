// Values: what one layer hands to the next, in the form that suits the matrix path. Here it is a LongVector. Another
// form must provide the same functions, and `convert`, `product` and `total`.

namespace impl {

template <typename T, int N>
using Values = LongVector<T, N>;

template <typename T, int N>
Values<T, N> toValues(MININN_IN(LongVector<T, N>) values) {
  return values;
}

template <typename T, int N>
LongVector<T, N> fromValues(MININN_IN(Values<T, N>) values) {
  return values;
}

template <typename T, int N>
Values<T, N> zeroValues() {
  return zero<T, N>();
}

// From memory that is padded to a multiple of 16 bytes.
template <typename T, int N, typename Buffer>
Values<T, N> loadValues(Buffer buffer, uint offset) {
  return loadPadded<T, N>(buffer, offset);
}

// Function, which is ActivationValue or ActivationSlope, of z.
template <typename Function, typename Activation, typename T, int N>
Values<T, N> apply(MININN_INOUT(Activation) activation, MININN_IN(Values<T, N>) z) {
  return applyToElements<Function>(activation, z);
}

}  // namespace impl
