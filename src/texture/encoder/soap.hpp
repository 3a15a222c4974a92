#pragma once

// SOAP (Vyas et al., 2024): Adam in the eigenvectors of the gradients' covariances along a matrix's rows and columns.

#include "texture/encoder/matrix.hpp"

namespace minidxnn::encoder {

class Soap {
 public:
  Soap(int rows, int columns);

  /// Replaces a gradient by the direction to descend against, whose elements are near 1 or less.
  void precondition(Matrix& gradient);

 private:
  struct Side {
    explicit Side(int size);
    void observe(const Matrix& left, const Matrix& right);
    void refine();

    Matrix covariance;
    Matrix basis;  ///< An eigenvector in each row.
    Matrix transposed;
  };

  void rotate(Matrix& matrix);
  void rotateBack(Matrix& matrix);

  Side rows_;
  Side columns_;
  Matrix momentum_;  ///< Rotated, like the next.
  Matrix meanSquares_;
  Matrix scratch_;
  int steps_ = 0;
};

}  // namespace minidxnn::encoder
