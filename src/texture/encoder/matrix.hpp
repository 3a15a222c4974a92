#pragma once

// The little linear algebra that the encoder does on the host.

#include "backends/cpu/storage.hpp"

namespace minidxnn::encoder {

class Matrix {
 public:
  Matrix() = default;
  /// All zero.
  Matrix(int rows, int columns)
      : rows_(rows), columns_(columns), stride_(roundUp(columns, cpu::kLine)), values_(roundUp(rows, 4) * stride_) {}

  static Matrix identity(int size);

  int rows() const { return rows_; }
  int columns() const { return columns_; }
  std::size_t stride() const { return stride_; }
  float* operator[](int row) const { return values_.data() + row * stride_; }

  Matrix transposed() const;

 private:
  int rows_ = 0;
  int columns_ = 0;
  std::size_t stride_ = 0;
  cpu::PaddedFloats values_;
};

/// `result` must have the size of the product.
void multiply(const Matrix& left, const Matrix& right, Matrix& result);

/// One round of orthogonal iteration: the rows of `basis` come closer to the eigenvectors of a positive semi-definite
/// matrix.
void refineEigenvectors(const Matrix& matrix, Matrix& basis);

}  // namespace minidxnn::encoder
