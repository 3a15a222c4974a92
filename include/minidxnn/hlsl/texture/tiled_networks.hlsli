// The tiled profiles' two kinds of network. Each has
//
//   Planes                              What gatherPlanes fills.
//   Output                              The type of a row of the last layer.
//   run(header, pass, planes, taps)     Those rows.
//   finish(output, record)              The channel's value, given the first half of its record.

inline uint packBytes(int4 four) {
  return ((uint)four.x & 0xFF) | ((uint)four.y & 0xFF) << 8 | ((uint)four.z & 0xFF) << 16 | (uint)four.w << 24;
}

template <typename T, int A, int B>
LongVector<T, A + B> joined(MININN_IN(LongVector<T, A>) first, MININN_IN(LongVector<T, B>) second) {
  LongVector<T, A + B> both;
  MININN_EACH(i, A) both.m_elements[i] = first.m_elements[i];
  MININN_EACH(j, B) both.m_elements[A + j] = second.m_elements[j];
  return both;
}

// Unsigned, so that it wraps in C++ too.
struct IntegerPlanes {
  uint4 total;
  LongVector<uint, kPassWidth / 4> words;

  void clear() {
    total = uint4(0, 0, 0, 0);
    words = impl::zero<uint, kPassWidth / 4>();
  }
  void add(uint4 gains, int4 values) { total += gains * (uint4)values; }
  void finish(int group) {
    setAnywhere(words, group, packBytes(clamp((int4)(total + (1u << 19)) >> 20, -128, 127)));
    total = uint4(0, 0, 0, 0);
  }
};

inline int4 rescaled(MININN_IN(Header) header, uint scales, int first, int4 sums) {
  return (int4)((uint4)sums * header.record(scales + 8 * (uint)first) + header.record(scales + 8 * (uint)first + 16));
}

// Activations are passed on less 128, as every matrix unit takes signed bytes. The next layer's addends allow for it.
template <int ROWS, int WORDS>
LongVector<uint, ROWS / 4> integerLayer(MININN_IN(Header) header, uint weights, uint scales, int live,
                                        MININN_IN(LongVector<uint, WORDS>) x) {
  ByteProduct<ROWS, WORDS> product;
  product.start(header.buffer, header.start + weights, x);
  LongVector<uint, ROWS / 4> words = impl::zero<uint, ROWS / 4>();
  MININN_EACH_FOUR_ROWS(first, ROWS, live) {
    const int4 activations = clamp(rescaled(header, scales, first, product.fourRows(first)) >> 16, 0, 255);
    words.m_elements[first / 4] = packBytes(activations) ^ 0x80808080;
  }
  return words;
}

template <typename Shape, typename Real, bool FLOAT>
struct Network {
  using Planes = IntegerPlanes;
  using Output = int;
  static const int WORDS = Shape::INPUTS / 4;

  static LongVector<int, kPassWidth> run(MININN_IN(Header) header, uint pass, MININN_IN(IntegerPlanes) planes,
                                         MININN_IN(LongVector<uint, (Shape::INPUTS - kPassWidth) / 4>) taps) {
    const int4 live = (int4)header.record(pass + kPassRowsAt);
    const LongVector<uint, WORDS> inputs = joined(planes.words, taps);
    const LongVector<uint, Shape::HIDDEN0 / 4> hidden0 =
        integerLayer<Shape::HIDDEN0>(header, pass + kPassWeightsAt, pass + kPassScalesAt, live.x, inputs);
    const LongVector<uint, Shape::HIDDEN1 / 4> hidden1 =
        integerLayer<Shape::HIDDEN1>(header, pass + Shape::WEIGHTS1, pass + Shape::SCALES1, live.y, hidden0);

    ByteProduct<kPassWidth, Shape::HIDDEN1 / 4 + WORDS> product;
    product.start(header.buffer, header.start + pass + Shape::WEIGHTS2, joined(hidden1, inputs));
    LongVector<int, kPassWidth> outputs = impl::zero<int, kPassWidth>();
    MININN_EACH_FOUR_ROWS(first, kPassWidth, live.z) {
      const int4 four = rescaled(header, pass + Shape::SCALES2, first, product.fourRows(first));
      outputs.m_elements[first] = four.x;
      outputs.m_elements[first + 1] = four.y;
      outputs.m_elements[first + 2] = four.z;
      outputs.m_elements[first + 3] = four.w;
    }
    return outputs;
  }

  static float finish(int output, uint4 record) {
    return (float)clamp(output >> record.z, (int)record.x, (int)record.y) * asfloat(record.w);
  }
};

struct FloatPlanes {
  float4 total;
  LongVector<float, kPassWidth> values;

  void clear() {
    total = float4(0, 0, 0, 0);
    values = impl::zero<float, kPassWidth>();
  }
  void add(uint4 gains, int4 more) { total += asfloat(gains) * (float4)more; }
  void finish(int group) {
    const LongVector<float, 4> four = impl::wrap<float, 4>(total);
    MININN_EACH(i, kPassWidth) values.set(i, i / 4 == group ? four.get(i % 4) : values.get(i));
    total = float4(0, 0, 0, 0);
  }
};

// Matrix units take halves, so floats take plain arithmetic on every path.
template <typename Real>
struct RealProduct {
  template <int ROWS, typename Matrix, int COLUMNS>
  static LongVector<float, ROWS> of(Matrix weights, MININN_IN(LongVector<float, COLUMNS>) x) {
    return impl::Lines<dx::linalg::MatrixLayout::RowMajor>::multiply(weights, x, impl::zero<float, ROWS>());
  }
};

template <>
struct RealProduct<half> {
  template <int ROWS, typename Matrix, int COLUMNS>
  static LongVector<float, ROWS> of(Matrix weights, MININN_IN(LongVector<float, COLUMNS>) x) {
    return impl::convert<float>(impl::fromValues(
        impl::Path::multiply<half>(weights, impl::toValues(impl::convert<half>(x)), MININN_EMPTY(impl::NoBias))));
  }
};

template <typename Real, int ROWS, bool HIDDEN, int COLUMNS>
LongVector<float, ROWS> floatLayer(MININN_IN(Header) header, uint weights, uint scales,
                                   MININN_IN(LongVector<float, COLUMNS>) x) {
  impl::MatrixRef<ByteAddressBuffer, half, dx::linalg::MatrixLayout::RowMajor, ROWS, COLUMNS, 2 * COLUMNS> matrix_;
  matrix_.buffer = header.buffer;
  matrix_.offset = header.start + weights;
  LongVector<float, ROWS> values = RealProduct<Real>::template of<ROWS>(matrix_, x);
  MININN_EACH(q, ROWS / 4) {
    float4 four = MININN_FOUR(float, values, 4 * q) * asfloat(header.record(scales + 32 * q)) +
                  asfloat(header.record(scales + 32 * q + 16));
    if (HIDDEN) four = max(four, 0.0f);
    impl::setSlice(values, 4 * q, impl::wrap<float, 4>(four));
  }
  return values;
}

template <typename Shape, typename Real>
struct Network<Shape, Real, true> {
  using Planes = FloatPlanes;
  using Output = float;
  static const int TAPS = Shape::INPUTS - kPassWidth;

  static LongVector<float, kPassWidth> run(MININN_IN(Header) header, uint pass, MININN_IN(FloatPlanes) planes,
                                           MININN_IN(LongVector<uint, (Shape::INPUTS - kPassWidth) / 4>) taps) {
    LongVector<float, TAPS> tapValues;
    MININN_EACH(i, TAPS) tapValues.set(i, (float)((int)(taps.get(i / 4) << (24 - 8 * (i % 4))) >> 24));
    const LongVector<float, Shape::INPUTS> inputs = joined(planes.values, tapValues);
    const LongVector<float, Shape::HIDDEN0> hidden0 =
        floatLayer<Real, Shape::HIDDEN0, true>(header, pass + kPassWeightsAt, pass + kPassScalesAt, inputs);
    const LongVector<float, Shape::HIDDEN1> hidden1 =
        floatLayer<Real, Shape::HIDDEN1, true>(header, pass + Shape::WEIGHTS1, pass + Shape::SCALES1, hidden0);
    return floatLayer<Real, kPassWidth, false>(header, pass + Shape::WEIGHTS2, pass + Shape::SCALES2,
                                               joined(hidden1, inputs));
  }

  static float finish(float output, uint4 record) {
    const float4 curve = asfloat(record);
    if (curve.z > 0) output = curve.z * sinh(output);
    return clamp(output, curve.x, curve.y);
  }
};
