#include "texture/encoder/soap.hpp"

#include <bit>
#include <cmath>

#include "backends/cpu/processor.hpp"

namespace minidxnn::encoder {
namespace {

constexpr int kStepsPerObservation = 4;
constexpr int kStepsPerRefinement = 32;

}  // namespace

Soap::Side::Side(int size)
    : covariance(size, size), basis(Matrix::identity(size)), transposed(Matrix::identity(size)) {}

void Soap::Side::observe(const Matrix& left, const Matrix& right) {
  Matrix product(covariance.rows(), covariance.rows());
  multiply(left, right, product);
  for (int row = 0; row < product.rows(); ++row) {
    for (int i = 0; i < product.rows(); ++i) covariance[row][i] += 0.06F * (product[row][i] - covariance[row][i]);
  }
}

void Soap::Side::refine() {
  refineEigenvectors(covariance, basis);
  transposed = basis.transposed();
}

Soap::Soap(int rows, int columns)
    : rows_(rows), columns_(columns), momentum_(rows, columns), meanSquares_(rows, columns), scratch_(rows, columns) {}

void Soap::rotate(Matrix& matrix) {
  multiply(rows_.basis, matrix, scratch_);
  multiply(scratch_, columns_.transposed, matrix);
}

void Soap::rotateBack(Matrix& matrix) {
  multiply(rows_.transposed, matrix, scratch_);
  multiply(scratch_, columns_.basis, matrix);
}

void Soap::precondition(Matrix& gradient) {
  constexpr float kMomentum = 0.9F;
  constexpr float kMemory = 0.98F;
  // What belongs to a dead neuron decays for ever.
  const cpu::FlushDenormals mode;
  ++steps_;
  if (steps_ < kStepsPerRefinement || steps_ % kStepsPerObservation == 0) {
    const Matrix transposed = gradient.transposed();
    rows_.observe(gradient, transposed);
    columns_.observe(transposed, gradient);
  }
  if (std::has_single_bit(static_cast<unsigned>(steps_)) || steps_ % kStepsPerRefinement == 0) {
    rotateBack(momentum_);
    rows_.refine();
    columns_.refine();
    rotate(momentum_);
  }
  rotate(gradient);
  const auto correction = static_cast<float>(std::sqrt(1 - std::pow(kMemory, steps_)));
  for (int row = 0; row < gradient.rows(); ++row) {
    float* const values = gradient[row];
    float* const momenta = momentum_[row];
    float* const squares = meanSquares_[row];
    for (int i = 0; i < gradient.columns(); ++i) {
      momenta[i] += (1 - kMomentum) * (values[i] - momenta[i]);
      // A new basis may bring momentum to a direction that had no gradient.
      squares[i] =
          std::max(squares[i] + (1 - kMemory) * (values[i] * values[i] - squares[i]), 0.1F * momenta[i] * momenta[i]);
      values[i] = correction * momenta[i] / (std::sqrt(squares[i]) + 1e-6F);
    }
  }
  rotateBack(gradient);
}

}  // namespace minidxnn::encoder
