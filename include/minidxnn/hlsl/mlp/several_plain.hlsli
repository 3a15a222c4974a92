// The values of several samples in one thread, which share each load of a weight. On the plain path a neuron's lie side
// by side in a vector, so that fp16 hardware multiplies two samples at once. several_tiles.hlsli has the same names.

namespace impl {

// Whether weights of that type can be shared.
template <typename Weight>
struct CanShare {
  static const bool VALUE = true;
};

template <typename T, int N, int SAMPLES>
struct Several {
  LongVector<vector<T, SAMPLES>, N> m_all;
};

template <typename T, int N, int SAMPLES>
Several<T, N, SAMPLES> toSeveral(MININN_IN(LongVector<LongVector<T, N>, SAMPLES>) samples) {
  Several<T, N, SAMPLES> result;
  MININN_EACH(i, N) {
    LongVector<T, SAMPLES> across;
    MININN_EACH(s, SAMPLES) across.m_elements[s] = samples.m_elements[s].m_elements[i];
    result.m_all.m_elements[i] = unwrap(across);
  }
  return result;
}

template <typename T, int N, int SAMPLES>
LongVector<T, N> sampleOf(MININN_IN(Several<T, N, SAMPLES>) values, int which) {
  LongVector<T, N> result;
  MININN_EACH(i, N) {
    const LongVector<T, SAMPLES> across = wrap<T, SAMPLES>(values.m_all.m_elements[i]);
    result.m_elements[i] = across.m_elements[which];
  }
  return result;
}

template <typename Sum, MININN_MATRIX_PARAMETERS, typename X, int SAMPLES, typename Bias>
Several<Sum, ROWS, SAMPLES> multiplyEach(MININN_MATRIX weights, MININN_IN(Several<X, COLUMNS, SAMPLES>) x, Bias bias) {
  using Sums = vector<Sum, SAMPLES>;
  Several<Sum, ROWS, SAMPLES> result;
  result.m_all = Lines<LAYOUT>::multiply(weights, convert<Sums>(x.m_all), bias.template elements<Sums, ROWS>());
  return result;
}

template <typename Value, typename Activation, typename Sum, int N, int SAMPLES>
Several<Value, N, SAMPLES> activateEach(MININN_INOUT(Activation) activation, MININN_IN(Several<Sum, N, SAMPLES>) z) {
  using Across = vector<Value, SAMPLES>;
  Several<Value, N, SAMPLES> result;
  MININN_EACH_VALUE(i, N, activation.forward(result.m_all.m_elements[i], (Across)z.m_all.m_elements[i]));
  return result;
}

}  // namespace impl
