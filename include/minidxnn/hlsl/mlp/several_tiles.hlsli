// The values of several samples in one thread, on the wave path: each is further strips, which share every fetch, barrier
// and tile of the weights. several_plain.hlsli describes the names.

namespace impl {

template <typename Weight>
struct CanShare {
  static const bool VALUE = TypeTraits<Weight>::SIZE == 2;
};

template <typename T, int N, int SAMPLES>
struct Several {
  static const int SIZE = Tiling<N>::TILES * kTile * SAMPLES;
  Values<T, SIZE> m_all;  // [(column of tiles * SAMPLES + sample) * kStrips + strip]

  // Where a tile of one sample's Values lies.
  static int place(int tile, int which) { return (tile / kStrips * SAMPLES + which) * kStrips + tile % kStrips; }
};

template <typename T, int N, int SAMPLES>
Several<T, N, SAMPLES> toSeveral(MININN_IN(LongVector<LongVector<T, N>, SAMPLES>) samples) {
  Several<T, N, SAMPLES> result;
  MININN_EACH(s, SAMPLES) {
    Values<T, N> one = toValues(samples.m_elements[s]);
    MININN_EACH(i, Tiling<N>::TILES * kStrips) result.m_all.m_tiles[Several<T, N, SAMPLES>::place(i, s)] = one.m_tiles[i];
  }
  return result;
}

template <typename T, int N, int SAMPLES>
LongVector<T, N> sampleOf(MININN_IN(Several<T, N, SAMPLES>) values, int which) {
  Values<T, N> one;
  MININN_EACH(i, Tiling<N>::TILES * kStrips) one.m_tiles[i] = values.m_all.m_tiles[Several<T, N, SAMPLES>::place(i, which)];
  return fromValues(one);
}

template <typename Sum, MININN_MATRIX_PARAMETERS, typename X, int SAMPLES, typename Bias>
Several<Sum, ROWS, SAMPLES> multiplyEach(MININN_MATRIX weights, MININN_IN(Several<X, COLUMNS, SAMPLES>) x, Bias bias) {
  Several<Sum, ROWS, SAMPLES> result;
  result.m_all = multiplyStrips<Sum, Several<Sum, ROWS, SAMPLES>::SIZE, SAMPLES * kStrips>(
      weights, asOperands(convert<half>(x.m_all)), bias);
  return result;
}

template <typename Value, typename Activation, typename Sum, int N, int SAMPLES>
Several<Value, N, SAMPLES> activateEach(MININN_INOUT(Activation) activation, MININN_IN(Several<Sum, N, SAMPLES>) z) {
  Several<Value, N, SAMPLES> result;
  result.m_all = apply<ActivationValue>(activation, convert<Value>(z.m_all));
  return result;
}

}  // namespace impl
