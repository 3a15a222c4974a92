// An integer profile's layers, from the products of byte_products.hlsli.

// Of four rows.
struct Scales {
  uint4 multipliers;
  uint4 addends;

  int4 of(int4 sums) MININN_CONST { return (int4)((uint4)sums * multipliers + addends); }
};

template <int ROWS>
Scales scalesAt(MININN_IN(Header) header, uint scales, int first) {
  const Scales result = {header.record(scales + 4 * (uint)first), header.record(scales + 4 * (uint)(ROWS + first))};
  return result;
}

// Activations are passed on less 128, as every matrix unit takes signed bytes. The next layer's addends allow for it.
template <int ROWS, int WORDS, int N>
LongVector<LongVector<uint, ROWS / 4>, N> integerLayer(MININN_IN(Header) header, uint weights, uint scales, int live,
                                                       MININN_IN(LongVector<LongVector<uint, WORDS>, N>) x) {
  ByteProduct<ROWS, WORDS, N> product;
  product.start(header.buffer, header.start + weights, x);
  LongVector<LongVector<uint, ROWS / 4>, N> words;
  MININN_EACH(m, N) words.m_elements[m] = impl::zero<uint, ROWS / 4>();
  MININN_EACH_FOUR_ROWS(first, ROWS, live) {
    const Scales scale = scalesAt<ROWS>(header, scales, first);
    const LongVector<int4, N> sums = product.fourRows(first);
    MININN_EACH(n, N) {
      words.m_elements[n].m_elements[first / 4] = packBytes(clamp(scale.of(sums.get(n)) >> 16, 0, 255)) ^ 0x80808080;
    }
  }
  return words;
}

template <typename Shape>
struct IntegerLayers {
  static const int MOST = kMostVectors;
  static const int WORDS0 = Shape::HIDDEN0 / 4;
  static const int WORDS1 = Shape::HIDDEN1 / 4;
  static const int WORDS = Shape::INPUTS / 4;
  using Inputs = LongVector<uint, Shape::INPUTS / 4>;
  using Rows = LongVector<int, kPassWidth>;

  template <int N>
  static LongVector<Rows, N> run(MININN_IN(Header) header, uint pass, MININN_IN(LongVector<Inputs, N>) inputs) {
    const int4 live = (int4)header.record(pass + kPassRowsAt);
    const LongVector<LongVector<uint, WORDS0>, N> hidden0 =
        integerLayer<Shape::HIDDEN0>(header, pass + kPassWeightsAt, pass + kPassScalesAt, live.x, inputs);
    const LongVector<LongVector<uint, WORDS1>, N> hidden1 =
        integerLayer<Shape::HIDDEN1>(header, pass + Shape::WEIGHTS1, pass + Shape::SCALES1, live.y, hidden0);

    ByteProduct<kPassWidth, WORDS1, N> last;
    last.start(header.buffer, header.start + pass + Shape::WEIGHTS2, hidden1);
    ByteProduct<kPassWidth, WORDS, N> direct;
    direct.start(header.buffer, header.start + pass + Shape::DIRECT_WEIGHTS, inputs);
    LongVector<Rows, N> rows;
    MININN_EACH(m, N) rows.m_elements[m] = impl::zero<int, kPassWidth>();
    MININN_EACH_FOUR_ROWS(first, kPassWidth, live.z) {
      const Scales scale = scalesAt<kPassWidth>(header, pass + Shape::SCALES2, first);
      const LongVector<int4, N> sums = last.fourRows(first);
      const LongVector<int4, N> more = direct.fourRows(first);
      MININN_EACH(n, N) {
        const int4 four = scale.of(sums.get(n) + more.get(n));
        rows.m_elements[n].m_elements[first] = four.x;
        rows.m_elements[n].m_elements[first + 1] = four.y;
        rows.m_elements[n].m_elements[first + 2] = four.z;
        rows.m_elements[n].m_elements[first + 3] = four.w;
      }
    }
    return rows;
  }
};
