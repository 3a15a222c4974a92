// Values: what one layer hands to the next, in the form that suits the matrix path. Here it is a LongVector. Another
// form must provide the same functions, and `convert`.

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

// Element by element.
template <typename T, int N>
Values<T, N> product(MININN_IN(Values<T, N>) a, MININN_IN(Values<T, N>) b) {
  Values<T, N> result;
  MININN_EACH(i, N) result.m_elements[i] = a.m_elements[i] * b.m_elements[i];
  return result;
}

// Function, which is ActivationValue or ActivationSlope, of z. The activation sees the whole vector if the target has
// a type for it; otherwise four elements at a time, and then the rest.
template <typename Function, typename Activation, typename T, int N>
Values<T, N> apply(MININN_INOUT(Activation) activation, MININN_IN(Values<T, N>) z) {
#if MININN_HAS_LONG_VECTORS
  return wrap<T, N>(Function::template of<Activation, T, N>(activation, unwrap(z)));
#else
  const int FOURS = (N - 1) / 4;
  const int REST = N - 4 * FOURS;
  Values<T, N> result;
  MININN_EACH(q, FOURS) {
    const vector<T, 4> y = Function::template of<Activation, T, 4>(activation, MININN_FOUR(T, z, 4 * q));
    result.m_elements[4 * q] = y[0];
    result.m_elements[4 * q + 1] = y[1];
    result.m_elements[4 * q + 2] = y[2];
    result.m_elements[4 * q + 3] = y[3];
  }
  LongVector<T, REST> rest =
      wrap<T, REST>(Function::template of<Activation, T, REST>(activation, unwrap(slice<REST>(z, 4 * FOURS))));
  MININN_EACH(i, REST) result.m_elements[4 * FOURS + i] = rest.m_elements[i];
  return result;
#endif
}

}  // namespace impl
