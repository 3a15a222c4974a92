// A matrix in a buffer, and what a matrix path does with it.
//
// A path is a struct named impl::Path with three static functions. `matrix` is a MatrixRef, and the vectors are Values:
//
//   multiply<ADD>(matrix, x, addend)        Returns matrix x + addend, in addend's type. Unless ADD, addend is zero.
//   addOuterProduct(matrix, left, right)    matrix += left right^T, atomically.
//   addVector<ALIGNMENT>(buffer, offset, v) Likewise for a vector, at a multiple of ALIGNMENT bytes.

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

template <MININN_MATRIX_PARAMETERS>
MatrixRef<Buffer, T, TransposeResolver<LAYOUT>::VALUE, COLUMNS, ROWS, STRIDE> transposed(MININN_MATRIX source) {
  MatrixRef<Buffer, T, TransposeResolver<LAYOUT>::VALUE, COLUMNS, ROWS, STRIDE> result;
  result.buffer = source.buffer;
  result.offset = source.offset;
  return result;
}

}  // namespace impl
