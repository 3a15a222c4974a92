// The matrix path of plain arithmetic, for row- and column-major matrices.
//
// Each function has a rolled loop over the lines of the matrix, and takes a whole line at once in 16-byte loads, from
// an address that the whole wave shares. Only the array that this loop indexes leaves the registers. Unrolling it too
// makes a module of about a megabyte.

namespace impl {

template <typename T>
struct Dot {
  template <int N>
  static T of(MININN_IN(LongVector<T, N>) a, MININN_IN(LongVector<T, N>) b) {
    return dotProduct(a, b);
  }
};

// The same sums in the same order, for several samples side by side. Pairs of one sample's values would suit an H100
// better, but its driver packs them again for every row, which takes 60% longer.
template <typename T, int SAMPLES>
struct Dot<vector<T, SAMPLES> > {
  using Across = vector<T, SAMPLES>;

  template <int N>
  static Across of(MININN_IN(LongVector<Across, N>) a, MININN_IN(LongVector<Across, N>) b) {
    const Across none = (Across)(T)0.0f;
    Across sums[4] = {none, none, none, none};
    MININN_EACH_VALUE(k, N / 4 * 4, sums[k % 4] = sums[k % 4] + a.m_elements[k] * b.m_elements[k]);
    Across sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    MININN_EACH(i, N % 4) sum = sum + a.m_elements[N / 4 * 4 + i] * b.m_elements[N / 4 * 4 + i];
    return sum;
  }
};

template <LayoutEnum LAYOUT>
struct Lines {
  MININN_REQUIRE(LAYOUT == dx::linalg::MatrixLayout::RowMajor,
                 "mlp.hlsl: only thread-scope LinAlg on a ByteAddressBuffer reads the optimal layouts; "
                 "use a row- or column-major layout here");

  template <typename Buffer, typename T, int ROWS, int COLUMNS, uint STRIDE, typename Sum>
  static LongVector<Sum, ROWS> multiply(MININN_MATRIX weights, MININN_IN(LongVector<Sum, COLUMNS>) x,
                                        MININN_IN(LongVector<Sum, ROWS>) addend) {
    Sum sums[ROWS];
    MININN_LOOP for (int row = 0; row < ROWS; ++row) {
      sums[row] = Dot<Sum>::of(loadPadded<T, COLUMNS, Sum>(weights.buffer, weights.offset + row * STRIDE), x);
    }
    LongVector<Sum, ROWS> result;
    MININN_EACH_VALUE(i, ROWS, result.m_elements[i] = addend.m_elements[i] + sums[i]);
    return result;
  }

  template <typename Adder, typename Buffer, typename T, int ROWS, int COLUMNS, uint STRIDE>
  static void addOuterProduct(MININN_MATRIX sums, MININN_IN(LongVector<T, ROWS>) left,
                              MININN_IN(LongVector<T, COLUMNS>) right) {
    T factors[ROWS];
    MININN_EACH_VALUE(i, ROWS, factors[i] = left.m_elements[i]);
    MININN_LOOP for (int row = 0; row < ROWS; ++row) {
      Adder::template addLine<STRIDE>(sums.buffer, sums.offset + row * STRIDE, scaled(right, factors[row]));
    }
  }
};

template <>
struct Lines<dx::linalg::MatrixLayout::ColMajor> {
  template <MININN_MATRIX_PARAMETERS, typename Sum>
  static LongVector<Sum, ROWS> multiply(MININN_MATRIX weights, MININN_IN(LongVector<Sum, COLUMNS>) x,
                                        MININN_IN(LongVector<Sum, ROWS>) addend) {
    Sum factors[COLUMNS];
    MININN_EACH_VALUE(i, COLUMNS, factors[i] = x.m_elements[i]);
    LongVector<Sum, ROWS> result = addend;
    MININN_LOOP for (int column = 0; column < COLUMNS; ++column) {
      addScaled(result, loadPadded<T, ROWS, Sum>(weights.buffer, weights.offset + column * STRIDE), factors[column]);
    }
    return result;
  }

  template <typename Adder, MININN_MATRIX_PARAMETERS>
  static void addOuterProduct(MININN_MATRIX sums, MININN_IN(LongVector<T, ROWS>) left,
                              MININN_IN(LongVector<T, COLUMNS>) right) {
    Lines<TransposeResolver<LAYOUT>::VALUE>::template addOuterProduct<Adder>(transposed(sums), right, left);
  }
};

struct PlainPath {
  template <typename Sum, MININN_MATRIX_PARAMETERS, typename X, typename Bias>
  static Values<Sum, ROWS> multiply(MININN_MATRIX weights, MININN_IN(Values<X, COLUMNS>) x, Bias bias) {
    return toValues(Lines<LAYOUT>::multiply(weights, convert<Sum>(fromValues(x)), bias.template elements<Sum, ROWS>()));
  }

  template <MININN_MATRIX_PARAMETERS, typename X>
  static void addOuterProduct(MININN_MATRIX sums, MININN_IN(Values<X, ROWS>) left,
                              MININN_IN(Values<X, COLUMNS>) right) {
    Lines<LAYOUT>::template addOuterProduct<PlainPath>(sums, convert<T>(fromValues(left)),
                                                       convert<T>(fromValues(right)));
  }

  template <typename T, uint ALIGNMENT, typename X, int N>
  static void addVector(RWByteAddressBuffer buffer, uint offset, MININN_IN(Values<X, N>) values) {
    addLine<ALIGNMENT>(buffer, offset, convert<T>(fromValues(values)));
  }

  template <uint ALIGNMENT, typename T, int N>
  static void addLine(RWByteAddressBuffer buffer, uint offset, MININN_IN(LongVector<T, N>) values) {
#if MININN_SUMS_OVER_WAVE
    atomicAddFromWave(buffer, offset, values);
#else
    atomicAddVector(buffer, offset, values);
#endif
  }
};

#if MININN_PATH == MININN_PATH_PLAIN
using Path = PlainPath;
#endif

}  // namespace impl
