// Values as one of Shader Model 6.9's long vectors, which a LinAlg driver can keep in its own register layout from one
// product to the next. values_array.hlsli describes the functions.

namespace impl {

template <typename T, int N>
using Values = vector<T, N>;

template <typename T, int N>
vector<T, N> toValues(MININN_IN(LongVector<T, N>) values) {
  return unwrap(values);
}

template <typename T, int N>
LongVector<T, N> fromValues(MININN_IN(vector<T, N>) values) {
  return wrap<T, N>(values);
}

template <typename T, int N>
vector<T, N> zeroValues() {
  return (vector<T, N>)(T)0.0f;
}

template <typename T, int N, typename Buffer>
vector<T, N> loadValues(Buffer buffer, uint offset) {
  return buffer.template Load<vector<T, N> >(offset);
}

template <typename To, typename From, int N>
vector<To, N> convert(MININN_IN(vector<From, N>) values) {
  return (vector<To, N>)values;
}

template <typename T, int N>
vector<T, N> product(MININN_IN(vector<T, N>) a, MININN_IN(vector<T, N>) b) {
  return a * b;
}

template <typename T, int N>
vector<T, N> total(MININN_IN(vector<T, N>) a, MININN_IN(vector<T, N>) b) {
  return a + b;
}

template <typename Function, typename Activation, typename T, int N>
vector<T, N> apply(MININN_INOUT(Activation) activation, MININN_IN(vector<T, N>) z) {
  return Function::template of<Activation, T, N>(activation, z);
}

}  // namespace impl
