// A matrix in a buffer, and what a matrix path does with it.
//
// A path is a struct named impl::Path with three static functions. `matrix` is a MatrixRef, and the vectors are Values:
//
//   multiply<Sum>(matrix, x, bias)             Returns matrix x + bias, where `bias` is a BiasRef or NoBias.
//   addOuterProduct(matrix, left, right)       matrix += left right^T, atomically unless the group owns the matrix.
//   addVector<T, ALIGNMENT>(buffer, offset, v) Likewise for a vector of T, at a multiple of ALIGNMENT bytes.
//
// In place of addOuterProduct the wave path has WaveGradients, which adds to a layer's biases too.

template <dx::linalg::MatrixLayoutEnum LAYOUT>
struct TransposeResolver {
  // The layout in which the same bytes read as the transpose: the values come in such pairs.
  static const dx::linalg::MatrixLayoutEnum VALUE = (dx::linalg::MatrixLayoutEnum)((int)LAYOUT ^ 1);
};

namespace impl {

// The columns that a LinAlg matrix may have.
static const int kMinColumns = 4;
static const int kMaxColumns = 128;

// STRIDE is the bytes from one line to the next: from row to row if row-major, and column to column if column-major.
// It is a multiple of 16, and 0 in the optimal layouts.
template <typename Buffer, typename T, LayoutEnum LAYOUT, int ROWS, int COLUMNS, uint STRIDE>
struct MatrixRef {
  Buffer buffer;
  uint offset;
};

#define MININN_MATRIX_PARAMETERS typename Buffer, typename T, LayoutEnum LAYOUT, int ROWS, int COLUMNS, uint STRIDE
#define MININN_MATRIX MatrixRef<Buffer, T, LAYOUT, ROWS, COLUMNS, STRIDE>

template <LayoutEnum LAYOUT>
struct IsLinear {
  static const bool VALUE =
      LAYOUT == dx::linalg::MatrixLayout::RowMajor || LAYOUT == dx::linalg::MatrixLayout::ColMajor;
};

template <typename Buffer>
struct IsReadOnly {
  static const bool VALUE = false;
};

template <>
struct IsReadOnly<ByteAddressBuffer> {
  static const bool VALUE = true;
};

// The shape that LinAlg is told. A row-major matrix has zeros in its stride to serve as further columns, and an optimal
// one is stored with at least kMinColumns each way, so that its transpose is legal too.
template <LayoutEnum LAYOUT, int ROWS, int COLUMNS>
struct LegalShape {
  static const int M = MININN_PICK(IsLinear<LAYOUT>::VALUE, ROWS, MININN_MAX(ROWS, kMinColumns));
  static const int K = MININN_MAX(COLUMNS, kMinColumns);
};

template <MININN_MATRIX_PARAMETERS>
MatrixRef<Buffer, T, TransposeResolver<LAYOUT>::VALUE, COLUMNS, ROWS, STRIDE> transposed(MININN_MATRIX source) {
  MatrixRef<Buffer, T, TransposeResolver<LAYOUT>::VALUE, COLUMNS, ROWS, STRIDE> result;
  result.buffer = source.buffer;
  result.offset = source.offset;
  return result;
}

// M x N elements, from `row` and `column` on. Those are multiples of 32, and in an optimal layout 0.
template <int M, int N, MININN_MATRIX_PARAMETERS>
MatrixRef<Buffer, T, LAYOUT, M, N, STRIDE> partOf(MININN_MATRIX source, uint row, uint column) {
  const bool byRows = LAYOUT == dx::linalg::MatrixLayout::RowMajor;
  MatrixRef<Buffer, T, LAYOUT, M, N, STRIDE> result;
  result.buffer = source.buffer;
  result.offset = source.offset + (byRows ? row : column) * STRIDE + (byRows ? column : row) * TypeTraits<T>::SIZE;
  return result;
}

// A layer's biases, which are padded to a multiple of 16 bytes.
template <typename Buffer, typename T>
struct BiasRef {
  static const bool PRESENT = true;
  static const bool IS_FLOAT = TypeTraits<T>::SIZE == 4;
  Buffer buffer;
  uint offset;

  BiasRef from(uint first) MININN_CONST {
    BiasRef rest;
    rest.buffer = buffer;
    rest.offset = offset + first * TypeTraits<T>::SIZE;
    return rest;
  }

  template <typename X, int N>
  LongVector<X, N> elements() MININN_CONST {
    return loadPadded<T, N, X>(buffer, offset);
  }

  template <typename X, int N>
  Values<X, N> values() MININN_CONST {
    return convert<X>(loadValues<T, N>(buffer, offset));
  }
};

struct NoBias {
  static const bool PRESENT = false;
  static const bool IS_FLOAT = false;

  NoBias from(uint) MININN_CONST { return MININN_EMPTY(NoBias); }

  template <typename X, int N>
  LongVector<X, N> elements() MININN_CONST {
    return zero<X, N>();
  }

  template <typename X, int N>
  Values<X, N> values() MININN_CONST {
    return zeroValues<X, N>();
  }
};

}  // namespace impl
