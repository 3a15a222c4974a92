#include "texture/encoder/matrix.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "backends/cpu/kernels.hpp"

namespace minidxnn::encoder {
namespace {

/// Of two rows whose padding is zero.
float dot(const float* a, const float* b, std::size_t stride) {
  std::array<float, cpu::kLine> sums{};
  for (std::size_t i = 0; i < stride; i += cpu::kLine) {
    for (int lane = 0; lane < cpu::kLine; ++lane) sums[lane] += a[i + lane] * b[i + lane];
  }
  return std::accumulate(sums.begin(), sums.end(), 0.0F);
}

}  // namespace

Matrix Matrix::identity(int size) {
  Matrix result(size, size);
  for (int i = 0; i < size; ++i) result[i][i] = 1;
  return result;
}

Matrix Matrix::transposed() const {
  Matrix result(columns_, rows_);
  for (int row = 0; row < rows_; ++row) {
    for (int column = 0; column < columns_; ++column) result[column][row] = (*this)[row][column];
  }
  return result;
}

void multiply(const Matrix& left, const Matrix& right, Matrix& result) {
  static const cpu::Kernels& kernels = *cpu::supportedPaths().front().kernels;
  cpu::Lookahead none;
  kernels.multiply({.rows = left.rows(),
                    .columns = right.columns(),
                    .depth = left.columns(),
                    .left = {left[0], left.stride()},
                    .right = {right[0], right.stride()},
                    .result = {result[0], result.stride()}},
                   none);
}

void refineEigenvectors(const Matrix& matrix, Matrix& basis) {
  const int size = matrix.rows();
  float trace = 0;
  for (int i = 0; i < size; ++i) trace += matrix[i][i];
  if (!std::isnormal(trace)) return;
  Matrix next(size, size);
  multiply(basis, matrix, next);
  for (int row = 0; row < size; ++row) {
    float* const vector = next[row];
    // The shift keeps a direction that the matrix annuls. Removing the earlier ones twice keeps it orthogonal.
    for (int i = 0; i < size; ++i) vector[i] = vector[i] / trace + 1e-5F * basis[row][i];
    for (int earlier = 0; earlier < 2 * row; ++earlier) {
      const float* const other = next[earlier % row];
      const float overlap = dot(vector, other, next.stride());
      for (int i = 0; i < size; ++i) vector[i] -= overlap * other[i];
    }
    const float scale = 1 / std::sqrt(dot(vector, vector, next.stride()));
    if (!std::isfinite(scale)) return;
    for (int i = 0; i < size; ++i) vector[i] *= scale;
  }
  basis = std::move(next);
}

}  // namespace minidxnn::encoder
