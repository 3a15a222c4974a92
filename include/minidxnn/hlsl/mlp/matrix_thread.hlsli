// The matrix path of thread-scope dx::linalg. It works in any shader stage, and under divergent control flow.

namespace impl {

// How a product keeps to LinAlg's rules.
static const int kProductWhole = 0;
static const int kProductSplit = 1;  // Too many columns.
// A writable buffer, which LinAlg cannot load; or too few columns, where more would lie past the matrix's end.
static const int kProductPlain = 2;

template <typename Buffer, LayoutEnum LAYOUT, int COLUMNS>
struct ProductMethod {
  static const bool PLAIN =
      !IsReadOnly<Buffer>::VALUE || (LAYOUT == dx::linalg::MatrixLayout::ColMajor && COLUMNS < kMinColumns);
  static const int VALUE =
      MININN_PICK(PLAIN, kProductPlain, MININN_PICK(COLUMNS > kMaxColumns, kProductSplit, kProductWhole));
};

// Drops the last elements, or adds zeros.
template <int TO, int FROM, bool GROWS = (TO > FROM)>
struct Resize {
  template <typename T>
  static vector<T, TO> of(MININN_IN(vector<T, FROM>) values) {
    return (vector<T, TO>)values;
  }
};

template <int TO, int FROM>
struct Resize<TO, FROM, true> {
  template <typename T>
  static vector<T, TO> of(MININN_IN(vector<T, FROM>) values) {
    return vector<T, TO>(values, zeroValues<T, TO - FROM>());
  }
};

// Returns weights x + addend. Unless ADD, addend is zero.
template <int METHOD>
struct ThreadProduct {
  template <bool ADD, MININN_MATRIX_PARAMETERS, typename X, typename Sum>
  static vector<Sum, ROWS> multiply(MININN_MATRIX weights, MININN_IN(vector<X, COLUMNS>) x,
                                    MININN_IN(vector<Sum, ROWS>) addend) {
    const int M = LegalShape<LAYOUT, ROWS, COLUMNS>::M;
    const int K = LegalShape<LAYOUT, ROWS, COLUMNS>::K;
    using Matrix = dx::linalg::Matrix<TypeTraits<T>::COMPONENT_TYPE, M, K, dx::linalg::MatrixUse::A,
                                      dx::linalg::MatrixScope::Thread>;
    Matrix loaded = Matrix::template Load<LAYOUT>(weights.buffer, weights.offset, STRIDE);
    vector<T, K> operand = Resize<K, COLUMNS>::of(convert<T>(x));
    vector<Sum, M> result;
    if (ADD) {
      result = dx::linalg::MultiplyAdd<Sum>(loaded, operand, Resize<M, ROWS>::of(addend));
    } else {
      result = dx::linalg::Multiply<Sum>(loaded, operand);
    }
    return Resize<ROWS, M>::of(result);
  }
};

template <>
struct ThreadProduct<kProductPlain> {
  template <bool ADD, MININN_MATRIX_PARAMETERS, typename X, typename Sum>
  static vector<Sum, ROWS> multiply(MININN_MATRIX weights, MININN_IN(vector<X, COLUMNS>) x,
                                    MININN_IN(vector<Sum, ROWS>) addend) {
    return toValues(Lines<LAYOUT>::multiply(weights, fromValues(convert<Sum>(x)), fromValues(addend)));
  }
};

template <>
struct ThreadProduct<kProductSplit> {
  // The first kMaxColumns columns, then the rest, which start at a multiple of 128 bytes as LinAlg requires.
  template <bool ADD, MININN_MATRIX_PARAMETERS, typename X, typename Sum>
  static vector<Sum, ROWS> multiply(MININN_MATRIX weights, MININN_IN(vector<X, COLUMNS>) x,
                                    MININN_IN(vector<Sum, ROWS>) addend) {
    MININN_REQUIRE(IsLinear<LAYOUT>::VALUE,
                   "mlp.hlsl: training more than 128 outputs needs a layout other than MulOptimal");
    const int REST = COLUMNS - kMaxColumns;
    const uint COLUMN_STEP = MININN_PICK(LAYOUT == dx::linalg::MatrixLayout::RowMajor, TypeTraits<T>::SIZE, STRIDE);
    MatrixRef<Buffer, T, LAYOUT, ROWS, kMaxColumns, STRIDE> head;
    head.buffer = weights.buffer;
    head.offset = weights.offset;
    MatrixRef<Buffer, T, LAYOUT, ROWS, REST, STRIDE> rest;
    rest.buffer = weights.buffer;
    rest.offset = weights.offset + kMaxColumns * COLUMN_STEP;
    return ThreadProduct<ProductMethod<Buffer, LAYOUT, REST>::VALUE>::template multiply<true>(
        rest, unwrap(slice<REST>(wrap<X, COLUMNS>(x), kMaxColumns)),
        ThreadProduct<kProductWhole>::multiply<ADD>(head, (vector<X, kMaxColumns>)x, addend));
  }
};

// LinAlg adds vectors at multiples of 64 bytes only. The preview compilers, 1.10.2605, lack that function or order its
// arguments otherwise. Only their linalg.h leaves __ARITHMETIC_TYPE defined; a build from source has no release number.
struct ThreadAdder {
  template <uint ALIGNMENT, typename T, int N>
  static void addLine(RWByteAddressBuffer buffer, uint offset, LongVector<T, N> values) {
#if MININN_SUMS_OVER_WAVE
    MININN_EACH(i, N) values.m_elements[i] = (T)WaveActiveSum((float)values.m_elements[i]);
    if (!WaveIsFirstLane()) return;
#endif
#ifndef __ARITHMETIC_TYPE
    if (ALIGNMENT % 64 == 0 && offset % 64 == 0) {
      dx::linalg::InterlockedAccumulate(buffer, offset, unwrap(values));
      return;
    }
#endif
    atomicAddVector(buffer, offset, values);
  }
};

// LinAlg adds an outer product in its own layout only, so the others are added line by line.
template <bool LINEAR>
struct ThreadOuterProduct {
  template <MININN_MATRIX_PARAMETERS>
  static void add(MININN_MATRIX sums, MININN_IN(vector<T, ROWS>) left, MININN_IN(vector<T, COLUMNS>) right) {
    Lines<LAYOUT>::template addOuterProduct<ThreadAdder>(sums, wrap<T, ROWS>(left), wrap<T, COLUMNS>(right));
  }
};

template <>
struct ThreadOuterProduct<false> {
  template <MININN_MATRIX_PARAMETERS>
  static void add(MININN_MATRIX sums, MININN_IN(vector<T, ROWS>) left, MININN_IN(vector<T, COLUMNS>) right) {
    const int M = LegalShape<LAYOUT, ROWS, COLUMNS>::M;
    const int K = LegalShape<LAYOUT, ROWS, COLUMNS>::K;
    const ComponentEnum TYPE = TypeTraits<T>::COMPONENT_TYPE;
    dx::linalg::Matrix<TYPE, M, K, dx::linalg::MatrixUse::Accumulator, dx::linalg::MatrixScope::Thread> outer =
        dx::linalg::OuterProduct<TYPE>(Resize<M, ROWS>::of(left), Resize<K, COLUMNS>::of(right));
    outer.InterlockedAccumulate(sums.buffer, sums.offset);
  }
};

struct Path {
  template <typename Sum, MININN_MATRIX_PARAMETERS, typename X, typename Bias>
  static vector<Sum, ROWS> multiply(MININN_MATRIX weights, MININN_IN(vector<X, COLUMNS>) x, Bias bias) {
    return ThreadProduct<ProductMethod<Buffer, LAYOUT, COLUMNS>::VALUE>::template multiply<Bias::PRESENT>(
        weights, x, bias.template values<Sum, ROWS>());
  }

  template <typename T, uint ALIGNMENT, typename X, int N>
  static void addVector(RWByteAddressBuffer buffer, uint offset, MININN_IN(vector<X, N>) values) {
    ThreadAdder::addLine<ALIGNMENT>(buffer, offset, fromValues(convert<T>(values)));
  }

  template <MININN_MATRIX_PARAMETERS, typename X>
  static void addOuterProduct(MININN_MATRIX sums, MININN_IN(vector<X, ROWS>) left,
                              MININN_IN(vector<X, COLUMNS>) right) {
    ThreadOuterProduct<IsLinear<LAYOUT>::VALUE>::add(sums, convert<T>(left), convert<T>(right));
  }
};

}  // namespace impl
