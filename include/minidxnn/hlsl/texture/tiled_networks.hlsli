// The tiled profiles' two kinds of network. Each has
//
//   Planes                     It is given add(gains, values) for each level of a group, and then finish(group).
//   Inputs, inputsOf(planes, taps)
//   Rows                       Of the last layer.
//   run(header, pass, inputs)  The rows of each of up to MOST texels.
//   finish(row, record)        A channel's value, given the first half of its record.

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

template <typename Shape, typename Real, bool FLOAT>
struct Network {
  static const int MOST = IntegerLayers<Shape>::MOST;
  using Planes = IntegerPlanes;
  using Inputs = LongVector<uint, Shape::INPUTS / 4>;
  using Rows = LongVector<int, kPassWidth>;

  static Inputs inputsOf(MININN_IN(IntegerPlanes) planes,
                         MININN_IN(LongVector<uint, (Shape::INPUTS - kPassWidth) / 4>) taps) {
    return joined(planes.words, taps);
  }

  template <int N>
  static LongVector<Rows, N> run(MININN_IN(Header) header, uint pass, MININN_IN(LongVector<Inputs, N>) inputs) {
    return IntegerLayers<Shape>::run(header, pass, inputs);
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
    float4 four = MININN_FOUR(float, values, 4 * q) * asfloat(header.record(scales + 16 * q)) +
                  asfloat(header.record(scales + 4 * ROWS + 16 * q));
    if (HIDDEN) four = max(four, 0.0f);
    impl::setSlice(values, 4 * q, impl::wrap<float, 4>(four));
  }
  return values;
}

template <typename Shape, typename Real>
struct Network<Shape, Real, true> {
  static const int MOST = 1;
  static const int TAPS = Shape::INPUTS - kPassWidth;
  using Planes = FloatPlanes;
  using Inputs = LongVector<float, Shape::INPUTS>;
  using Rows = LongVector<float, kPassWidth>;

  static Inputs inputsOf(MININN_IN(FloatPlanes) planes,
                         MININN_IN(LongVector<uint, (Shape::INPUTS - kPassWidth) / 4>) taps) {
    LongVector<float, TAPS> values;
    MININN_EACH(i, TAPS) values.set(i, (float)((int)(taps.get(i / 4) << (24 - 8 * (i % 4))) >> 24));
    return joined(planes.values, values);
  }

  static LongVector<Rows, 1> run(MININN_IN(Header) header, uint pass, MININN_IN(LongVector<Inputs, 1>) inputs) {
    const LongVector<float, Shape::HIDDEN0> hidden0 =
        floatLayer<Real, Shape::HIDDEN0, true>(header, pass + kPassWeightsAt, pass + kPassScalesAt, inputs.get(0));
    const LongVector<float, Shape::HIDDEN1> hidden1 =
        floatLayer<Real, Shape::HIDDEN1, true>(header, pass + Shape::WEIGHTS1, pass + Shape::SCALES1, hidden0);
    LongVector<Rows, 1> rows;
    rows.m_elements[0] = floatLayer<Real, kPassWidth, false>(header, pass + Shape::WEIGHTS2, pass + Shape::SCALES2,
                                                             joined(hidden1, inputs.get(0)));
    return rows;
  }

  static float finish(float output, uint4 record) {
    const float4 curve = asfloat(record);
    if (curve.z > 0) output = curve.z * sinh(output);
    return clamp(output, curve.x, curve.y);
  }
};
